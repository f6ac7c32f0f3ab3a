"""Prints accuracy on public data with missing values and typos, beside the usual remedies."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.covariance import MinCovDet
from sklearn.model_selection import train_test_split

import discriminant as da
from dirty_cases import imputing, with_typos
from peers import Array
from shrinkage import data_sets

SPLITS = 5


def after_mcd(Model: Any, X: Array, y: Array) -> Any:
    """Fitted on the rows that `MinCovDet` keeps: of all residuals for LDA, and by class for QDA."""
    medians = {label: np.median(X[y == label], axis=0) for label in np.unique(y)}
    residuals, kept = X - [medians[label] for label in y], np.ones(len(y), dtype=bool)
    for own in [kept.copy()] if Model is da.LDA else [y == label for label in medians]:
        kept[own] = MinCovDet(random_state=0).fit(residuals[own]).support_
    return Model().fit(X[kept], y[kept])


def accuracies(Model: Any, X: Array, y: Array, seed: int) -> Iterator[tuple[str, float]]:
    rng = np.random.default_rng(seed)
    train, test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    incomplete_train, incomplete_test = (
        np.where(rng.random(a.shape) < 0.2, np.nan, a) for a in (train, test)
    )
    yield "Clean | The ordinary fit", Model().fit(train, y_train).score(test, y_test)
    yield "Clean | `robust=True`", Model(robust=True).fit(train, y_train).score(test, y_test)
    for place, rows, later in (
        ("test", train, incomplete_test),
        ("training", incomplete_train, test),
    ):
        for name, model in (
            ("`SimpleImputer`", imputing(Model(), False)),
            ("`IterativeImputer`", imputing(Model(), True)),
            ('`missing="marginalize"`', Model(missing="marginalize")),
        ):
            yield (
                f"20% of {place} values missing | {name}",
                model.fit(rows, y_train).score(later, y_test),
            )
    dirty = with_typos(train, rng)
    for name, model in (
        ("The ordinary fit", Model().fit(dirty, y_train)),
        ("Rows kept by `MinCovDet`", after_mcd(Model, dirty, y_train)),
        ("`robust=True`", Model(robust=True).fit(dirty, y_train)),
    ):
        yield f"Decimal-point errors in 5% of training rows | {name}", model.score(test, y_test)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    scores: dict[str, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for X, y in data_sets().values():
        for Model in (da.LDA, da.QDA):
            for seed in range(SPLITS):
                for name, accuracy in accuracies(Model, X.astype(float), y, seed):
                    scores[name][Model].append(accuracy)
    print("| Data | Method | LDA | QDA |\n|---|---|---:|---:|")
    for name, by_model in scores.items():
        print(f"| {name} |", *(f"{np.mean(own):.3f} |" for own in by_model.values()))
