"""scikit-learn's conventions, met by duck typing. It is imported only when it calls us."""

from __future__ import annotations

import copy
import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .._core import Kind
from .._support.errors import error, refuse

if TYPE_CHECKING:
    from typing_extensions import Self

UNCHANGED = "$UNCHANGED$"


@cache
def _defaults(cls: type) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters.values()
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return {p.name: p.default for p in parameters if p.kind not in variadic}


@cache
def values_of(cls: type) -> Callable[[Any], tuple[Any, ...]]:
    """Gives an estimator's options, in the order of `get_params`."""
    names = tuple(_defaults(cls))
    if len(names) > 1 and cls.get_params is Conventions.get_params:  # type: ignore[attr-defined]
        return operator.attrgetter(*names)
    return lambda estimator: tuple(estimator.get_params().values())


class Conventions:
    """Parameters, cloning and metadata routing. `__init__` stores its arguments unchecked."""

    #: For each method, the metadata that scikit-learn can route to it.
    _metadata: ClassVar[dict[str, tuple[str, ...]]]
    _requests: dict[tuple[str, str], bool | str | None] | None = None
    _output: str | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments by name."""
        return {name: getattr(self, name) for name in _defaults(type(self))}  # type: ignore[arg-type]

    def set_params(self, **params: Any) -> Self:
        """Change options, which take effect when the estimator next learns."""
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise error(
                "option",
                "Invalid parameter {name!r} for {owner}; it has {known}",
                name=name,
                owner=type(self).__name__,
                known=", ".join(known),
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _has_params(self, params: dict[str, Any]) -> bool:
        """Whether the options are still the very objects that `get_params` once returned."""
        return all(map(operator.is_, params.values(), values_of(type(self))(self)))  # type: ignore[arg-type]

    def __repr__(self) -> str:
        defaults = _defaults(type(self))  # type: ignore[arg-type]
        with np.printoptions(threshold=10):
            texts = {name: " ".join(repr(v).split()) for name, v in self.get_params().items()}
        changed = [f"{name}={t}" for name, t in texts.items() if t != repr(defaults[name])]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        params = self.get_params()
        mutable = {k: v for k, v in params.items() if not isinstance(v, str | float | int | None)}
        clone = type(self)(**params | copy.deepcopy(mutable))
        vars(clone).update({k: v for k, v in vars(self).items() if k in ("_requests", "_output")})
        return clone

    def get_metadata_routing(self) -> Any:
        """What scikit-learn should pass to each method when metadata routing is on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method, params in self._metadata.items():
            for param in params:
                alias = (self._requests or {}).get((method, param))
                getattr(request, method).add_request(param=param, alias=alias)
        return request

    @property
    def _metadata_request(self) -> Any:
        """Where the scorers of scikit-learn 1.6 and 1.7 look."""
        return self.get_metadata_routing()

    def set_fit_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Ask for metadata in `fit`: True, False, None, or the name that it is passed under."""
        return self._request("fit", sample_weight=sample_weight)

    def _request(self, method: str, **aliases: bool | str | None) -> Self:
        requests = dict(self._requests or {})
        for param, alias in aliases.items():
            if alias == UNCHANGED:
                continue
            if not isinstance(alias, bool | None) and not str(alias).isidentifier():
                raise refuse(param, alias, "True, False, None or a name")
            requests[method, param] = alias
        self._requests = requests
        return self


class Classifier(Conventions):
    _kind: ClassVar[Kind]
    _estimator_type = "classifier"  # for tools that predate the tags

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        return utils.Tags(
            estimator_type="classifier",
            input_tags=utils.InputTags(allow_nan=getattr(self, "missing", None) == "marginalize"),
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(multi_class=self._kind != Kind.fisher),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
        )

    def set_score_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Ask for metadata in `score`."""
        return self._request("score", sample_weight=sample_weight)
