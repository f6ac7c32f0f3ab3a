"""Titled tables, for a terminal and for a notebook."""

import html
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from .text import aligned


class TitledTable(NamedTuple):
    title: str
    #: The header, and then rows that begin with their name. There may be none.
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()


def as_text(tables: Sequence[TitledTable]) -> str:
    parts = (
        [title, aligned(rows), *(textwrap.fill(note, 88) for note in notes)]
        for title, rows, notes in tables
    )
    return "\n\n".join("\n".join(filter(None, lines)) for lines in parts)


def as_html(tables: Sequence[TitledTable]) -> str:
    """Render tables as HTML. The CSS classes keep a notebook from reading $ in a name as
    mathematics.
    """
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, tables))}</div>'


def _html(titled: TitledTable) -> str:
    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    table = ""
    if titled.rows:
        header, *rows = titled.rows
        body = "".join(f"<tr>{tagged('th', row[:1])}{tagged('td', row[1:])}</tr>" for row in rows)
        table = (
            f"<table><thead><tr>{tagged('th', header)}</tr></thead><tbody>{body}</tbody></table>"
        )
    return tagged("h4", [titled.title]) + table + tagged("p", titled.notes)
