"""The examples in Rust and WebAssembly predict as Python does."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import discriminant as da
from support import ROOT, clouds

EXAMPLES = ROOT / "examples" / "embedding"
X, y = clouds([40, 50, 60], 5, gap=2)
NAMES = np.array(["fist", "öffnen", "rest"])
MODEL = da.QDA(reject=da.Reject("none", min_posterior=0.8, rate=0.1)).fit(X, NAMES[y])


def run(*command, folder):
    return subprocess.run(
        list(map(str, command)), cwd=folder, capture_output=True, encoding="utf-8"
    )


def build(*command, folder):
    result = run(*command, folder=folder)
    assert result.returncode == 0, result.stderr


def check_against_python(*program, folder):
    expected = MODEL.predict(X[:40]).tolist()
    assert set(expected) == {*NAMES, "none"}
    assert [run(*program, *row, folder=folder).stdout.strip() for row in X[:40]] == expected
    assert "5" in run(*program, 1, 2, folder=folder).stderr
    assert run(*program, *["NaN"] * 5, folder=folder).returncode == 1


@pytest.mark.rust
def test_rust_needs_only_the_shared_library(tmp_path):
    MODEL.save(tmp_path / "model.dsc")
    for name in ("libdiscriminant.so", "libdiscriminant.so.0"):
        shutil.copy(Path(da.__path__[0], "lib", name), tmp_path)
    linking = ("-L", ".", "-C", "link-arg=-Wl,-rpath,$ORIGIN")
    build(
        "rustc", "--edition=2021", "-Dwarnings", EXAMPLES / "classify.rs", *linking, folder=tmp_path
    )
    check_against_python("./classify", "model.dsc", folder=tmp_path)


@pytest.mark.wasm
def test_webassembly_needs_only_the_generated_header(tmp_path):
    (tmp_path / "model.h").write_text(MODEL.to_c("model"))
    compiler = (
        sys.executable,
        "-m",
        "ziglang",
        "cc",
        "--target=wasm32-wasi",
        "-mexec-model=reactor",
    )
    source = EXAMPLES / "classify_wasm.c"
    build(*compiler, "-Os", "-I.", source, "-o", "model.wasm", folder=tmp_path)
    check_against_python("node", EXAMPLES / "classify.mjs", "model.wasm", folder=tmp_path)
