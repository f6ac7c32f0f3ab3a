"""The docstrings are the reference: they cover each argument, and their examples run."""

import doctest
import inspect

import pytest

import discriminant as da
from support import ROOT, each_estimator

PUBLIC = {name: getattr(da, name) for name in da.__all__}
each_callable = pytest.mark.parametrize(
    "name", [n for n, thing in PUBLIC.items() if callable(thing)]
)


@each_callable
def test_the_source_is_found_and_the_examples_run(name):
    assert name in inspect.getsource(PUBLIC[name])
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), PUBLIC, name, "", 0)
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", [n for n, thing in PUBLIC.items() if inspect.isfunction(thing)])
def test_a_function_explains_its_arguments(name):
    for argument in inspect.signature(PUBLIC[name]).parameters:
        assert f"\n{argument} : " in inspect.getdoc(PUBLIC[name])


@each_estimator
def test_an_estimator_explains_its_options_and_attributes(Model):
    text = inspect.getdoc(Model)
    assert ">>>" in text
    for option, default in Model().get_params().items():
        [line] = [line for line in text.splitlines() if line.startswith(f"{option} : ")]
        assert line.endswith(f"default {default!r}")
    assert "\nmeans_\n    Classes by features." in text
    assert max(len(str(option)) for option in inspect.signature(Model).parameters.values()) < 70


@pytest.mark.parametrize("name", [n for n, thing in PUBLIC.items() if inspect.isclass(thing)])
def test_every_member_has_a_docstring(name):
    members = inspect.getmembers(
        PUBLIC[name], lambda m: inspect.isroutine(m) or isinstance(m, property)
    )
    assert [key for key, member in members if key[0] != "_" and not member.__doc__] == []


def test_the_index_lists_every_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in PUBLIC if f"`{name}`" not in page] == []
