"""Brute-force parsimony with WGD: Sankoff's algorithm over every character value, and an enumeration of all trees.

A topology is a clone index, or a tuple (left, right, has_independent_wgd).
"""

from functools import cache

import numpy as np

CHARACTER_STATES = np.arange(-12, 13)
WGD_COST = 2
# Both matrices are [parent value, child value]. Across a WGD, the cost is minimised over the value that doubles.
STEP_COST_MATRIX = np.abs(CHARACTER_STATES[:, None] - CHARACTER_STATES)
POST_WGD_COST_MATRIX = np.abs(2 * CHARACTER_STATES[:, None] - CHARACTER_STATES)
WGD_COST_MATRIX = (STEP_COST_MATRIX[:, :, None] + POST_WGD_COST_MATRIX).min(axis=1)


def compute_parsimony_score(topology, low, high, root_states, wgd_counts, is_doubled_by_wgd):
    """Return the minimum cost of `topology`, whose clones have values from `low` to `high` [clones, characters].

    `wgd_counts` [clones] counts WGDs since the root. They affect only the characters marked in `is_doubled_by_wgd`.
    """
    wgd_cost_matrices = np.where(is_doubled_by_wgd[:, None, None], WGD_COST_MATRIX, STEP_COST_MATRIX)

    def get_wgd_count(node):
        if isinstance(node, int):
            return wgd_counts[node]
        *children, has_independent_wgd = node
        return max(min(map(get_wgd_count, children)) - has_independent_wgd, 0)

    def compute_subtree_cost(node, parent_wgd_count):
        """Return the [characters, parent value] cost of `node` with its branch, and the number of WGDs in them."""
        if isinstance(node, int):
            is_in_range = (low[node][:, None] <= CHARACTER_STATES) & (high[node][:, None] >= CHARACTER_STATES)
            cost, subtree_wgd_count = np.where(is_in_range, 0, np.inf), 0
        else:
            left_cost, left_wgd_count = compute_subtree_cost(node[0], get_wgd_count(node))
            right_cost, right_wgd_count = compute_subtree_cost(node[1], get_wgd_count(node))
            cost, subtree_wgd_count = left_cost + right_cost, left_wgd_count + right_wgd_count
        branch_wgd_count = get_wgd_count(node) - parent_wgd_count
        for cost_matrix in [wgd_cost_matrices] * branch_wgd_count or [STEP_COST_MATRIX]:
            cost = (cost_matrix + cost[:, None]).min(axis=2)
        return cost, subtree_wgd_count + branch_wgd_count

    cost, total_wgd_count = compute_subtree_cost(topology, 0)
    return cost[root_states[:, None] == CHARACTER_STATES].sum() + WGD_COST * total_wgd_count


@cache
def enumerate_topologies(clone_indices):
    """Return every rooted binary topology of `clone_indices`, with both values of each `has_independent_wgd`."""
    if len(clone_indices) == 1:
        return list(clone_indices)
    bipartitions = (
        [tuple(clone for bit, clone in enumerate(clone_indices) if bitmask >> bit & 1 == side) for side in (0, 1)]
        for bitmask in range(1, 2 ** (len(clone_indices) - 1))
    )
    return [
        (left, right, has_independent_wgd)
        for left_clones, right_clones in bipartitions
        for left in enumerate_topologies(left_clones)
        for right in enumerate_topologies(right_clones)
        for has_independent_wgd in (False, True)
    ]
