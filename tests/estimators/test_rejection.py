"""`Reject`, in every way of predicting, keeping and validating a model."""

import dataclasses
import pickle
import zlib

import dask.array
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import discriminant as da
from support import close, clouds, each_gaussian, same

X, y = clouds([90, 80, 70], 6, gap=1.5)
ROWS = np.r_[X, 2.5 * X[:61]]
RULE = da.Reject(-1, 0.7, 12)


def verdicts(plain, rule, rows):
    usual = plain.predict(rows)
    at = np.arange(len(rows)), plain.classes_.searchsorted(usual)
    unsure = plain.predict_proba(rows)[at] < (rule.min_posterior or 0)
    far = plain.mahalanobis(rows)[at] > (rule.max_distance or np.inf)
    assert 0 < (unsure | far).mean() < 1
    return np.where(unsure | far, rule.label, usual)


@pytest.mark.kernel
@pytest.mark.parametrize("rule", [RULE, da.Reject(0, 0.7), da.Reject(7, max_distance=12)], ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"temperature": 2.5}, {"costs": [[0, 1, 5], [9, 0, 1], [1, 1, 0]]}], ids=str
)
@each_gaussian
def test_the_chosen_class_must_meet_the_limits(Model, options, rule):
    plain, model = Model(**options).fit(X, y), Model(reject=rule, **options).fit(X, y)
    want = verdicts(plain, rule, ROWS)
    same(model.predict(ROWS), want)
    same(model.predict(np.asfortranarray(np.tile(ROWS, (40, 1)))), np.tile(want, 40))
    same([model.predict_one(x) for x in ROWS], want)
    same([model.predict(x[None])[0] for x in ROWS[::7]], want[::7])
    same(model.decision_function(ROWS), plain.decision_function(ROWS))
    same(model.classes_, plain.classes_)
    stream = clone(model).fit(X[:200], y[:200])
    for x, label in zip(X[200:], y[200:], strict=True):
        stream.learn_one(x, label).predict_one(x)
    same([stream.predict_one(x) for x in ROWS], want)
    assert stream._state.fitted is None


@pytest.mark.kernel
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_wide_data_and_a_threshold(Model):
    rows, labels = clouds([14, 16], 300, gap=3)
    plain = Model(shrinkage=0.8, threshold=0.5).fit(rows[:20], labels[:20])
    rule = da.Reject(-1, max_distance=float(np.quantile(plain.mahalanobis(rows).min(1), 0.7)))
    model, want = plain.with_decision(reject=rule), verdicts(plain, rule, rows)
    same(model.predict(rows), want)
    same([model.predict_one(x) for x in rows], want)


@each_gaussian
def test_a_limit_taken_from_the_scores_is_exact(Model):
    plain = Model().fit(X, y)
    at = np.arange(len(X)), plain.predict(X)
    least, most = plain.predict_proba(X)[at].min(), plain.mahalanobis(X)[at].max()
    for rule, count in [
        (da.Reject(-1, least, most), 0),
        (da.Reject(-1, np.nextafter(least, 1)), 1),
        (da.Reject(-1, None, np.nextafter(most, 0)), 1),
    ]:
        assert np.sum(plain.with_decision(reject=rule).predict(X) == -1) == count


def test_a_row_whose_distance_overflows_is_rejected_and_nan_is_refused():
    model = da.LDA(reject=RULE).fit(X, y)
    assert model.predict_one(1e200 * X[0]) == model.predict(1e200 * X[:1])[0] == -1
    with pytest.raises(ValueError, match="NaN .* in row 1"):
        model.predict(X[:2] * [[1], [np.nan]])


def test_a_class_without_rows_is_too_far_to_be_chosen():
    cheap = np.c_[1 - np.eye(4)[:, :3], np.zeros(4)]
    model = da.QDA(costs=cheap, reject=da.Reject(-1, None, 1e9)).partial_fit(X, y, range(4))
    assert set(model.predict(X)) == {model.predict_one(X[0])} == {-1}


