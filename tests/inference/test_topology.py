"""Tests of the choice of parents, and of unsampled ancestors."""

from itertools import product

import numpy as np
import pytest
from engine_factories import DIPLOID, GENOTYPES, HMM, SUBCLONE, TUMOUR, make_parameters, make_profile

from copymix_cli.core.arrays import compute_descendant_matrix
from copymix_cli.inference.topology import add_ancestors, get_neighbour_profiles, optimize_parents
from copymix_cli.model.tree import BranchPriors, Tree

SIBLING = make_profile((145, 155, 3), (165, 175, 1), base=TUMOUR)


def optimize_from_priors(log_prior, parent):
    tree = Tree(np.zeros((len(parent), 1), np.int16), np.array(parent), np.zeros(len(parent), bool))
    branches = BranchPriors(np.array(log_prior, float), np.zeros((len(parent),) * 2, bool))
    return optimize_parents(tree, branches, np.ones(len(tree))).parent.tolist()


def test_parents_match_enumeration_and_wgd_is_placed_on_its_branch():
    tree = Tree.from_profiles(np.array([DIPLOID, SUBCLONE, 2 * SIBLING, TUMOUR, SIBLING]))
    branches = BranchPriors.from_profiles(tree.profiles, HMM)
    topologies = [np.array([0, *parents]) for parents in product(range(5), repeat=4)]
    trees = [parent for parent in topologies if compute_descendant_matrix(parent)[0].all()]
    result = optimize_parents(tree, branches, np.ones(len(tree)))
    np.testing.assert_array_equal(result.parent, max(trees, key=branches.compute_tree_log_prior))
    assert np.flatnonzero(result.has_wgd).tolist() == [2]


def test_spanning_tree_start_reverses_a_branch_that_no_single_move_improves():
    assert optimize_from_priors([[0, -10, -12], [-99, 0, -1], [-99, -5, 0]], [0, 2, 0]) == [0, 0, 1]


def test_current_tree_is_kept_if_the_spanning_tree_is_worse():
    assert optimize_from_priors([[0, -10, -11], [-99, 0, -9], [-99, -1, 0]], [0, 2, 0]) == [0, 2, 0]


def test_subtree_is_reattached_to_a_node_that_the_spanning_tree_adds_later():
    assert optimize_from_priors([[0, -10, -11], [-99, 0, -50], [-99, -1, 0]], [0, 0, 0]) == [0, 2, 0]


def test_neighbour_profiles_are_converted_to_the_ploidy_of_the_node():
    tree = make_parameters([DIPLOID, TUMOUR, 2 * SUBCLONE], [0, 0, 1]).tree
    np.testing.assert_array_equal(get_neighbour_profiles(tree, 1, GENOTYPES)[1], [SUBCLONE])
    np.testing.assert_array_equal(get_neighbour_profiles(tree, 2, GENOTYPES)[0], 2 * TUMOUR)


def test_siblings_with_shared_events_get_their_median_as_ancestor():
    tree = add_ancestors(make_parameters([DIPLOID, SUBCLONE, SIBLING]).tree, HMM)
    assert tree.parent.tolist() == [0, 3, 3, 0]
    np.testing.assert_array_equal(tree.profiles[3], TUMOUR)


def test_child_that_reverts_events_of_its_parent_becomes_its_sibling():
    parent_profile = make_profile((85, 95, 3), (185, 195, 3), base=SUBCLONE)
    tree = add_ancestors(make_parameters([DIPLOID, parent_profile, SIBLING], [0, 0, 1]).tree, HMM)
    assert tree.parent.tolist() == [0, 3, 3, 0]
    np.testing.assert_array_equal(tree.profiles[3], TUMOUR)


def test_doubled_siblings_get_an_ancestor_that_has_the_wgd():
    shared = make_profile((5, 15, 5), (25, 35, 6), (45, 55, 2), (65, 75, 6), base=4)
    siblings = [make_profile((start, start + 10, 5), base=shared) for start in (105, 125)]
    tree = add_ancestors(make_parameters([DIPLOID, *siblings]).tree, HMM)
    assert tree.has_wgd.tolist() == [False, False, False, True]
    np.testing.assert_array_equal(tree.profiles[3], shared)


def test_genome_before_a_wgd_is_added_as_an_ancestor():
    profile = make_profile(*[(start + 5, start + 15, 3 - start // 10 % 4) for start in range(0, 200, 20)])
    tree = add_ancestors(make_parameters([DIPLOID, 2 * profile]).tree, HMM)
    assert tree.parent.tolist() == [0, 2, 0]
    np.testing.assert_array_equal(tree.profiles[2], profile)


@pytest.mark.parametrize("shared_events", [[], [(0, 20, 3), (40, 60, 3)]])
def test_no_ancestor_is_added_for_shared_events_that_cost_less_than_a_node(shared_events):
    siblings = [make_profile(*shared_events, (start, start + 10, 3)) for start in (105, 125)]
    assert len(add_ancestors(make_parameters([DIPLOID, *siblings]).tree, HMM)) == 3


def test_node_moves_below_only_one_new_ancestor():
    siblings = [make_profile((start, start + 10, 3), base=TUMOUR) for start in (105, 125, 145)]
    assert len(add_ancestors(make_parameters([DIPLOID, *siblings]).tree, HMM)) == 5
