"""What a timed case is, and its data."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from peers import Array

US = "discriminant"
#: Divides the rows of the large cases, for comparisons with another commit.
SHRINK = int(os.environ.get("BENCHMARK_SHRINK", "1"))
QUICK_TURNS = 5

Call = Callable[[], Any]
Shape = tuple[int, int, int]


@dataclass
class Case:
    section: str
    name: str
    #: "peer: variant" marks alternatives, of which the fastest counts.
    contenders: dict[str, Callable[[], Call]]
    #: How many times as fast as a peer we mean to be.
    targets: dict[str, float] = field(default_factory=dict)
    #: Turns a call's result into what all contenders must agree on; None if they do other work.
    outcome: Callable[[Any], Any] | None = np.ravel
    #: The least that the work can move and compute.
    bytes: float = 0
    flops: float = 0
    #: What to multiply the peer's time by, where its work differs in size.
    scale: float = 1
    #: How often each contender has a turn. Turns let quick calls meet the same drift in speed.
    turns: int = 1
    #: Contenders that fit another model, and so need not agree.
    unlike: tuple[str, ...] = ()


@lru_cache(maxsize=2)
def data(rows: int, features: int, classes: int) -> tuple[Array, Array]:
    """Overlapping Gaussian classes with shuffled labels."""
    rng = np.random.default_rng(0)
    rows = max(rows // SHRINK, min(rows, max(4000, 3 * features)))  # never singular
    y = rng.permutation(np.arange(rows) % classes)
    X = rng.standard_normal((rows, features))
    X *= rng.uniform(0.8, 1.25, (classes, features))[y]
    X += rng.normal(0, 2 / np.sqrt(features), (classes, features))[y]
    return X, y


def words(shape: Shape) -> str:
    return f"{shape[0]:,} x {shape[1]}, {shape[2]:,} classes"
