"""Rows a second that `predict_one` scores from one thread and from two.

Run it with each Python of interest; it needs only the package.
"""

import copy
import sys
import threading
import time

import numpy as np

import discriminant as da

FEATURES, CLASSES, CALLS, ROUNDS = 32, 10, 200_000, 9


def rate(models: list[da.LDA | da.QDA], rows: np.ndarray) -> float:
    """Each thread scores rows of its own, as those of a server do."""
    start = threading.Barrier(len(models) + 1)

    def score(model: da.LDA | da.QDA) -> None:
        own = list(rows.copy()) * (CALLS // len(rows))
        start.wait()
        for x in own:
            model.predict_one(x)

    threads = [threading.Thread(target=score, args=[model]) for model in models]
    for thread in threads:
        thread.start()
    start.wait()
    began = time.perf_counter()
    for thread in threads:
        thread.join()
    return len(models) * CALLS / (time.perf_counter() - began)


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
        medians = np.median(rounds, axis=0)
        for way, median in zip(ways, medians, strict=True):
            print(f"{model!r} {way:22} {median / 1e6:5.2f} {median / medians[0]:5.2f}x")


if __name__ == "__main__":
    main()
