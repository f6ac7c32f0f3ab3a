"""The default regularises as far as the rows are few, and does so alike on every route."""

import pickle
from functools import partial

import dask.array
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits

import discriminant as da
from support import bare, close, clouds, each_estimator, each_gaussian, same

X, y = clouds([3, 9, 5], 8)
NEW = clouds([20], 8, seed=1)[0]


def labels_for(Model, labels=y):
    return labels % 2 if Model is da.FisherDiscriminant else labels


def offsets(model, x):
    """What the scores add to the log likelihoods of a row, relative to the first class."""
    scores = (model.predict_log_proba([x])[0] - np.log(model.priors_)) * model.temperature_
    added = scores + model.mahalanobis([x])[0] / 2
    return added[1:] - added[0]


@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.FisherDiscriminant])
def test_one_more_row_is_no_cliff(Model):
    """The textbook's accuracy collapses where the degrees of freedom reach the 20 columns."""
    rows, _ = clouds([1100], 20)
    labels = np.arange(1100) % 2
    rows += labels[:, None]

    def curve(model):
        fits = (model.fit(rows[:n], labels[:n]) for n in range(12, 60))
        return np.array([fit.score(rows[100:], labels[100:]) for fit in fits])

    default = curve(Model())
    assert (np.maximum.accumulate(default) - default).max() < 0.03
    with pytest.warns(da.SmallSampleWarning), pytest.warns(da.SingularCovarianceWarning):
        textbook = curve(Model(shrinkage=0))
    assert (np.maximum.accumulate(textbook) - textbook).max() > 0.1


@each_estimator
def test_one_row_a_class_gives_the_nearest_mean_in_standard_units(Model):
    means = NEW[: 2 if Model is da.FisherDiscriminant else 5] * np.geomspace(0.01, 100, 8)
    rows = clouds([200], 8, seed=2)[0] * means.std(axis=0)
    nearest = (((rows[:, None] - means) / means.std(axis=0)) ** 2).sum(axis=2).argmin(axis=1)
    same(Model().fit(means, np.arange(len(means))).predict(rows), nearest)


#: Model, columns, and the smallest classes that are ample.
THRESHOLDS = [
    (da.LDA, 3, [4, 7]),
    (da.LDA, 10, [30, 52]),
    (da.FisherDiscriminant, 10, [30, 52]),
    (da.QDA, 4, [40, 15]),
    (da.QDA, 17, [100, 69]),
    (da.NaiveLDA, 10, [8, 14]),
    (da.NaiveQDA, 10, [60, 41]),
]


@pytest.mark.filterwarnings("ignore::discriminant.SmallSampleWarning")
@pytest.mark.parametrize(("Model", "features", "sizes"), THRESHOLDS)
def test_ample_rows_give_the_textbook_and_fewer_leave_it_gradually(Model, features, sizes):
    rows, labels = clouds(sizes, features)

    def gap(lost):
        # With such uneven weights, a class's size is their sum.
        weights = np.ones(len(labels))
        weights[labels == 1] += np.linspace(-0.9, 0.9, sizes[1])
        weights[labels == 1] *= (sizes[1] - lost) / weights[labels == 1].sum()
        fits = (Model(shrinkage=s).fit(rows, labels, weights if lost else None) for s in (None, 0))
        return np.abs(np.subtract(*(fit.decision_function(rows) for fit in fits))).max()

    assert gap(0) == 0
    assert 0 < gap(1e-6) < 1e-4 < gap(0.5)


@each_estimator
@pytest.mark.parametrize("sizes", [[3, 9, 5], [2, 1, 2]])
def test_units_and_offsets_change_nothing(Model, sizes):
    rows, labels = clouds(sizes, 8)
    labels, units = labels_for(Model, labels), np.geomspace(1e-9, 1e9, 8)
    plain = Model().fit(rows, labels).decision_function(NEW)
    moved = Model().fit((rows + 100) * units, labels).decision_function((NEW + 100) * units)
    if Model is da.FisherDiscriminant:  # its scores are in the columns' units
        moved *= plain[0] / moved[0]
    close(moved, plain)


