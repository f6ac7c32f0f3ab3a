"""The quick seed of the differential test. `make differential` runs it on a sanitized core."""

import pytest

from routes import QUICK_BUDGETS, compare
from sizes import EXTENTS, PRODUCTS, numbers_in


@pytest.mark.parametrize("number", range(120))
def test_the_routes_agree(number):
    assert len(compare(0, number, QUICK_BUDGETS)) >= 5


def test_sizes_are_found_however_they_are_written():
    code = 'n > 96 ? 8 * panel : (1U << 20U) + 0x1p24 + 150\'000 + 4e6 + 0.5; f("7"); // 9'
    assert list(numbers_in(code)) == [96, 64, 1, 2**20, 2**24, 150_000, 4_000_000]
    assert {8, 24, 64, 256, 1024} <= set(EXTENTS)
    assert {2**19, 2**22} <= set(PRODUCTS)
