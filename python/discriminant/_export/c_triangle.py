"""The C for a triangular matrix times a vector, and the order of its table.

The rows go in bands of eight, whose sums do not wait for one another. A band is stored column
after column. In its corner a column starts at an even row, which lets compilers pair the rows.
The loop over columns has a volatile bound: at -O3, compilers would otherwise vectorize across
columns or classes, which is several times slower than across a band's rows. It has a pointer
of its own, or GCC may load the corner's entries in every turn.
"""

import textwrap

import numpy as np

from .._support.types import Array

_BAND = 8

_LENGTH = """\
  const $real *entry = ${n}_matrices[$matrix], *offset = ${n}_offsets[k];
  $real centred[${n}_n_features], z[%(padded)d], squares[%(sums)d] = {0};
  size_t i = 0, j;
  for (j = 0; j < ${n}_n_features; ++j) centred[j] = x[j] - $read(centres, ${n}_centres[k][j]);
%(bands)s
  for (j = 0; j < %(padded)d; j += %(sums)d) {
%(squares)s
  }
  return %(total)s;"""


def _corner(height: int) -> list[tuple[int, int]]:
    """The (row, column) of each entry in a band's triangular corner, after its first column."""
    return [(row, column) for column in range(1, height) for row in range(column & ~1, height)]


def in_bands(triangles: Array, features: int) -> Array:
    """Reorder lower triangles, stored row after row, into the banded order described above."""
    parts = []
    for top in range(0, features, _BAND):
        height = min(_BAND, features - top)
        whole = np.indices((top + 1, height)).reshape(2, -1)[::-1].T + np.array([top, 0])
        rows, columns = np.vstack([whole, np.array(_corner(height), int).reshape(-1, 2) + top]).T
        stored = triangles[:, rows * (rows + 1) // 2 + np.minimum(rows, columns)]
        parts.append(np.where(columns <= rows, stored, 0))
    return np.hstack(parts)


def _band(height: int) -> str:
    rows, corner = range(height), _corner(height)
    lines = [
        "volatile size_t last = i; /* so that only the rows are vectorized */",
        *(f"$real z{r} = $read(offsets, offset[i + {r}]);" for r in rows),
        "const $real *column = entry;",
        f"for (j = 0; j <= last; ++j, column += {height}) {{",
        *(f"  z{r} += $read(matrices, column[{r}]) * centred[j];" for r in rows),
        "}",
        f"entry += {height} * (i + 1);" if corner else "",
        *(
            f"z{r} += $read(matrices, entry[{at}]) * centred[i + {c}];"
            for at, (r, c) in enumerate(corner)
        ),
        *(f"z[i + {r}] = z{r};" for r in rows),
        f"entry += {len(corner)};" if height == _BAND else "",
    ]
    return "{\n" + textwrap.indent("\n".join(filter(None, lines)), "  ") + "\n}"


def length(features: int) -> str:
    """The body of the function that gives class k's squared length."""
    sums = min(features, 4)
    short, padding = features % _BAND, -features % sums
    blocks = [
        f"for (; i < {features - short}; i += {_BAND}) {_band(_BAND)}" if features >= _BAND else "",
        _band(short) if short else "",
        *(f"z[{features + r}] = 0;" for r in range(padding)),
    ]
    return _LENGTH % {
        "padded": features + padding,
        "bands": textwrap.indent("\n".join(filter(None, blocks)), "  "),
        "sums": sums,
        "squares": "\n".join(f"    squares[{s}] += z[j + {s}] * z[j + {s}];" for s in range(sums)),
        "total": " + ".join(f"squares[{s}]" for s in range(sums)),
    }