@each_estimator
@pytest.mark.parametrize("sizes", [[3, 9, 5], [90, 80, 70]])
def test_weights_that_sum_to_1_change_nothing(Model, sizes):
    rows, labels = clouds(sizes, 8)
    labels = labels_for(Model, labels)
    weighted = Model().fit(rows, labels, np.full(len(rows), 1 / len(rows)))
    close(weighted.decision_function(NEW), Model().fit(rows, labels).decision_function(NEW))


@each_estimator
@pytest.mark.parametrize("weights", [np.ones(17), np.linspace(0.01, 0.1, 17)], ids=["1", "light"])
def test_every_route_gives_the_same_model(Model, weights, tmp_path):
    labels, parts = labels_for(Model), np.array_split(np.arange(17), 4)
    whole, chunks, rows = Model().fit(X, labels, weights), Model(), Model()
    for part in parts:
        chunks.partial_fit(X[part], labels[part], sample_weight=weights[part])
    for row in zip(X, labels, weights, strict=True):
        rows.learn_one(*row)
    merged = sum(da.ClassStatistics().update(X[p], labels[p], weights[p]) for p in parts)
    whole.save(tmp_path / "scores.dsc", statistics=False, reveal_rows=True)
    Model().fit(X[:12], labels[:12], weights[:12]).save(tmp_path / "resumes.dsc", reveal_rows=True)
    for model in (
        chunks,
        rows,
        Model().fit_statistics(pickle.loads(pickle.dumps(merged))),
        Model().fit(dask.array.from_array(X, chunks=(5, 8)), labels, weights),
        pickle.loads(pickle.dumps(whole)),
        da.load(tmp_path / "scores.dsc"),
        da.load(tmp_path / "resumes.dsc").partial_fit(X[12:], labels[12:], None, weights[12:]),
    ):
        close(model.decision_function(NEW), whole.decision_function(NEW))


@pytest.mark.kernel
@each_gaussian
@pytest.mark.parametrize("half_life", [None, 60])
def test_every_step_from_few_rows_to_ample_equals_a_fit(Model, half_life):
    rows, labels = clouds([70, 30, 50], 4)
    rows, labels = np.r_[rows[:3] + 1, rows], np.r_[0, 1, 2, labels]
    stream, batch = Model(half_life=half_life).fit(rows[:3], labels[:3]), Model(half_life=half_life)
    temperatures = []
    for end in range(4, len(rows) + 1):
        stream.learn_one(rows[end - 1], labels[end - 1])
        batch.fit(rows[:end], labels[:end])
        close(stream.predict_proba_one(rows[-1]), batch.predict_proba_one(rows[-1]))
        temperatures.append(batch.temperature_)
    assert stream._state.fitted is None, "the steps should not have needed a solve"
    assert temperatures[0] > temperatures[-1] == 1


def test_every_step_of_fisher_equals_a_fit():
    rows, labels = clouds([12, 25], 4)
    stream = da.FisherDiscriminant().fit(rows[:6], labels[:6])
    tests = clouds([200], 4, seed=1)[0]
    for end in range(7, 38):
        stream.learn_one(rows[end - 1], labels[end - 1])
        expected = da.FisherDiscriminant().fit(rows[:end], labels[:end]).predict(tests)
        same([stream.predict_one(x) for x in tests], expected)


@pytest.mark.parametrize("sizes", [[1, 1, 1], [2, 1, 2], [3, 9, 5], [2, 70, 60]], ids=str)
@pytest.mark.parametrize(
    "model",
    [
        da.LDA(),
        da.LDA(shrinkage_target="identity", temperature=2),
        da.LDA(shrinkage="auto", half_life=4.5),
        da.QDA(),
        da.QDA(shrinkage="auto", pooling=0.4, ddof=1),
        da.QDA(shrinkage_target="identity", half_life=30, forgetting="class"),
        da.NaiveLDA(ddof=1),
        da.NaiveQDA(pooling=0.4, priors="uniform"),
        da.FisherDiscriminant(),
        da.FisherDiscriminant(shrinkage="auto", within="pooled"),
    ],
    ids=repr,
)
def test_the_reference_agrees(model, sizes):
    for features in (3, 20):
        rows, labels = clouds(sizes, features)
        rows, labels = rows + rows[:, :1], labels_for(type(model), labels)
        for weights in (None, 1 + np.arange(len(rows)) // 3 % 3 / 2):
            found = da.reference.compare(model, rows, labels, sample_weight=weights)
            assert found == (pytest.approx(0, abs=1e-9), 0)


def test_a_small_class_is_not_penalised_for_the_noise_in_its_mean():
    """All rows come from one distribution, so no class deserves more than its share."""
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(1022, 200)), np.arange(22) < 2
    model = da.LDA(priors="uniform").fit(rows[:22], labels)
    assert model.predict(rows[22:]).mean() > 0.2
    without = da.LDA.from_parameters(model.means_, model.covariance_)
    assert without.predict(rows[22:]).mean() < 0.01


