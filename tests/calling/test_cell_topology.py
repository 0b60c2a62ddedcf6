"""The tree of a group of cells, from characters of known trees."""

import numpy as np
import pytest

from copymix_cli.calling.cell_groups import get_event_sort_keys, group_cells
from copymix_cli.calling.cell_topology import build_group_tree
from copymix_cli.calling.config import CALLING
from copymix_cli.calling.shared_events import Characters

COST = 12


def make_characters(is_carrier, cost=COST):
    return Characters(np.float32(np.where(is_carrier, cost, -COST)), np.full(is_carrier.shape[1], cost, np.float32))


def get_support_by_clade(characters):
    forest, support = build_group_tree(characters)
    clades = (forest.leaf_rows[start:node] for node, start in enumerate(forest.subtree_starts))
    return {
        frozenset(rows[rows >= 0].tolist()): value
        for rows, value in zip(clades, support, strict=True)
        if not np.isnan(value)
    }


@pytest.mark.parametrize("seed", range(5))
def test_tree_with_an_event_on_every_branch_is_recovered(seed):
    rng, lineages, clades = np.random.default_rng(seed), [frozenset([leaf]) for leaf in range(40)], []
    while len(lineages) > 2:
        clades.append(lineages.pop(rng.integers(len(lineages))) | lineages.pop(rng.integers(len(lineages))))
        lineages.append(clades[-1])
    is_carrier = np.array([[leaf in clade for clade in clades] for leaf in range(40)])
    support = get_support_by_clade(make_characters(is_carrier))
    assert set(support) == set(clades)
    assert min(support.values()) > 0.99


def test_event_that_often_recurs_joins_no_cells_of_a_large_group():
    is_carrier = (np.arange(100) < 2)[:, None]
    assert list(get_support_by_clade(make_characters(is_carrier))) == [{0, 1}]
    assert get_support_by_clade(make_characters(is_carrier, cost=4)) == {}


def test_support_is_low_if_a_sibling_may_belong_to_the_clade():
    savings = np.float32([[COST], [COST], [-0.1], [-COST], [-COST]])
    assert get_support_by_clade(Characters(savings, np.float32([COST]))) == {
        frozenset({0, 1}): pytest.approx(0.525, abs=0.01)
    }


def test_large_node_is_divided_into_bounded_groups_that_keep_carriers_together():
    cell_count = 3 * CALLING.max_group_cell_count
    changes = np.zeros((cell_count, 20), np.int8)
    changes[::50, 5:9] = 1
    keys = get_event_sort_keys(changes, np.arange(20) == 0)
    references, no_wgd = np.zeros(cell_count, int), np.zeros(cell_count, bool)
    tasks = group_cells(references, no_wgd, keys, np.zeros(2, int), no_wgd[:2], 6000)
    groups = [group for task in tasks for group in task]
    assert sorted(np.concatenate([group.cells for group in groups])) == list(range(cell_count))
    assert [len(group.cells) for group in groups] == [CALLING.max_group_cell_count] * 3
    assert [changes[group.cells].any() for group in groups].count(True) == 1
    assert [group.child_nodes.tolist() for group in groups] == [[1], [], []]
