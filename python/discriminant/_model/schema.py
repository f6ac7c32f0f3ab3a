"""What the user calls the classes and columns that the core numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._inputs.frames import are_text, check_names
from .._inputs.labels import positions_in, union_of
from .._support.errors import error, naming, refuse
from .._support.types import Array, Data, Names, frozen


class Schema(NamedTuple):
    classes: Array  # sorted
    features: int
    names: Names | None

    def naming(self) -> naming:
        return naming(self.classes, self.names)

    def text_names(self) -> Array:
        """The value of `feature_names_in_`, which exists only if all the names are text."""
        if not are_text(self.names):
            raise error(
                "unsupported",
                "feature_names_in_ needs a fit on a frame with named columns",
                AttributeError,
            )
        return frozen(np.array(self.names, dtype=object))

    def renamed(self, names: Data) -> "Schema":
        """The schema after `feature_names_in_` is set to these names, or to None."""
        given = None if names is None else tuple(np.ravel(np.array(names, dtype=object)).tolist())
        if given is not None and not (are_text(given) and len(given) == self.features):
            raise refuse("feature_names_in_", names, f"None or {self.features} strings")
        return self._replace(names=given)

    def check_input_features(self, given: Sequence[str] | None) -> None:
        """Check the argument of `get_feature_names_out` against the columns of the fit."""
        if given is not None and are_text(self.names) and tuple(given) != self.names:
            raise error("shape", "input_features is not equal to feature_names_in_")
        if given is not None and len(given) != self.features:
            raise error(
                "shape",
                "input_features should have length equal to the {features} features, not {given}",
                features=self.features,
                given=len(given),
            )

    def check_columns(self, features: int, names: Names | None, owner: str) -> None:
        check_names(names, self.names)
        if features != self.features:
            raise error(
                "shape",
                "X has {given} features, but {owner} is expecting {features} features as "
                "input; give the columns that it was fitted on",
                given=features,
                owner=owner,
                features=self.features,
            )

    def joined(self, later: "Schema", owner: str) -> "Schema":
        """The schema with the classes of both. The columns must agree."""
        self.check_columns(later.features, later.names, owner)
        classes = self.classes if len(self.classes) else later.classes
        same = classes.dtype == later.classes.dtype and classes.tolist() == later.classes.tolist()
        if not same and (positions_in(classes, later.classes) < 0).any():
            classes = union_of(later.classes, classes, "y", "the earlier data")
        return Schema(classes, self.features, later.names if self.names is None else self.names)

    def sources(self, classes: Array) -> list[int]:
        """For each of `classes`, its position in this schema or -1, as `Statistics.select` takes
        them.
        """
        sources: list[int] = positions_in(self.classes, classes).tolist()
        return sources or [-1]
