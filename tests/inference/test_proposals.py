"""Tests of the move that refits one node's profile and proposes its children."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    SUBCLONE,
    TUMOUR,
    assert_same_profiles,
    make_data,
    make_parameters,
    make_posterior,
    make_profile,
    make_search_state,
    make_snvs,
)

from copymix_cli.inference.proposals import propose_node_update


def propose_update(data, profiles, parent=None, node=1, allow_split=True, labels=None):
    """Return the proposal for `node`. The cells are assigned by an E-step unless `labels` [N] are given."""
    state = make_search_state(data, make_parameters(profiles, parent))
    posterior = state.posterior if labels is None else make_posterior(state.parameters, labels)
    return propose_node_update(data, state.parameters, posterior, state.parameters.tree, node, allow_split)


def test_profile_is_refitted_to_its_cells_on_several_contigs():
    proposal = propose_update(make_data([SUBCLONE] * 10), [DIPLOID, TUMOUR], allow_split=False)
    np.testing.assert_array_equal(proposal.profile, SUBCLONE)


def test_root_keeps_the_germline_profile():
    proposal = propose_update(make_data([TUMOUR] * 10), [DIPLOID], node=0)
    np.testing.assert_array_equal(proposal.profile, DIPLOID)
    assert_same_profiles(proposal.child_profiles, [TUMOUR])


@pytest.mark.parametrize("allow_split", [False, True])
def test_minority_with_shared_events_becomes_a_child_if_splits_are_allowed(allow_split):
    proposal = propose_update(make_data([TUMOUR] * 15 + [SUBCLONE] * 5), [DIPLOID, TUMOUR], allow_split=allow_split)
    np.testing.assert_array_equal(proposal.profile, TUMOUR)
    assert_same_profiles(proposal.child_profiles, [SUBCLONE] * allow_split)
    assert proposal.child_fractions == pytest.approx([0.25] * allow_split, abs=0.02)


def test_child_inherits_the_refit_of_its_parent():
    profile, child = (make_profile((165, 175, 3), base=base) for base in (TUMOUR, SUBCLONE))
    proposal = propose_update(make_data([profile] * 15 + [child] * 5), [DIPLOID, TUMOUR])
    np.testing.assert_array_equal(proposal.profile, profile)
    assert_same_profiles(proposal.child_profiles, [child])


def test_child_is_found_in_cells_too_noisy_to_show_its_events():
    child = make_profile((103, 117, 3), (123, 137, 3), (143, 157, 3), (163, 177, 3), base=TUMOUR)
    proposal = propose_update(make_data([TUMOUR] * 70 + [child] * 50, sd=0.6), [DIPLOID, TUMOUR], labels=[1] * 120)
    assert any((profile == child).mean() > 0.95 for profile in proposal.child_profiles)


@pytest.mark.parametrize("multiplier", [1, 2])
def test_node_without_cells_takes_the_events_that_its_children_share(multiplier):
    children = [multiplier * make_profile((start, start + 10, 3), base=SUBCLONE) for start in (145, 165, 185)]
    proposal = propose_update(make_data([DIPLOID] * 2), [DIPLOID, TUMOUR, *children], [0, 0, 1, 1, 1], labels=[0, 0])
    np.testing.assert_array_equal(proposal.profile, SUBCLONE)


def test_node_without_cells_drops_an_event_that_its_parent_lacks():
    proposal = propose_update(make_data([DIPLOID] * 2), [DIPLOID, TUMOUR], labels=[0, 0])
    np.testing.assert_array_equal(proposal.profile, DIPLOID)


@pytest.mark.parametrize(("cell_count", "expected"), [(1, TUMOUR), (3, DIPLOID)])
def test_leaf_of_a_single_cell_is_not_refitted(cell_count, expected):
    proposal = propose_update(make_data([DIPLOID] * cell_count), [DIPLOID, TUMOUR], labels=[1] * cell_count)
    np.testing.assert_array_equal(proposal.profile, expected)


@pytest.mark.parametrize("allow_split", [False, True])
def test_snvs_propose_a_child_with_the_same_profile_if_splits_are_allowed(allow_split):
    is_carrier = np.arange(20) < 6
    data = replace(make_data([TUMOUR] * 20), snvs=make_snvs(np.tile(is_carrier[:, None], 30)))
    proposal = propose_update(data, [DIPLOID, TUMOUR], allow_split=allow_split)
    assert_same_profiles(proposal.child_profiles, [TUMOUR] * allow_split)
    np.testing.assert_array_equal(np.sign(proposal.initial_log_odds), np.where(is_carrier, 1, -1) * allow_split)


def test_split_by_depth_takes_precedence_over_split_by_snvs():
    data = replace(make_data([TUMOUR] * 15 + [SUBCLONE] * 5), snvs=make_snvs(np.tile(np.arange(20)[:, None] < 6, 30)))
    assert_same_profiles(propose_update(data, [DIPLOID, TUMOUR]).child_profiles, [SUBCLONE])


def test_node_moves_to_a_minority_if_another_node_explains_the_majority():
    proposal = propose_update(make_data([TUMOUR] * 15 + [SUBCLONE] * 5), [DIPLOID, TUMOUR, TUMOUR])
    np.testing.assert_array_equal(proposal.profile, SUBCLONE)
