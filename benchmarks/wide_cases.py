"""The cases with few rows and many features."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np

import discriminant as da
import peers
from case import QUICK_TURNS, US, Call, Case, Shape, data, words
from peers import Array


@lru_cache(maxsize=1)
def wide_data(rows: int, features: int, classes: int) -> tuple[Array, Array]:
    """With a few common sources, as in brain signals. Independent columns shrink to a diagonal."""
    X, y = data(rows, features, classes)
    rng = np.random.default_rng(1)
    return X + rng.standard_normal((rows, 5)) @ rng.standard_normal((5, features)), y


def wide_call(work: Callable[[Array, Array], Any], shape: Shape) -> Call:
    return partial(work, *wide_data(*shape))


def coefficients(result: Any) -> Array:
    """Of the last class against the first, at unit length."""
    rows = result[0] if isinstance(result, tuple) else result.coef_
    contrast: Array = rows[-1] - (rows[0] if len(rows) > 1 else 0)
    return 1 + contrast / np.linalg.norm(contrast)


def refitting(model: Any, X: Array, y: Array) -> Array:
    model.set_params(priors=np.bincount(y) / len(y))
    fits = (model.fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y)))
    return np.array([fit.predict_proba_one(x) for fit, x in zip(fits, X, strict=True)])


EPOCHS: Shape = (80, 4128, 2)


def wide_cases() -> Iterator[Case]:
    """scikit-learn's fastest solver cannot shrink; those that can form a d by d matrix."""
    svd = "scikit-learn: svd"

    def case(name: str, shape: Shape, works: dict[str, Any], **fields: Any) -> Case:
        contenders = {who: partial(wide_call, work, shape) for who, work in works.items()}
        return Case("wide", f"{name}, {words(shape)}", dict(contenders), **fields)

    def sklearn_fit(X: Array, y: Array) -> Any:
        return peers.scikit_learn("LDA", "svd").fit(X, y)

    for shape in (EPOCHS, (57, 6830, 8), (320, 4128, 2), (80, 66_048, 2), (40, 1_048_576, 2)):
        works = {US: da.LDA(shrinkage="auto").fit, svd: sklearn_fit, "NumPy": peers.wide_lda}
        yield case(
            'LDA(shrinkage="auto") fit',
            shape,
            works,
            targets={"scikit-learn": 10},
            outcome=coefficients,
            unlike=(svd,),
            turns=QUICK_TURNS if shape == EPOCHS else 2,  # the first may meet untouched memory
        )
    for model in (da.LDA(), da.QDA(), da.QDA(shrinkage="auto")):
        yield case(
            f"{model} fit".replace("'", '"'),
            EPOCHS,
            {US: model.fit, svd: sklearn_fit},
            outcome=None,
        )
    for label, model in (  # a repr would depend on the release's defaults
        ("LDA(shrinkage=0.3) to the identity", da.LDA(shrinkage=0.3, shrinkage_target="identity")),
        ('LDA(shrinkage="auto")', da.LDA(shrinkage="auto")),
        ('QDA(shrinkage="auto")', da.QDA(shrinkage="auto")),
        ("LDA()", da.LDA()),
    ):
        name = f"{label} leave_one_out"
        works = {
            US: partial(da.leave_one_out, model),
            "our refits": partial(refitting, copy(model)),
        }
        yield case(name, EPOCHS, works, outcome=lambda posteriors: 1 + posteriors)
