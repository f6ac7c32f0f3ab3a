"""A model from means and covariances that the user gives."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .. import _core
from .._inputs import arguments
from .._inputs.frames import column_names
from .._inputs.labels import as_labels
from .._inputs.matching import axis_labels, by_label, permutation
from .._inputs.numbers import as_array, as_floats
from .._support.errors import error, warn
from .._support.types import Array, Data, Label
from .named_model import NamedModel
from .schema import Schema


class GivenMeans(NamedTuple):
    """The means that were passed to `from_parameters`.

    The other parameters are taken in the order of their rows and columns, or are matched to those
    by label.
    """

    means: Array
    schema: Schema
    #: For each class in sorted order, its row in `means`.
    order: list[int]
    #: The lists of names that the rows go by: their class labels, and the index if `means` was a
    #: frame.
    row_names: list[list[Label]]

    @classmethod
    def of(cls, means: Data, classes: Data) -> "GivenMeans":
        array = arguments.numbers("means", means, 2, "classes by features")
        index, numbers = axis_labels(means)[:1], list(range(len(array)))
        if classes is None and index and set(index[0]) == set(numbers):
            classes = [int(label) for label in index[0]]
        labels = as_labels(np.array(numbers) if classes is None else classes, "classes")
        if not labels.lookup.rows == len(labels.classes) == len(array):
            raise error(
                "label",
                "classes must hold {count} distinct labels, one for each row of means",
                count=len(array),
            )
        positions = labels.lookup.read()
        row_names = [labels.classes[positions].tolist(), *index]
        if classes is None:
            row_names.reverse()
        elif row_names[-1] != numbers and (rows := permutation(row_names[-1], row_names[0])):
            array, row_names = array[rows], row_names[:1]
        schema = Schema(labels.classes, array.shape[1], column_names(means))
        return cls(array, schema, positions.argsort().tolist(), row_names)

    def by_class(self, values: Data, name: str, *columns: list[Label] | None) -> Data:
        own = next(iter(axis_labels(values)), [])
        if columns and own == list(range(len(own))) and not isinstance(values, Mapping):
            # The rows are only numbered, so they are in the order of `means`.
            return by_label(values, name, None, *columns)
        wanted = next((n for n in self.row_names if permutation(own, n)), self.row_names[0])
        return by_label(values, name, wanted, *columns)

    def _covariance(self, given: Data, kind: _core.Kind) -> Data:
        names = list(self.schema.names or ()) or None
        if kind == _core.Kind.naive_lda:
            return by_label(given, "covariance", names)
        if kind == _core.Kind.naive_qda:
            return self.by_class(given, "covariance", names)
        if kind == _core.Kind.qda and isinstance(given, list | tuple):
            return [by_label(own, "covariance", names, names) for own in given]
        return by_label(given, "covariance", names, names)

    def model(self, options: _core.Options, covariance: Data, owner: str) -> NamedModel:
        given = as_array(self._covariance(covariance, options.kind), "covariance")
        shape = tuple(_core.covariance_shape(options.kind, *self.means.shape))
        if given.shape != shape:
            raise error(
                "shape",
                "covariance has shape {given}, but {owner} needs {shape}",
                given=given.shape,
                owner=owner,
                shape=shape,
            )
        covariances = as_floats(given, "covariance")
        if options.kind in (_core.Kind.qda, _core.Kind.naive_qda):
            covariances = covariances[self.order]
        with self.schema.naming() as names:
            core, warnings = _core.from_parameters(options, self.means[self.order], covariances)
        warn(*names.warnings(warnings))
        return NamedModel(core, self.schema, min(len(self.order) - 1, self.schema.features), owner)
