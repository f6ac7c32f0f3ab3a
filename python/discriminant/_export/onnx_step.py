"""A model as the last step of a graph that skl2onnx builds. It is imported only on demand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from skl2onnx.common import data_types

from .._model.named_model import NamedModel
from .._support.errors import error
from .onnx_graph import Builder, add_model, checked_formula, graph_labels

#: What skl2onnx may ask of a classifier, with the values that are honoured.
OPTIONS = {
    "zipmap": [True, False],
    "raw_scores": [False],
    "nocl": [False],
    "output_class_labels": [False],
}


def _labels(fitted: NamedModel) -> Any:
    """The labels in the types that skl2onnx uses: int64 or text."""
    labels = graph_labels(fitted.outcomes)
    return labels if labels.dtype == object else labels.astype(np.int64)


class Converter:
    def __init__(self, model_of: Callable[[Any], NamedModel]) -> None:
        self._model_of = model_of

    def parse(
        self, scope: Any, estimator: Any, inputs: list[Any], custom_parsers: Any = None
    ) -> list[Any]:
        from skl2onnx import get_model_alias

        operator = scope.declare_local_operator(get_model_alias(type(estimator)), estimator)
        operator.inputs = inputs
        label, probabilities = self._types(estimator, inputs)
        names = "label", "probabilities"
        if (
            hasattr(estimator, "predict_proba")
            and scope.get_options(estimator, {"zipmap": True})["zipmap"]
        ):
            entry = data_types.DictionaryType(label, data_types.FloatTensorType([]))
            names, probabilities = (
                ("output_label", "output_probability"),
                data_types.SequenceType(entry),
            )
        for name, kind in zip(names, (label, probabilities), strict=True):
            operator.outputs.append(scope.declare_local_variable(name, kind))
        return list(operator.outputs)

    def _types(self, estimator: Any, inputs: list[Any]) -> tuple[Any, Any]:
        fitted = self._model_of(estimator)
        wide = isinstance(inputs[0].type, data_types.DoubleTensorType)
        real = data_types.DoubleTensorType if wide else data_types.FloatTensorType
        text = _labels(fitted).dtype == object
        label = data_types.StringTensorType if text else data_types.Int64TensorType
        return label([None]), real(
            [None, len(fitted.classes)] if hasattr(estimator, "predict_proba") else [None]
        )

    def set_shapes(self, operator: Any) -> None:
        label, probabilities = operator.outputs
        label.type, tensor = self._types(operator.raw_operator, operator.inputs)
        if not isinstance(probabilities.type, data_types.SequenceType):
            probabilities.type = tensor
        if any(later.raw_operator is not None for later in label.operators_inputs_):
            raise error(
                "unsupported",
                "{owner} can be exported only as the last step of a pipeline, not for its "
                "transform; end the pipeline with it",
                owner=type(operator.raw_operator).__name__,
            )

    def convert(self, scope: Any, operator: Any, container: Any) -> None:
        fitted, (label, probabilities) = self._model_of(operator.raw_operator), operator.outputs
        precisions = {data_types.FloatTensorType: "float32", data_types.DoubleTensorType: "float64"}
        given = [type(each.type) for each in operator.inputs]
        if len(given) != 1 or given[0] not in precisions:
            raise error(
                "unsupported",
                "{owner} needs one input of floats, not {inputs}; join and convert the "
                "columns in an earlier step, such as a ColumnTransformer",
                owner=fitted.owner,
                inputs=", ".join(kind.__name__ for kind in given),
            )
        build, labels = Builder(container.target_opset), _labels(fitted)
        add_model(build, checked_formula(fitted, precisions[given[0]]), labels)
        names = {"X": operator.inputs[0].full_name, "label": label.full_name}
        if isinstance(probabilities.type, data_types.SequenceType):
            narrow = build.node("Cast", "probabilities", to=build.onnx.TensorProto.FLOAT)
            keys = {
                "classlabels_strings" if labels.dtype == object else "classlabels_int64s": labels[
                    : len(fitted.classes)
                ].tolist()
            }
            names[build.node("ZipMap", narrow, domain="ai.onnx.ml", **keys)] = (
                probabilities.full_name
            )
        else:
            names["probabilities"] = probabilities.full_name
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
            name=scope.get_unique_operator_name(node.op_type),
            **{each.name: build.onnx.helper.get_attribute_value(each) for each in node.attribute},
        )
