"""Tests of the calls of clones and subclones, from hand-built pseudobulks."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    GENOTYPES,
    HMM,
    MAX_COPY_NUMBER,
    TUMOUR,
    WINDOW_COUNT,
    make_parameters,
    make_profile,
    make_usable_bins,
    sum_cells,
)

from copymix_cli.calling.clone_profiles import call_clone_profiles, reassign_breakpoint_bins
from copymix_cli.calling.named_nodes import name_nodes
from copymix_cli.calling.node_profiles import call_node_profiles
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.event_hmm import EventHmm

GAIN = make_profile((105, 115, 3), base=TUMOUR)
RARE_EVENT_HMM = EventHmm.from_event_count(GENOTYPES, HMM.boundary_type, 0.1)  # the rate per bin of a human genome


def call_profiles(copies, profiles=(TUMOUR,), labels=None, genotypes=None, sd=0.02, **tracks):
    """Return the calls of one clone whose nodes form a path with `profiles`. By default no cell has a private event."""
    profiles, labels = np.array([DIPLOID, *profiles]), 1 + np.array(labels or [0] * len(copies))
    node_count, bins = len(profiles), make_usable_bins(**tracks)
    parameters = replace(make_parameters(profiles, [0, *range(node_count - 1)]), hmm=RARE_EVENT_HMM)
    sums = sum_cells(copies, profiles, labels, profiles[labels] if genotypes is None else genotypes, sd=sd)
    nodes = call_node_profiles(sums.matching_node, bins, parameters, np.ones((WINDOW_COUNT, 2), int))
    clones = Clones(["C1"], np.zeros(node_count, int))
    clones = name_nodes(
        clones, nodes, np.bincount(labels), np.ones(node_count), np.empty((node_count, 0)), MAX_COPY_NUMBER
    )
    masks = (np.zeros((count, WINDOW_COUNT), bool) for count in (1, len(clones.subclones)))
    return call_clone_profiles(sums, bins, nodes, clones, MAX_COPY_NUMBER, *masks)


def set_copies(start, end, value, base=TUMOUR):
    copies = np.array(base, float)
    copies[start:end] = value
    return copies


def call_subclone(copies, genotypes=GAIN, parent_copies=TUMOUR):
    """Return the states of a subclone of 3 cells with `copies` [W], in a clone with 30 other cells."""
    cells, cell_genotypes = [parent_copies] * 30 + [copies] * 3, [TUMOUR] * 30 + [genotypes] * 3
    return call_profiles(cells, (TUMOUR, GAIN), [0] * 30 + [1] * 3, cell_genotypes)[1].states[1]


def test_focal_event_is_called_in_one_bin_unless_its_mappability_is_low():
    copies = set_copies(110, 111, 3)
    np.testing.assert_array_equal(call_profiles([copies])[0].states, [copies])
    np.testing.assert_array_equal(
        call_profiles([copies], map=set_copies(110, 111, 0.5, DIPLOID / 2))[0].states, [TUMOUR]
    )


def test_small_bias_is_an_offset_and_no_breakpoint():
    profile = make_profile((100, 120, 1))
    clone, _ = call_profiles([set_copies(110, 111, 1.55, profile)] * 20, [profile])
    np.testing.assert_array_equal(clone.states, [profile])
    assert clone.emission_mean[0, 110] > 1.4


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tailed_bias_of_every_bin_makes_no_breakpoint_in_a_large_clone(seed):
    copies = DIPLOID * np.random.default_rng(seed).laplace(1, 0.1, WINDOW_COUNT)
    np.testing.assert_array_equal(call_profiles([copies] * 20, [DIPLOID])[0].states, [DIPLOID])


def test_amplicon_above_the_highest_state_is_measured():
    copies = set_copies(105, 110, 40)
    np.testing.assert_array_equal(call_profiles([copies])[0].states, [copies])


def test_bin_without_a_value_has_no_call():
    copies = set_copies(150, 151, np.nan)
    clone, _ = call_profiles([copies])
    assert clone.states[0, 150] == -1
    assert np.isnan(clone.mean_copies[0, 150])
    assert call_subclone(set_copies(150, 151, np.nan, GAIN), parent_copies=copies)[150] == -1


def test_all_cells_are_pooled_where_none_has_the_consensus():
    copies = set_copies(105, 110, 7)
    clone, _ = call_profiles([copies], genotypes=[make_profile((105, 110, 11), base=TUMOUR)])  # the outlier state
    np.testing.assert_array_equal(clone.states, [copies])


@pytest.mark.parametrize(("copies", "expected"), [(2.3, 2), (4, 4)])
def test_subclone_gets_its_events_and_a_clear_one_of_a_single_bin(copies, expected):
    states = call_subclone(set_copies(150, 151, copies, GAIN))
    np.testing.assert_array_equal(states, make_profile((150, 151, expected), base=GAIN))


def test_subclone_has_the_state_of_its_cells_where_all_have_the_same_private_event():
    private = make_profile((105, 115, 4), base=GAIN)
    np.testing.assert_array_equal(call_subclone(private, genotypes=private), private)


def test_subclone_shares_the_offsets_of_its_clone():
    parent_copies = set_copies(150, 156, 2.38)
    copies = set_copies(150, 156, 2.62, GAIN)
    np.testing.assert_array_equal(call_subclone(copies, parent_copies=parent_copies), GAIN)


@pytest.mark.parametrize(
    ("states", "copies", "is_contig_start", "expected"),
    [
        ([2, 3, 4], 3.4, [1, 0, 0], [0.3, 0, 0.7]),
        ([2, 3, 4], 3.05, [1, 0, 0], [0, 1, 0]),
        ([2, 3, 4], 3.4, [1, 0, 1], [0, 1, 0]),
        ([2, 4, 3], 3.6, [1, 0, 0], [0, 0, 1]),
    ],
)
def test_non_integer_bin_between_two_states_is_divided_between_them(states, copies, is_contig_start, expected):
    posterior = np.eye(5)[None, states]
    result = reassign_breakpoint_bins(posterior, np.full((1, 3), copies), np.array(is_contig_start, bool))
    assert result[0, 1, 2:] == pytest.approx(expected)


def test_profile_without_any_copies_is_called_without_division_by_zero():
    empty = make_profile(base=0)
    with np.errstate(divide="raise", invalid="raise"):
        clone, _ = call_profiles([empty + 0.01], [empty])
    np.testing.assert_array_equal(clone.states, [empty])


@pytest.mark.parametrize(("bin_count", "expected"), [(1, 2), (10, 3)])
def test_change_of_state_in_a_noisy_clone_needs_several_bins(bin_count, expected):
    clone, _ = call_profiles([set_copies(105, 105 + bin_count, 3, DIPLOID)], [DIPLOID], sd=0.11)
    np.testing.assert_array_equal(clone.states, [make_profile((105, 105 + bin_count, expected))])