@pytest.mark.parametrize("Model", [da.LDA, da.NaiveLDA])
def test_the_offsets_follow_the_share_of_the_columns(Model):
    model, kept = Model(missing="marginalize").fit(X, y), [1, 6]
    whole, narrow = offsets(model, NEW[0]), bare(model).marginal(kept)
    sizes = np.bincount(y)
    assert whole[0] < 0
    close(whole[0] / whole[1], (1 / sizes[1] - 1 / sizes[0]) / (1 / sizes[2] - 1 / sizes[0]))
    close(offsets(narrow, NEW[0, kept]), whole / 4)
    assert narrow.temperature_ == model.temperature_


@each_gaussian
def test_a_row_with_missing_values_is_scored_by_the_marginal(Model):
    model, kept = Model(missing="marginalize").fit(X, y), np.arange(8) % 3 == 0
    rows = np.where(kept, NEW, np.nan)
    expected = bare(model).marginal(kept).predict_proba(NEW[:, kept])
    close(model.predict_proba(rows), expected)
    close(model.predict_proba_one(rows[0]), expected[0])
    close(model.predict_proba(np.full((1, 8), np.nan))[0], model.priors_)


def test_adapting_without_statistics_recomputes_the_offsets():
    model = bare(da.LDA().fit(X, y))
    before, rows = offsets(model, NEW[0]), NEW[:15]
    close(offsets(model.adapt(X + 1, y, 0, 1), NEW[0]), before)
    close(offsets(model.adapt(rows, np.arange(15) % 3, 1, 1), NEW[0]), before)
    close(offsets(model.adapt(rows, np.arange(15) % 3, 0, 1), NEW[0]), 0)  # equal classes


@pytest.mark.parametrize("Model", [da.LDA, da.QDA, da.NaiveLDA, partial(da.LDA, shrinkage="auto")])
def test_a_rare_word_does_not_decide_alone(Model):
    """The last column is constant within each class, which two rows a class can show by chance."""
    rng, labels = np.random.default_rng(0), np.arange(206) % 3
    rows = rng.normal(size=(206, 60)) + 1.5 * rng.normal(size=(3, 60))[labels]
    rows[:, -1] = np.r_[labels[:6] == 0, rng.random(200) < 0.5]
    assert Model().fit(rows[:6], labels[:6]).score(rows[6:], labels[6:]) > 0.95


@pytest.mark.filterwarnings("ignore::discriminant.CollinearityWarning")
@pytest.mark.parametrize("Model", [da.LDA, da.QDA])
def test_five_digits_a_class_give_useful_and_honest_posteriors(Model):
    rows, labels = load_digits(return_X_y=True)
    taught = np.concatenate([np.flatnonzero(labels == k)[::30][:5] for k in range(10)])
    model = Model().fit(rows[taught], labels[taught])
    accuracy = model.score(rows, labels)
    assert accuracy > 0.75
    assert model.predict_proba(rows).max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)


@each_estimator
def test_raising_on_singular_data_turns_the_rule_off(Model):
    rows, labels = clouds([9, 12], 6)
    strict = Model(on_singular="raise").fit(rows, labels)
    expected = clone(strict).set_params(shrinkage=0).fit(rows, labels).decision_function(rows)
    same(strict.decision_function(rows), expected)
    assert np.abs(Model().fit(rows, labels).decision_function(rows) - expected).max() > 0.01
