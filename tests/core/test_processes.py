"""Kernels, thread counts, signals and forks."""

import itertools
import os
import sys

import numpy as np
import pytest

import discriminant as da
from discriminant import _core
from support import clouds, printed_by, run_python, same
from systems import posix_only


@pytest.mark.kernel
def test_this_run_uses_the_kernel_that_it_asked_for(capsys):
    available = _core.available_kernels()
    asked = os.environ.get("DISCRIMINANT_ISA")
    da.show_config()
    assert f"kernel: {asked if asked in available else available[-1]}\n" in capsys.readouterr().out


def test_the_cpu_is_read_as_numpy_reads_it():
    features = (np._core if np.__version__ >= "2" else np.core)._multiarray_umath.__cpu_features__
    needs = {"baseline": [], "avx2": ["AVX2", "FMA3"]}
    if sys.platform != "darwin":
        needs["avx512"] = ["AVX512F", "AVX512DQ", "AVX512VL", "AVX512BW"]
    expected = [kernel for kernel, names in needs.items() if all(map(features.get, names))]
    assert list(_core.available_kernels()) == expected


def test_an_unknown_kernel_is_refused():
    assert "set it to baseline, avx2 or avx512" in run_python("", DISCRIMINANT_ISA="sse").stderr


def test_the_default_thread_count_respects_the_environment():
    assert "threads: 1\n" in printed_by("da.show_config()", OMP_NUM_THREADS="1")
    if sys.platform == "linux":
        cpus = len(os.sched_getaffinity(0))
        assert f"threads: {cpus}\n" in printed_by("da.show_config()", OMP_NUM_THREADS="9999")
        pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        assert "threads: 1\n" in printed_by(pin + "da.show_config()", OMP_NUM_THREADS="9999")


# Each of these would take many minutes, and needs little memory.
ENDLESS = {
    "fit": "model.fit(np.broadcast_to(X[0, 0], (10**7, 6000)), np.arange(10**7, dtype='u1') % 2)",
    "predict": "model.predict(np.broadcast_to(X[0], (10**9, 300)))",
    "folds": "da.DiscriminantCV(cv=1400, n_threads=model.n_threads).fit(X, y)",
    "shuffles": "da.permutation_test(da.LDA(n_threads=model.n_threads), X, y, None, None, 10**7)",
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_from_another_thread_stops_a_long_call(call, threads):
    """The timer thread can only run if the call has released the GIL."""
    code = f"""
import os, signal, threading
from systems import press_ctrl_c
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = clouds([700, 700], 300)
model = da.QDA(n_threads={threads}).fit(X, y == 1)
before = model.predict_proba(X)
threading.Timer(0.5, press_ctrl_c, [os.getpid()]).start()
try:
    {ENDLESS[call]}
except KeyboardInterrupt:
    print(np.array_equal(model.predict_proba(X), before))
"""
    assert printed_by(code) == "True"


@posix_only
def test_ctrl_c_stops_the_row_that_forms_the_matrices():
    """Had the call run to its end, the row would count."""
    code = """
import signal
X, y = clouds([1200, 1200], 4800)
model = da.LDA(shrinkage=0.1, n_threads=1).partial_fit(X, y).learn_one(X[0], 0).learn_one(X[0], 0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    model.learn_one(X[0], 0)
except KeyboardInterrupt:
    print(model.statistics_.counts.sum())
"""
    assert printed_by(code) == "2402.0"


@posix_only
def test_a_forked_child_fits_and_scores():
    code = """
import os, threading
X, y = clouds([150_000, 100_000], 8)
run = lambda: da.QDA(n_threads=3).fit(X, y).predict_proba(X)
want = run()
def keep_busy():
    while True:
        run()
threading.Thread(target=keep_busy, daemon=True).start()
for _ in range(5):
    child = os.fork()
    if child == 0:
        os._exit(0 if np.array_equal(run(), want) else 1)
    print(os.waitpid(child, 0)[1], end="")
"""
    assert printed_by(code) == "00000"  # and the daemon thread does not abort the exit


@posix_only
def test_a_child_uses_the_model_that_its_parents_threads_were_changing():
    code = """
import os, signal, threading
X, y = clouds([300, 300, 300], 60)
model = da.LDA().fit(X, y)
def use():
    model.partial_fit(X[:3], y[:3]).learn_one(X[0], 0).predict_one(list(X[0]))
    model.transform(X[:3])
def keep_busy():
    while True:
        use()
for _ in range(2):
    threading.Thread(target=keep_busy, daemon=True).start()
for _ in range(20):
    child = os.fork()
    if child == 0:
        signal.alarm(20)
        use()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
print("done")
"""
    assert printed_by(code) == "done"


@posix_only
@pytest.mark.parametrize(
    "call", ["predict([[0, 7]])", "save(os.devnull + '/no')", "predict_one([0, 7])"]
)
def test_a_warning_handler_may_wait_for_a_fork(call):
    code = f"""
import os, threading, warnings
# From Python 3.14, `fork` itself goes on to wait for the lock of `warnings`.
forked = threading.Event()
os.register_at_fork(after_in_parent=forked.set, after_in_child=lambda: os._exit(0))
def handle(*_):
    threading.Thread(target=os.fork, daemon=True).start()
    print("forked" if forked.wait(5) else "stuck", flush=True)
    os._exit(0)
warnings.simplefilter("ignore", DeprecationWarning)
warnings.showwarning = handle
da.LDA().partial_fit([[0, 7], [1, 7], [5, 7], [6, 7]], [0, 0, 1, 1]).{call}
"""
    assert printed_by(code) == "forked"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("label", [1, 2])
@pytest.mark.parametrize("method", ["learn_one", "partial_fit"])
def test_ctrl_c_at_any_call_or_return_leaves_a_whole_model(method, label):
    X, y = clouds([9, 9], 1)
    arguments = (np.array([4.0]), label) if method == "learn_one" else ([[4.0]], [label])
    outcomes = set()
    for moment in itertools.count():
        model, events = da.LDA().fit(X, y), itertools.count()

        def interrupt(_, event, __, moment=moment, events=events):
            if event in ("call", "c_return") and next(events) == moment:
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            getattr(model, method)(*arguments)
            sys.setprofile(None)
        except KeyboardInterrupt:
            pass
        sys.setprofile(None)
        same(model.means_, model.statistics_.means)
        outcomes.add((len(model.classes_), model.statistics_.counts.sum()))
        if next(events) <= moment:
            break
    assert outcomes == {(2, 18), (label + 1, 19)}
