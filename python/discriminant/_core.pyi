# The compiled module. A thread count of 0 means the default.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, ClassVar, TypeAlias

from ._support.types import Array, Floats, Label

#: Texts, and for each mention its subject, its index and its text.
_Parts: TypeAlias = list[str | tuple[str, int, str]]
_Warnings: TypeAlias = list[tuple[str, _Parts]]
#: Labels, scores, weights, and whether low scores are the positive ones.
_Outcomes: TypeAlias = tuple[LabelIndex, Array, Array | None, bool, Array | None, bool]
#: Rows, their labels, the number of classes, the weights, and the columns' epsilons.
_Batch: TypeAlias = tuple[Array, LabelIndex, int, Array | None, list[float]]
#: Predictions, decisions, true classes, weights, folds, and what a rejected row counts as.
_Scaling: TypeAlias = tuple[list[float], list[float], list[float], float]
_OutOfFold: TypeAlias = tuple[
    Array, Floats, Array, Array | None, Array, int, _Scaling, Array | None
]
#: The best model's options and loss, a row of figures for each cell, and the warnings.
_Tuning: TypeAlias = tuple[Options, float, Floats, _Warnings]
_Progress: TypeAlias = Callable[[int, int], object] | None
_Trials: TypeAlias = list[tuple[Options, float | None, Criterion | None]]
#: The difference, z, the p-value and the variance.
_AucTest: TypeAlias = tuple[float, float, float, float, float]

kernel: str
compiler: str
max_classes: int
max_permutations: int
default_folds: int

def make_errors_with(factory: Callable[[str, _Parts], Exception], /) -> None: ...
def available_kernels() -> list[str]: ...
def bfloat16_array(capsule: object) -> Array | None: ...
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
    robust: bool
    half_life: float | None
    def __init__(self, kind: Kind, fields: dict[str, Any], /) -> None: ...
    def check(self, classes: int, /) -> None: ...
    def check_forgetting(self) -> None: ...
    def check_parts(self) -> None: ...
    def check_validation(self) -> None: ...
    def check_stream(self, classes: int, scatter: Scatter, /) -> None: ...

class Model:
    classes: int
    reveals_rows: bool
    has_distributions: bool
    features: int
    options: Options
    rejects: bool
    cut: float
    temperature: float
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

def formula(model: Model, narrow: bool, reveal_rows: bool, /) -> tuple[Any, ...]: ...
def formula_size(model: Model, narrow: bool, /) -> tuple[int, int]: ...
def integer_formula(
    model: Model, statistics: Statistics | None, /
) -> tuple[int | None, int, int, list[int], Array, Array]: ...
def marginal(model: Model, features: Sequence[int], threads: int, /) -> Model: ...
def adapt(
    statistics: Statistics | None,
    model: Model,
    rows: Statistics,
    options: Options,
    keep_means: float | None,
    keep_covariance: float | None,
    threads: int,
    /,
) -> Statistics | tuple[Model, _Warnings]: ...
def recentre(
    statistics: Statistics | None, model: Model, rows: Array, keep: float | None, threads: int, /
) -> Statistics | tuple[Model, _Warnings]: ...

class Projection:
    axes: int
    directions: Floats
    variance_ratios: Floats
    def __init__(self, model: Model, max_axes: int, /) -> None: ...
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
    def marginal(self, features: Sequence[int], /) -> Statistics: ...
    def without(self, rows: Statistics, threads: int, /) -> Statistics: ...
    def plus(self, other: Statistics, /) -> Statistics: ...

def gather(
    batch: _Batch, options: Options, means_only: bool, threads: int, /
) -> tuple[Statistics, _Warnings, list[int] | None]: ...
def whitened_covariances(
    model: Model,
    statistics: Statistics,
    batch: _Batch,
    outliers: list[int],
    options: Options,
    threads: int,
    /,
) -> Floats: ...
def gather_part(
    batch: _Batch, scatter: Scatter, options: Options, threads: int, /
) -> Statistics: ...
def merge_earlier(
    later: Statistics,
    earlier: Statistics,
    rows: int,
    class_rows: Sequence[int],
    options: Options,
    threads: int,
    /,
) -> None: ...

class Learner:
    def __init__(self, statistics: Statistics, options: Options, /) -> None: ...
    def learn_one(self, row: object, class_index: int, weight: float, /) -> bool: ...
    def predict_one(self, row: object, /) -> int: ...
    def posterior_one(self, row: object, out: Floats, /) -> bool: ...
    def solve(self, rows: int, threads: int, /) -> tuple[Model, _Warnings]: ...
    def statistics(self) -> Statistics: ...
    def needs_second_pass(self) -> bool: ...
    def refine(self, whitened: Array | float, threads: int, /) -> tuple[Model, _Warnings]: ...
    def single_class_model(self) -> Model | None: ...

