"""A model as an ONNX graph of core operators."""

import json
from typing import Any

import numpy as np

from .. import _core
from .._inputs.frames import are_text
from .._model import label_text
from .._model.named_model import NamedModel
from .._support.errors import error
from .._support.optional import import_extra
from .._support.types import Array
from .._support.versions import __version__
from .formula import Formula, formula_of, type_name

OPSET, IR_VERSION = 17, 8
MAX_BYTES = 2**31 - 2**24  # what one protocol buffer can hold, less room for the rest


class Builder:
    def __init__(self, opset: int = OPSET) -> None:
        self.onnx, self.opset = import_extra("onnx", "onnx"), opset
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        """Returns the name of its output. An array becomes a constant."""
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        names = [i if isinstance(i, str) else self.constant(i) for i in inputs]
        self.nodes.append(self.onnx.helper.make_node(operator, names, [name], **attributes))
        return name

    def constant(self, values: Array) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(values, name))
        return name

    def squared_lengths(self, vectors: str, axis: int) -> str:
        if self.opset < 18:
            return self.node("ReduceSumSquare", vectors, axes=[axis], keepdims=0)
        return self.node("ReduceSumSquare", vectors, np.array([axis], np.int64), keepdims=0)

    def port(self, name: str, dtype: np.dtype[Any], shape: list[int | str]) -> Any:
        helper = self.onnx.helper
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def _whitening(formula: Formula) -> tuple[str, Array]:
    """The ONNX operator that whitens rows, and its operand for each of the formula's matrices."""
    if formula.diagonal:
        return "Mul", formula.matrices[:, None]
    d = formula.centres.shape[1]
    lower = np.zeros((len(formula.matrices), d, d), formula.matrices.dtype)
    lower[:, np.tri(d, dtype=bool)] = formula.matrices
    return "MatMul", lower.transpose(0, 2, 1)


