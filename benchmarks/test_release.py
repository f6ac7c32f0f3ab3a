"""Times the working tree side by side with a release, which is built from the git history."""

import os
import subprocess
import sys

import pytest
from compare import build, slowdowns

import discriminant as da
from case import data
from cases import GENERATED_C, RELEASE_COMMIT, RELEASE_TARGETS, SMALL
from measure import NATIVE


@pytest.fixture(scope="module")
def builds():
    return [build(RELEASE_COMMIT), dict(os.environ)]


def test_calls(benchmark, builds):
    results = benchmark.pedantic(lambda: list(slowdowns(builds, RELEASE_TARGETS, shrink=1)))
    assert {name for name, _, _ in results} == RELEASE_TARGETS.keys() - {GENERATED_C}
    benchmark.extra_info["release"] = {name: 1 / slowdown for name, slowdown, _ in results}


def test_generated_c(benchmark, builds, tmp_path):
    X, y = data(*SMALL)
    X.tofile(tmp_path / "rows")
    da.QDA().fit(X, y).save(tmp_path / "QDA.dsc")
    for name, environment in zip(("old", "new"), builds, strict=True):
        export = f"import discriminant as da; print(da.load('QDA.dsc').to_c('{name}'))"
        header = subprocess.check_output(
            [sys.executable, "-c", export], cwd=tmp_path, env=environment
        )
        (tmp_path / f"{name}.h").write_bytes(header)
    compiler = [
        "cc",
        "-std=c99",
        "-O2",
        "-I.",
        NATIVE / "two_headers.c",
        "-lm",
        "-o",
        "two_headers",
    ]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    printed = benchmark.pedantic(subprocess.check_output, ("./two_headers",), {"cwd": tmp_path})
    old, new = map(float, printed.split())
    benchmark.extra_info["release"] = {GENERATED_C: old / new}
