"""A seeded draw of a shape, a model with its options, and a table in some layout."""

from dataclasses import dataclass

import numpy as np

import discriminant as da
from sizes import EXTENTS, PRODUCTS, constant

FULL = (da.LDA, da.QDA, da.FisherDiscriminant)
QUADRATIC = (da.QDA, da.NaiveQDA)
LOW_RANK_FROM = constant("max_always_dense_features") - 1
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: np.ascontiguousarray(X[::-1])[::-1],
    "float32": lambda X: X.astype(np.float32),
    "Fortran float32": lambda X: np.asfortranarray(X, np.float32),
}


@dataclass
class Case:
    model: object  # not fitted
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    probes: np.ndarray  # rows to score
    about: str

    def fresh(self, **changes):
        return type(self.model)(**self.model.get_params() | changes)

    def option(self, name):
        return getattr(self.model, name, None)

    def operations(self):
        return _operations(type(self.model), *self.X.shape, self.y.max() + 1)

    def weights_of(self, rows):
        return None if self.weights is None else self.weights[rows]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def near_extent(rng, most, least=1):
    """One of the core's sizes or a neighbour, with each order of magnitude as likely."""
    target = rng.uniform(np.log(least), np.log(max(most, least) + 1))
    extent = EXTENTS[np.abs(np.log(EXTENTS) - target + rng.normal(0, 0.1, len(EXTENTS))).argmin()]
    return int(np.clip(extent + pick(rng, [-1, 0, 1, 1]), least, max(most, least)))


def _row_count(rng, features, classes):
    """At a size of the core: in itself, for each class, beside the features, or as a product."""
    share = pick(rng, [1 / 4, 1 / 2, classes / (classes + 1), 1, 2, 4])
    per_row = pick(rng, [features, 8 * features, features**2, features * classes])
    counts = [
        near_extent(rng, 8193),
        classes * near_extent(rng, 4),
        classes * near_extent(rng, 200),
        int(share * features) + pick(rng, [0, classes]) + pick(rng, [-1, 0, 1, 2]),
        pick(rng, PRODUCTS) // per_row + pick(rng, [0, 1, 2]),
    ]
    return pick(rng, counts)


def _operations(Model, rows, features, classes):
    """A rough count for one fit."""
    rank = min(rows, features) if Model in FULL else 1
    matrices = classes if Model in QUADRATIC else 1
    factored = features if Model in FULL and features <= LOW_RANK_FROM + 1 else rank
    each_feature = rows * (rank + 100 + classes) + matrices * factored**2 + 300 * classes
    return features * each_feature


def _shape(rng, budget):
    """Two sizes are near those of the core, and so is the third, as far as the budget allows.

    Half of the cases have few rows for their features, where full covariances have a second form.
    Most have at least two rows in each class.
    """
    Model = pick(rng, [da.LDA] * 4 + [da.QDA] * 3 + [da.NaiveLDA, da.NaiveQDA, FULL[2]])
    few_rows, singletons = rng.random(2) < [0.5, 0.3]
    while True:
        classes = (
            2 if Model is da.FisherDiscriminant else near_extent(rng, 4097, pick(rng, [2, 24]))
        )
        # Shapes are tried many times for these classes, or large numbers of them would be rare.
        for _ in range(200):
            features = near_extent(rng, 8193, LOW_RANK_FROM if few_rows else 1)
            rows = _row_count(rng, features, classes)
            most = (
                classes + 2 + features * (1 if Model is da.QDA else 1 / 2) if few_rows else np.inf
            )
            least = classes + 4 if singletons else 2 * classes + 2 * (classes < 4)
            if least <= rows <= most and _operations(Model, rows, features, classes) <= budget:
                return Model, rows, features, classes