class ModelFile:
    model: Model | None
    statistics: Statistics | None
    options: Options
    labels: list[bytes]
    feature_names: list[bytes]
    metadata: bytes
    outliers: tuple[int, list[int]] | None
    reveal_rows: bool
    def __init__(
        self,
        model: Model | None,
        statistics: Statistics | None,
        options: Options,
        labels: Sequence[bytes],
        feature_names: Sequence[bytes],
        metadata: str,
        outliers: tuple[int, list[int]] | None,
        /,
    ) -> None: ...
    def with_class_order(self, order: Sequence[int], /) -> ModelFile: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str | PathLike[str], /) -> None: ...

def reveals_rows(statistics: Statistics, /) -> bool: ...
def allowing_for_repeats(model: Model, statistics: Statistics, /) -> Model: ...
def from_bytes(content: bytes, /) -> ModelFile: ...
def load(path: str | PathLike[str], /) -> ModelFile: ...
def replace_file(draft: str | PathLike[str], target: str | PathLike[str], /) -> None: ...
def covariance_shape(kind: Kind, classes: int, features: int, /) -> list[int]: ...
def covariance_of(model: Model, /) -> Floats: ...
def from_parameters(
    options: Options, means: Array, covariance: Array, /
) -> tuple[Model, _Warnings]: ...
def leave_one_out(batch: _Batch, options: Options, threads: int, /) -> tuple[Floats, _Warnings]: ...
def count_rows(keys: Array, count: int, weights: Array | None, /) -> Array: ...
def check_fold_count(folds: int, rows: int, /) -> None: ...
def order_of_appearance(keys: Array, count: int, weights: Array | None, /) -> list[int]: ...
def stratified_folds(
    classes: Array,
    folds: int,
    weights: Array | None,
    class_rows: Sequence[int],
    earlier_rows: Sequence[int],
    class_order: Sequence[int],
    in_turn: bool,
    seed: int | None,
    /,
) -> Array: ...

class SortCheck:
    is_open: bool
    sorted_column: int | None
    def __init__(self, features: int, /) -> None: ...
    def update(self, rows: Array, classes: Array, count: int, weights: Array | None, /) -> None: ...

class Scoring:
    balanced_accuracy: ClassVar[Scoring]
    accuracy: ClassVar[Scoring]
    roc_auc: ClassVar[Scoring]

def count_group_rows(
    groups: Array, group_count: int, classes: Array, class_count: int, weights: Array | None, /
) -> Array: ...
def folds_of_groups(
    group_rows: Sequence[int], folds: int | None, shares: Sequence[int], seed: int | None, /
) -> tuple[Array, int]: ...
def renumbered_folds(fold_rows: Sequence[int], /) -> tuple[Array, int]: ...
def check_groups(groups: Array, count: int, folds: Array, weights: Array | None, /) -> None: ...
def check_fold_statistics(
    features: int, classes: int, scatter: Scatter, rows: int, folds: int, /
) -> None: ...

class FoldSplit:
    def __init__(
        self,
        rows: Array,
        epsilons: Sequence[float],
        classes: Array,
        class_count: int,
        folds: Array,
        fold_count: int,
        weights: Array | None,
        rejected_as: int,
        fold_totals: tuple[Statistics, ...],
        /,
    ) -> None: ...
    def statistics(self, scatter: Scatter, threads: int, /) -> dict[int, Statistics]: ...
    def predict(
        self, options: Options, progress: _Progress, threads: int, /
    ) -> tuple[Array, Floats, _Scaling, _Warnings]: ...
    def distances(self, options: Options, threads: int, /) -> tuple[Floats, Floats, Floats]: ...
    def distance_for_rate(self, options: Options, threads: int, /) -> float: ...
    def losses(self, trials: _Trials, total_weight: float, threads: int, /) -> list[Losses]: ...
    def tune(
        self,
        shared: Options,
        grid: Grid,
        progress: _Progress,
        threads: int,
        /,
    ) -> _Tuning: ...
    def scan(
        self,
        columns: Array,
        starts: Array,
        options: Options,
        scoring: Scoring,
        generalize: bool,
        patterns: bool,
        permutations: int,
        seed: int,
        groups: Array | None,
        progress: _Progress,
        threads: int,
        /,
    ) -> tuple[Floats, Floats, Floats, Floats, Floats, _Warnings]: ...

