"""Tests of `calling.cell_profiles` on one hand-built cell at a time."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import DIPLOID, HMM, TUMOUR, WINDOW_COUNT, make_data, make_profile, make_usable_bins

from copymix_cli.calling.cell_groups import CellGroup
from copymix_cli.calling.cell_profiles import CellCallingInputs, CellCallingModel, call_cell_profiles

CLONE, GERMLINE = 0, 1  # reference indices
MODEL = CellCallingModel(
    make_usable_bins(),
    HMM,
    reference_genomes=np.array([[TUMOUR], [DIPLOID]]),
    reference_wgd_counts=np.zeros(2, int),
    reference_wgd_probability=np.ones(2),
    reference_clones=np.array([0, -1]),
    founder_references=np.array([CLONE, GERMLINE]),
    node_references=np.array([CLONE]),
    clone_offsets=np.zeros((2, WINDOW_COUNT), np.float32),
    clone_ploidy=np.array([TUMOUR.mean()]),
    reference_has_haplotypes=np.zeros((2, WINDOW_COUNT), bool),
)


def call_cell(copies, reference=CLONE, has_wgd=False, sd=0.05, model=MODEL):
    """Return the calls of a cell with exactly `copies` [U], and its [U] states; -1 outside its segments."""
    data, scale = make_data([copies], sd, seed=None), np.float32([np.nanmean(copies)])
    inputs = CellCallingInputs(
        scale, np.full(1, np.nan), data.variance_coefficients, data.poisson_variance, None, None, None
    )
    group = CellGroup(reference, has_wgd, cells=np.array([0]), child_nodes=np.empty(0, int), may_share_events=False)
    calls = call_cell_profiles(model, data.depth, inputs, [group])
    segments = calls.segments
    return calls, make_profile(*zip(segments.first_bins, segments.last_bins + 1, segments.states, strict=True), base=-1)


def test_private_events_are_called_and_counted_without_contig_boundaries():
    copies = make_profile((105, 115, 3), (140, 160, 1), base=TUMOUR)
    calls, states = call_cell(copies)
    np.testing.assert_array_equal(states, copies)
    assert (calls.private_event_count[0], calls.breakpoint_count[0]) == (2, 10)


def test_doubled_cell_is_decoded_against_its_doubled_reference():
    calls, states = call_cell(2 * TUMOUR, has_wgd=True)
    np.testing.assert_array_equal(states, 2 * TUMOUR)
    assert calls.private_event_count[0] == 0


def test_private_amplicon_is_measured():
    copies = make_profile((105, 110, 40), base=TUMOUR)
    np.testing.assert_array_equal(call_cell(copies, sd=0.02)[1], copies)


def test_missing_bins_have_no_call_and_do_not_lower_the_ploidy():
    calls, states = call_cell(np.where(np.arange(WINDOW_COUNT) < 160, TUMOUR, np.nan))
    np.testing.assert_array_equal(states, make_profile((160, 200, -1), base=TUMOUR))
    assert calls.ploidy[0] == pytest.approx(2)


@pytest.mark.parametrize("multiplier", [1, 2])
def test_offset_of_the_clone_is_no_private_event(multiplier):
    offsets = MODEL.clone_offsets.copy()
    offsets[CLONE, 105:115] = 0.45
    copies = multiplier * (TUMOUR + 1.3 * offsets[CLONE])
    _, states = call_cell(copies, has_wgd=multiplier == 2, sd=0.03, model=replace(MODEL, clone_offsets=offsets))
    np.testing.assert_array_equal(states, multiplier * TUMOUR)


def test_weak_event_is_called_from_the_germline_but_not_from_a_clone():
    copies, model = make_profile((108, 111, 3)), replace(MODEL, reference_genomes=np.array([[DIPLOID], [DIPLOID]]))
    counts = [
        call_cell(copies, reference, sd=0.24, model=model)[0].private_event_count[0] for reference in (CLONE, GERMLINE)
    ]
    assert counts == [0, 1]
