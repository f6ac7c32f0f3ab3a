# The compiled module. A thread count of 0 means the default.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, ClassVar, TypeAlias

from ._support.types import Array, Floats, Label

#: Texts, and for each mention its subject, its index and its text.
_Parts: TypeAlias = list[str | tuple[str, int, str]]
_Warnings: TypeAlias = list[tuple[str, _Parts]]
#: Labels, scores, weights, and whether low scores are the positive ones.
_Outcomes: TypeAlias = tuple[LabelIndex, Array, Array | None, bool]

kernel: str
compiler: str
max_classes: int

def make_errors_with(factory: Callable[[str, _Parts], Exception], /) -> None: ...
def available_kernels() -> list[str]: ...
def default_threads() -> int: ...

class Kind:
    fisher: ClassVar[Kind]
    lda: ClassVar[Kind]
    qda: ClassVar[Kind]
    naive_lda: ClassVar[Kind]
    naive_qda: ClassVar[Kind]
    name: str

class Output:
    decision: ClassVar[Output]
    posterior: ClassVar[Output]
    log_posterior: ClassVar[Output]
    distance: ClassVar[Output]
    log_density: ClassVar[Output]

class Scatter:
    per_class: ClassVar[Scatter]
    pooled: ClassVar[Scatter]
    diagonal: ClassVar[Scatter]
    name: str

class Options:
    kind: Kind
    fields: dict[str, Any]
    scatter: Scatter
    rejects: bool
    marginalizes: bool
    def __init__(self, kind: Kind, fields: dict[str, Any], /) -> None: ...
    def check(self, classes: int, /) -> None: ...
    def check_fit_limits(self, features: int, classes: int, rows: int, /) -> None: ...
    def check_stream(self, classes: int, scatter: Scatter, /) -> None: ...

class Model:
    features: int
    options: Options
    rejects: bool
    cut: float
    means: Floats
    dropped: list[int]
    priors: Floats
    shrinkages: Floats
    parameter_count: int
    criterion: float
    def with_decision(self, options: Options, /) -> Model: ...
    def linear_form(self) -> tuple[Floats, Floats]: ...
    def predict(self, rows: Array, labels: Array, threads: int, /) -> Array: ...
    def score(self, rows: Array, output: Output, threads: int, /) -> Floats: ...
    def count_screened(self, rows: Array, /) -> int: ...
    def row_predictor(self, labels: tuple[Label, ...], /) -> Callable[[object], Label]: ...
    def posterior_one(self, row: object, out: Floats, /) -> bool: ...

def formula(model: Model, narrow: bool, /) -> tuple[Any, ...]: ...
def formula_size(model: Model, narrow: bool, /) -> tuple[int, int]: ...
def integer_formula(model: Model, /) -> tuple[int | None, int, Array, Array]: ...
def marginal(model: Model, features: Sequence[int], threads: int, /) -> Model: ...
def adapt(
    model: Model,
    rows: Statistics,
    options: Options,
    keep_means: float,
    keep_covariance: float,
    threads: int,
    /,
) -> tuple[Model, _Warnings]: ...
def recentre(model: Model, rows: Statistics, keep_means: float, threads: int, /) -> Model: ...

class Projection:
    axes: int
    directions: Floats
    variance_ratios: Floats
    def __init__(self, model: Model, most_axes: int, /) -> None: ...
    def transform(self, rows: Array, threads: int, /) -> Floats: ...

def indexed_integers(labels: Array, threads: int, /) -> tuple[Array, LabelIndex]: ...

class LabelIndex:
    rows: int
    first_rows: list[int]
    def __init__(self, labels: Array, threads: int, /) -> None: ...
    def renumber(self, numbers: list[int], /) -> None: ...
    def assign(self, classes: Sequence[int], /) -> None: ...
    def read(self) -> Array: ...

def check_limits(features: int, classes: int, scatter: Scatter, rows: int, /) -> None: ...

class Statistics:
    features: int
    scatter: Scatter
    weights: Floats
    means: Floats
    def __init__(self, features: int, classes: int, scatter: Scatter, /) -> None: ...
    def select(self, classes: Sequence[int], /) -> Statistics: ...
    def merge(self, other: Statistics, threads: int, /) -> None: ...
    def plus(self, other: Statistics, /) -> Statistics: ...

def gather(
    rows: Array,
    labels: LabelIndex,
    classes: int,
    weights: Array | None,
    epsilons: Sequence[float],
    scatter: Scatter,
    forgetting: Options | None,
    threads: int,
    /,
) -> Statistics: ...
def clean(
    rows: Array,
    labels: LabelIndex,
    classes: int,
    weights: Array | None,
    epsilons: Sequence[float],
    options: Options,
    robust: bool,
    threads: int,
    /,
) -> tuple[Statistics, list[tuple[str, _Parts]], list[int]]: ...

class Learner:
    def __init__(self, statistics: Statistics, options: Options, /) -> None: ...
    def continued(
        self,
        later: Statistics,
        rows: int,
        class_rows: Sequence[int],
        options: Options,
        sources: Sequence[int] | None,
        threads: int,
        /,
    ) -> Learner: ...
    def learn_one(self, row: object, class_index: int, /) -> bool: ...
    def predict_one(self, row: object, /) -> int: ...
    def posterior_one(self, row: object, out: Floats, /) -> bool: ...
    def solve(self, threads: int, /) -> tuple[Model, _Warnings]: ...
    def statistics(self) -> Statistics: ...
    def lone_class_model(self) -> Model | None: ...

