"""The examples in the README, the docs and examples/ run, and print what the pages quote.

A `text` block straight after a `python` block is all that it prints. So are the lines under a
command in a `console` block, if there are any. A page's C program is saved as main.c. Each page
starts in an empty folder, and so must write the files that it reads.
"""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import dask.array
import numpy as np
import pytest
from sklearn.base import clone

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


def reference_table(heading):
    """The body of the table under a heading of the reference, as a list of texts for each row."""
    section = prose(ROOT / "docs/api.md").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [row.split(" | ") for row in re.findall(r"^\| (.*) \|$", section, re.M)[1:]]


def test_the_table_of_options_is_that_of_the_estimators():
    gaussian = ["LDA", "QDA", "NaiveLDA", "NaiveQDA"]
    groups = {"Gaussian": gaussian, "all": [*gaussian, "FisherDiscriminant"]}
    listed = {name: {} for name in groups["all"]}
    for option, default, models, _, flags, *_ in reference_table("Options"):
        assert flags.startswith("`--" + option[1:].replace("_", "-"))
        for name in groups.get(models) or re.findall(r"\w+", models):
            listed[name][option.strip("`")] = ast.literal_eval(default.strip("`"))
    assert listed == {name: getattr(da, name)().get_params() for name in listed}


y = np.arange(60) % 2
X = 50 * (np.random.default_rng(0).normal(size=(60, 3)) + y[:, None])
INCOMPLETE = np.where(np.eye(60, 3), np.nan, X)
# The keys are the table's words. Those that it does not list must work with every operation.
SUBJECTS = {
    "`costs`": da.LDA(costs=[[0, 1], [2, 0]]),
    "`min_posterior`": da.LDA(reject=da.Reject(-1, min_posterior=0.9)),
    "`max_distance`": da.LDA(reject=da.Reject(-1, max_distance=9)),
    "`rate`": da.LDA(reject=da.Reject(-1, rate=0.1)),
    "`half_life`": da.LDA(half_life=50),
    "`robust=True`": da.LDA(robust=True),
    "Missing values": da.LDA(missing="marginalize"),
    "`QDA`": da.QDA(pooling=0.5),
    "`NaiveQDA`": da.NaiveQDA(),
    "`FisherDiscriminant`": da.FisherDiscriminant(),
    "`DiscriminantCV`": da.DiscriminantCV(poolings=[1], shrinkages=[0.1], cv=np.arange(60) // 20),
    "other options": da.LDA(priors="uniform", threshold=1, temperature=2, ddof=1, shrinkage="auto"),
}
OPERATIONS = {
    "`partial_fit`": lambda model, rows: model.partial_fit(rows, y),
    "`learn_one`": lambda model, rows: model.learn_one(rows[0], 0),
    "`fit_statistics`": lambda model, _: model.fit_statistics(da.ClassStatistics().update(X, y)),
    "Dask": lambda model, rows: model.fit(dask.array.from_array(rows, 30), y),
    "`cross_validate`": lambda model, rows: da.cross_validate(model, rows, y),
    "`permutation_test`": lambda model, rows: da.permutation_test(model, rows, y, n_permutations=3),
    "`scan`": lambda model, rows: da.scan(model, rows, y, [[0, 1], [2]]),
    "`leave_one_out`": lambda model, rows: da.leave_one_out(model, rows, y),
    "`forget`": lambda model, rows: model.fit(rows, y).forget(X[-2:], y[-2:]),
    "`marginal`": lambda model, rows: model.fit(rows, y).marginal([0, 1]),
    "`adapt`": lambda model, rows: model.fit(X, y).adapt(rows, y),
    '`to_c(dtype="int16")`': lambda model, rows: model.fit(rows, y).to_c("m", dtype="int16"),
    "weights": lambda model, rows: model.fit(rows, y, sample_weight=1 + y),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_table_of_unsupported_combinations_is_right_and_complete(subject):
    listed, refused = set(), set()
    for subjects, operations, _ in reference_table("Unsupported combinations"):
        if subject in subjects.split(", "):
            listed.update(operations.split(", "))
    for name, operation in OPERATIONS.items():
        try:
            operation(clone(SUBJECTS[subject]), INCOMPLETE if subject == "Missing values" else X)
        except (ValueError, TypeError, AttributeError):
            refused.add(name)
    assert refused == listed & OPERATIONS.keys()


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("demo.py", r"(\n\w+ +0\.0\d+ +0\.9\d+ +\d\.\de-(0[7-9]|1\d)){5}\n"),
        ("drifting_sensor.py", r"500: accuracy 0\.9\d\n.*None: accuracy 0\.6"),
        ("parquet_with_dask.py", r"weight 400000(.|\n)*accuracy 0\.89"),
    ],
)
def test_an_example_runs(script, printed, tmp_path):
    assert re.search(
        printed, run([sys.executable, ROOT / "examples" / script, "out.png"], tmp_path)
    )