@pytest.mark.parametrize(
    ("classes", "label", "dtype"),
    [
        (np.array(["a", "b", "c"]), "none of these", "<U13"),
        (np.array(["a", "b", "c"], object), "", object),
        (np.array([b"a", b"b", b"c"]), b"\xff", "S1"),
        (np.arange(3, dtype=np.int8), -1, np.int8),
        (np.arange(3, dtype=np.uint8), -1, np.int64),
        (np.array([0, 1, 2**63 + 1], np.uint64), -1, object),
        (np.arange(3, dtype=np.float32), -1, np.float32),
        (np.array([False, True, True]), False, bool),
        (np.array([False, True, True]), -1, np.int64),
        (np.arange(3).astype("M8[D]"), np.datetime64("1900-01-01"), "M8[D]"),
    ],
)
def test_the_label_keeps_its_type_in_files_and_pickles(classes, label, dtype, tmp_path):
    rule = dataclasses.replace(RULE, label=label)
    model = da.LDA().fit(X, classes[y]).with_decision(reject=rule)
    model.save(tmp_path / "m.dsc")
    for copy in (model, da.load(tmp_path / "m.dsc"), pickle.loads(pickle.dumps(model))):
        far = copy.predict(99 * X[:1])
        assert far[0] == copy.predict_one(99 * X[0]) == label
        assert (far.dtype, copy.reject) == (dtype, rule)
        assert copy.with_decision(priors="uniform").predict_one(99 * X[0]) == label
        assert copy.partial_fit(X, classes[y]).predict_one(99 * X[0]) == label


@pytest.mark.parametrize("label", [-1, 1])
def test_a_rejected_row_counts_by_its_label(label):
    model = da.QDA(reject=dataclasses.replace(RULE, label=label))
    truth = np.r_[y, np.full(61, label)]
    close(model.fit(X, y).score(ROWS, truth), np.mean(model.predict(ROWS) == truth))
    same(model.predict(dask.array.from_array(ROWS, chunks=(99, 6))).compute(), model.predict(ROWS))

    folds = np.arange(len(y)) % 4
    fixed = clone(model).set_params(priors=model.priors_)
    want = cross_val_predict(fixed, X, y, cv=PredefinedSplit(folds))
    lazy = [dask.array.from_array(column, chunks=99) for column in (X, y, folds)]
    for result in (da.cross_validate(model, X, y, folds), da.cross_validate(model, *lazy)):
        same(np.asarray(result.predictions), want)
        close(result.accuracy, np.mean(want == y))
        same(result.confusion().matrix, da.confusion(y, want).matrix)
        same(result.confusion().labels, da.confusion(y, want).labels)
    rejected = da.cross_validate(da.QDA(reject=RULE), X, y, folds).predictions == -1
    assert f"rejected     {rejected.mean():.4f}" in repr(result)


@pytest.mark.parametrize(("label", "share"), [(-1, 0), (1, 1 / 3)])
def test_shuffles_count_rejected_rows_too(label, share):
    result = da.permutation_test(da.LDA(reject=da.Reject(label, 1.0)), X / 9, y, n_permutations=9)
    close(np.r_[result.accuracy, result.null], np.full(10, share))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x",), "without a limit"),
        ((None, 0.5), "label must be"),
        ((0.5, 0.5), "label must be"),
        ((["x"], 0.5), "label must be"),
        (("x", 90), "min_posterior must be from 0 to 1"),
        (("x", np.nan), "min_posterior must be"),
        (("x", "high"), "min_posterior must be"),
        (("x", None, 0), "max_distance must be"),
        (("x", None, np.inf), "max_distance must be"),
    ],
)
def test_a_bad_rule_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        da.Reject(*arguments)


def test_a_rule_is_a_value_for_models_with_a_density():
    assert {RULE, da.Reject(-1, 0.7, 12.0)} == {RULE}
    with pytest.raises(AttributeError):
        RULE.label = 3
    with pytest.raises(ValueError, match="Fisher.* reject"):
        da.FisherDiscriminant().fit(X, y > 0).with_decision(reject=RULE)
    with pytest.raises(ValueError, match="label of reject is -1.* such as '0'"):
        da.LDA(reject=RULE).fit(X, y.astype(str))


def test_a_label_from_c_that_is_not_of_the_classes_type_is_replaced_aloud(tmp_path):
    model = da.LDA(reject=dataclasses.replace(RULE, label=-1234)).fit(X, y)
    content = model.__getstate__()["file"][:-8].replace(b"-1234", b"other")
    (tmp_path / "m.dsc").write_bytes(content + zlib.crc32(content).to_bytes(8, "little"))
    with pytest.warns(UserWarning, match="rejected row 'other'.* is -2"):
        assert da.load(tmp_path / "m.dsc").predict_one(99 * X[0]) == -2


def test_the_label_of_rejection_becomes_a_class_only_if_it_is_declared():
    rows, labels = clouds([30, 30], 2)
    model = da.LDA(reject=da.Reject(-1, max_distance=16)).fit(rows, labels)
    for learn in (
        lambda: model.learn_one(rows[0], -1),
        lambda: model.partial_fit(rows[:2], [0, -1]),
    ):
        with pytest.raises(ValueError, match="label of rejected rows.*classes="):
            learn()
        assert model.statistics_.counts.tolist() == [30, 30]
    model.partial_fit(rows[:1], [-1], classes=[-1]).learn_one(rows[1], -1)
    assert model.statistics_.counts.tolist() == [2, 30, 30]
