"""Our estimators in other packages' pipelines."""

from typing import get_args

from .._estimators.models import Estimator
from .._model.state import State
from .._support.optional import import_extra
from .report.stepwise import Stepwise
from .tuning import DiscriminantCV


def register_onnx_converters() -> None:
    """Let skl2onnx export a `Pipeline` that ends in one of the five models or a `DiscriminantCV`.

    `Stepwise` may be an earlier step. The last step computes what `to_onnx` does, in the precision
    of its input. As for scikit-learn's classifiers, `options={"zipmap": False}` gives the
    posteriors as a tensor. The option "reveal_rows" is that of `to_onnx`.
    """
    skl2onnx = import_extra("skl2onnx", "onnx")
    from .._export.onnx_step import OPTIONS, Converter, convert_selection, set_selection_shape

    converter = Converter(_state_of)
    for cls in (*get_args(Estimator), DiscriminantCV):
        skl2onnx.update_registered_converter(
            cls,
            f"Discriminant{cls.__name__}",
            converter.set_shapes,
            converter.convert,
            parser=converter.parse,
            options=OPTIONS,
        )
    skl2onnx.update_registered_converter(
        Stepwise, "DiscriminantStepwise", set_selection_shape, convert_selection
    )


def _state_of(estimator: Estimator | DiscriminantCV) -> State:
    return (estimator._best() if isinstance(estimator, DiscriminantCV) else estimator)._learned()