def distance_at_rate(distances: Floats, weights: Floats, rate: float, /) -> float: ...
def fold_warnings(
    fold_totals: Sequence[Statistics], rows: int, options: Options, threads: int, /
) -> _Warnings: ...

class Criterion:
    log_loss: ClassVar[Criterion]
    brier: ClassVar[Criterion]
    error: ClassVar[Criterion]

class Grid:
    scatter: Scatter
    def __init__(
        self,
        poolings: Sequence[float] | None,
        shrinkages: Sequence[float] | None,
        criterion: Criterion,
        calibrate: bool,
        /,
    ) -> None: ...

def tune_in_parts(
    fold_totals: Sequence[Statistics],
    rows: int,
    losses: Callable[[_Trials], list[Losses]],
    shared: Options,
    grid: Grid,
    progress: _Progress,
    threads: int,
    /,
) -> _Tuning: ...

class Losses:
    log_loss: float
    brier: float
    def __add__(self, other: Losses, /) -> Losses: ...

def posteriors_of(results: _OutOfFold, logarithms: bool, threads: int, /) -> Floats: ...
def error_weights(results: _OutOfFold, bins: Array, count: int, /) -> Floats: ...
def losses_of(
    results: _OutOfFold, total_weight: float, temperature: float | None, threads: int, /
) -> Losses: ...
def best_temperature(losses: Callable[[float], Losses], /) -> float: ...

class Rate:
    sensitivity: ClassVar[Rate]
    specificity: ClassVar[Rate]

class AucMethod:
    score: ClassVar[AucMethod]
    wald: ClassVar[AucMethod]
    logit: ClassVar[AucMethod]

class Sampling:
    fractional: bool
    cross_validated: bool
    optimized: bool
    def __add__(self, other: Sampling, /) -> Sampling: ...

class RocCurve:
    thresholds: Floats
    true_positives: Floats
    false_positives: Floats
    auc: float
    def __init__(self, outcomes: _Outcomes, threads: int, /) -> None: ...
    def auc_variance(self) -> float: ...
    def auc_interval(self, level: float, method: AucMethod, /) -> tuple[float, float]: ...
    def weight_warnings(self) -> _Warnings: ...
    def sampling_at(self, outcomes: _Outcomes, point: int, positive: int, /) -> Sampling: ...
    def partial_auc(self, rate: Rate, start: float, end: float, standardize: bool, /) -> float: ...
    def point_at(self, threshold: float, /) -> int: ...
    def youden_point(self) -> int: ...
    def closest_point(self) -> int: ...
    def constrained_point(self, rate: Rate, least: float, /) -> int: ...
    def cheapest_point(self, costs: Sequence[float], prevalence: float | None, /) -> int: ...

def roc_auc(outcomes: _Outcomes, /) -> float: ...
def multiclass_auc(outcomes: _Outcomes, pairwise: bool, /) -> float: ...
def compare_aucs(
    a: _Outcomes, curve_a: RocCurve, b: _Outcomes, curve_b: RocCurve, method: AucMethod, /
) -> _AucTest: ...
def compare_unpaired(a: RocCurve, b: RocCurve, method: AucMethod, /) -> _AucTest: ...
def difference_interval(test: _AucTest, level: float, /) -> tuple[float, float]: ...

class Measure: ...

def overall_rates(matrix: Array, /) -> dict[str, float]: ...
def binary_rates(matrix: Array, positive: int, /) -> dict[str, float]: ...
def rate_interval(
    matrix: Array, positive: int, measure: Measure, sampling: Sampling, level: float, /
) -> tuple[float, float]: ...
def weight_warnings(matrix: Array, sampling: Sampling, /) -> _Warnings: ...
def sampling_of(
    truth: LabelIndex,
    predicted: LabelIndex,
    weights: Array | None,
    groups: Array | None,
    classes: int,
    positive: int,
    /,
) -> Sampling: ...
def summarize(
    statistics: Statistics, /
) -> tuple[Floats, tuple[Any, ...], _Warnings, _Warnings]: ...

class StepLimits:
    def __init__(self, enter: float | None, remove: float, max_features: int | None, /) -> None: ...

def select_stepwise(
    statistics: Statistics, limits: StepLimits, /
) -> tuple[list[tuple[int, bool, float, float]], _Warnings]: ...
def confusion_matrix(
    truth: LabelIndex, predicted: LabelIndex, weights: Array | None, classes: int, /
) -> Floats: ...
def accuracy(truth: LabelIndex, predicted: LabelIndex, weights: Array | None, /) -> float: ...
