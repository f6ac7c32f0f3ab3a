"""Write the fixtures of the current format version. Those of a released version never change."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import discriminant as da

rng = np.random.default_rng(1)
codes = np.arange(8) % 2
WIDE = pd.DataFrame(rng.normal(size=(8, 257)).round(2) + codes[:, None] + 100).add_prefix("ü")
NARROW = WIDE.iloc[:, :3]
WORDS = np.array(["rest", "手首"])[codes]
TALL = pd.DataFrame(rng.normal(size=(40, 2)).round(2), columns=["a", "b"])
MODELS = {
    "fisher": (da.FisherDiscriminant(within="pooled", threshold=0.2), WIDE, codes > 0),
    "lda": (da.LDA(shrinkage=0.1, shrinkage_target="identity", half_life=40.0), WIDE, codes * 10),
    "qda": (da.QDA(shrinkage="auto", pooling=0.2, ddof=1), WIDE, WORDS),
    "naive_lda": (
        da.NaiveLDA(
            priors="uniform", temperature=2.5, missing="marginalize", reject=da.Reject(-1, 0.6, 2.5)
        ),
        NARROW[:7],
        codes[:7],
    ),
    "naive_qda": (
        da.NaiveQDA(priors="uniform", costs=[[0, 1], [4, 0]], half_life=9.0, forgetting="class"),
        NARROW,
        codes * 1.0,
    ),
    "few_rows": (da.QDA(), NARROW, np.array([0, 1, 2, 2, 2, 1, 2, 2])),
    "adapted": (da.LDA(reject=da.Reject(-1, rate=0.1)), TALL, np.arange(40) % 2),
    "refined": (da.QDA(), TALL.assign(b=TALL.a + TALL.b * 1e-5), np.arange(40) % 2),
}

version = MODELS["lda"][0].fit(WIDE, codes).__getstate__()["file"][8]
folder = Path(__file__).parent / f"format_{version}"
folder.mkdir()
record = {}
for name, (model, X, y) in MODELS.items():
    rows = X.to_numpy()[:2] + 0.25
    model = model.fit(X, y).adapt(X + 1, y) if name == "adapted" else model.fit(X, y)
    model.save(folder / f"{name}.dsc", reveal_rows=True)
    (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, 4))
    labels, scores = model.predict(rows).tolist(), model.decision_function(rows).tolist()
    resumed = None  # what a refined model learns in one pass depends on rounding
    if name != "refined":
        resumed = model.partial_fit(rows, y[:2]).decision_function(rows).tolist()
    record[name] = {"params": model.get_params(), "labels": labels, "scores": scores}
    record[name] |= {
        "kind": model._kind.name,
        "resumed": resumed,
        "taught": y[:2].tolist(),
        "names": X.columns.tolist(),
        "rows": rows.tolist(),
    }
statistics = da.ClassStatistics().update(WIDE, WORDS)
(folder / "statistics.pickle").write_bytes(pickle.dumps(statistics, 4))
(folder / "expected.json").write_text(json.dumps(record, default=dataclasses.asdict) + "\n")
