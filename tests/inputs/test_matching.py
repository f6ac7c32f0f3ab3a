"""Labels on an argument are matched, and not taken for positions."""

import pickle
from collections import namedtuple

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import discriminant as da
from support import close, clouds, each_gaussian, same

X, CODES = clouds([50, 40, 30], 3)
y = np.array(["ant", "bee", "cat"])[CODES]
FRAME = pd.DataFrame(X, columns=["u", "v", "w"])
ORDER = ["cat", "ant", "bee"]
PRIORS = pd.Series([0.7, 0.2, 0.1], sorted(ORDER))
COSTS = pd.DataFrame([[0, 1, 9], [5, 0, 1], [1, 20, 0]], PRIORS.index, PRIORS.index)


def streamed(options):
    model = da.LDA(**options).partial_fit(X[y == "bee"], y[y == "bee"])
    for x, label in zip(X[y != "bee"], y[y != "bee"], strict=True):
        model.learn_one(x, label)
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda options: da.LDA(**options).fit(X, y),
        lambda options: da.LDA(**options).fit_statistics(da.ClassStatistics().update(X, y)),
        lambda options: da.LDA().fit(X, y).with_decision(**options),
        streamed,
    ],
)
@pytest.mark.parametrize(
    "options",
    [
        {"priors": PRIORS[ORDER], "costs": COSTS.loc[ORDER, ORDER[::-1]]},
        {"priors": dict(PRIORS[ORDER]), "costs": COSTS.loc[ORDER, ORDER].reset_index(drop=True)},
        {"priors": PRIORS.reset_index(drop=True), "costs": pl.from_pandas(COSTS.loc[ORDER, ORDER])},
    ],
)
def test_priors_and_costs(make, options, tmp_path):
    right = da.LDA(priors=PRIORS.to_numpy(), costs=COSTS.to_numpy()).fit(X, y)
    model = make(options)
    model.save(tmp_path / "m.dsc")
    loaded = da.load(tmp_path / "m.dsc")
    assert (loaded.priors, loaded.costs) == (PRIORS.tolist(), COSTS.to_numpy().tolist())
    for twin in (model, loaded, pickle.loads(pickle.dumps(model)).partial_fit(X, y)):
        close(twin.priors_, PRIORS)
        same(twin.predict(X), right.predict(X))


def test_other_calls_that_take_priors_or_costs():
    model = da.QDA(priors=PRIORS[ORDER], costs=COSTS.loc[ORDER])
    same(da.leave_one_out(model, X, y), da.leave_one_out(da.QDA(priors=PRIORS.to_numpy()), X, y))
    assert da.reference.compare(model, X, y) < (1e-9, 1)
    curve, costs = da.roc(CODES == 0, X[:, 0]), pd.DataFrame([[0, 1], [9, 0]])
    assert curve.best(costs=costs.iloc[::-1, ::-1])[0] == curve.best(costs=costs.to_numpy())[0]


@pytest.mark.parametrize(
    ("priors", "culprit"),
    [
        (PRIORS.rename({"bee": "wasp"}), "bee"),
        ({**PRIORS, "dog": 0}, "dog"),
        ({0: 0.7, 1: 0.2, 2: 0.1}, "ant"),
        (pd.Series([0.25] * 4, [*ORDER, "cat"]), "cat"),
    ],
)
def test_a_label_too_many_or_too_few_is_named(priors, culprit):
    with pytest.raises(ValueError, match="priors has the label") as raised:
        da.LDA(priors=priors).fit(X, y)
    assert raised.value.label == culprit


def test_foreign_labels_are_refused_unless_they_bear_out_the_positions():
    for labels in (["ANT", "BEE", "CAT"], [20, 11, 12], ["z0", "a1", "b2"]):
        with pytest.raises(ValueError, match="priors has the labels.*pass an array"):
            da.LDA(priors=PRIORS.set_axis(labels)).fit(X, y)
    close(da.LDA(priors=PRIORS.set_axis(["p0", "p1", "p2"])).fit(X, y).priors_, PRIORS)
    da.LDA(costs=COSTS.rename(index="true {}".format, columns="said {}".format)).fit(X, y)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas, lambda f: dd.from_pandas(f, 3)])
def test_class_scores(hold):
    scores = pd.DataFrame(da.LDA().fit(X, y).predict_proba(X), columns=PRIORS.index)
    right = da.roc_auc(y, scores.to_numpy(), multi_class="ovr")
    assert da.roc_auc(y, hold(scores[ORDER]), multi_class="ovr") == right
    scores.columns = ["0", "1", "2"]
    assert da.roc_auc(CODES, hold(scores[["2", "0", "1"]]), multi_class="ovr") == right
    assert da.roc_auc(y, hold(scores.add_prefix("p")), multi_class="ovr") == right


@pytest.mark.parametrize("classes", [None, sorted(ORDER)])
@each_gaussian
def test_known_parameters(Model, classes):
    fitted, names = Model(priors=PRIORS).fit(FRAME, y), FRAME.columns
    means, own = pd.DataFrame(fitted.means_, PRIORS.index, names), fitted.covariance_
    covariance = {
        da.LDA: lambda: pd.DataFrame(own, names, names).iloc[::-1, [1, 0, 2]],
        da.QDA: lambda: [pd.DataFrame(c, names, names).iloc[::-1, ::-1] for c in own],
        da.NaiveLDA: lambda: pd.Series(own, names)[::-1],
        da.NaiveQDA: lambda: pd.DataFrame(own, PRIORS.index, names).iloc[::-1, ::-1],
    }[Model]()
    means = means.loc[ORDER] if classes else means
    model = Model.from_parameters(means, covariance, priors=PRIORS[::-1], classes=classes)
    close(model.predict_proba(FRAME), fitted.predict_proba(FRAME))


