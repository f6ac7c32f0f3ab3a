"""Gaussian discriminant analysis and ROC analysis on a vectorised, threaded C++ core."""

import signal as _signal
import sys as _sys

# `python -m discriminant` runs this file first. Ctrl-C during the imports needs no traceback.
if (
    _sys.argv[:1] == ["-m"]
    and _sys.orig_argv[-len(_sys.argv) :][:1] == [__name__]
    and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler
):
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)

from . import _released_pickles, reference
from ._analysis.leave_one_out import leave_one_out
from ._analysis.pipelines import register_onnx_converters
from ._analysis.projection_plot import plot_projection
from ._analysis.report.stepwise import Stepwise
from ._analysis.report.summary import Summary, summary
from ._analysis.tuning import DiscriminantCV
from ._analysis.validation.cross_validation import Validation, cross_validate
from ._analysis.validation.permutation import permutation_test
from ._analysis.validation.scan import Scan, scan
from ._estimators.models import LDA, QDA, FisherDiscriminant, NaiveLDA, NaiveQDA, load
from ._estimators.statistics import ClassStatistics
from ._metrics.confusion import Confusion, confusion
from ._metrics.roc import ROC, roc, roc_auc
from ._model.rejection import Reject
from ._support.errors import (
    CollinearityWarning,
    IllConditionedWarning,
    SingularCovarianceError,
    SingularCovarianceWarning,
    SmallSampleWarning,
)
from ._support.versions import __version__, get_cmake_dir, show_config

__all__ = [
    "LDA",
    "QDA",
    "ROC",
    "ClassStatistics",
    "CollinearityWarning",
    "Confusion",
    "DiscriminantCV",
    "FisherDiscriminant",
    "IllConditionedWarning",
    "NaiveLDA",
    "NaiveQDA",
    "Reject",
    "Scan",
    "SingularCovarianceError",
    "SingularCovarianceWarning",
    "SmallSampleWarning",
    "Stepwise",
    "Summary",
    "Validation",
    "__version__",
    "confusion",
    "cross_validate",
    "get_cmake_dir",
    "leave_one_out",
    "load",
    "permutation_test",
    "plot_projection",
    "reference",
    "register_onnx_converters",
    "roc",
    "roc_auc",
    "scan",
    "show_config",
    "summary",
]

_released_pickles.register()
