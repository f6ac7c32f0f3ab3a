"""What `cv` and `groups` mean."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters

import discriminant as da
from support import clouds, same

X, y = clouds([23, 19, 18], 2)
ROWS = np.arange(len(y))
GROUPS = ROWS % 7


def folds(cv=None, groups=None, data=(X, y)):
    return da.cross_validate(da.NaiveLDA(), *data, cv, groups).folds


@pytest.mark.parametrize("count", [2, 7, 20, 59, 60])
def test_a_number_cuts_each_class_into_even_runs(count):
    found = folds(count)
    assert np.ptp(np.bincount(found, minlength=count)) <= 1
    for k in range(3):
        assert np.ptp(np.bincount(found[y == k], minlength=count)) <= 1
        assert (np.diff(found[y == k]) >= 0).all()


@pytest.mark.parametrize(
    "groups",
    [
        GROUPS - 3,
        GROUPS / 4,
        list(map(str, GROUPS)),
        pd.Series(GROUPS, dtype="category"),
        GROUPS[:, None],
    ],
)
def test_each_group_is_a_fold_in_sorted_order(groups):
    same(folds(groups=groups), GROUPS)


@pytest.mark.parametrize("count", [2, 5, 18])
@pytest.mark.parametrize("names", [[0, 1, 2], [2, 0, 1], ["b", "c", "a"]])
def test_folds_are_scikit_learns_whatever_the_classes_are_named(count, names):
    data = X, np.array(names)[y]
    same(folds(count, data=data), folds(splitters.StratifiedKFold(count)))
    same(folds(count, ROWS // 3, data), folds(count, ROWS // 3))


def test_by_default_there_are_no_more_folds_than_rows():
    same(np.sort(folds(data=clouds([2, 2], 1))), range(4))


@pytest.mark.parametrize("classes", [2, 5])
def test_the_groups_of_each_class_are_spread_over_the_folds(classes):
    """The trials take the classes in rotation, which is also the order of a plain deal."""
    trials = np.arange(20 * classes) // 2
    labels = trials % classes
    found = folds(classes, trials, (np.sin(np.arange(len(labels)))[:, None], labels))
    same(pd.crosstab(found, labels).to_numpy(), 20 // classes)


@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_table_is_dealt_in_turn(ascending):
    frame = pd.DataFrame(X, columns=["hue", "size"]).assign(y=y, w=1)
    frame = frame.sort_values("size", ascending=ascending, ignore_index=True)
    frame.loc[7, ["size", "w"]] = 99, 0  # out of order, but without weight
    rows, kept = frame[["hue", "size"]], frame.w > 0
    result = da.cross_validate(da.LDA(), rows, frame.y, sample_weight=frame.w)
    assert result.sorted_by == "size"
    assert "dealt in turn as the rows are sorted by column size" in repr(result)
    for k in range(3):
        same(np.diff(result.folds[kept & (frame.y == k)]) % 5, 1)
    assert da.cross_validate(da.LDA(), rows, frame.y).sorted_by is None
    assert da.cross_validate(da.LDA(), rows, frame.y, 5, None, frame.w).sorted_by is None
    with_gap = rows.to_numpy(copy=True)
    with_gap[7, 1] = np.nan
    assert da.cross_validate(da.LDA(missing="marginalize"), with_gap, frame.y).sorted_by == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("column", "others", "expected"),
    [
        (np.arange(14), 1, 0),  # a chance of (2 / 7!)^2 for each of 2 columns
        (np.arange(14), 6, None),
        (np.arange(14) // 4, 1, None),  # ties
        (np.arange(14) % 2, 1, None),  # constant in each class
    ],
)
def test_an_order_that_chance_could_give_is_not_sorted(column, others, expected):
    rows = np.c_[column, np.random.default_rng(0).normal(size=(14, others))]
    assert da.cross_validate(da.NaiveLDA(), rows, np.arange(14) % 2).sorted_by == expected


def test_groups_are_balanced_by_rows():
    groups = np.repeat(np.arange(6), [5, 20, 5, 10, 10, 10])
    found = folds(3, groups)
    assert (np.bincount(found).tolist(), len(set(zip(groups, found, strict=True)))) == ([20] * 3, 6)


def test_there_may_be_more_groups_than_there_may_be_classes():
    found = folds(4, np.arange(140_000)[::-1] // 2, clouds([70_000, 70_000], 1))
    same(np.bincount(found), 35_000)
    same(found[::2], found[1::2])


def test_fold_numbers_and_splitters():
    same(folds(10.0 + 10 * GROUPS), GROUPS)
    same(folds(GROUPS % 2 == 1, GROUPS), GROUPS % 2)
    same(folds(splitters.LeaveOneGroupOut(), GROUPS), GROUPS)
    splitter = splitters.PredefinedSplit(GROUPS)
    for cv in (splitter, splitter.split(), list(splitter.split())):
        same(folds(cv), GROUPS)


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        *((cv, None, "cv must be a number of folds") for cv in (1, -2, 2.5, True, "five", {})),
        (splitters.KFold, None, "cv must be"),
        (61, None, "61 folds are more than the 60 rows"),
        (8, GROUPS, "more than the 7 groups"),
        (None, ["a"] * 60, "that has weight is in the group 'a'"),
        (None, GROUPS[1:], r"groups has shape \(59,\) for 60 rows"),
        (None, "subject", "groups has shape"),
        (None, np.where(ROWS == 9, np.nan, GROUPS), "groups has a missing .* row 9"),
        (GROUPS[1:], None, "cv has shape"),
        (GROUPS - 1, None, "fold number -1"),
        (GROUPS / 2, None, "fold number 0.5"),
        (list("ab" * 30), None, "fold number 'a'.* as groups"),
        (0 * GROUPS, None, "that has weight in one fold"),
        (ROWS // 30, GROUPS, "group 0 in folds 0 .* and 1"),
        (splitters.ShuffleSplit(9, random_state=0), None, "more than once.*cross_val_score"),
        (splitters.TimeSeriesSplit(), None, "exactly once in split 0.*cross_val_score"),
        (splitters.PredefinedSplit(GROUPS - 1), None, "never tests row 0.*cross_val_score"),
        ([(ROWS, ROWS)], None, "exactly once"),
        ([(ROWS, ROWS + 1)], None, "split 0 of cv is not a pair"),
    ],
)
def test_bad_folds_name_their_cause(cv, groups, message):
    with pytest.raises(ValueError, match=message):
        folds(cv, groups)


def test_groups_in_another_order_are_refused():
    with pytest.raises(ValueError, match="indexes of X and groups disagree"):
        folds(None, pd.Series(GROUPS)[::-1], (pd.DataFrame(X), y))


@pytest.mark.parametrize(
    "spelled",
    [
        lambda days: days.dt.date,
        lambda days: days.dt.to_period("D"),
        lambda days: days.dt.tz_localize("UTC"),
        lambda days: pd.cut(days.dt.day, 4),
    ],
)
def test_dates_periods_and_intervals_are_groups(spelled):
    numbers = np.arange(len(y))[::-1] % 4
    days = pd.Series(pd.date_range("2020", periods=4)[numbers])
    same(da.cross_validate(da.LDA(), X, y, groups=spelled(days)).folds, numbers)
    with pytest.raises(ValueError, match="missing .* row 3"):
        da.cross_validate(da.LDA(), X, y, groups=spelled(days.mask(days.index == 3)))


def test_a_generator_that_is_used_up_is_named():
    with pytest.raises(ValueError, match="no splits.*used up"):
        da.cross_validate(da.LDA(), X, y, cv=iter([]))
