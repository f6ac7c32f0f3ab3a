"""Finds the features, the label, the weight and the group among a table's columns."""

import difflib
from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..internals import Estimator, shown, shown_list
from ..messages import CommandError, UsageError, counted, warn
from .table import Table, look_like_data, normalized


class Selection(NamedTuple):
    """Positions in a table's header."""

    table: Table
    features: list[int]
    label: int | None
    weight: int | None
    group: int | None

    @property
    def feature_names(self) -> list[str]:
        return [self.table.columns[j] for j in self.features]

    @property
    def precisions(self) -> list[Any]:
        return list(map(self.table.precision, self.features))


def for_fit(tables: Sequence[Table], options: Namespace) -> list[Selection]:
    """The first table decides on the features, and the others are matched to it by name."""
    first = _chosen(tables[0], options)
    others = [_named(table, first.feature_names, options) for table in tables[1:]]
    if not options.features:
        for table, features, *roles in others:
            ignored = _ignored(table, options.ignore, required=False)
            for j in sorted(set(range(len(table.columns))) - {*features, *roles, *ignored}):
                if name := table.columns[j]:
                    warn(f"{table.name}: left out column {shown(name)}, as the first file lacks it")
    return [first, *others]


def for_model(tables: Sequence[Table], model: Estimator, options: Namespace) -> list[Selection]:
    """Finds the features by the model's names, or in order if the model or the files have none."""
    known: list[str] = list(map(str, getattr(model, "feature_names_in_", [])))
    if known and _match_by_name(known, tables[0], options):
        return [_named(table, known, options) for table in tables]
    selections = for_fit(tables, options)
    names = selections[0].feature_names
    if len(names) != model.n_features_in_:
        raise CommandError(
            f"the model has {counted(model.n_features_in_, 'feature')} "
            f"{f'({shown_list(known)})' if known else 'without names'}, but {tables[0].name} gives "
            f"{len(names)} ({shown_list(names)}); list them in the model's order with --features"
        )
    check_header(selections[0], options)
    if not options.features and not options.no_header:
        warn(f"the model has no feature names, so it was given {shown_list(names)} in that order")
    return selections


def _match_by_name(known: list[str], table: Table, options: Namespace) -> bool:
    """Whether to find the model's features by name instead of in order.

    A model fitted with --no-header has column numbers for names. Another file may have the same
    features at other positions, so those names can be overridden with --features.
    """
    if options.no_header:
        free = set(table.columns) - {options.label, options.weight, *_split(table, options.ignore)}
        return not options.features and free.issuperset(known)
    if options.features and not all(map(str.isdecimal, known)):
        raise UsageError("this model names its features itself; leave --features out")
    return not options.features


def check_header(selection: Selection, options: Namespace) -> None:
    """Refuse a header of numbers, where something else has put it in doubt."""
    names = selection.feature_names
    if (
        not (options.header or options.no_header)
        and selection.table.is_text
        and look_like_data(names)
    ):
        raise CommandError(
            f"{selection.table.name}: the header has {shown_list(names, 3)}, which look like data; "
            "use --no-header, which numbers the columns from 1, or confirm the names with --header"
        )


def kept_names(table: Table, options: Namespace, titles: Sequence[str]) -> list[str]:
    """The columns of --keep, as the header spells them. `titles` are the output's other columns."""
    names = [table.columns[column_position(table, name)] for name in _split(table, options.keep)]
    for name in set(names) & set(titles):
        raise UsageError(f"the output has a column {shown(name)} of its own; rename that of --keep")
    return names


def _chosen(table: Table, options: Namespace) -> Selection:
    roles = _roles(table, options)
    ignored = _ignored(table, options.ignore, required=True)
    if options.features:
        listed = [column_position(table, name) for name in _split(table, options.features)]
    else:
        listed = []
        for j, name in enumerate(table.columns):
            if not name and table.has_values(j):
                warn(f"{table.name}: left out column {j + 1}, which has no name")
            elif name and j not in roles and j not in ignored:
                listed.append(column_position(table, name))
    features = [j for j in listed if j not in ignored]
    if not features:
        raise CommandError(
            f"{table.name} has no column left to be a feature; check --ignore and --delimiter"
        )
    return _distinct(Selection(table, features, *roles))


def _named(table: Table, names: Sequence[str], options: Namespace) -> Selection:
    features = [column_position(table, name) for name in names]
    return _distinct(Selection(table, features, *_roles(table, options)))


def _roles(table: Table, options: Namespace) -> list[int | None]:
    names = options.label, options.weight, options.group
    return [None if name is None else column_position(table, name) for name in names]


def _distinct(selection: Selection) -> Selection:
    table, features, label, weight, group = selection
    parts: dict[int, str] = {}
    roles = [(label, "the label"), (weight, "the weight"), (group, "the group")]
    for j, part in roles + [(j, "a feature") for j in features]:
        if j in parts:
            raise CommandError(
                f"{table.name}: column {shown(table.columns[j])} would be both {parts[j]} and "
                f"{part}; use each column once"
            )
        if j is not None:
            parts[j] = part
    return selection


def _split(table: Table, words: Sequence[str]) -> list[str]:
    """Commas separate names, except in a word that is a column's whole name."""
    return [
        part
        for word in words
        for name in ([word] if _matches(table, word) else word.split(","))
        if name.strip()
        for part in table.parts_of(name)
    ]


def _ignored(table: Table, words: Sequence[str], required: bool) -> set[int]:
    names = _split(table, words)
    for name in names:
        if required and not _matches(table, name):
            raise _missing(table, name)
    return {j for name in names for j in _matches(table, name)}


def _matches(table: Table, name: str) -> list[int]:
    if not name.strip():
        return []
    if found := table.columns_named(name.strip()):
        return found
    # numpy.savetxt writes # before the first name of a header.
    wanted, first = normalized(name), normalized(table.columns[0])
    return [0] if first in (f"#{wanted}", f"# {wanted}") else []


def column_position(table: Table, name: str) -> int:
    matches = _matches(table, name)
    if not matches:
        raise _missing(table, name)
    if len(matches) > 1:
        raise CommandError(
            f"{table.name}: columns {matches[0] + 1} and {matches[1] + 1} are both named "
            f"{shown(name)}; rename one of them"
        )
    return matches[0]


def _missing(table: Table, name: str) -> CommandError:
    names = [column for column in table.columns if column]
    similar = difflib.get_close_matches(name, names, n=1, cutoff=0.8)
    advice = table.advice_on_header(name) or (
        f"is it {shown(similar[0])}?" if similar else "check the name and the header"
    )
    return CommandError(
        f"{table.name} has no column {shown(name)}, only {shown_list(names)}; {advice}"
    )