def _lengths(build: Builder, formula: Formula) -> str:
    """Add the nodes for the squared distance L of each row to each class (see `Formula`)."""
    (classes, d), (whiten, matrices) = formula.centres.shape, _whitening(formula)
    shared = build.constant(matrices) if len(matrices) == 1 else None
    # Classes go in groups, so that no tensor is larger than the input or the result.
    step, lengths = max(1, classes // d), []
    for group in (slice(first, first + step) for first in range(0, classes, step)):
        centred = build.node("Sub", "X", formula.centres[group, None])  # classes, rows, features
        whitened = build.node(whiten, centred, shared or matrices[group])
        whitened = build.node("Add", whitened, formula.offsets[group, None])
        lengths.append(build.squared_lengths(whitened, 2))
    return build.node("Transpose", build.node("Concat", *lengths, axis=0), perm=[1, 0])


def _shared_length(build: Builder, formula: Formula, chosen: str) -> str:
    """Add the nodes for each row's L to its chosen class, where the classes share a covariance."""
    whiten, matrices = _whitening(formula)
    centred = build.node("Sub", "X", build.node("Gather", formula.centres, chosen))
    offsets = build.node("Gather", formula.offsets, chosen)
    return build.squared_lengths(
        build.node("Add", build.node(whiten, centred, matrices[0]), offsets), 1
    )


def _picked(build: Builder, by_class: str, chosen: str) -> str:
    """Each row's entry for its chosen class."""
    column = build.node("Reshape", chosen, np.array([-1, 1], np.int64))
    entries = build.node("GatherElements", by_class, column, axis=1)
    return build.node("Reshape", entries, np.array([-1], np.int64))


def _choice(build: Builder, formula: Formula, scores: str) -> str:
    if formula.choice == "cheapest":
        costs = build.node("MatMul", "probabilities", formula.costs.T)
        return build.node("ArgMin", costs, axis=1, keepdims=0)
    if formula.choice == "highest":
        return build.node("ArgMax", scores, axis=1, keepdims=0)
    first, second = (build.node("Gather", scores, np.array(k, np.int64), axis=1) for k in (0, 1))
    odds = build.node("Sub", second, first, name="" if formula.has_density else "probabilities")
    above = build.node("Greater", odds, formula.threshold)
    return build.node("Cast", above, to=build.onnx.TensorProto.INT64)


def _unless_not_finite(build: Builder, values: str, outcome: str, outcomes: int) -> str:
    """A row whose values are not finite gets an index past the labels, which fails the run."""
    zero_or_nan = build.squared_lengths(build.node("Sub", values, values), 1)
    finite = build.node("LessOrEqual", zero_or_nan, zero_or_nan)
    return build.node("Where", finite, outcome, np.array(outcomes, np.int64))


def add_model(build: Builder, formula: Formula, labels: Array) -> None:
    """From X to label and probabilities. `labels` has an entry for each outcome."""
    lengths = None if formula.is_linear else _lengths(build, formula)
    if lengths is None:
        values = build.node(
            "MatMul", build.node("Sub", "X", formula.centre), formula.coefficients.T
        )
    else:
        values = build.node("Mul", lengths, np.array(-0.5, formula.constants.dtype))
    scores = build.node("Add", values, formula.constants)
    if formula.has_density:
        build.node("Softmax", scores, axis=1, name="probabilities")
    outcome = chosen = _choice(build, formula, scores)
    rejected = np.array(len(formula.constants), np.int64)
    if formula.min_posterior > 0:
        unsure = build.node("Less", _picked(build, "probabilities", chosen), formula.min_posterior)
        outcome = build.node("Where", unsure, rejected, outcome)
    if len(formula.limits):
        own = _picked(build, lengths, chosen) if lengths else _shared_length(build, formula, chosen)
        near = build.node("LessOrEqual", own, build.node("Gather", formula.limits, chosen))
        outcome = build.node("Where", near, outcome, rejected)
    build.node(
        "Gather", labels, _unless_not_finite(build, values, outcome, len(labels)), name="label"
    )
    build.nodes[-1].name = "X_has_NaN_or_infinity_or_overflows"  # a runtime's error quotes it


def graph_labels(classes: Array) -> Array:
    kind = classes.dtype.kind
    if kind == "f":
        return classes.astype(np.float64)
    if kind in "biu":
        return classes.astype(np.int64) if kind != "b" and classes.itemsize < 8 else classes
    return np.array(label_text.to_texts(classes)[0], dtype=object)


def _graph_bytes(fitted: NamedModel, precision: str) -> int:
    """An upper bound on the graph's size, in which each triangle is stored as a square."""
    in_vectors, in_triangles = _core.formula_size(fitted.core, precision == "float32")
    tables = (in_vectors + 2 * in_triangles) * np.dtype(precision).itemsize
    texts = [*map(str, fitted.outcomes), *map(str, fitted.schema.names or ())]
    return tables + 2 * len(json.dumps(texts)) + 512 * (len(fitted.classes) + 4)


def checked_formula(fitted: NamedModel, dtype: object, reveal_rows: bool) -> Formula:
    if _graph_bytes(fitted, type_name(dtype, "float64", "float32")) > MAX_BYTES:
        raise error("limit", "the model is past ONNX's limit of 2 GiB; use save and the C library")
    return formula_of(fitted, dtype, reveal_rows)


def _metadata(fitted: NamedModel) -> dict[str, str]:
    texts = [
        text.decode(errors="backslashreplace") for text in label_text.to_texts(fitted.outcomes)[0]
    ]
    classes = len(fitted.classes)
    metadata = {"class_names": json.dumps(texts[:classes])}
    if len(texts) > classes:
        metadata["reject_label"] = json.dumps(texts[classes])
    if are_text(fitted.schema.names):
        metadata["feature_names"] = json.dumps(fitted.schema.names)
    return metadata


def graph(fitted: NamedModel, dtype: object, reveal_rows: bool) -> Any:
    build, formula = Builder(), checked_formula(fitted, dtype, reveal_rows)
    labels, real = graph_labels(fitted.outcomes), formula.constants.dtype
    add_model(build, formula, labels)

    helper = build.onnx.helper
    shape: list[int | str] = ["rows", len(fitted.classes)] if formula.has_density else ["rows"]
    outputs = [
        build.port("label", labels.dtype, ["rows"]),
        build.port("probabilities", real, shape),
    ]
    inputs = [build.port("X", real, ["rows", fitted.schema.features])]
    model = helper.make_model(
        helper.make_graph(build.nodes, fitted.owner, inputs, outputs, build.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="discriminant",
        producer_version=__version__,
    )
    helper.set_model_props(model, _metadata(fitted))
    return model