def _options(rng, Model, classes, can_clean):
    """`can_clean` says that there are enough rows for EM and a robust fit."""
    shares = rng.uniform(0.5, 1, classes)
    choices = {
        "shrinkage": [None, None, None, 0] + ["auto", 0.01, 0.5] * (Model in FULL),
        "shrinkage_target": ["identity", "diagonal", "diagonal"],
        "pooling": [0.0, 0.0, 0.3, 1.0],
        "within": ["sum", "pooled"],
        "ddof": [0, 0, 1],
        "priors": [None, "uniform", (shares / shares.sum()).tolist()],
        "temperature": [None, None, 2.5],
        "costs": [None] * 3 + [rng.uniform(1, 2, (classes,) * 2) * (1 - np.eye(classes))]
        if classes < 300
        else [None],
        "reject": [None, None, da.Reject(-1, 0.6), da.Reject(-1, max_distance=50.0)]
        if classes <= 4096
        else [None],
        "missing": ["raise", "marginalize"],
        "robust": [False, False, can_clean],
        "half_life": [None] * 6 + [float(classes * pick(rng, [0.7, 3, 40]))],
        "forgetting": ["row", "class"],
        "n_threads": [1, 3],
    }
    taken = Model().get_params()
    options = {name: pick(rng, values) for name, values in choices.items() if name in taken}
    if not options["half_life"] and rng.random() < 0.7:  # or few scatters would be pooled
        options["forgetting"] = "row"
    if options["half_life"]:
        options |= {name: taken[name] for name in ("ddof", "robust") if name in taken}
    return options


def _table(rng, y, features, classes):
    """Correlated columns in different units, some of them constant or copies, and probes."""
    labels = np.r_[y, rng.integers(classes, size=near_extent(rng, min(400, 40_000 // classes)))]
    X = rng.normal(size=(len(labels), features))
    X += rng.normal(size=(len(labels), 2)) @ rng.normal(0, 0.5, (2, features))
    X *= rng.uniform(0.8, 1.25, (classes, 1))[labels]
    X += rng.normal(0, 2 / np.sqrt(features), (classes, features))[labels]
    quirk = pick(rng, ["plain"] * 3 + ["constant", "copy"]) if features > 2 else "plain"
    X = (X + rng.normal(0, 3, features)) * rng.uniform(0.3, 3, features)
    if quirk != "plain":
        target, source = rng.choice(features, 2, replace=False)
        X[:, target] = 0.75 if quirk == "constant" else X[:, source]
    return X[: len(y)], X[len(y) :], quirk


def draw(rng, budget):
    """`budget` is the most operations in a fit."""
    Model, rows, features, classes = _shape(rng, budget)
    y = np.arange(rows) % classes
    if rng.random() < 0.25:  # unequal classes
        y[classes:] = np.minimum(y[classes:], rng.integers(classes, size=rows - classes))
    y = pick(rng, [y, y, np.sort(y), rng.permutation(y)])
    coupled = features if Model in FULL else 1
    can_clean = (
        rows // classes > 3 * coupled + 20 and rows * features * (coupled + 30) < budget / 50
    )
    options = _options(rng, Model, classes, can_clean)
    X, probes, quirk = _table(rng, y, features, classes)
    if options.get("robust"):
        X[rng.random(rows) < 0.03] *= 30
    marginalizes = options.get("missing") == "marginalize"
    if marginalizes and can_clean and not options["half_life"] and quirk == "plain":
        X[rng.random(X.shape) < pick(rng, [0, 0.3 / (features + 2)])] = np.nan
    weights = None
    if rng.random() < 0.3:  # each class keeps its first row
        weights = rng.integers(0, 4, rows) * 1.0
        weights[np.unique(y, return_index=True)[1]] = 2
        weights *= 1 if options.get("ddof") else pick(rng, [1, 1, 0.3, 1 / rows])
    layout = pick(rng, list(LAYOUTS))
    model = Model(**options)
    shown = {name: "..." if np.size(value) > 4 else value for name, value in options.items()}
    about = (
        f"{Model.__name__} {rows} x {features}, {classes} classes, {layout}, {quirk}, "
        f"weights {weights is not None}, NaN {np.isnan(X).any()}, {shown}"
    )
    return Case(model, LAYOUTS[layout](X), y, weights, LAYOUTS[layout](probes), about)