class ModelFile:
    model: Model | None
    statistics: Statistics | None
    options: Options
    labels: list[bytes]
    feature_names: list[bytes]
    metadata: bytes
    def __init__(
        self,
        model: Model | None,
        statistics: Statistics | None,
        options: Options,
        labels: Sequence[bytes],
        feature_names: Sequence[bytes],
        metadata: str,
        /,
    ) -> None: ...
    def with_class_order(self, order: Sequence[int], /) -> ModelFile: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str | PathLike[str], /) -> None: ...

def from_bytes(content: bytes, /) -> ModelFile: ...
def load(path: str | PathLike[str], /) -> ModelFile: ...
def replace_file(draft: str | PathLike[str], target: str | PathLike[str], /) -> None: ...
def covariance_shape(kind: Kind, classes: int, features: int, /) -> list[int]: ...
def covariance_of(model: Model, /) -> Floats: ...
def from_parameters(
    options: Options, means: Array, covariance: Array, order: Sequence[int], /
) -> tuple[Model, _Warnings]: ...
def leave_one_out(
    rows: Array,
    labels: LabelIndex,
    classes: int,
    epsilons: Sequence[float],
    options: Options,
    threads: int,
    /,
) -> tuple[Floats, _Warnings]: ...

class RunCutter:
    def __init__(self, class_rows: Sequence[int], folds: int, /) -> None: ...
    def cut(self, classes: Array, weights: Array | None, /) -> Array: ...

def balanced_folds(group_rows: Sequence[int], folds: int, /) -> list[int]: ...
def check_weights(weights: Array, /) -> None: ...
def fold_statistics_fit(
    features: int, classes: int, scatter: Scatter, rows: int, folds: int, /
) -> bool: ...

class FoldedRows:
    def __init__(
        self,
        rows: Array,
        epsilons: Sequence[float],
        truth: Array,
        weights: Array | None,
        folds: Array,
        classes: int,
        fold_count: int,
        /,
    ) -> None: ...
    def statistics(self, scatter: Scatter, threads: int, /) -> dict[int, Statistics]: ...
    def held_out(
        self,
        scatter: Scatter,
        candidates: Sequence[Options],
        whole_folds: Sequence[Statistics],
        robust: bool,
        threads: int,
        /,
    ) -> tuple[Array, Floats, list[tuple[int, tuple[str, _Parts]]], dict[int, int]]: ...
    def shuffled_counts(
        self,
        options: Options,
        cells: Array | None,
        count: int,
        seed: int,
        rejected_as: int,
        robust: bool,
        threads: int,
        /,
    ) -> list[int] | None: ...

class Losses:
    share: float
    error: float
    log_loss: float
    brier: float
    lost_share: float
    lost_brier: float
    def __add__(self, other: Losses, /) -> Losses: ...

class TemperatureSearch:
    temperature: float
    def step(self, losses: Losses, /) -> bool: ...

def posteriors_of(decisions: Floats, logarithms: bool, threads: int, /) -> Floats: ...
def weigh_errors(
    chosen: Array, truth: Array, weights: Array | None, bins: Array, count: int, /
) -> Floats: ...
def losses(
    chosen: Array,
    decisions: Floats,
    truth: Array,
    weights: Array | None,
    total_weight: float,
    trials: Sequence[tuple[int, float]],
    threads: int,
    /,
) -> list[Losses]: ...

class Rate:
    sensitivity: ClassVar[Rate]
    specificity: ClassVar[Rate]

class RocCurve:
    thresholds: Floats
    true_positives: Floats
    false_positives: Floats
    auc: float
    def __init__(self, outcomes: _Outcomes, threads: int, /) -> None: ...
    def auc_variance(self) -> float: ...
    def auc_interval(self, level: float, /) -> tuple[float, float]: ...
    def partial_auc(self, rate: Rate, start: float, end: float, standardize: bool, /) -> float: ...
    def point_at(self, threshold: float, /) -> int: ...
    def youden_point(self) -> int: ...
    def closest_point(self) -> int: ...
    def constrained_point(self, rate: Rate, least: float, /) -> int: ...
    def cheapest_point(self, costs: Sequence[float], prevalence: float | None, /) -> int: ...

def roc_auc(outcomes: _Outcomes, /) -> float: ...
def multiclass_auc(outcomes: _Outcomes, pairwise: bool, /) -> float: ...
def compare_aucs(
    a: _Outcomes, curve_a: RocCurve, b: _Outcomes, curve_b: RocCurve, /
) -> tuple[float, float, float, float]: ...
def compare_unpaired(a: RocCurve, b: RocCurve, /) -> tuple[float, float, float, float]: ...
def logit_interval(curve: RocCurve, level: float, /) -> tuple[float, float]: ...
def difference_interval(gap: float, variance: float, level: float, /) -> tuple[float, float]: ...
def wilson_interval(hits: float, misses: float, level: float, /) -> tuple[float, float]: ...
def agreement(matrix: Array, /) -> tuple[float, float, float]: ...
def summarize(statistics: Statistics, /) -> tuple[tuple[Any, ...], _Warnings, _Warnings]: ...
def select_stepwise(
    statistics: Statistics, enter: float, remove: float, most: int, /
) -> tuple[list[tuple[int, bool, float, float]], _Warnings]: ...
def confusion_matrix(
    truth: LabelIndex, predicted: LabelIndex, weights: Array | None, classes: int, /
) -> Floats: ...
def accuracy(truth: LabelIndex, predicted: LabelIndex, weights: Array | None, /) -> float: ...
