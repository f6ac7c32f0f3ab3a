"""The command line's peak memory at two file sizes, and `fit`'s time beside that of reading alone.

    python benchmarks/command_line.py [--rows 20000000] [--repeats 3]

Every figure is of a whole process, start-up included. Needs the cli extra, and about 3 GB in the
temporary folder at the default size.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

FEATURES = 8
COMMAND = [sys.executable, "-m", "discriminant"]

# In a process of its own, because a child's peak memory starts from its parent's.
GENERATE = """
import sys
import numpy as np, pyarrow as pa, pyarrow.csv, pyarrow.parquet as pq
rows, features, stem = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
rng, labels = np.random.default_rng(0), pa.array(["setosa", "versicolor", "virginica"])
schema = pa.schema({f"x{j}": pa.float64() for j in range(features)} | {"label": pa.string()})
unquoted = pa.csv.WriteOptions(quoting_style="none")
with (
    pa.csv.CSVWriter(stem + ".csv", schema, write_options=unquoted) as text,
    pq.ParquetWriter(stem + ".parquet", schema) as parquet,
):
    for start in range(0, rows, 2**20):
        classes = np.arange(start, min(start + 2**20, rows)) % 3
        numbers = (rng.random((features, len(classes))) * 10 + classes).round(4)
        table = pa.table([*numbers, labels.take(classes)], schema=schema)
        text.write(table)
        parquet.write(table)
"""

# The library alone, whose rows are dropped. `csv` splits the cells, but converts no numbers.
READ = """
import csv, sys
path = sys.argv[1]
if path.endswith(".csv"):
    rows = csv.reader(open(path))
else:
    import pyarrow.parquet as pq
    rows = pq.ParquetFile(path, read_dictionary=["label"]).iter_batches()
for _ in rows:
    pass
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def cost_of(*command: object) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak / 1e6)


def report(path: Path, rows: int, repeats: int) -> None:
    model = path.with_suffix(".dsc")
    reads, fits = [], []
    for _ in range(repeats):
        reads.append(cost_of(sys.executable, "-c", READ, path))
        fits.append(cost_of(*COMMAND, "fit", path, "--label", "label", "-o", model))
    read, fit = min(reads), min(fits)
    predict = cost_of(*COMMAND, "predict", model, path, "-o", os.devnull)
    print(
        f"{path.suffix[1:]:8}{rows:>11,}{max(cost.megabytes for cost in fits):8.0f}"
        f"{predict.megabytes:12.0f}{read.seconds:8.2f}{fit.seconds:7.2f}"
        f"{read.processor_seconds:12.2f}{fit.processor_seconds:11.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the larger file")
    parser.add_argument("--repeats", type=int, default=3, help="of which the quickest counts")
    options = parser.parse_args()
    print(f"LDA, {FEATURES} features, 3 text labels, {os.cpu_count()} processors")
    print("format         rows  fit MB  predict MB  read s  fit s  read CPU s  fit CPU s")
    for rows in (options.rows // 10, options.rows):
        with TemporaryDirectory() as folder:
            stem = Path(folder, "rows")
            cost_of(sys.executable, "-c", GENERATE, rows, FEATURES, stem)
            for suffix in (".csv", ".parquet"):
                report(stem.with_suffix(suffix), rows, options.repeats)


if __name__ == "__main__":
    main()
