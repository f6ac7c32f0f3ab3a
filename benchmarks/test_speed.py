"""Times every case with every contender, after checking that their results agree."""

import json
import os
import site
import time
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import discriminant as da
from case import US, data
from cases import CASES, SMALL
from measure import calls_per_round, let_threads_sleep, library_flags, peak_growth, run_native

OUR_OUTCOMES = {}


def check_agreement(case, contender, result):
    outcome = np.asarray(case.outcome(result))
    if contender == US:
        OUR_OUTCOMES[case.name] = outcome
        return
    if case.name not in OUR_OUTCOMES:  # ours was deselected, or has failed
        check_agreement(case, US, case.contenders[US]()())
    ours = OUR_OUTCOMES[case.name]
    assert outcome.shape == ours.shape
    if outcome.dtype.kind == "f":
        np.testing.assert_allclose(outcome, ours, rtol=1e-9, equal_nan=False)
    else:  # peers in float32 may differ on a row that is all but tied
        assert np.mean(outcome == ours) >= 0.999


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def percentile_99(call):
    stamps = np.empty(3001)
    for i in range(len(stamps)):
        call()
        stamps[i] = time.perf_counter()
    return np.percentile(np.diff(stamps), 99)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("case", "contender"),
    [
        pytest.param(case, contender, id=f"{case.section}-{case.name}-{contender}-{turn}")
        for case in CASES
        for turn in range(case.turns)
        for contender in case.contenders
        if case.section != "self"
    ],
)
def test_speed(benchmark, case, contender):
    call = case.contenders[contender]()
    let_threads_sleep()
    memory, (seconds, result) = peak_growth(lambda: timed(call))
    if case.outcome is not None and contender not in case.unlike:
        check_agreement(case, contender, result)
    del result
    benchmark.extra_info.update(case=case.name, contender=contender, memory=memory, first=seconds)
    iterations = calls_per_round(call) if seconds < 0.02 else 1
    rounds = int(np.clip(1.5 / seconds, 1, 60 / case.turns))
    benchmark.pedantic(call, rounds=rounds, iterations=iterations)
    if case.section == "row":
        benchmark.extra_info["p99"] = percentile_99(call)


@pytest.mark.parametrize("case", [c for c in CASES if c.section == "self"], ids=lambda c: c.name)
def test_against_the_plain_case(benchmark, case):
    """These ratios are near 1, so the calls take turns and meet the same noise."""
    others = {name: make() for name, make in case.contenders.items()}
    call, best = others.pop(US), dict.fromkeys(others, np.inf)

    def time_the_others():
        for name, other in others.items():
            best[name] = min(best[name], timed(other)[0])

    let_threads_sleep()
    rounds = int(np.clip(0.4 / timed(call)[0], 3, 20))
    benchmark.pedantic(call, setup=time_the_others, rounds=rounds)
    benchmark.extra_info.update(case=case.name, contender=US, others=best)


def test_machine(benchmark, tmp_path):
    let_threads_sleep()
    threads = len(os.sched_getaffinity(0))
    limits = benchmark.pedantic(run_native, ("limits", tmp_path, [], threads))
    benchmark.extra_info["limits"] = {
        **json.loads(limits),
        "threads": threads,
        "kernel": da._core.kernel,
        "blas": sorted({pool.get("architecture") for pool in threadpool_info()} - {None}),
    }


def test_latency_without_python(benchmark, tmp_path):
    X, y = data(*SMALL)
    X.tofile(tmp_path / "rows")
    checksums = {}
    for kind in ("LDA", "QDA"):
        model = getattr(da, kind)().fit(X, y)
        model.save(tmp_path / f"{kind}.dsc")
        (tmp_path / f"{kind}.h").write_text(model.to_c(kind))
        checksums[kind] = model.predict(X[:1000]) @ np.arange(1000)
    eigen = Path(site.getsitepackages()[0]) / "cmeel.prefix" / "include" / "eigen3"
    flags = [f"-I{tmp_path}", f"-isystem{eigen}", *library_flags()]
    printed = benchmark.pedantic(run_native, ("latency", tmp_path, flags))
    results = list(map(json.loads, printed.splitlines()))
    assert {(r["kind"], r["name"]): r["checksum"] for r in results if r["kind"]} == {
        (kind, route): checksum
        for kind, checksum in checksums.items()
        for route in ("C interface", "generated C", "Eigen")
    }
    benchmark.extra_info["latency"] = results
