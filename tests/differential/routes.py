"""Routes to one result, which must agree. Run this file to compare them on many cases.

Each route takes a case, its ordinary fit and a generator. It returns False if it does not apply.
"""

import argparse
import ctypes
import pickle
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import discriminant as da
from draws import FULL, draw, near_extent, pick

sys.path.append(str(Path(__file__).parents[1]))
from support import bare, compiled

#: The most operations in a fit. Cases take these in turn, so that most of them are quick.
QUICK_BUDGETS, LONG_BUDGETS = [6e7], [1e7, 3e7, 6e7, 6e7, 1e8, 2e8, 1e9]


def scores(model, rows):
    """Log posteriors, or Fisher's distance."""
    if isinstance(model, da.FisherDiscriminant):
        return model.decision_function(rows)[:, None]
    return model.predict_log_proba(rows)


def agree(actual, desired, tolerance=1e-6):
    """Relative to the largest finite entry of each row, with infinities in the same places."""
    finite = np.isfinite(desired)
    np.testing.assert_array_equal(actual[~finite], desired[~finite])
    actual, desired = np.where(finite, actual, 0), np.where(finite, desired, 0)
    error = np.abs(actual - desired) / (1 + np.abs(desired).max(axis=-1, keepdims=True))
    assert error.max() <= tolerance, f"off by {error.max():.3g}"


def same_model(case, other, fitted, probes=None):
    tolerance = 1e-4 if np.isnan(case.X).any() else 1e-6  # EM stops short of its limit
    probes = case.probes if probes is None else probes
    agree(scores(other, probes), scores(fitted, case.probes), tolerance)


def needs_all_rows(case):
    return case.option("robust") or np.isnan(case.X).any()


