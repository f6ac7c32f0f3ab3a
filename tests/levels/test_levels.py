"""A quick subset of the simulation, on the designs that large-sample formulas fail the most."""

import numpy as np
import pytest
from scipy import stats

import discriminant as da
import simulation

RUNS = 150
QUICK = [
    "sizes (5, 5), area 0.8, weights none",
    "sizes (20, 20), area 0.95, weights survey",
    "sizes (190, 10), area 0.95, weights balancing",
    "sizes (20, 20), area 0.5, features 10",
    "groups ('both classes', 5, 40), area 0.8, features 3, spread 1",
    "groups ('one class', 10, 20), area 0.5, features 3, spread 1",
    "classes [(50, 2)], features 40, weights none",
    "classes [(1, 13), (5, 60)], features 12, weights balancing",
    "sizes (54, 6), drift 0",
]


@pytest.mark.parametrize("name", QUICK)
def test_a_design_keeps_its_level(name):
    (design,) = (each for each in simulation.DESIGNS if each.name == name)
    found = simulation.measure(design, RUNS)
    assert found
    for figure, (errors, given) in found.items():
        # So few studies resolve only a clear excess over the level of 5%.
        assert errors <= stats.binom.ppf(0.999, given, 0.05), figure


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 6, 10, 13, 19, 21, 39, 200])
def test_the_exact_coverage_of_a_proportion(rows):
    hits, rates = np.arange(rows + 1), np.linspace(0, 1, 2001)[:, None]
    matrices = (np.array([[k, rows - k], [0, 0]]) for k in hits)
    low, high = np.transpose([da.Confusion(np.arange(2), m).interval("accuracy") for m in matrices])
    coverage = (stats.binom.pmf(hits, rows, rates) * ((low <= rates) & (rates <= high))).sum(axis=1)
    assert coverage.min() >= 0.92
