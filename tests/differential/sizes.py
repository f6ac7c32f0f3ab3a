"""The sizes at which the core may change its way of working. Run this file to list them.

They are read from its source, so a new one cannot be forgotten. Every number that could be a size
counts as one, since trying a size that is no threshold does no harm.
"""

import re
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "cpp" / "src"
_FACTORS = {"panel": 8, "kibibyte": 2**10, "mebibyte": 2**20}
_TEXT = re.compile(r'//.*|"(?:\\.|[^"\\])*"|#pragma.*')
_NUMBER = re.compile(
    r"(?:<< (?P<shift>\d+)U|0x1p(?P<power>\d+)|(?<![\w.])(?P<digits>\d[\d']*(?:e\d)?)U?(?![\w.]))"
    rf"(?: \* (?P<factor>{'|'.join(_FACTORS)}))?"
)


def numbers_in(code):
    """The whole numbers in C++ code, as in `24`, `8 * panel`, `1U << 20U`, `0x1p20` and `4e6`."""
    for found in _NUMBER.finditer(_TEXT.sub("", code)):
        power = found["shift"] or found["power"]
        number = 2 ** int(power) if power else int(float(found["digits"].replace("'", "")))
        yield number * _FACTORS.get(found["factor"], 1)


def constant(name):
    """The value of a named one."""
    code = "".join(path.read_text("utf-8") for path in SOURCE.glob("*/*.hpp"))
    return next(numbers_in(re.search(rf"\b{name} = (.*);", code)[1]))


def _files_by_number():
    files = defaultdict(set)
    for path in SOURCE.glob("*/*.[ch]pp"):
        for number in numbers_in(path.read_text("utf-8")):
            files[number].add(path.stem)
    return dict(sorted(files.items()))


FILES = _files_by_number()
#: Counts of rows, columns, classes, folds or missing values.
EXTENTS = [number for number in FILES if 2 <= number <= 8192]
#: Counts of cells, bytes or operations.
PRODUCTS = [number for number in FILES if 8192 < number <= 2**26]

if __name__ == "__main__":
    for size in EXTENTS + PRODUCTS:
        print(size, *sorted(FILES[size]))
