"""Our steps of a graph that skl2onnx builds. It is imported only on demand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from skl2onnx.common import data_types

from .._model.named_model import NamedModel
from .._model.state import State
from .._support.errors import error
from .onnx_graph import Builder, add_model, checked_formula, graph_labels

#: What skl2onnx may ask of a classifier, with the values that are honoured.
OPTIONS = {
    "zipmap": [True, False],
    "raw_scores": [False],
    "nocl": [False],
    "output_class_labels": [False],
    "reveal_rows": [False, True],
}


def _labels(fitted: NamedModel) -> Any:
    """The labels in the types that skl2onnx uses: int64 or text."""
    labels = graph_labels(fitted.outcomes)
    return labels if labels.dtype == object else labels.astype(np.int64)


def _precision(operator: Any) -> str:
    precisions = {data_types.FloatTensorType: "float32", data_types.DoubleTensorType: "float64"}
    given = [type(each.type) for each in operator.inputs]
    if len(given) != 1 or given[0] not in precisions:
        raise error(
            "unsupported",
            "{owner} needs one input of floats, not {inputs}; join and convert the "
            "columns in an earlier step, such as a ColumnTransformer",
            owner=type(operator.raw_operator).__name__,
            inputs=", ".join(kind.__name__ for kind in given),
        )
    return precisions[given[0]]


class Converter:
    def __init__(self, state_of: Callable[[Any], State]) -> None:
        self._state_of = state_of

    def parse(
        self, scope: Any, estimator: Any, inputs: list[Any], custom_parsers: Any = None
    ) -> list[Any]:
        from skl2onnx import get_model_alias

        operator = scope.declare_local_operator(get_model_alias(type(estimator)), estimator)
        operator.inputs = inputs
        types = self._types(estimator, inputs)
        operator.outputs = list(
            map(scope.declare_local_variable, ("label", "probabilities"), types)
        )
        if not (
            hasattr(estimator, "predict_proba")
            and scope.get_options(estimator, {"zipmap": True})["zipmap"]
        ):
            return list(operator.outputs)
        # The maps are a step of their own, since a wrapper such as GridSearchCV can pass on only
        # tensors.
        fitted = self._state_of(estimator).solved()
        classes, (label, posteriors) = _labels(fitted)[: len(fitted.classes)], operator.outputs
        keys = {
            f"classlabels_{'strings' if classes.dtype == object else 'int64s'}": classes.tolist()
        }
        entry = data_types.DictionaryType(types[0], data_types.FloatTensorType([]))
        single = data_types.FloatTensorType([None, len(classes)])  # a map holds only float32
        posteriors = _step(scope, "SklearnCast", posteriors, "posteriors", single)
        maps = data_types.SequenceType(entry)
        return [
            _step(scope, "SklearnIdentity", label, "output_label", types[0]),
            _step(scope, "SklearnZipMap", posteriors, "output_probability", maps, **keys),
        ]

    def _types(self, estimator: Any, inputs: list[Any]) -> tuple[Any, Any]:
        fitted = self._state_of(estimator).solved()
        wide = isinstance(inputs[0].type, data_types.DoubleTensorType)
        real = data_types.DoubleTensorType if wide else data_types.FloatTensorType
        text = _labels(fitted).dtype == object
        label = data_types.StringTensorType if text else data_types.Int64TensorType
        return label([None]), real(
            [None, len(fitted.classes)] if hasattr(estimator, "predict_proba") else [None]
        )

    def set_shapes(self, operator: Any) -> None:
        label, probabilities = operator.outputs
        label.type, probabilities.type = self._types(operator.raw_operator, operator.inputs)
        if any(map(_feeds_an_estimator, label.operators_inputs_)):
            raise error(
                "unsupported",
                "{owner} can be exported only as the last step of a pipeline, not for its "
                "transform; end the pipeline with it",
                owner=type(operator.raw_operator).__name__,
            )

    def convert(self, scope: Any, operator: Any, container: Any) -> None:
        fitted = self._state_of(operator.raw_operator).for_export()
        label, probabilities = operator.outputs
        precision = _precision(operator)
        build, labels = Builder(container.target_opset), _labels(fitted)
        reveal = container.get_options(operator.raw_operator, {"reveal_rows": False})["reveal_rows"]
        add_model(build, checked_formula(fitted, precision, reveal), labels)
        names = {"X": operator.inputs[0].full_name, "label": label.full_name}
        _copy(build, names | {"probabilities": probabilities.full_name}, scope, container)


def _step(scope: Any, kind: str, given: Any, name: str, result_type: Any, **attributes: Any) -> Any:
    """Declare one of skl2onnx's own operators, of one input, and return its output."""
    operator = scope.declare_local_operator(kind)
    operator.inputs, operator.outputs = [given], [scope.declare_local_variable(name, result_type)]
    vars(operator).update(attributes)
    return operator.outputs[0]


def _feeds_an_estimator(operator: Any) -> bool:
    later = (each for output in operator.outputs for each in output.operators_inputs_)
    return operator.raw_operator is not None or any(map(_feeds_an_estimator, later))


def set_selection_shape(operator: Any) -> None:
    _precision(operator)
    (given,), (selected,) = operator.inputs, operator.outputs
    selected.type = type(given.type)([None, int(operator.raw_operator.get_support().sum())])


def convert_selection(scope: Any, operator: Any, container: Any) -> None:
    """The converter of `Stepwise`."""
    build, chosen = Builder(container.target_opset), operator.raw_operator.get_support(indices=True)
    selected = build.node("Gather", "X", chosen.astype(np.int64), axis=1)
    names = {"X": operator.inputs[0].full_name, selected: operator.outputs[0].full_name}
    _copy(build, names, scope, container)


def _copy(build: Builder, names: dict[str, str], scope: Any, container: Any) -> None:
    """Copy the nodes and constants into skl2onnx's container.

    A value that has no entry in `names` gets a name that is unique there.
    """
    for own in [*(c.name for c in build.constants), *(node.output[0] for node in build.nodes)]:
        if own not in names:
            names[own] = scope.get_unique_variable_name(own)
    for constant in build.constants:
        text = constant.data_type == build.onnx.TensorProto.STRING
        content = list(constant.string_data) if text else constant
        container.add_initializer(
            names[constant.name], constant.data_type, list(constant.dims), content
        )
    for node in build.nodes:
        container.add_node(
            node.op_type,
            [names[name] for name in node.input],
            [names[node.output[0]]],
            op_domain=node.domain,
            name=scope.get_unique_operator_name(node.name or node.op_type),
            **{each.name: build.onnx.helper.get_attribute_value(each) for each in node.attribute},
        )