@pytest.mark.parametrize("hold", [dict, pd.Series])
def test_rows_by_name(hold):
    model = da.QDA()
    for i, (_, row) in enumerate(FRAME.iterrows()):
        model.learn_one(hold(row[::-1] if i % 2 else row), y[i])
    right = da.QDA().fit(FRAME, y)
    same(model.feature_names_in_, FRAME.columns)
    close(model.predict_proba_one(hold(FRAME.iloc[0, ::-1])), right.predict_proba_one(X[0]))
    assert [model.predict_one(hold(r[::-1])) for _, r in FRAME.iterrows()] == [*right.predict(X)]


def test_rows_whose_names_cannot_be_matched():
    with pytest.raises(ValueError, match="dict.*list of values"):
        da.LDA().fit(X, y).predict_one({"u": 1, "v": 2, "w": 3})
    with pytest.raises(ValueError, match="same order"):
        da.LDA().fit(FRAME, y).predict([FRAME.iloc[0, ::-1]])


CALLS = {
    "fit": lambda X, y: da.LDA().fit(X, y),
    "weights": lambda X, y: da.LDA().partial_fit(X, y.to_numpy(), None, y + 1),
    "score": lambda X, y: da.LDA().fit(X.to_numpy(), y).score(X, y),
    "leave_one_out": lambda X, y: da.leave_one_out(da.LDA(), X, y),
    "roc": lambda X, y: da.roc(y, X.u),
    "confusion": lambda X, y: da.confusion(y, (X.u > 0) * 1),
}


@pytest.mark.parametrize("index", [np.arange(120) * 2, [f"s{i}" for i in range(120)]])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_indexes_that_disagree_are_refused_and_a_reset_is_not(call, index):
    frame, labels = FRAME.set_axis(index), pd.Series(CODES % 2, index)
    shuffled = frame.reset_index(drop=True)[::-1], labels.reset_index(drop=True)
    as_text = labels.set_axis(labels.index.astype(str))[::-1]
    for arguments in ((frame, labels[::-1]), (frame, as_text), (frame[1:], labels[:-1]), shuffled):
        with pytest.raises(ValueError, match="indexes of .* disagree, as at row 0"):
            call(*arguments)
    call(frame[::-1], labels[::-1].reset_index(drop=True))
    call(frame[:60], labels[:60].set_axis(index[60:]))


def drawn(rows, labels):
    ax = da.plot_projection(da.LDA().fit(FRAME, y), rows, labels, ax=Figure().subplots())
    return np.asarray(ax.collections[0].get_offsets()[:, 0])


@pytest.mark.parametrize("call", [drawn, lambda *rows: da.leave_one_out(da.QDA(), *rows)[:, 0]])
def test_rows_keep_their_labels_through_a_shuffle(call):
    table = dd.from_pandas(FRAME.assign(y=y, key=np.arange(120) % 7), 6).shuffle("key")
    close(np.sort(call(table[["u", "v", "w"]], table.y)), np.sort(call(FRAME, y)))


def test_a_named_tuple_is_matched_by_its_fields():
    model, row = da.QDA().fit(FRAME, y), namedtuple("Row", "w v u")(*X[0, ::-1])
    same(model.predict_proba_one(row), model.predict_proba_one(X[0]))


def test_a_list_of_series_is_matched_as_a_frame():
    rows = [COSTS.loc[label, ORDER].rename(None) for label in ORDER]
    same(da.LDA(costs=rows).fit(X, y).predict(X), da.LDA(costs=COSTS).fit(X, y).predict(X))


def test_dates_as_the_labels_of_priors():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"])
    priors = pd.Series(PRIORS.to_numpy(), days)[::-1]
    close(da.LDA(priors=priors).fit(X, days.to_numpy()[CODES]).priors_, PRIORS)


def test_text_keys_name_the_later_classes_of_a_stream():
    model = da.LDA(priors={"2": 0.1, "0": 0.7, "1": 0.2})
    for k in (1, 2, 0):
        model.partial_fit(X[k == CODES], CODES[k == CODES])
    close(model.priors_, PRIORS)


def test_numbers_as_the_labels_of_known_parameters():
    model = da.LDA.from_parameters(pd.DataFrame([[5.0], [-5.0]], [1, 0]), [[1]], priors=[0.1, 0.9])
    same(model.means_, [[-5], [5]])
    same(model.priors_, [0.9, 0.1])
    priors = pd.Series({0: 0.9, 1: 0.1})
    model = da.LDA.from_parameters([[5], [-5]], [[1]], priors=priors, classes=[1, 0])
    same(model.priors_, [0.9, 0.1])


def test_weights_by_position():
    weights = 1.0 + CODES
    same(da.ClassStatistics().update(X, y, weights).counts, [50, 80, 90])
    same(da.LDA().fit_transform(X, y, weights), da.LDA().fit(X, y, weights).transform(X))
