"""From an estimator's options to the `Settings` of one call."""

from __future__ import annotations

from typing import Any

from .. import _core
from .._inputs import arguments
from .._inputs.arguments import thread_count
from .._model.settings import Settings
from .conventions import Conventions, values_of

# The settings of recent estimators, by their options. Checking the options takes a sixth of the
# time of a small fit, which users may repeat thousands of times.
_remembered: dict[object, Settings] = {}
_IMMUTABLE = frozenset({type(None), bool, int, float, str})


def current_settings(estimator: Conventions) -> Settings:
    cls: type = type(estimator)
    values = values_of(cls)(estimator)
    types = tuple(map(type, values))
    remembers = _IMMUTABLE.issuperset(types)
    if remembers and (known := _remembered.get((cls, values, types))) is not None:
        return known
    settings = settings_with(cls, **estimator.get_params())
    if remembers:
        if len(_remembered) > 32:
            _remembered.clear()
        _remembered[cls, values, types] = settings
    return settings


def settings_with(cls: type[Any], /, **params: Any) -> Settings:
    """An option that is not given takes the core's default."""
    components = arguments.count("n_components", params.get("n_components"))
    threads, fields, labelled = thread_count(params.get("n_threads")), {}, []
    for name, value in params.items():
        if (option := cls._options.get(name)) is None:  # a subclass may have others
            continue
        if option.is_labelled(value):
            labelled.append((name, option, value))
        else:
            fields.update(option.to_core(name, value))
    options = _core.Options(cls._kind, fields)
    return Settings(options, components, threads, cls.__name__, tuple(labelled))
