"""Tests of the node that gives a clone its profile."""

import numpy as np
import pytest

from copymix_cli.calling.named_nodes import find_medoid_node
from copymix_cli.calling.node_profiles import NodeProfiles


def make_nodes(states, parent):
    indices = np.arange(len(parent))
    return NodeProfiles(np.array(parent), np.zeros(len(parent), bool), np.array(states)[:, None], indices, indices)


def test_event_that_recurs_in_most_cells_is_in_the_profile():
    nodes = make_nodes([[2, 2, 2, 2], [3, 3, 3, 2], [3, 3, 3, 1]], [0, 0, 0])
    assert find_medoid_node(nodes, np.array([3, 4, 3])) == 1


def test_event_of_half_of_the_cells_is_not_in_the_profile():
    assert find_medoid_node(make_nodes([[2, 2], [3, 2]], [0, 0]), np.array([5, 5])) == 0


@pytest.mark.parametrize("seed", range(10))
def test_no_node_with_cells_differs_less_from_the_cells(seed):
    rng = np.random.default_rng(seed)
    states = np.repeat(rng.integers(1, 4, (8, 6)), rng.integers(1, 9, 6), axis=1)
    sizes = rng.integers(1, 9, 8)
    cell_states = np.repeat(states, sizes, axis=0)
    distances = [(cell_states != profile).sum() for profile in states]
    node = find_medoid_node(make_nodes(states, [0, *rng.integers(np.arange(1, 8))]), sizes)
    assert distances[node] == min(distances)