def chunks_of(case, rng):
    size = max(pick(rng, [near_extent(rng, len(case.y)), len(case.y) // 2]), len(case.y) // 12)
    return [slice(first, first + size) for first in range(0, len(case.y), size)]


def by_chunks(case, fitted, rng):
    if needs_all_rows(case):
        return False
    stream = case.fresh()
    for rows in chunks_of(case, rng):
        stream.partial_fit(case.X[rows], case.y[rows], fitted.classes_, case.weights_of(rows))
    same_model(case, stream, fitted)


def by_rows(case, fitted, rng):
    if needs_all_rows(case):
        return False
    first = len(case.y) - near_extent(rng, min(len(case.y) - 1, 130))
    earlier = case.weights_of(slice(first))
    stream = case.fresh().partial_fit(case.X[:first], case.y[:first], fitted.classes_, earlier)
    for i in range(first, len(case.y)):
        stream.learn_one(case.X[i], case.y[i], 1 if case.weights is None else case.weights[i])
        if i == len(case.y) - 4:  # from here on, the model follows its rows where it can
            stream.predict_one(case.probes[0])
    if hasattr(fitted, "predict_proba"):
        agree(stream.predict_proba_one(case.probes[0]), fitted.predict_proba(case.probes)[0], 1e-5)
    same_model(case, stream, fitted)


def by_merging(case, fitted, rng):
    if needs_all_rows(case) or case.option("half_life"):
        return False
    scatter = fitted.statistics_.scatter
    by_class = np.argsort(case.y, kind="stable")  # every other one gives both halves each class
    for chunks in (chunks_of(case, rng), [by_class[::2], by_class[1::2]]):
        parts = [
            da.ClassStatistics(scatter).update(case.X[rows], case.y[rows], case.weights_of(rows))
            for rows in chunks
        ]
        total = sum(parts[i] for i in rng.permutation(len(parts)))
        same_model(case, case.fresh().fit_statistics(total), fitted)


def refit_without(case, left_out, **changes):
    weights = np.where(left_out, 0, 1 if case.weights is None else case.weights)
    if needs_all_rows(case):
        return case.fresh(**changes).fit(case.X, case.y, weights)
    return case.fresh(**changes).partial_fit(case.X, case.y, case.y, weights)


def by_folds(case, fitted, rng):
    if case.option("half_life") or not hasattr(fitted, "predict_proba"):
        return False
    rows = len(case.y) if case.weights is None else np.count_nonzero(case.weights)
    is_costly = needs_all_rows(case) or case.operations() > 3e6
    folds = near_extent(rng, min(rows, 5 if is_costly else 260), 2)
    result = da.cross_validate(case.model, case.X, case.y, folds, sample_weight=case.weights)
    tested = result.folds == rng.integers(folds)
    shares = np.bincount(case.y, case.weights)
    priors = case.option("priors") or shares / shares.sum()
    refit = refit_without(case, tested, priors=priors)
    expected = refit.predict_proba(case.X[tested])
    agree(result.posteriors[tested], expected, 1e-4)


def by_leaving_one_out(case, fitted, rng):
    cost = len(case.y) * case.operations() * (30 if needs_all_rows(case) else 1)
    if case.option("half_life") or not hasattr(fitted, "predict_proba") or cost > 3e8:
        return False
    i = rng.integers(len(case.y))
    refit = refit_without(case, np.arange(len(case.y)) == i, priors=fitted.priors_)
    posteriors = da.leave_one_out(case.model, case.X, case.y, case.weights)
    agree(posteriors[i], refit.predict_proba(case.X[[i]])[0], 1e-4)


def by_shuffles(case, fitted, rng):
    if case.option("half_life") or case.weights is not None or np.bincount(case.y).min() < 4:
        return False
    tests = [
        da.permutation_test(
            case.fresh(n_threads=n), case.X, case.y, 2, None, 2, 0, scoring="accuracy"
        )
        for n in (1, 2)
    ]
    np.testing.assert_array_equal(tests[0].null, tests[1].null)
    assert tests[0].accuracy == da.cross_validate(case.model, case.X, case.y, 2).accuracy


def by_the_report(case, fitted, rng):
    rows, features = case.X.shape
    if case.weights is not None and (case.weights % 1).any():
        return False
    if needs_all_rows(case) or not isinstance(fitted, FULL) or features > 130:
        return False
    if rows < 4 * (features + len(fitted.classes_)) or fitted.rank_ < features:
        return False
    order = rng.permutation(features)
    if case.option("shrinkage") != 0:  # shrinkage hides a constant or copied column from `rank_`
        order = np.arange(features)
    first, second = (
        da.summary(table, case.y, sample_weight=case.weights)
        for table in (case.X, case.X[:, order])
    )
    agree(second.eigenvalues, first.eigenvalues)


def by_the_reference(case, fitted, rng):
    if np.isnan(case.X).any() or len(fitted.classes_) > 130 or case.operations() > 3e7:
        return False
    try:
        found = da.reference.compare(case.model, case.X, case.y, sample_weight=case.weights)
    except da.SingularCovarianceError:  # it states no repair
        return False
    assert found.max_posterior_error < 1e-6


def by_files(case, fitted, rng):
    with tempfile.TemporaryDirectory() as folder:
        fitted.save(Path(folder) / "m.dsc", statistics=bool(rng.integers(2)), reveal_rows=True)
        copies = [da.load(Path(folder) / "m.dsc"), pickle.loads(pickle.dumps(fitted))]
        try:
            fitted.save(Path(folder) / "m.dsc", statistics=False)
            copies.append(da.load(Path(folder) / "m.dsc"))
        except ValueError as refusal:
            if "reveal_rows" not in str(refusal):
                raise
    for copy in copies:
        np.testing.assert_array_equal(scores(copy, case.probes), scores(fitted, case.probes))


def by_threads(case, fitted, rng):
    other = case.fresh(n_threads=2).fit(case.X, case.y, case.weights)
    np.testing.assert_array_equal(scores(other, case.probes), scores(fitted, case.probes))


def by_single_rows(case, fitted, rng):
    rows = case.probes[-5:]
    labels = [fitted.predict_one(row) for row in rows]
    assert labels == fitted.predict(case.probes)[-5:].tolist()
    if hasattr(fitted, "predict_proba"):
        agree(np.array([fitted.predict_proba_one(row) for row in rows]), fitted.predict_proba(rows))


def by_marginals(case, fitted, rng):
    features = case.X.shape[1]
    if case.option("missing") != "marginalize" or features < 2:
        return False
    missing = rng.permutation(features) < near_extent(rng, features - 1)
    rows, smaller = np.where(missing, np.nan, case.probes[:3]), bare(fitted).marginal(~missing)
    for name in ("predict_log_proba", "mahalanobis", "score_samples"):
        agree(getattr(fitted, name)(rows), getattr(smaller, name)(rows[:, ~missing]))


def by_fewer_columns(case, fitted, rng):
    features = case.X.shape[1]
    if needs_all_rows(case) or not hasattr(fitted, "marginal") or features < 2:
        return False
    kept = rng.permutation(features)[: near_extent(rng, features - 1)]
    refit, rows = case.fresh().fit(case.X[:, kept], case.y, case.weights), case.probes[:, kept]
    agree(scores(fitted.marginal(kept), rows), scores(refit, rows))


def by_forgetting(case, fitted, rng):
    if needs_all_rows(case) or case.option("half_life"):
        return False
    extra = rng.integers(len(case.y), size=near_extent(rng, len(case.y)))
    rows, labels = case.X[extra] + case.X[extra] - case.X[extra[::-1]], case.y[extra]
    model = case.fresh().fit(case.X, case.y, case.weights)
    model.partial_fit(rows, labels, sample_weight=case.weights_of(extra))
    same_model(case, model.forget(rows, labels, case.weights_of(extra)), fitted)


def for_complete_rows(fitted):
    return fitted.with_decision(missing="raise") if hasattr(fitted, "missing") else fitted


def by_generated_c(case, fitted, rng):
    if fitted.n_parameters_ > 20_000 or rng.random() < 0.7 or sys.platform == "win32":
        return False
    with tempfile.TemporaryDirectory() as folder:
        source = "int predict(const double *x) { return m_predict(x); }"
        library = compiled(
            Path(folder), for_complete_rows(fitted).to_c("m", reveal_rows=True), source
        )
    rows = np.ascontiguousarray(case.probes, np.float64)
    chosen = [max(library.predict(ctypes.c_void_p(row.ctypes.data)), -1) for row in rows]
    assert chosen == fitted.predict(rows).tolist()


def by_onnx(case, fitted, rng):
    if fitted.n_parameters_ > 200_000 or len(fitted.classes_) > 130 or rng.random() < 0.5:
        return False
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    exported = for_complete_rows(fitted).to_onnx(reveal_rows=True)
    graph = onnxruntime.InferenceSession(exported.SerializeToString(), settings)
    labels, values = graph.run(None, {"X": np.ascontiguousarray(case.probes, np.float64)})
    np.testing.assert_array_equal(labels, fitted.predict(case.probes))
    agree(values, getattr(fitted, "predict_proba", fitted.decision_function)(case.probes))


def by_permuted_columns(case, fitted, rng):
    order = rng.permutation(case.X.shape[1])
    other = case.fresh().fit(case.X[:, order], case.y, case.weights)
    same_model(case, other, fitted, case.probes[:, order])


def by_rescaled_columns(case, fitted, rng):
    """Powers of two are exact in float32 too. Only signs are free for a model that has units."""
    features = case.X.shape[1]
    has_units = isinstance(fitted, da.FisherDiscriminant) or (
        case.option("shrinkage") != 0 and case.option("shrinkage_target") == "identity"
    )
    powers = rng.integers(-20, 20, features) * (not has_units)
    units = (rng.choice([-1, 1], features) * 2.0**powers).astype(case.X.dtype)
    other = case.fresh().fit(case.X * units, case.y, case.weights)
    same_model(case, other, fitted, case.probes * units)


ROUTES = [route for name, route in list(globals().items()) if name.startswith("by_")]


def compare(seed, number, budgets):
    """Returns the names of the routes that applied to this case."""
    case = draw(np.random.default_rng([seed, number]), budgets[number % len(budgets)])
    print(f"seed {seed}, case {number}: {case.about}", flush=True)  # first, in case of a crash
    applied = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fitted = case.fresh().fit(case.X, case.y, case.weights)
        for place, route in enumerate(ROUTES):
            if route(case, fitted, np.random.default_rng([seed, number, place])) is not False:
                applied.append(route.__name__)
    return applied


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--seconds", type=float, default=0, help="0 runs one case")
    options = parser.parse_args()
    end, counts = time.monotonic() + options.seconds, Counter()
    for number in range(options.first, sys.maxsize):
        try:
            counts.update(compare(options.seed, number, LONG_BUDGETS))
        except Exception:
            traceback.print_exc(file=sys.stdout)
            counts["failed"] += 1
        counts["cases"] += 1
        if time.monotonic() >= end:
            break
    print(dict(counts))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
