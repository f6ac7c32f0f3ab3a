"""Measures the coverage of each 95% interval, and the false-alarm rate of each 5% test.

`make levels` runs it, and rewrites the table in docs/levels.md. Every design has a seed of its own,
so its figures do not depend on which others run.
"""

import argparse
import itertools
import math
import sys
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

import discriminant as da

#: An interval may miss, and a test may reject, this often.
LIMIT = 0.08
RATES = ("accuracy", "precision", "recall", "specificity", "npv")
#: Each weighting of the rows, as a function of a generator and the labels.
WEIGHTS = {
    "none": lambda rng, y: None,
    "survey": lambda rng, y: 100 * rng.lognormal(0, 0.7, len(y)),
    "balancing": lambda rng, y: 1 / np.bincount(y)[y],
}


class Design(NamedTuple):
    family: str
    #: Draws one study from a generator. Returns for each figure whether it erred, or None if the
    #: library gave none.
    study: Callable
    settings: dict
    runs: int

    @property
    def name(self):
        return ", ".join(f"{key} {value}" for key, value in self.settings.items())


def misses(interval, truth):
    low, high = interval
    return None if math.isnan(low) else not low <= truth <= high


def rejects(p_value):
    return None if math.isnan(p_value) else p_value <= 0.05


def gap_for(area):
    """The distance between two unit normal classes that gives this AUC."""
    return math.sqrt(2) * ndtri(area)


def labels(rng, sizes):
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def rate_errors(name, counts, recall, specificity, prevalence):
    tp, tn = prevalence * recall, (1 - prevalence) * specificity
    fn, fp = prevalence - tp, 1 - prevalence - tn
    with np.errstate(invalid="ignore"):
        truths = tp + tn, tp / (tp + fp), recall, specificity, tn / (tn + fn)
    return {
        (name, rate): misses(counts.interval(rate), truth)
        for rate, truth in zip(RATES, truths, strict=True)
    }


def point_errors(prefix, curve, rates_at, prevalence):
    """`rates_at(threshold)` gives the true recall and specificity."""
    found = rate_errors(
        f"{prefix}Rates at a fixed threshold", curve.confusion_at(0), *rates_at(0), prevalence
    )
    for rule in ({"criterion": "youden"}, {"criterion": "closest"}, {"min_sensitivity": 0.9}):
        threshold, counts = curve.best(**rule)
        own = rate_errors(f"{prefix}Rates at `best`", counts, *rates_at(threshold), prevalence)
        found |= {(name, f"{rate}, {rule}"): erred for (name, rate), erred in own.items()}
    return found


def prevalence_of(y, weights):
    return 0.5 if weights == "balancing" else y.mean()


# The studies.


def scores(rng, sizes, area, weights, correlation=0.6):
    """Independent rows with two correlated normal scores. The second has a lower area."""
    y, other_area = labels(rng, sizes), max(area - (0.09 if correlation < 0.9 else 0.02), 0.5)
    w, gap = WEIGHTS[weights](rng, y), gap_for(area)
    noise, own, fresh = rng.normal(size=(3, len(y)))
    first = noise + gap * (y - 0.5)
    second = correlation * noise + math.sqrt(1 - correlation**2) * own
    curve, equal, lower, apart = (
        da.roc(y, values, sample_weight=w)
        for values in (first, second + gap * y, second + gap_for(other_area) * y, fresh + gap * y)
    )

    def rates_at(threshold):
        return ndtr(gap / 2 - threshold), ndtr(gap / 2 + threshold)

    counts, prevalence = da.confusion(y, first > 0, sample_weight=w), prevalence_of(y, weights)
    return {
        ("`auc_interval`", ""): misses(curve.auc_interval(), area),
        ("`compare`: p-value", "paired"): rejects(curve.compare(equal).p_value),
        ("`compare`: p-value", "unpaired"): rejects(curve.compare(apart, paired=False).p_value),
        ("`compare`: interval", ""): misses(curve.compare(lower).interval(), area - other_area),
        **rate_errors("`Confusion.interval`", counts, *rates_at(0), prevalence),
        **point_errors("", curve, rates_at, prevalence),
    }


def subjects(rng, layout, count, size):
    """The labels and the groups of `count` subjects with about `size` rows each."""
    sizes = np.full(count, size)
    if "unequal" in layout:
        sizes = np.geomspace(size / 4, size * 3, count).round().astype(int)
    groups = np.repeat(np.arange(count), sizes)
    return (groups if "one class" in layout else np.arange(len(groups))) % 2, groups


