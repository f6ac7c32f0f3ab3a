"""The C and C++ library that the installed package carries."""

import re
import subprocess
from pathlib import Path
from string import Template

import pytest

import discriminant as da
from support import ROOT, clouds
from systems import linux_only, posix_only

pytestmark = posix_only  # `make test-windows` links the examples to the wheel's DLL

LIBRARY = Path(da.get_cmake_dir()).parents[1] / "libdiscriminant.so.0"


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def build(source, folder):
    run("cmake", "-S", source, "-B", folder, f"-Ddiscriminant_DIR={da.get_cmake_dir()}")
    run("cmake", "--build", folder)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    build(ROOT / "examples" / "embedding", folder)
    return folder


def test_a_project_with_only_c_scores_a_model_from_python(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(only C)\n"
        "find_package(discriminant CONFIG REQUIRED)\n"
        f'add_executable(classify "{ROOT}/examples/embedding/classify.c")\n'
        "target_compile_options(classify PRIVATE -std=c99 -pedantic -Wall -Werror)\n"
        "target_link_libraries(classify discriminant::discriminant)\n"
    )
    build(tmp_path, tmp_path / "build")
    X, y = clouds([30, 30, 30], 3)
    model = da.QDA().fit(X[-11:], y[-11:] * 10)
    model.save(tmp_path / "m.dsc", reveal_rows=True)
    assert model.temperature_ > 1
    for x in X[:30]:
        printed = run("build/classify", "m.dsc", *map(repr, x.tolist()), folder=tmp_path)
        assert int(printed) == model.predict_one(x)


def test_the_linker_and_pkg_config_find_the_library(tmp_path):
    """The file is read as pkg-config would, so that the tests need no such program."""
    folder = LIBRARY.parent / "pkgconfig"
    values = {"pcfiledir": folder}
    for name, text in re.findall(r"(?m)^(\w+)[=:](.*)", (folder / "discriminant.pc").read_text()):
        values[name] = Template(text.strip()).substitute(values)
    (tmp_path / "main.c").write_text(
        "#include <discriminant/discriminant.h>\n#include <stdio.h>\n"
        "int main(void) { puts(discriminant_version()); }\n"
    )
    run("cc", "main.c", *values["Cflags"].split(), *values["Libs"].split(), folder=tmp_path)
    assert run("./a.out", folder=tmp_path).strip() == values["Version"] == da.__version__


def test_python_resumes_a_model_from_cpp(programs):
    assert float(run("./adapt", "m.dsc", folder=programs).split()[1]) > 0.95
    assert run("./classify", "m.dsc", "14", "0", folder=programs) == "grip\n"
    model = da.load(programs / "m.dsc")
    assert (model.half_life, model.classes_.tolist()) == (200, ["grip", "rest"])
    model.partial_fit([[14, 0], [10, 0]], ["grip", "rest"]).learn_one([14, 0], "grip")
    assert model.predict([[14, 0], [10, 0]]).tolist() == ["grip", "rest"]


def test_cpp_validates_and_tunes(programs):
    linear, tuned = run("./tune", "tuned.dsc", folder=programs).split()[3::4]
    assert float(tuned) < float(linear) - 0.1
    model = da.load(programs / "tuned.dsc")
    assert (type(model), model.shrinkage_target) == (da.QDA, "diagonal")
    assert model.predict([[0] * 4, [-6] * 4]).tolist() == ["rest", "grip"]


@linux_only
def test_the_library_exports_only_its_interface():
    symbols = [
        line.split(" ", 2)[2] for line in run("nm", "-DC", "--defined-only", LIBRARY).splitlines()
    ]
    assert "discriminant_predict" in symbols
    for symbol in symbols:
        name = symbol.split("(")[0].split(" for ")[-1]
        assert name.startswith("discriminant")
        assert "detail" not in name
