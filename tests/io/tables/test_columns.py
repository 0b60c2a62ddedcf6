"""Tests of bin label parsing."""

import pytest

from copymix_cli.io.tables.columns import parse_bin_label


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("chr1-11980001-1.2e+07", ("chr1", 11_980_001, 12_000_000)),
        ("1:1e+05-2e+05", ("1", 100_000, 200_000)),
        ("X1.1.1e.05", ("1", 1, 100_000)),
        ("X.1.2e.07.1.3e.07", ("X", 12_000_000, 13_000_000)),
    ],
)
def test_bin_label_in_scientific_notation_is_parsed(label, expected):
    assert parse_bin_label(label) == expected
