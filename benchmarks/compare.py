"""Fails if the installed package is slower than a git ref: compare.py time|instructions REF."""

import gc
import io
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import timeit
import warnings
from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOLERANCE = 1.05
STANDARD_ERRORS = 4
PROCESS_PAIRS, ROUNDS = 8, 5
#: The least of this many counts is taken, since the interpreter or the allocator now and then adds
#: work of its own, which is several percent of a small case.
COUNTS = 3

Environment = dict[str, str]


def build(ref: str) -> Environment:
    """An environment in which `import discriminant` finds the ref's."""
    git = ["git", "-C", str(ROOT)]
    commit = subprocess.check_output(
        [*git, "rev-parse", "--verify", f"{ref}^{{commit}}"], text=True
    )
    folder = ROOT / "build" / "refs" / commit.strip()
    if not (folder / "site").exists():
        shutil.rmtree(folder, ignore_errors=True)
        archive = subprocess.check_output([*git, "archive", commit.strip()])
        with tarfile.open(fileobj=io.BytesIO(archive)) as sources:
            sources.extractall(folder / "source", filter="data")
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-deps"]
        subprocess.run([*pip, "--target", folder / "site", folder / "source"], check=True)
    return {**os.environ, "PYTHONPATH": str(folder / "site")}


def sections_to_skip(old: Environment) -> list[str]:
    """A build without these names lacks the section's calls, or would take minutes over them."""
    names = {
        "wide": "SmallSampleWarning",
        "validation": "cross_validate",
        "scan": "Scan",
        "device": "Reject",
        "changes": "forget",
        "dirty": "robust",
        "report": "Stepwise",
    }
    probe = [sys.executable, "-c", "import discriminant as da; print(*dir(da), *dir(da.LDA))"]
    known = subprocess.check_output(probe, env=old, text=True).split()
    lacking = [section for section, name in names.items() if name not in known]
    return ["self", "embeddings", *lacking]  # release 0.2.0 takes minutes over the embeddings


def serve_timings() -> None:
    """Answers each case number on standard input with the seconds that one call takes."""
    from case import US
    from cases import CASES
    from measure import calls_per_round

    warnings.simplefilter("ignore")  # some cases are singular on purpose
    current = None
    for line in sys.stdin:
        if line != current:
            current, call = line, CASES[int(line)].contenders[US]()
            calls = calls_per_round(call)
        print(timeit.timeit(call, number=calls) / calls, flush=True)


def slowdowns(builds: list[Environment]) -> Iterator[tuple[str, float, float]]:
    """Each case's ratio of new to old time, and the factor of noise in it."""
    from cases import CASES

    skipped = sections_to_skip(builds[0])
    logs: dict[int, list[float]] = {
        i: [] for i, case in enumerate(CASES) if case.section not in skipped
    }
    for _ in range(PROCESS_PAIRS):  # where memory happens to lie differs from process to process
        old, new = (
            subprocess.Popen(
                [sys.executable, __file__, "serve"],
                env={**build, "BENCHMARK_SHRINK": "4"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for build in builds
        )
        with old, new:
            for i, ratios in logs.items():
                rounds = [(ask(old, i), ask(new, i)) for _ in range(ROUNDS)]
                before, after = map(min, zip(*rounds, strict=True))
                ratios.append(math.log(after / before))
    for i, ratios in logs.items():
        error = statistics.stdev(ratios) / math.sqrt(len(ratios))
        yield CASES[i].name, math.exp(statistics.mean(ratios)), math.exp(STANDARD_ERRORS * error)


def ask(server: "subprocess.Popen[str]", case: int) -> float:
    assert server.stdin is not None
    assert server.stdout is not None
    print(case, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def run_counted(skipped: Container[str]) -> None:
    """Prints each case's name, and makes each count between calls of the marker `getppid`."""
    from case import US
    from cases import CASES

    gc.disable()
    for case in CASES:
        if case.section in skipped or re.search(
            r"x \d{3,}|999|searchlights", case.name
        ):  # too slow to emulate
            continue
        call = case.contenders[US]()
        for _ in range(2):
            call()
        print(case.name)
        os.getppid()
        for _ in range(COUNTS):
            for _ in range(100 if case.section == "row" else 1):
                call()
            os.getppid()


def instruction_counts(skipped: list[str], build: Environment) -> dict[str, int]:
    steady = {"BENCHMARK_SHRINK": "200", "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "-q", "--tool=callgrind", "--dump-before=getppid"]
        names = subprocess.check_output(
            [*callgrind, f"--callgrind-out-file={folder}/out", sys.executable, __file__, "count"]
            + skipped,
            env={**build, **steady},
            text=True,
        ).splitlines()

        def total(case: int, count: int) -> int:
            dump = Path(f"{folder}/out.{(COUNTS + 1) * case + count + 2}").read_text()
            return int(re.findall(r"^(?:summary|totals): (\d+)", dump, re.M)[0])

        return {name: min(total(i, c) for c in range(COUNTS)) for i, name in enumerate(names)}


def instruction_ratios(builds: list[Environment]) -> Iterator[tuple[str, float, float]]:
    with ThreadPoolExecutor() as pool:
        old, new = pool.map(partial(instruction_counts, sections_to_skip(builds[0])), builds)
    return ((name, new[name] / old[name], 1) for name in new)


def main(measure: str, ref: str) -> int:
    builds = [build(ref), dict(os.environ)]
    failures = 0
    for name, ratio, noise in (slowdowns if measure == "time" else instruction_ratios)(builds):
        allowed = max(TOLERANCE, noise)
        failures += ratio > allowed
        print(f"{name:<62}{ratio:7.3f}  (limit {allowed:.2f})", "SLOWER" if ratio > allowed else "")
    print(f"{failures} case(s) worse than {ref} in {measure}")
    return 1 if failures else 0


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve_timings()
    elif sys.argv[1] == "count":
        run_counted(sys.argv[2:])
    else:
        sys.exit(main(*sys.argv[1:]))
