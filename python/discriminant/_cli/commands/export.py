"""`discriminant export`."""

import re
from argparse import Namespace
from pathlib import Path

from discriminant import FisherDiscriminant, load

from ..messages import UsageError
from ..output import writing


def run(options: Namespace) -> None:
    if options.to == "onnx" and options.name is not None:
        raise UsageError("--name applies only to --to c; leave it out")
    model = load(options.model_file)
    if options.missing and not isinstance(model, FisherDiscriminant):
        model = model.with_decision(missing=options.missing)
    settings = {"dtype": options.dtype, "reveal_rows": options.reveal_rows}
    with writing(options.output, [options.model_file]) as output:
        if options.to == "onnx":
            output.write(model.to_onnx(**settings).SerializeToString())
        else:
            name = _identifier(options.output) if options.name is None else options.name
            output.write(model.to_c(name, **settings).encode())


def _identifier(file: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", Path(file).stem)
    return "_".join(words if words and words[0][0].isalpha() else ["model", *words])
