"""`discriminant show`."""

from argparse import Namespace
from typing import Any

import numpy as np

from discriminant import load

from ..arguments import MODELS
from ..internals import Estimator, aligned, format_weight, one_line
from ..messages import flag
from ..output import print_json

#: `--json` prints those of these that the model has as a fitted attribute, such as `priors_`.
_PARAMETERS = (
    "priors",
    "means",
    "covariance",
    "shrinkage",
    "coef",
    "intercept",
    "criterion",
    "threshold",
)
_MAX_LISTED = 256


def run(options: Namespace) -> None:
    model = load(options.model_file)
    names = _feature_names(model)
    report: dict[str, Any] = {
        "model": next(name for name, cls in MODELS.items() if type(model) is cls),
        "options": _options(model),
        "classes": model.classes_,
        "counts": model.statistics_.counts if hasattr(model, "statistics_") else None,
        "features": getattr(model, "feature_names_in_", None),
        "n_features": model.n_features_in_,
        "dropped_features": [names[j] for j in model.dropped_features_],
        "n_parameters": model.n_parameters_,
    }
    if (reject := getattr(model, "reject_", None)) and report["options"]["reject_rate"]:
        report["max_distance"] = reject.max_distance
    if options.json:
        present = [name for name in _PARAMETERS if hasattr(model, f"{name}_")]
        print_json(report | {name: getattr(model, f"{name}_") for name in present})
        return

    print(" ".join([report["model"], *flags_of(model)]), f"with {model.n_parameters_} parameters")
    if "max_distance" in report:
        print(f"The rate gave --max-distance {report['max_distance']:.6g}.")
    classes = [one_line(label) for label in model.classes_]
    by_class = [["class", *classes]]
    if report["counts"] is not None:
        by_class.append(["count", *map(format_weight, report["counts"])])
    if hasattr(model, "priors_"):
        by_class.append(["prior", *(f"{prior:.4f}" for prior in model.priors_)])
    if np.any(amounts := getattr(model, "shrinkage_", 0)):
        by_class.append(
            ["shrinkage", *(f"{a:.4g}" for a in np.broadcast_to(amounts, len(classes)))]
        )
    print("", aligned(list(zip(*by_class, strict=True))), sep="\n")
    if hasattr(model, "means_"):
        means = [
            [one_line(name), *(f"{mean:.6g}" for mean in column)]
            for name, column in zip(names, model.means_.T, strict=True)
        ]
        print("", aligned([["mean", *classes], *means]), sep="\n")
    else:
        print("\nThe file has only coefficients, as it was fitted without --reveal-rows.")
    print("", *feature_lines(model), sep="\n")


def _options(model: Estimator) -> dict[str, Any]:
    """The model's options, with a `Reject` split into its command-line flags."""
    options = model.get_params()
    if reject := options.get("reject"):
        limits = {"min_posterior": reject.min_posterior, "max_distance": reject.max_distance}
        options |= {"reject": reject.label, **limits, "reject_rate": reject.rate}
    return options


def flags_of(model: Estimator) -> list[str]:
    """The flags that would give this model's options, leaving out the defaults."""
    defaults, options = type(model)().get_params(), _options(model).items()
    return [
        flag(name) if value is True else f"{flag(name)} {_as_typed(value)}"
        for name, value in options
        if value != defaults.get(name)
    ]


def feature_lines(model: Estimator) -> list[str]:
    names = [one_line(name) for name in _feature_names(model)]
    lines = [f"features: {_listed(names)}"]
    if dropped := [names[j] for j in model.dropped_features_]:
        sparse = getattr(model, "missing", None) == "marginalize"
        causes = "constant, collinear or nearly empty" if sparse else "constant or collinear"
        lines.append(f"dropped as {causes}: {_listed(dropped)}")
    return lines


def _listed(names: list[str]) -> str:
    if len(names) <= _MAX_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[:10])} and {len(names) - 10} more"


def _feature_names(model: Estimator) -> list[str]:
    numbered = [f"x[{j}]" for j in range(model.n_features_in_)]
    return list(getattr(model, "feature_names_in_", numbered))


def _as_typed(value: Any) -> str:
    if np.ndim(value) == 2:
        return repr(";".join(map(_as_typed, value)))
    if np.ndim(value) == 1:
        return ",".join(map(_as_typed, value))
    return f"{value:g}" if isinstance(value, float) else one_line(value)
