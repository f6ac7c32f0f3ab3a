"""Prints how `DiscriminantCV()` and fixed models do on small samples of public data."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import discriminant as da
import peers
from shrinkage import data_sets, mean_scores

SPLITS = 30
ROWS = (12, 40)


def models() -> Iterator[tuple[str, Any]]:
    ours = [da.DiscriminantCV(), da.LDA(), da.QDA(), da.NaiveLDA(), da.NaiveQDA()]
    ours += [da.LDA(shrinkage="auto"), da.QDA(shrinkage="auto")]
    for model in (*ours, da.QDA(shrinkage="auto", pooling=0.5)):
        yield f"`{model}`".replace("'", '"'), model
    for kind in ("LDA", "QDA"):
        theirs = peers.scikit_learn(kind).set_params(shrinkage="auto", tol=0)
        yield f'scikit-learn\'s {kind}, `shrinkage="auto"`', theirs
    yield "scikit-learn's `GaussianNB`", peers.scikit_learn("NaiveQDA")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = data_sets().values()
    print("| Model |", *(f"Accuracy, {rows} rows | Log loss |" for rows in ROWS))
    print("|---" + "|---:" * 2 * len(ROWS) + "|")
    for name, model in models():
        means = [
            np.mean([mean_scores(model, X, y, rows, SPLITS) for X, y in sets], axis=0)
            for rows in ROWS
        ]
        print(f"| {name} |", *(f"{right:.3f} | {loss:.2f} |" for right, loss in means))
