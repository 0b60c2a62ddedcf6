"""Tests of each rule of `inference.node_clustering`, on hand-built nodes of 100 equal windows."""

import numpy as np
import pytest

from copymix_cli.inference.node_clustering import CloneThresholds, NodeFeatures, cluster_nodes
from copymix_cli.model.tree import Tree


def make_copies(*events, base=2):
    """Return [W, 2] copies, all of haplotype A, with each (start, end, copies) of `events`."""
    copies = np.zeros((100, 2))
    copies[:, 0] = base
    for start, end, value in events:
        copies[start:end, 0] = value
    return copies


def make_gain(window_count, base=2):
    return make_copies((0, window_count, base + 1), base=base)


def cluster(copies, sizes, parent=None, private_fraction=0.0, is_normal=None, mutations=None, **thresholds):
    """Return each node's clone, numbered in order of first occurrence; -1 for none. The default tree is a path."""
    node_count, sizes = len(sizes), np.array(sizes)
    parent = np.maximum(np.arange(node_count) - 1, 0) if parent is None else np.array(parent)
    features = NodeFeatures(
        np.array(copies),
        np.zeros((node_count, 0)) if mutations is None else np.array(mutations, float),
        np.array(is_normal or [False] * node_count),
        np.full(100, 0.01),
    )
    tree = Tree(np.zeros((node_count, 1), np.int16), parent, np.zeros(node_count, bool))
    clones = cluster_nodes(tree, sizes, private_fraction * sizes, features, CloneThresholds(2, **thresholds)).tolist()
    order = list(dict.fromkeys(clone for clone in clones if clone >= 0))
    return [order.index(clone) if clone >= 0 else -1 for clone in clones]


@pytest.mark.parametrize(
    ("window_count", "private_fraction", "base", "clone_count"),
    [(1, 0, 2, 1), (3, 0, 2, 2), (3, 0.035, 2, 1), (5, 0.2, 2, 2), (5, 0.2, 4, 1)],
)
def test_minimum_difference_follows_private_events_within_bounds(window_count, private_fraction, base, clone_count):
    copies = [make_gain(0, base), make_gain(window_count, base)]
    assert cluster(copies, [50, 50], private_fraction=private_fraction) == [0, clone_count - 1]


@pytest.mark.parametrize(
    ("window_count", "size", "clone_count"), [(5, 15, 1), (5, 25, 2), (28, 15, 2)], ids=["small", "large", "distant"]
)
def test_minimum_size_is_the_root_of_the_cell_count_and_lower_if_distant(window_count, size, clone_count):
    assert cluster([make_gain(0), make_gain(window_count)], [400, size], private_fraction=0.03) == [0, clone_count - 1]


def test_normal_cells_do_not_raise_the_minimum_size_of_a_tumour_clone():
    copies, is_normal = [make_gain(0), make_gain(10), make_gain(15)], [True, False, False]
    assert cluster(copies, [2000, 20, 10], private_fraction=0.03, is_normal=is_normal) == [0, 1, 2]


def test_normal_and_altered_nodes_are_never_merged():
    assert cluster([make_gain(0), make_gain(1)], [100, 3], is_normal=[True, False]) == [0, 1]


def test_small_altered_node_joins_an_altered_clone_though_the_normal_clone_is_nearer():
    copies, is_normal = [make_gain(0), make_gain(3), make_gain(20)], [True, False, False]
    assert cluster(copies, [50, 1, 50], is_normal=is_normal) == [0, 1, 1]


def test_distant_node_below_the_minimum_size_is_in_no_clone():
    assert cluster([make_gain(0), make_gain(40)], [100, 3], min_cell_count=5) == [0, -1]


def test_largest_cluster_is_a_clone_even_below_the_minimum_size():
    assert cluster([make_gain(0), make_gain(40)], [4, 3], min_cell_count=50) == [0, -1]


def test_nodes_are_merged_across_an_ancestor_without_cells():
    assert cluster([make_gain(0), make_gain(50), make_gain(1)], [50, 0, 50])[::2] == [0, 0]


def test_similar_nodes_that_are_not_adjacent_stay_separate():
    assert cluster([make_gain(0), make_gain(20), make_gain(1)], [50, 50, 50]) == [0, 1, 2]


def test_small_node_joins_its_nearest_clone_rather_than_its_parent():
    assert cluster([make_gain(0), make_gain(20), make_gain(2)], [50, 50, 1]) == [0, 1, 0]


def test_amplicon_does_not_make_a_small_node_distant():
    assert cluster([make_gain(0), make_gain(40), make_copies((99, 100, 30))], [50, 50, 1]) == [0, 1, 0]


def test_maximum_clone_count_merges_the_most_similar_clones():
    assert cluster([make_gain(count) for count in (0, 90, 50, 40)], [50] * 4, max_clone_count=3) == [0, 1, 2, 2]


def test_merged_clusters_are_compared_by_their_mean_profile():
    assert cluster([make_gain(3), make_gain(0), make_gain(4)], [2, 200, 200], min_cell_count=5) == [0, 1, 0]


def test_difference_in_the_second_haplotype_separates_clones():
    assert cluster([make_gain(0), make_gain(0) + np.outer(np.arange(100) < 10, [0, 1])], [50, 50]) == [0, 1]


@pytest.mark.parametrize(("branch_count", "trunk_count", "clone_count"), [(20, 80, 2), (5, 95, 1), (100, 9000, 2)])
def test_snvs_separate_clones_even_beside_a_long_trunk(branch_count, trunk_count, clone_count):
    mutations = np.ones((2, branch_count + trunk_count))
    mutations[0, :branch_count] = 0
    assert cluster([make_gain(0)] * 2, [50, 50], mutations=mutations) == [0, clone_count - 1]


@pytest.mark.parametrize(("window_count", "expected"), [(5, 1), (2, 0)])
def test_snvs_break_a_tie_but_do_not_overrule_depth(window_count, expected):
    copies, mutations = [make_gain(0), make_gain(10), make_gain(window_count)], np.repeat([[0], [1], [1]], 50, axis=1)
    assert cluster(copies, [500, 500, 1], parent=[0, 0, 0], mutations=mutations) == [0, 1, expected]


def test_mean_difference_of_half_a_copy_does_not_separate_clones():
    assert cluster([make_gain(0), make_copies((0, 10, 2.5))], [50, 50]) == [0, 0]


@pytest.mark.parametrize(("branch_length", "clone_count"), [(1, 2), (9, 1)], ids=["homogeneous", "heterogeneous"])
def test_small_ancestor_is_a_clone_only_if_its_cells_are_alike(branch_length, clone_count):
    branches = [make_copies((start, start + branch_length, 3)) for start in (20, 40, 60)]
    copies = [make_gain(0), make_gain(6), *branches]
    assert len(set(cluster(copies, [3, 400, 3, 3, 3], parent=[0] * 5, private_fraction=0.03))) == clone_count
