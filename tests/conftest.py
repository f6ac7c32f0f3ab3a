import os

from hypothesis import settings

# The reference's matrices are small, and idle BLAS threads would spin against the other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = ["cli_support", "lacking", "plot_support"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
