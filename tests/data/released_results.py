"""Results and a robust model, as fixtures. Run this file with a release to write that release's."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import discriminant as da

ROWS = np.arange(48)
CODES = ROWS % 2
X = pd.DataFrame({"ü": ROWS * 7 % 11 + 3 * CODES, "b": ROWS * 5 % 13 - CODES, "c": ROWS % 5}) * 1.0
y = np.array(["rest", "手首"])[CODES]


def results():
    spoiled = X.assign(c=X.c + 99 * (ROWS == 7))
    rejecting = da.QDA(reject=da.Reject("none", min_posterior=0.6), temperature=2)
    used = da.cross_validate(
        rejecting, X.to_numpy(), y, groups=ROWS // 12, sample_weight=1 + ROWS % 3
    )
    repr(used)  # fills its caches
    return {
        "validation": da.cross_validate(da.LDA(), X.to_numpy(), y),
        "used validation": used,
        "summary": da.summary(X, y),
        "stepwise": da.Stepwise().fit(X, y),
        "search": da.DiscriminantCV(poolings=[0, 1], shrinkages=[0.1]).fit(X, y),
        "robust": da.LDA(robust=True, shrinkage="auto").fit(spoiled, y),
    }


def answers(stored):
    found = {name: str(stored[name]) for name in ("validation", "used validation", "stepwise")}
    for name in ("validation", "used validation"):
        own = stored[name]
        found[f"{name}: labels"] = own.predictions.tolist() + own.folds.tolist()
        found[f"{name}: figures"] = [*own.posteriors[:3, 0], own.roc().auc, own.confusion().kappa]
    summary, robust = stored["summary"], stored["robust"]
    return found | {
        "summary": [*summary.eigenvalues, *summary.wilks.statistic, summary.box_m.statistic],
        "search": stored["search"].predict_proba(X[:3])[:, 0].tolist(),
        "robust": [robust.shrinkage_, *robust.decision_function(X[:3])],
        "outliers": [robust.robust, *np.flatnonzero(robust.outliers_).tolist()],
    }


if __name__ == "__main__":
    folder, stored = Path(__file__).parent / f"release_{sys.argv[1]}", results()
    folder.mkdir()
    (folder / "results.pickle").write_bytes(pickle.dumps(stored, 4))
    stored["robust"].save(folder / "robust.dsc")
    (folder / "expected.json").write_text(json.dumps(answers(stored)) + "\n")
