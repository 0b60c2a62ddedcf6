"""The focal event table, on fits with known states."""

from dataclasses import replace

import numpy as np
import pytest
from fit_factories import make_fit, make_uniform_bins
from subclone_fits import CELL_STATES, SUBCLONE_FIT, make_fit_without_table
from summary_helpers import get_rows, make_fit_with_cell_states, make_genes

from copymix_cli.summaries.focal import build_focal_table


def test_focal_table_lists_subclonal_events_with_carrier_statistics():
    table = build_focal_table(SUBCLONE_FIT, make_genes(IN=("1", 21, 23), OUT=("1", 22, 23)))
    assert get_rows(table, *table.columns) == [
        ["1", 20_000_001, 22_000_000, "amplification", "x", 2, 10, 3, 0.3, 200, 150, 300, "IN"],
        ["2", 10_000_001, 12_000_000, "homozygous deletion", "x", 1, 10, 2, 0.2, 0, 0, 0, None],
    ]


def test_focal_table_lists_subclones_with_and_without_cell_calls():
    expected = [["x", 2, 3], ["x.1", 2, 3], ["inner", 200, 3], ["x", 1, 2]]
    assert get_rows(build_focal_table(SUBCLONE_FIT, subclones=True), "subclone", "state", "carriers") == expected
    table = build_focal_table(make_fit_without_table("cell_segments"), subclones=True)
    assert get_rows(table, "subclone", "state", "carriers") == [["inner", 200, None]]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([(0, 10, 12, 30)], []),  # too few carriers
        ([(slice(2), 10, 12, 4)], []),  # a gain, below the amplification threshold
        ([(slice(10, 12), 10, 12, 8)], []),  # likewise in a tetraploid clone
        ([(slice(2), 10, 21, 9)], []),  # too long
        ([(slice(2), 3, 8, 5)], [[3, 8, 2]]),  # across the masked bin
        ([(slice(2), 10, 50, 6), (slice(2), 15, 17, 7), (slice(2), 30, 32, 40)], [[30, 32, 2]]),  # peak in a long gain
        ([(slice(2), 58, 62, 9)], [[58, 60, 2], [0, 2, 2]]),  # two contigs
        ([(slice(3), 10, 12, 9), (slice(3, 5), 17, 19, 9), (5, 10, 19, 9)], [[10, 12, 4], [17, 19, 3]]),  # not merged
        ([(slice(2), 10, 12, 9), (slice(2, 5), 8, 40, 9), (5, 8, 40, 6)], [[10, 12, 5]]),  # within long events
        ([(slice(2), 58, 60, 0), (2, 30, 60, 0)], [[58, 60, 3]]),  # likewise a deletion
    ],
)
def test_focal_event_criteria(changes, expected):
    states = np.where(np.isnan(CELL_STATES), np.nan, 2)
    for cells, start, stop, state in changes:
        states[cells, start:stop] = state
    table = build_focal_table(make_fit_with_cell_states(np.where(np.isnan(CELL_STATES), np.nan, states)))
    table_in_mb = table.assign(start=table.start // 10**6, end=table.end // 10**6)
    assert get_rows(table_in_mb, "start", "end", "carriers") == expected


def test_genes_are_named_on_contigs_with_a_prefix():
    fit = make_fit(np.repeat([[2.0, 9, 2]], [20, 2, 18], axis=1), make_uniform_bins({"chr8": 40}), [0, 0])
    assert build_focal_table(fit, make_genes(MYC=("8", 20.5, 20.6)))["genes"].tolist() == ["MYC"]


@pytest.mark.parametrize(("sex", "event_count"), [("male", 1), ("female", 0)])
def test_y_deletion_is_reported_only_in_a_male(sex, event_count):
    fit = make_fit(np.repeat([[2.0, 0, 1]], [20, 2, 18], axis=1), make_uniform_bins({"1": 20, "Y": 20}), [0, 0])
    assert len(build_focal_table(replace(fit, run=fit.run | {"sex": sex}))) == event_count
