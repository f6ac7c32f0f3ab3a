"""The examples in the README, the docs and examples/ run, and print what the pages quote.

A `text` block straight after a `python` block is all that it prints. So are the lines under a
command in a `console` block, if there are any. A page's C program is saved as main.c.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

import discriminant as da
from support import ROOT
from systems import WINDOWS

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = {
    **os.environ,
    "MPLBACKEND": "agg",
    "PYTHONIOENCODING": "utf-8",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def run(command, folder):
    result = subprocess.run(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=ENVIRONMENT,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def check_python(page, folder):
    """The blocks share one interpreter, which prints a form feed after each."""
    steps = re.findall(
        r"^```python\n(.*?)^```\n(?:\s*^```text\n(.*?)^```)?", page.read_text("utf-8"), re.M | re.S
    )
    code = "".join(f"{block}print(end='\\f')\n" for block, _ in steps)
    *outputs, _ = run([sys.executable, "-W", "error::UserWarning", "-c", code], folder).split("\f")
    for (_, quoted), printed in zip(steps, outputs, strict=True):
        if quoted:
            assert printed == quoted


def check_console(page, folder):
    for block in blocks(page, "console"):
        assert block.startswith("$ ")
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, quoted = step.partition("\n")
            printed = run(command, folder)
            if quoted:
                assert printed == quoted


def check_with_the_library(folder):
    lib = Path(da.get_cmake_dir()).parents[1]
    linking = [f"-L{lib}", "-ldiscriminant", f"-Wl,-rpath,{lib}"]
    run(["cc", "-Wall", "-Werror", f"-I{lib.parent}/include", "main.c", *linking], folder)
    assert run(["./a.out"], folder) == "versicolor\n"


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|console|c)")], ids=lambda page: page.name
)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    iris = load_iris(as_frame=True)
    table = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)").replace(" ", "_"))
    table.assign(species=iris.target_names[iris.target]).to_csv(tmp_path / "iris.csv", index=False)
    programs = blocks(page, "c")
    assert len(programs) <= 1, "there is only one main.c"
    (tmp_path / "main.c").write_text("".join(programs))
    check_python(page, tmp_path)
    if WINDOWS:  # the commands are a Unix shell's
        return
    check_console(page, tmp_path)
    if programs and not re.search(r"^\$ cc .*main\.c", page.read_text("utf-8"), re.M):
        check_with_the_library(tmp_path)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^):]+)\)", prose(page))]
    assert any("#" in link for _, link in links)
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), f"{page.name}: {link}"
        assert not anchor or anchor in anchors(target), f"{page.name}: {link}"


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("demo.py", r"(\n\w+ +0\.0\d+ +0\.9\d+ +\d\.\de-(0[7-9]|1\d)){5}\n"),
        ("drifting_sensor.py", r"500: accuracy 0\.9\d\n.*None: accuracy 0\.6"),
        (
            "emg_controller.py",
            r"rejected +0\.0\d\n.*rejected +0\.9\d\n(.* 0\.\d\d\n(  .* 1\.00\n)+){2}",
        ),
        ("parquet_with_dask.py", r"weight 400000(.|\n)*accuracy 0\.89"),
    ],
)
def test_an_example_runs(script, printed, tmp_path):
    assert re.search(
        printed, run([sys.executable, ROOT / "examples" / script, "out.png"], tmp_path)
    )
