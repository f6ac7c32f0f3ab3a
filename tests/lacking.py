"""`--lacking=a,b` skips the tests that need those packages, where a platform has none."""

import re

import pytest


def pytest_addoption(parser):
    parser.addoption("--lacking", default="", help="packages whose absence skips a test")


def skip_if_lacking(report, node, error):
    """The import may have failed behind another error, or in another process."""
    while error is not None:
        missing = {error.name} if isinstance(error, ModuleNotFoundError) else set()
        missing.update(re.findall(r"No module named '(\w+)", str(error)))
        for name in missing.intersection(node.config.getoption("lacking").split(",")):
            report.outcome, report.longrepr = "skipped", (str(node.path), 0, f"needs {name}")
        error = error.__cause__ or error.__context__
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    return skip_if_lacking(report, collector, (report.failed and report.call.excinfo.value) or None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    return skip_if_lacking((yield), item, call.excinfo and call.excinfo.value)
