"""Tests of profile edits. Their gains are compared with rescoring each edited profile on the whole genome."""

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    HMM,
    SUBCLONE,
    TUMOUR,
    assert_same_profiles,
    make_data,
    make_parameters,
    make_profile,
)

from copymix_cli.inference.edits import ProfileEdits, find_differing_runs

TARGETS = np.array([DIPLOID, SUBCLONE, make_profile((2, 8, 4), (12, 18, 1), (100, 120, 3))])


def build_edits(profile, targets):
    return ProfileEdits.from_runs(profile, targets, find_differing_runs(profile, targets, HMM), HMM)


def compute_branch_log_priors(parents, children):
    """Return [parents, children] log priors of whole genomes, without a WGD."""
    slices, indices = HMM.find_unique_slices(np.array(parents))
    return HMM.compute_branch_log_priors(slices, np.array(children))[indices].sum(axis=1)


def test_edits_are_each_run_of_one_delta_and_each_whole_contig():
    target = make_profile((2, 6, 3), (6, 10, 1))
    edits = build_edits(DIPLOID, target[None])
    assert_same_profiles(edits.edited_profiles, [make_profile((2, 6, 3)), make_profile((6, 10, 1)), target])


def test_edit_does_not_cross_a_contig_boundary():
    edits = build_edits(DIPLOID, make_profile((15, 25, 3))[None])
    assert_same_profiles(edits.edited_profiles, [make_profile((15, 20, 3)), make_profile((20, 25, 3))])


def test_duplicate_and_empty_edits_are_dropped():
    runs = np.array([(0, 5, 15), (0, 0, 20), (1, 5, 15), (0, 100, 120)]).T
    edits = ProfileEdits.from_runs(DIPLOID, np.array([TUMOUR, SUBCLONE]), runs, HMM)
    assert_same_profiles(edits.edited_profiles, [make_profile((5, 15, 3))])


def test_edits_are_sorted_by_contig():
    assert (np.diff(build_edits(TUMOUR, TARGETS).contig_indices) >= 0).all()


def test_cell_gains_match_rescoring():
    edits, data = build_edits(TUMOUR, TARGETS), make_data([DIPLOID, TUMOUR, SUBCLONE])
    model, cells = make_parameters([DIPLOID]).integer_emission_model, (data, np.arange(3), np.float32([2, 2, 2]))
    rescored = model.compute_log_likelihoods(*cells, np.vstack([TUMOUR, edits.edited_profiles]))
    gains = edits.compute_cell_gains(model.compute_emissions(*cells))
    np.testing.assert_allclose(gains, rescored[1:] - rescored[0], atol=0.01)


def test_parent_gains_match_rescoring():
    edits, parents = build_edits(TUMOUR, TARGETS), np.array([DIPLOID, TUMOUR, SUBCLONE])
    rescored = compute_branch_log_priors(parents, [TUMOUR, *edits.edited_profiles])
    np.testing.assert_allclose(edits.compute_parent_gains(parents), rescored[:, 1:] - rescored[:, :1], atol=0.01)


@pytest.mark.parametrize("multiplier", [1, 2])
def test_child_gains_match_rescoring(multiplier):
    edits, children = build_edits(TUMOUR, TARGETS), multiplier * TARGETS[1:]
    rescored = compute_branch_log_priors(multiplier * np.vstack([TUMOUR, edits.edited_profiles]), children).sum(axis=1)
    gains = edits.compute_child_gains(children, has_wgd=multiplier == 2)
    np.testing.assert_allclose(gains, rescored[1:] - rescored[0], atol=0.01)


def test_one_edit_per_contig_is_applied_if_its_gain_exceeds_rounding_error():
    events = [(2, 6, 3), (8, 12, 3), (22, 26, 3), (28, 32, 3), (42, 46, 3), (62, 66, 3)]
    edits = build_edits(DIPLOID, np.array([make_profile(event) for event in events]))
    is_selected = edits.select_best_per_contig(np.array([1, 2, 5, 5, 1e-4, -3]))
    np.testing.assert_array_equal(edits.apply_edits(is_selected), make_profile(events[1], events[2]))