def validation(rng, area, features, weights="none", sizes=None, groups=None, spread=0, cv=None):
    """Cross-validates an LDA on each of two tables. The true area is that of the model of all the
    rows, and the true rates are the means of the folds' models, all on rows of new subjects.

    A subject shifts the mean of each of its classes by a normal vector of deviation `spread`.
    """
    y, group = (labels(rng, sizes), None) if groups is None else subjects(rng, *groups)
    w, deviation = WEIGHTS[weights](rng, y), math.hypot(1, spread)
    gap = gap_for(area) * deviation

    def one_table():
        X = rng.normal(size=(len(y), features))
        X[:, 0] += gap * (y - 0.5)
        if group is not None:
            X += spread * rng.normal(size=(group.max() + 1, 2, features))[group, y]
        slopes = da.LDA().fit(X, y, w).coef_[0]
        truth = ndtr(slopes[0] * gap / np.linalg.norm(slopes) / deviation / 2**0.5)
        return X, da.cross_validate(da.LDA(), X, y, cv, group, w), truth

    (X, result, truth), (_, other, other_truth) = one_table(), one_table()
    masses = np.ones(len(y)) if w is None else w
    priors, folds = np.bincount(y, masses) / masses.sum(), np.arange(result.folds.max() + 1)
    models = [da.LDA(priors=priors).fit(X, y, masses * (result.folds != f)) for f in folds]
    slopes, offsets = (
        np.concatenate(own) for own in zip(*((m.coef_, m.intercept_) for m in models), strict=True)
    )
    shares = [np.bincount(result.folds[y == k], masses[y == k], len(folds)) for k in (0, 1)]

    def rates_at(threshold):
        scales = np.linalg.norm(slopes, axis=1) * deviation
        shifts, cuts = slopes[:, 0] * gap / scales / 2, (threshold - offsets) / scales
        return (
            np.average(ndtr(shifts - cuts), weights=shares[1]),
            np.average(ndtr(shifts + cuts), weights=shares[0]),
        )

    curve, prevalence = result.roc(), prevalence_of(y, weights)
    test, prefix = curve.compare(other.roc()), "Held out: " if group is None else "Over groups: "
    return {
        (f"{prefix}`auc_interval`", ""): misses(curve.auc_interval(), truth),
        (f"{prefix}`compare`: p-value", ""): rejects(test.p_value),
        (f"{prefix}`compare`: interval", ""): misses(test.interval(), truth - other_truth),
        **rate_errors(
            f"{prefix}`Confusion.interval`", result.confusion(), *rates_at(0), prevalence
        ),
        **point_errors(prefix, curve, rates_at, prevalence),
    }


def report(rng, classes, features, weights, scatter="per_class"):
    """Normal noise. For the later axes, one class is moved far along one feature."""
    y = labels(rng, [size for count, size in classes for _ in range(count)])
    X, w = rng.normal(size=(len(y), features)), WEIGHTS[weights](rng, y)
    try:
        table = da.summary(da.ClassStatistics(scatter).update(X, y, w))
    except da.SingularCovarianceError:
        return {("Wilks' lambda", "all axes"): None}
    X[:, 0] += 10 * (y == 0)
    later = da.summary(da.ClassStatistics(scatter).update(X, y, w)).wilks.p_value[1:]
    return {
        ("Wilks' lambda", "all axes"): rejects(table.wilks.p_value[0]),
        ("Wilks' lambda", "later axes"): rejects(later[0]) if len(later) else None,
        ("Univariate F", ""): rejects(table.univariate.p_value[0]),
        ("Box's M", ""): rejects(table.box_m.p_value) if table.box_m else None,
    }


def permutations(rng, sizes=None, groups=None, drift=0, block=1):
    """Noise, which may drift along the rows or differ between subjects."""
    y, group = (labels(rng, sizes), None) if groups is None else subjects(rng, *groups)
    y = np.repeat(y, block)
    X = rng.normal(size=(len(y), 3)) + drift * np.linspace(-1, 1, len(y))[:, None]
    if group is not None:
        X += rng.normal(size=(group.max() + 1, 3))[group]
    try:
        test = da.permutation_test(
            da.LDA(), X, y, groups=group, n_permutations=39, random_state=rng
        )
    except ValueError:
        return {("`permutation_test`", ""): None}
    return {("`permutation_test`", ""): rejects(test.p_value)}


# The designs.


def crossed(study, runs, **choices):
    return [
        Design(study.__name__, study, dict(zip(choices, values, strict=True)), runs)
        for values in itertools.product(*choices.values())
    ]


