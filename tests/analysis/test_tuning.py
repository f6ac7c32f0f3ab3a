"""`DiscriminantCV`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import discriminant as da
from support import close, clouds, same

X, y = clouds([40, 30, 25], 6)
WEIGHTS, GROUPS = 1.0 + np.arange(len(y)) % 2, np.arange(len(y)) % 7
GRID = {"poolings": [0, 0.5, 1], "shrinkages": [0.3, 0, 1]}


@pytest.mark.parametrize("criterion", ["log_loss", "brier", "error"])
@pytest.mark.parametrize("calibrate", [True, False])
def test_each_cell_is_a_cross_validation(criterion, calibrate):
    options = {"criterion": criterion, "calibrate": calibrate, "cv": 3, "priors": "uniform"}
    search = da.DiscriminantCV(**GRID, **options).fit(X, y, groups=GROUPS, sample_weight=WEIGHTS)
    to_priors = WEIGHTS / np.bincount(y, WEIGHTS)[y] / 3
    cells = pd.DataFrame(search.cv_results_)
    for cell in cells.itertuples():
        model = da.QDA(pooling=cell.pooling, shrinkage=cell.shrinkage, priors="uniform")
        plain = da.cross_validate(
            model.set_params(shrinkage_target="diagonal"), X, y, 3, GROUPS, WEIGHTS
        )
        close(cell.temperature, plain.temperature if calibrate else 1)
        own = da.cross_validate(
            model.set_params(temperature=cell.temperature), X, y, 3, GROUPS, WEIGHTS
        )
        truth = np.eye(3, dtype=bool)[y]
        briers = ((own.posteriors - truth) ** 2).sum(axis=1)
        losses = np.array([-np.log(own.posteriors[truth]), briers, own.predictions != y])
        close([cell.log_loss, cell.brier, cell.error], losses @ to_priors)
        if all(getattr(cell, name) == value for name, value in search.best_params_.items()):
            best, chosen = getattr(cell, criterion), model.fit(X, y, WEIGHTS)
    close(best, cells[criterion].min())
    close(pickle.loads(pickle.dumps(search)).predict_proba(X), chosen.predict_proba(X))


def test_no_result_depends_on_threads_or_on_the_other_cells():
    first = da.DiscriminantCV(n_threads=2).fit(X, y).cv_results_
    second = da.DiscriminantCV(n_threads=1).fit(X, y).cv_results_
    assert len(first["error"]) == 60
    same(list(first.values()), list(second.values()))
    some = da.DiscriminantCV(poolings=[0.5]).fit(X, y).cv_results_
    same([values[20:30] for values in first.values()], list(some.values()))


@pytest.mark.filterwarnings("ignore:.*The robust fit left out")
@pytest.mark.parametrize(
    "options",
    [
        {"missing": "marginalize"},
        {"robust": True},
        {"missing": "marginalize", "robust": True},
        {"costs": [[0, 1, 9], [1, 0, 9], [1, 1, 0]]},
        {"reject": da.Reject(-1, min_posterior=0.7)},
        {"reject": da.Reject(1, min_posterior=0.7, max_distance=9)},
    ],
    ids=repr,
)
def test_each_cell_has_the_losses_of_its_model_under_the_shared_options(options):
    rows, labels = clouds([50, 40, 45], 3)
    rows[::25] += 40 * ("robust" in options)
    if "missing" in options:
        rows[::7, 1] = np.nan
    search = da.DiscriminantCV(poolings=[0, 0.5, 1], shrinkages=[0.1], **options).fit(rows, labels)
    for cell in pd.DataFrame(search.cv_results_).itertuples():
        own = options | {
            "shrinkage": 0.1,
            "shrinkage_target": "diagonal",
            "temperature": cell.temperature,
        }
        model = da.LDA(**own) if cell.pooling == 1 else da.QDA(pooling=cell.pooling, **own)
        result = da.cross_validate(model, rows, labels)
        close([cell.log_loss, cell.error], [result.log_loss, 1 - result.accuracy])
        if cell.pooling == search.best_params_["pooling"]:
            same(search.predict(rows), model.fit(rows, labels).predict(rows))
            assert search.best_score_ == -cell.log_loss


def test_a_search_is_saved_and_exported_as_its_best_model(tmp_path):
    search = da.DiscriminantCV(poolings=[1], cv=4).fit(X, y)
    best = search.best_estimator_
    search.save(tmp_path / "m.dsc")
    same(da.load(tmp_path / "m.dsc").predict_proba(X), search.predict_proba(X))
    assert search.to_c("m", dtype="float32") == best.to_c("m", dtype="float32")
    same(np.c_[search.coef_, search.intercept_], np.c_[best.coef_, best.intercept_])
    assert search.n_splits_ == 4
    with pytest.raises(AttributeError, match="quadratic model, which has no coef_"):
        _ = da.DiscriminantCV(poolings=[0]).fit(X, y).coef_


def test_a_search_is_exported_to_onnx_as_its_best_model():
    search = da.DiscriminantCV().fit(X, y)
    assert search.to_onnx() == search.best_estimator_.to_onnx()


def test_a_tie_goes_to_more_pooling_and_then_more_shrinkage():
    search = da.DiscriminantCV(**GRID, criterion="error").fit(X + 50 * y[:, None], y)
    assert (search.best_params_["pooling"], search.best_params_["shrinkage"]) == (1, 1)
    assert type(search.best_estimator_) is da.LDA
    assert da.DiscriminantCV(**GRID).fit(X[:, :1], y).best_params_["shrinkage"] == 1


def test_a_cell_displaces_the_default_lda_only_by_two_standard_errors():
    rng, labels, found = np.random.default_rng(0), np.arange(200) % 2, set()
    for spread in np.linspace(1, 1.8, 12):
        rows = rng.normal(size=(200, 3)) * spread ** labels[:, None] + labels[:, None]
        search = da.DiscriminantCV(criterion="brier", calibrate=False).fit(rows, labels)
        cells = pd.DataFrame(search.cv_results_)
        best = cells.loc[cells.brier.idxmin(), ["pooling", "shrinkage"]].to_dict()
        default, own = (
            2 * (da.cross_validate(model, rows, labels).posteriors[:, 1] - labels) ** 2
            for model in (da.LDA(), da.QDA(**best))
        )
        gains, by_fold = default - own, (default - own).reshape(5, 40).mean(axis=1)
        wins = gains.mean() > 2 * stats.sem(gains)
        if stats.sem(by_fold) ** 2 > 2 * stats.sem(gains) ** 2:
            wins &= stats.ttest_1samp(by_fold, 0).pvalue < 0.05
        assert (search.best_params_["shrinkage"] is not None) == wins
        close(search.best_score_, -(own if wins else default).mean())
        rebuilt = da.QDA(**search.best_params_).fit(rows, labels)
        close(rebuilt.predict_proba(rows), search.predict_proba(rows))
        found.add(wins)
    assert found == {False, True}


@pytest.mark.parametrize("sizes", [[1, 1], [2, 2], [30, 2]])
def test_there_is_no_search_with_under_three_rows_in_a_class(sizes, ax):
    rows, labels = clouds(sizes, 4)
    search = da.DiscriminantCV().fit(rows, labels)
    assert search.best_params_ == {"pooling": 1, "shrinkage": None, "temperature": None}
    assert np.isnan([search.best_score_, *search.cv_results_["log_loss"]]).all()
    same(search.predict_proba(rows), da.LDA().fit(rows, labels).predict_proba(rows))
    assert search.plot(ax).get_title() == "The default LDA was kept"


def test_with_few_rows_a_held_out_temperature_must_pay_for_itself():
    found = set()
    for seed in range(12):
        rows, labels = clouds([12, 12], 10, seed, gap=4)
        labels[: seed % 3] ^= 1  # wrong labels, for which the automatic temperature does not allow
        search = da.DiscriminantCV().fit(rows, labels)
        own = da.cross_validate(da.LDA(), rows, labels)
        fitted = da.cross_validate(da.LDA(temperature=own.temperature), rows, labels)
        pays = 24 * (own.log_loss - fitted.log_loss) > 1
        if search.best_params_["shrinkage"] is None:
            expected = pytest.approx(own.temperature) if pays else None
            assert search.best_params_["temperature"] == expected
            found.add(pays)
    assert found == {False, True}


def test_cases_and_controls_are_calibrated_to_the_given_priors():
    rng = np.random.default_rng(0)
    labels, later = np.arange(400) % 2, np.arange(10_000) % 50 == 0
    rows, new = (rng.normal(size=(len(k), 5)) + 0.7 * k[:, None] for k in (labels, later))
    search = da.DiscriminantCV(priors=[0.98, 0.02]).fit(rows, labels)
    assert abs(search.predict_proba(new)[:, 1].mean() - 0.02) < 0.005


@pytest.mark.parametrize("spread", [0, 0.7])
def test_costly_cells_are_skipped_unless_they_show_promise(spread, ax):
    rng, labels = np.random.default_rng(0), np.arange(240) % 12
    scales = 1 + spread * rng.uniform(-1, 1, (12, 210))
    rows = rng.normal(size=(240, 210)) * scales[labels] + 0.2 * rng.normal(size=(12, 210))[labels]
    search = da.DiscriminantCV().fit(rows, labels)
    cells = pd.DataFrame(search.cv_results_).dropna()
    assert (cells.pooling == 1).sum() == 10 < len(cells) < 20
    assert (search.best_params_["pooling"] < 1) == (spread > 0)
    for cell in cells[cells.pooling < 1].itertuples():
        model = da.QDA(pooling=cell.pooling, shrinkage=cell.shrinkage, temperature=cell.temperature)
        close(cell.log_loss, da.cross_validate(model, rows, labels).log_loss)
    assert search.plot(ax).images[0].get_array().count() == len(cells)


def test_rows_that_cannot_judge_are_not_counted():
    groups = np.where(y == 2, 0, GROUPS)
    with pytest.warns(UserWarning, match="class 2 lies wholly in group 0"):
        search = da.DiscriminantCV(poolings=[1], shrinkages=[1], calibrate=False).fit(
            X, y, groups=groups
        )
    with pytest.warns(UserWarning, match="wholly"):
        own = da.cross_validate(da.NaiveLDA(), X, y, groups=groups)
    close(search.cv_results_["log_loss"], -np.log(own.posteriors[y < 2, y[y < 2]]).mean())
    close(search.cv_results_["error"], np.mean((own.predictions != y)[y < 2]))
    with pytest.raises(ValueError, match="every class lies wholly in one fold"):
        search.fit(X, y, groups=y)
    assert len(search.classes_) == 3


def test_a_row_without_weight_is_not_read():
    dirty, weights = np.where(GROUPS[:, None] == 3, np.nan, X), GROUPS != 3
    search = da.DiscriminantCV(**GRID).fit(dirty, y, groups=GROUPS, sample_weight=weights)
    clean = da.DiscriminantCV(**GRID).fit(X[weights], y[weights], groups=GROUPS[weights])
    close(search.cv_results_["log_loss"], clean.cv_results_["log_loss"])


def test_it_scores_wide_frames_as_its_best_estimator():
    X, y = clouds([12, 13], 300, gap=4)
    frame = pd.DataFrame(X).add_prefix("x")
    search = da.DiscriminantCV(poolings=[0.5, 1], shrinkages=[0.5]).fit(frame, y)
    best = search.best_estimator_
    same(search.feature_names_in_, frame.columns)
    for name in (
        "predict",
        "predict_log_proba",
        "decision_function",
        "mahalanobis",
        "score_samples",
    ):
        same(getattr(search, name)(frame), getattr(best, name)(frame))
    same(search.predict_proba_one(X[0]), best.predict_proba_one(X[0]))
    assert search.predict_one(X[0]) == best.predict_one(X[0])
    assert search.roc(frame, y).auc == best.roc(frame, y).auc


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("poolings", bad) for bad in ([], [2], [np.nan], 0.5, [[0, 1]])),
        ("shrinkages", ["auto"]),
        ("shrinkages", [None, 0.1]),
        ("shrinkages", np.linspace(0, 1, 2000)),
        ("criterion", "accuracy"),
        ("calibrate", "yes"),
        ("priors", [0.5, 0.5]),
        ("n_threads", 0),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        da.DiscriminantCV(**{name: value}).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_it_follows_scikit_learn():
    search = da.DiscriminantCV(poolings=[0.5, 1], shrinkages=[0.1], cv=2)
    results = check_estimator(search, on_fail=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    # A repeated row may go to other folds, which a weight cannot.
    assert len(results) > 40
    assert failed <= {"check_sample_weight_equivalence_on_dense_data"}


def test_groups_reach_both_levels_of_a_nested_search():
    search = da.DiscriminantCV(**GRID)
    options = {"cv": GroupKFold(3), "params": {"groups": GROUPS}, "scoring": "neg_log_loss"}
    plain = cross_val_score(search, X, y, groups=GROUPS, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        same(cross_val_score(search.set_fit_request(groups=True), X, y, **options), plain)


@pytest.mark.parametrize("grid", [GRID, {"poolings": [1], "shrinkages": [0.5]}])
def test_the_plot_marks_the_least_cell(grid, ax):
    search = da.DiscriminantCV(**grid, criterion="brier").fit(X, y)
    assert search.plot(ax) is ax
    ((column, row),), cells = ax.lines[0].get_xydata().astype(int), ax.images[0].get_array()
    assert cells[row, column] == search.cv_results_["brier"].min()
    assert float(ax.get_xticklabels()[column].get_text()) == search.best_params_["shrinkage"]
    assert float(ax.get_yticklabels()[row].get_text()) == search.best_params_["pooling"]


def test_a_choice_that_rests_on_repaired_fits_is_doubted():
    rare = np.r_[np.flatnonzero(y < 2), np.flatnonzero(y == 2)[:2]]
    with pytest.warns(da.SingularCovarianceWarning, match="judged on .* repaired.* class 2"):
        da.DiscriminantCV(poolings=[0]).fit(X[rare], y[rare])
    search = da.DiscriminantCV(poolings=[0, 1], shrinkages=[1], criterion="error")
    assert search.fit(X[rare] + 99 * y[rare, None], y[rare]).best_params_["pooling"] == 1


def test_a_win_on_one_subject_does_not_displace_the_default():
    rng = np.random.default_rng(0)
    labels, subjects = np.arange(3000) % 2, np.repeat(np.arange(5), 600)
    rows = rng.normal(size=(3000, 3)) + np.outer(labels, [1, 0, 0])
    rows[:, 1] *= 1 + labels * np.array([2, 2, 0, 0, 0])[subjects]
    assert da.DiscriminantCV().fit(rows, labels, groups=subjects).best_params_["shrinkage"] is None
    mixed = rng.permutation(subjects)
    assert da.DiscriminantCV().fit(rows, labels, groups=mixed).best_params_["pooling"] < 1


def test_the_scale_of_fractional_weights_does_not_sharpen_the_temperature():
    rows, labels = clouds([200, 200], 2, gap=20)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 400)
    small, large = (
        da.cross_validate(da.LDA(), rows, labels, sample_weight=weights * scale).temperature
        for scale in (1, 1000)
    )
    assert large == pytest.approx(small, rel=0.02)
