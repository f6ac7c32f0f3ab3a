"""The classical tables and stepwise selection."""

from collections.abc import Iterator
from functools import partial

import discriminant as da
import peers
from case import US, Call, Case, Shape, data, words

SELECTOR, FIT = "SequentialFeatureSelector", "our QDA fit"


def selection(shape: Shape, who: str) -> Call:
    X, y = data(*shape)
    if who == US:
        return partial(da.Stepwise(enter=0, remove=0, max_features=10).fit, X, y)
    from sklearn.feature_selection import SequentialFeatureSelector

    jobs = -1 if who.endswith("processes") else None
    model = peers.scikit_learn("LDA", "lsqr")
    return partial(SequentialFeatureSelector(model, n_features_to_select=10, n_jobs=jobs).fit, X, y)


def tables(shape: Shape, who: str) -> Call:
    return partial(da.summary if who == US else da.QDA().fit, *data(*shape))


def report_cases() -> Iterator[Case]:
    shape = (333, 129, 2)
    contenders = {
        who: partial(selection, shape, who) for who in (US, SELECTOR, f"{SELECTOR}: processes")
    }
    yield Case(
        "report", f"Stepwise, 10 features of {words(shape)}", contenders, {SELECTOR: 500}, None
    )
    shape = (1_000_000, 32, 10)
    contenders = {who: partial(tables, shape, who) for who in (US, FIT)}
    yield Case("report", f"summary, {words(shape)}", contenders, {FIT: 0.8}, None)
