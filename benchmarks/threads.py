"""Rows a second that `predict_one` scores from one thread and from two.

Run it with each Python of interest; it needs only the package. The best round counts, since a
virtual machine's two cores are at times the halves of one.
"""

import copy
import sys
import threading
import time

import numpy as np

import discriminant as da

FEATURES, CLASSES, CALLS, ROUNDS = 32, 10, 200_000, 41


def rate(models: list[da.LDA | da.QDA], rows: np.ndarray) -> float:
    """Each thread scores rows of its own, as those of a server do."""
    start, moments = threading.Barrier(len(models)), []

    def score(model: da.LDA | da.QDA) -> None:
        own = list(rows.copy()) * (CALLS // len(rows))
        start.wait()
        moments.append(time.perf_counter())
        for x in own:
            model.predict_one(x)
        moments.append(time.perf_counter())

    threads = [threading.Thread(target=score, args=[model]) for model in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return len(models) * CALLS / (max(moments) - min(moments))


def main() -> None:
    y = np.arange(20_000) % CLASSES
    X = np.random.default_rng(0).normal(size=(len(y), FEATURES)) + y[:, None] / 4
    gil = "on" if getattr(sys, "_is_gil_enabled", lambda: True)() else "off"
    print(f"Python {sys.version.split()[0]}, GIL {gil}; millions of rows a second")
    for model in (da.LDA().fit(X, y), da.QDA().fit(X, y)):
        ways = {
            "one thread": [model],
            "two share the model": [model, model],
            "two have a copy each": [copy.deepcopy(model), copy.deepcopy(model)],
        }
        rounds = [[rate(models, X[:100]) for models in ways.values()] for _ in range(ROUNDS)]
        best = np.max(rounds, axis=0)
        for way, rows in zip(ways, best, strict=True):
            print(f"{model!r} {way:22} {rows / 1e6:5.2f} {rows / best[0]:5.2f}x")


if __name__ == "__main__":
    main()
