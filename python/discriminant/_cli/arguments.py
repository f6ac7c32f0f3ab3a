"""The commands and their options."""

import argparse
import glob
import io
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from discriminant import LDA, QDA, FisherDiscriminant, NaiveLDA, NaiveQDA, __version__

from .internals import OPTIONS, Estimator
from .messages import CommandError, UsageError, flag

MODELS: dict[str, type[Estimator]] = {
    "lda": LDA,
    "qda": QDA,
    "naive-lda": NaiveLDA,
    "naive-qda": NaiveQDA,
    "fisher": FisherDiscriminant,
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        # Before Python 3.14, argparse takes -1e-3 for an option.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see '{self.prog} --help'")


class _Files(argparse.Action):
    """Expands * and ? in file names on Windows, whose shells leave that to the program.

    No file name there can hold those characters.
    """

    def __call__(self, _: Any, options: Any, names: Any, __: Any = None) -> None:
        if sys.platform == "win32":
            names = [file for name in names for file in _matches(name)]
        setattr(options, self.dest, names)


def _matches(name: str) -> list[str]:
    if not {"*", "?"} & set(name):
        return [name]
    if found := glob.glob(name.replace("[", "[[]")):
        return sorted(found)
    raise CommandError(f"no file matches {name}; check the folder and the pattern")


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list such as 0.9,0.1") from None


def _matrix(text: str) -> list[list[float]]:
    try:
        return [_numbers(row) for row in text.split(";")]
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a matrix such as '0,1;5,0'") from None


def _or_word(word: str, read: Callable[[str], Any], text: str) -> Any:
    try:
        return text if text == word else read(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither {word} nor a number") from None
    except argparse.ArgumentTypeError as raised:
        raise argparse.ArgumentTypeError(f"{raised}, nor {word}") from None


def _row_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of rows")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**64:
        raise argparse.ArgumentTypeError(f"{text!r} is not a seed; give a whole number from 0")
    return int(text)


def _fold_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of folds from 2")
    return int(text)


def _delimiter(text: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return character


def _code(text: str) -> tuple[str, float]:
    """The column, or "" for all, and the code. NaN stands for "none"."""
    column, _, code = text.rpartition("=")
    try:
        return column, float("nan" if text == "none" else code)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not such as -999, age=99 or none") from None


def _encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise argparse.ArgumentTypeError(
            f"{name!r} is not an encoding such as cp1252, utf-16 or gbk"
        ) from None


def _add_data(command: argparse.ArgumentParser, labelled: bool) -> None:
    command.add_argument(
        "data",
        nargs="+",
        action=_Files,
        metavar="DATA",
        help="CSV, TSV, gzip or Parquet; - is standard input",
    )
    add = command.add_argument_group("columns").add_argument
    if labelled:
        add("--label", required=True, metavar="COL", help="the column of classes")
        add("--weight", metavar="COL", help="a column that says how many times each row counts")
        add(
            "--missing-label",
            action="append",
            default=[],
            metavar="TEXT",
            help="a label, such as NA, that counts as an empty cell; may be repeated",
        )
        add(
            "--keep-label",
            action="append",
            default=[],
            metavar="LABEL",
            help="a class or group that only looks like a slip; may be repeated, or be '*' for all",
        )
    else:
        command.set_defaults(label=None, weight=None, missing_label=[], keep_label=[])
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COL"}
    add("--features", **names, help="the features, unless the model names them (default: all)")
    add("--ignore", **names, help="columns that are not features")

    reading = command.add_argument_group("reading")
    add = reading.add_argument
    add("--drop-incomplete", action="store_true", help="skip rows with a missing or bad cell")
    add("--delimiter", type=_delimiter, metavar="CHAR", help="between cells (default: detected)")
    add("--decimal", choices=[".", ","], metavar="CHAR", help=". (default) or ,")
    add("--thousands", choices=[",", ".", "'", "space"], metavar="CHAR", help=", . ' or space")
    add(
        "--missing-value",
        action="append",
        type=_code,
        default=[],
        metavar="[COL=]CODE",
        help="a number, such as -999, that counts as an empty cell, or none; may be repeated",
    )
    add("--skip", type=_row_count, default=0, metavar="N", help="rows above the header")
    either = reading.add_mutually_exclusive_group().add_argument
    either("--no-header", action="store_true", help="the first row is data; columns are 1, 2, ...")
    either(
        "--header", action="store_true", help="the first row has names, even if they are numbers"
    )
    add("--comment", metavar="TEXT", help="skip lines that begin with this, such as '#'")
    add("--encoding", type=_encoding, metavar="NAME", help="such as cp1252 (default: UTF-8)")


def _add_estimator_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("model").add_argument
    add("--model", choices=MODELS, help="(default: lda)")
    readers = {"vector": _numbers, "matrix": _matrix, "choice": str, "reject": str}
    for name, option in OPTIONS.items():
        metavar, summary = option.flag
        if option.form == "flag":
            add(flag(name), action="store_true", default=None, help=summary)
            continue
        reader: Any = readers.get(option.form, int if option.form in ("bit", "count") else float)
        if option.switch[1] and option.form != "choice":
            reader = partial(_or_word, option.switch[1], reader)
        choices = {"choice": option.allowed, "bit": (0, 1)}.get(option.form)
        add(flag(name), type=reader, choices=choices, metavar=metavar, help=summary)
    add("--min-posterior", type=float, metavar="P", help="with --reject: the least for the class")
    add(
        "--max-distance",
        type=float,
        metavar="D",
        help="with --reject: the most, squared Mahalanobis",
    )
    add(
        "--reject-rate",
        type=float,
        metavar="R",
        help="with --reject: the share of held-out rows that are too far",
    )


def _add_folds(command: argparse.ArgumentParser, title: str) -> None:
    add = command.add_argument_group(title).add_argument
    add("--folds", type=_fold_count, metavar="N", help="(default: 5, or one for each group)")
    add("--group", metavar="COL", help="a column of subjects or sessions, each kept in one fold")
    add("--shuffle", type=_seed, metavar="SEED", help="assign the rows, or groups, at random")


def _add_consent(command: argparse.ArgumentParser) -> None:
    summary = "write a covariance even if the training rows can be recovered from it"
    command.add_argument("--reveal-rows", action="store_true", help=summary)


def _add_scorecard(command: argparse.ArgumentParser) -> None:
    command.add_argument("--pos-label", metavar="LABEL", help="(default: the second of two)")
    command.add_argument("--plot", metavar="FILE", help="draw the ROC curve: .png, .svg or .pdf")
    command.add_argument("--json", action="store_true", help="print JSON")


def parser() -> argparse.ArgumentParser:
    """Build the parser. Each command is run by the module of the same name in `commands/`."""
    top = _Parser(
        prog="discriminant",
        description="Gaussian discriminant analysis, from a table on disk to an exported model.",
    )
    top.add_argument("--version", action="version", version=f"discriminant {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added: argparse.ArgumentParser = commands.add_parser(
            name, help=purpose, description=purpose
        )
        added.set_defaults(group=None)
        if name not in ("fit", "validate", "summary"):
            added.add_argument("model_file", metavar="MODEL", help="a .dsc file")
        return added

    fit = command("fit", "learn a model from labelled rows")
    fit.add_argument("-o", "--output", required=True, metavar="FILE", help="the .dsc file to write")
    _add_consent(fit)
    _add_data(fit, labelled=True)
    fit.add_argument("--tune", action="store_true", help="choose the model by cross-validation")
    _add_estimator_options(fit)
    _add_folds(fit, "folds, with --tune")

    validate = command("validate", "print what evaluate does, from rows held out of the fit")
    _add_scorecard(validate)
    _add_data(validate, labelled=True)
    _add_estimator_options(validate)
    _add_folds(validate, "folds")

    summary = command("summary", "print the tests and tables of a classical analysis")
    summary.add_argument("--json", action="store_true", help="print JSON, with every row and axis")
    _add_data(summary, labelled=True)

    predict = command("predict", "write each row's class as CSV")
    predict.add_argument("--proba", action="store_true", help="add each class's posterior")
    predict.add_argument("-o", "--output", default="-", metavar="FILE", help="(default: print)")
    predict.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COL",
        help="columns, such as ids, to copy to the output",
    )
    _add_data(predict, labelled=False)

    evaluate = command("evaluate", "print the confusion matrix, the rates and the AUC")
    _add_scorecard(evaluate)
    _add_data(evaluate, labelled=True)

    show = command("show", "describe a model")
    show.add_argument("--json", action="store_true", help="print JSON, with all parameters")

    export = command("export", "write a model as a C header or an ONNX graph")
    export.add_argument("--to", required=True, choices=["c", "onnx"])
    export.add_argument("-o", "--output", required=True, metavar="FILE", help="- prints it")
    export.add_argument("--name", help="the prefix of the C identifiers (default: from FILE)")
    export.add_argument(
        "--dtype",
        choices=["float64", "float32", "int16"],
        default="float64",
        help="int16 is for linear models in C",
    )
    export.add_argument(
        "--missing", choices=["raise"], help="export a marginalizing model, for complete rows only"
    )
    _add_consent(export)
    return top