SUBJECTS = [
    ("both classes", 5, 40),
    ("both classes", 10, 40),
    ("both classes, unequal", 12, 20),
    ("one class", 10, 20),
    ("one class", 30, 5),
    ("one class, unequal", 20, 20),
]
CLASSES = [[(2, 6)], [(50, 2)], [(20, 5)], [(1, 13), (5, 60)], [(1, 10), (1, 200)], [(4, 30)]]
DESIGNS = [
    *crossed(
        scores,
        2000,
        sizes=[(5, 5), (20, 20), (190, 10), (100, 100)],
        area=[0.5, 0.8, 0.95, 0.99],
        weights=["none", "survey"],
    ),
    *crossed(
        scores,
        2000,
        sizes=[(10, 10), (40, 40)],
        area=[0.7, 0.97],
        weights=["none"],
        correlation=[0, 0.98],
    ),
    *crossed(scores, 2000, sizes=[(190, 10)], area=[0.5, 0.8, 0.95, 0.99], weights=["balancing"]),
    *crossed(
        validation, 1000, sizes=[(20, 20), (90, 15), (150, 150)], area=[0.5, 0.9], features=[1, 10]
    ),
    *crossed(
        validation,
        1000,
        sizes=[(90, 30)],
        area=[0.5, 0.9],
        features=[5],
        weights=["survey", "balancing"],
    ),
    *crossed(validation, 1000, sizes=[(12, 12)], area=[0.5, 0.7], features=[1], cv=[24]),
    *crossed(
        validation, 1000, groups=[("one class", 20, 10)], area=[0.5, 0.65], features=[1], spread=[1]
    ),
    *crossed(validation, 1000, groups=SUBJECTS, area=[0.5, 0.8, 0.98], features=[3], spread=[1]),
    *crossed(
        validation,
        1000,
        groups=[("both classes", 20, 10), ("one class", 20, 10)],
        area=[0.5, 0.9],
        features=[3],
        spread=[3],
        cv=[5],
        weights=["survey"],
    ),
    *crossed(report, 2000, classes=CLASSES, features=[2, 9], weights=["none", "survey"]),
    *crossed(report, 2000, classes=[[(50, 2)], [(20, 5)]], features=[40], weights=["none"]),
    *crossed(report, 2000, classes=[[(10, 2)]], features=[10], weights=["none"]),
    *crossed(report, 2000, classes=CLASSES[3:4], features=[12], weights=["none", "balancing"]),
    *crossed(
        report, 2000, classes=CLASSES[3:5], features=[5], weights=["balancing"], scatter=["pooled"]
    ),
    *crossed(permutations, 1000, sizes=[(10, 10), (54, 6), (10,) * 8], drift=[0, 30]),
    *crossed(permutations, 1000, sizes=[(5, 5), (4, 4, 4)], drift=[0, 0.5, 2], block=[10]),
    *crossed(permutations, 1000, groups=[("both classes", 6, 10), ("one class", 12, 5)]),
]


def measure(design, runs=None):
    """For each figure: how often it erred, and in how many studies the library gave it."""
    rng = np.random.default_rng(zlib.crc32(f"{design.family}: {design.name}".encode()))
    study, outcomes = partial(design.study, rng, **design.settings), defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(runs or design.runs):
            for figure, erred in study().items():
                if erred is not None:
                    outcomes[figure].append(erred)
    return {figure: (sum(own), len(own)) for figure, own in outcomes.items()}


def table_of(worst, designs):
    lines = ["| Figure | Designs | Worst | In the design |", "|---|---|---|---|"]
    for name, (share, where) in worst.items():
        is_interval = "interval" in name or "Rates" in name
        figure = f"covers {1 - share:.1%}" if is_interval else f"rejects {share:.1%}"
        lines.append(f"| {name} | {len(designs[name])} | {figure} | {where} |")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, help="a page whose table is rewritten")
    parser.add_argument("--only", default="", help="the designs whose names hold this text")
    parser.add_argument("--runs", type=int, help="the studies of each design, for a quicker look")
    options = parser.parse_args()
    worst, designs, failed = {}, defaultdict(set), False
    for design in DESIGNS:
        if options.only not in f"{design.family}: {design.name}":
            continue
        runs = options.runs or design.runs
        for (name, detail), (errors, given) in measure(design, runs).items():
            if 2 * given < runs:  # the library mostly withholds it here
                continue
            share = errors / given
            designs[name].add(design.name)
            worst[name] = max(worst.get(name, (0, "")), (share, design.name))
            if share > LIMIT:
                failed = True
                print(f"{share:.1%} errors: {name} {detail} in {design.name}", flush=True)
    table = table_of(worst, designs)
    print(table)
    if options.page:
        before, rest = options.page.read_text().split("| Figure |", 1)
        options.page.write_text(f"{before}{table}\n\n{rest.partition(chr(10) * 2)[2]}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
