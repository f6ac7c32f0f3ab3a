"""What is timed. Each contender is built on demand, and gives a call with no arguments."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from typing import Any

import numpy as np

import discriminant as da
import peers
from case import QUICK_TURNS, US, Call, Case, Shape, data, words
from device_cases import device_cases
from dirty_cases import dirty_cases
from peers import Array
from report_cases import report_cases
from scan_cases import scan_cases
from validation_cases import validation_cases
from wide_cases import wide_cases

MAIN: Shape = (1_000_000, 32, 10)
RASTER: Shape = (4_000_000, 4, 5)
SMALL: Shape = (20_000, 32, 10)


def work(kind: str, call: str, shape: Shape) -> dict[str, float]:
    n, d, K = shape
    per_class = {"LDA": 2 * d, "QDA": d * (d + 3), "NaiveQDA": 4 * d}[kind]
    per_row = K * per_class if call != "fit" else 3 * d if kind == "NaiveQDA" else d * (d + 1)
    return {"bytes": 8 * n * (d + 1), "flops": n * per_row}


def calling(
    make: Callable[[], Any], call: str, shape: Shape, change: Callable[..., Any] | None = None
) -> Call:
    """`change` turns X and y into the arguments of `fit`."""
    X, y = data(*shape)
    X, y, options = change(X, y) if change else (X, y, {})
    if call == "fit":
        return lambda: make().fit(X, y, **options)
    return partial(getattr(make().fit(X, y, **options), call), X)


def onnx_call(kind: str, shape: Shape, rows: int | None = None) -> Call:
    X, y = data(*shape)
    return peers.onnx_runtime(peers.scikit_learn(kind).fit(X, y), X[:rows])


def batch_case(
    section: str, kind: str, call: str, shape: Shape, target: float, change: Any = None
) -> Case:
    def contender(make: Callable[[], Any]) -> Callable[[], Call]:
        return partial(calling, make, call, shape, change)

    # The peers fit the textbook model. With this many features, the rows may be too few for our
    # default to be that one.
    textbook = {"shrinkage": 0} if shape[1] >= 256 and kind != "NaiveQDA" else {}
    contenders = {US: contender(partial(getattr(da, kind), **textbook))}
    solvers = peers.SOLVERS[kind][0 if call == "fit" else -1 :]
    if section != "batch" and shape[0] > 1000:
        solvers = [s for s in solvers if s != "svd"]  # never the fastest here, and very slow
    for solver in solvers:
        contenders[f"scikit-learn: {solver}"] = contender(partial(peers.scikit_learn, kind, solver))
    if section == "batch":
        contenders["NumPy"] = contender(partial(peers.NumPyModel, kind))
        if call == "predict":
            contenders["ONNX Runtime"] = partial(onnx_call, kind, shape)

    def outcome(result: Any) -> Any:
        return result.predict(data(*shape)[0][:2000]) if call == "fit" else result

    name = f"{kind} {call}, {words(shape)}" + (f", {change.__name__}" if change else "")
    targets = {"scikit-learn": target}
    return Case(
        section, name.replace("_", " "), contenders, targets, outcome, **work(kind, call, shape)
    )


def batch_cases() -> Iterator[Case]:
    targets = {
        (4_000_000, 8, 2): {"LDA": (30, 2), "QDA": (15, 50), "NaiveQDA": (25, 20)},
        MAIN: {"LDA": (20, 6), "QDA": (12, 15), "NaiveQDA": (25, 40)},
        (100_000, 256, 10): {"LDA": (5, 3), "QDA": (5, 3), "NaiveQDA": (12, 25)},
        (200_000, 128, 1000): {"LDA": (12, 2.5)},
    }
    for shape, kinds in targets.items():
        for kind, pair in kinds.items():
            for call, target in zip(("fit", "predict"), pair, strict=True):
                yield batch_case("batch", kind, call, shape, target)


def one_row(make: Callable[[], Any], call: str) -> Call:
    X, y = data(*SMALL)
    return partial(getattr(make().fit(X, y), call), X[0] if call == "predict_one" else X[:1])


def online_step(make: Callable[[], Any]) -> Call:
    X, y = data(*SMALL)
    model = make().fit(X, y)
    if isinstance(model, da.LDA | da.QDA):
        rows = cycle(list(zip(X, y.tolist(), strict=True)))
        learn, predict = model.learn_one, model.predict_one
    else:
        rows = cycle([(X[i : i + 1], y[i : i + 1]) for i in range(len(X))])
        learn, predict = model.partial_fit, model.predict

    def step() -> Any:
        x, label = next(rows)
        learn(x, label)
        return predict(x)

    return step


#: How many times as fast as ONNX Runtime from Python we mean the C interface to be on one row.
C_INTERFACE_TARGETS = {"LDA": 50, "QDA": 60}


def row_cases() -> Iterator[Case]:
    for kind, target in (("LDA", 15), ("QDA", 40)):
        ours, theirs = getattr(da, kind), partial(peers.scikit_learn, kind)
        contenders: dict[str, Callable[[], Call]] = {
            US: partial(one_row, ours, "predict_one"),
            "ONNX Runtime": partial(onnx_call, kind, SMALL, 1),
        }
        yield Case("row", f"{kind} predict_one", contenders, {"ONNX Runtime": target})
        contenders = {
            US: partial(one_row, ours, "predict"),
            "scikit-learn": partial(one_row, theirs, "predict"),
        }
        yield Case("row", f"{kind} predict on a one-row array", contenders, {"scikit-learn": 40})
        contenders = {
            US: partial(online_step, partial(ours, half_life=5000)),
            "GaussianNB": partial(online_step, partial(peers.scikit_learn, "NaiveQDA")),
        }
        yield Case("row", f"{kind} learn_one and predict_one", contenders, {"GaussianNB": 50}, None)


def string_labels(X: Array, y: Array) -> tuple[Any, ...]:
    return X, np.array([f"gesture {k}" for k in range(10)])[y], {}


def auc_call(ours: bool) -> Call:
    X, y = data(10_000_000, 1, 2)
    if ours:
        return partial(da.roc_auc, y, X[:, 0])
    from sklearn.metrics import roc_auc_score

    return partial(roc_auc_score, y, X[:, 0])


def left_out(kind: str, shape: Shape, how: str) -> Call:
    X, y = data(*shape)
    priors = np.bincount(y) / len(y)
    if how == "fit and predict_proba":
        return lambda: getattr(da, kind)().fit(X, y).predict_proba(X)
    if how == US:
        return lambda: da.leave_one_out(getattr(da, kind)(), X, y)
    from sklearn.model_selection import LeaveOneOut, cross_val_predict

    model = peers.scikit_learn(kind).set_params(priors=priors)
    return partial(cross_val_predict, model, X, y, cv=LeaveOneOut(), method="predict_proba")


def in_chunks(kind: str) -> Call:
    X, y = data(*MAIN)
    chunks = [(X[i : i + 10_000], y[i : i + 10_000]) for i in range(0, len(X), 10_000)]

    def fit() -> Any:
        model = getattr(da, kind)()
        for chunk in chunks:
            model.partial_fit(*chunk)
        return model.means_

    return fit


def other_cases() -> Iterator[Case]:
    yield replace(batch_case("other", "LDA", "fit", (200, 8, 2), 25), turns=QUICK_TURNS)
    for kind in ("LDA", "QDA"):
        yield batch_case("other", kind, "fit", MAIN, 5, string_labels)
    for kind, call in (("LDA", "fit"), ("LDA", "predict"), ("QDA", "fit"), ("QDA", "predict")):
        yield batch_case("other", kind, call, (6000, 2048, 2), 1)
    for change in (uint8, int16, float16):
        yield batch_case("other", "LDA", "fit", MAIN, 20, change)
        yield batch_case("other", "LDA", "predict", MAIN, 6, change)
    contenders = {US: partial(auc_call, True), "scikit-learn": partial(auc_call, False)}
    yield Case("other", "roc_auc, 10,000,000 scores", contenders, {"scikit-learn": 12})
    for kind in ("LDA", "QDA"):
        shape = (500, 10, 3)
        contenders = {how: partial(left_out, kind, shape, how) for how in (US, "scikit-learn")}
        name = f"{kind} leave_one_out, {words(shape)}"
        yield Case("other", name, contenders, {"scikit-learn": 1000}, partial(np.argmax, axis=1))


def float32(X: Array, y: Array) -> tuple[Any, ...]:
    return X.astype(np.float32), y, {}


def uint8(X: Array, y: Array) -> tuple[Any, ...]:
    return (20 * X + 128).clip(0, 255).astype(np.uint8), y, {}


def int16(X: Array, y: Array) -> tuple[Any, ...]:
    return (1000 * X).astype(np.int16), y, {}


def float16(X: Array, y: Array) -> tuple[Any, ...]:
    return X.astype(np.float16), y, {}


def Fortran_order(X: Array, y: Array) -> tuple[Any, ...]:
    return np.asfortranarray(X), y, {}


def pandas_frame(X: Array, y: Array) -> tuple[Any, ...]:
    import pandas

    return pandas.DataFrame(X).add_prefix("x"), pandas.Series(y), {}


def sorted_labels(X: Array, y: Array) -> tuple[Any, ...]:
    order = y.argsort()
    return X[order], y[order], {}


def sample_weights(X: Array, y: Array) -> tuple[Any, ...]:
    return X, y, {"sample_weight": 0.5 + np.arange(len(y)) % 7 / 7}


def against_itself(name: str, ours: Any, plain: Any, most: float, scale: float = 1) -> Case:
    return Case("self", name, {US: ours, "plain": plain}, {"plain": 1 / most}, None, scale=scale)


def self_cases() -> Iterator[Case]:
    """One call against a plainer one of ours."""
    kinds = ("LDA", "QDA", "NaiveQDA")
    pairs = [(kind, call) for kind in kinds for call in ("fit", "predict")]

    def call_of(kind: str, call: str, shape: Shape, change: Any = None) -> Callable[[], Call]:
        return partial(calling, getattr(da, kind), call, shape, change)

    for change in (float32, Fortran_order, pandas_frame, sorted_labels, sample_weights):
        for kind, call in pairs:
            if call == "fit" or change not in (sorted_labels, sample_weights):
                name = f"{change.__name__.replace('_', ' ')}: {kind} {call}"
                yield against_itself(
                    name, call_of(kind, call, MAIN, change), call_of(kind, call, MAIN), 1.5
                )
    for shape, change, (kind, call) in product((MAIN, RASTER), (uint8, int16, float16), pairs):
        name = f"{change.__name__} against float32, {shape[1]} features: {kind} {call}"
        ours, plain_call = (call_of(kind, call, shape, own) for own in (change, float32))
        yield against_itself(name, ours, plain_call, 1.15)
    wide = (50_000, 192, 16)  # whose threads share one copy of the scatters
    ours, shuffled = call_of("QDA", "fit", wide, sorted_labels), call_of("QDA", "fit", wide)
    yield against_itself(f"sorted labels, {words(wide)}: QDA fit", ours, shuffled, 1.5)
    for width, plain in ((3, 4), (13, 16), (45, 48), (100, 96)):
        for kind, call in pairs:
            odd, even = ((16_000_000 // plain, d, 10) for d in (width, plain))
            scale = work(kind, call, odd)["flops"] / work(kind, call, even)["flops"]
            scale = scale if kind == "QDA" and call == "predict" else (width + 1) / (plain + 1)
            name = f"width {width} against {plain}: {kind} {call}"
            yield against_itself(
                name, call_of(kind, call, odd), call_of(kind, call, even), 1.5, scale
            )
    for kind in kinds:
        name = f"partial_fit in chunks of 10,000 against fit: {kind} fit"
        yield against_itself(name, partial(in_chunks, kind), call_of(kind, "fit", MAIN), 1 / 0.7)
        name = f"predict_proba against predict, without output page faults: {kind} predict"
        case = against_itself(
            name, call_of(kind, "predict_proba", MAIN), call_of(kind, "predict", MAIN), 2.5
        )
        case.contenders["first touch"] = lambda: partial(np.ones, (MAIN[0], MAIN[2]))
        yield case
        shape = (100_000, 32, 10)
        ours, plain_call = (
            partial(left_out, kind, shape, how) for how in (US, "fit and predict_proba")
        )
        yield against_itself(
            f"leave_one_out against fit and predict_proba: {kind} fit", ours, plain_call, 5
        )
    for kind, call in pairs:
        name = f"ten times the rows, time divided by ten: {kind} {call}"
        yield against_itself(
            name, call_of(kind, call, (10 * MAIN[0], *MAIN[1:])), call_of(kind, call, MAIN), 1.1, 10
        )


CASES = [
    *batch_cases(),
    *(replace(case, turns=QUICK_TURNS) for case in row_cases()),
    *other_cases(),
    *wide_cases(),
    *validation_cases(),
    *scan_cases(),
    *device_cases(),
    *dirty_cases(),
    *report_cases(),
    *self_cases(),
]
