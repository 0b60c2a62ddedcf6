"""Reconstruction of an ancestral genome. Axes: L loci, T tracks, J jump sizes, K descendants, S copy numbers."""

from collections.abc import Callable

import numpy as np

from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.phylogeny.breakpoints import compute_jumps

PARENT_TIEBREAK_WEIGHT = 1e-3  # breaks ties towards the parent, so that an ancestor gets only the events it must have

type SubtreeCostFunction = Callable[[FloatArray], FloatArray]
"""Maps an ancestor's candidate jump sizes [J, 1] to the [J, L + T] parsimony cost of the subtree below it."""


def infer_ancestral_genome(
    parent: IntArray, descendants: IntArray, compute_subtree_cost: SubtreeCostFunction, tracks: ContigIndex
) -> IntArray:
    """Return the [L] copy numbers that minimise the cost of the branch from `parent` plus that of the subtree.

    The genome keeps a copy of every locus that one of `descendants` [K, L] has, and regains nothing that `parent` lost.
    """
    locus_count = len(parent)
    is_retained = descendants.max(axis=0) > 0
    max_copy_number = int(max(parent.max(), descendants.max()))
    jump_sizes = np.arange(-max_copy_number, max_copy_number + 1, dtype=np.float32)[:, None]
    parent_jumps = compute_jumps(parent, tracks.is_contig_start)
    branch_cost = (1 + PARENT_TIEBREAK_WEIGHT) * np.abs(jump_sizes - parent_jumps.astype(np.float32))
    cost = (compute_subtree_cost(jump_sizes) + branch_cost).T
    is_zero_state = np.arange(max_copy_number + 1) == 0
    is_allowed = np.where(is_zero_state, ~is_retained[:, None], (is_retained | (parent > 0))[:, None])

    # The parent's copy numbers are already optimal on most tracks, so only the others are decoded.
    is_improvable = cost.argmin(axis=1) != parent_jumps + max_copy_number
    is_improvable[:locus_count] |= is_retained & (parent == 0)
    end_jump_indices = locus_count + np.arange(len(tracks.start_indices))
    has_improvable_locus = np.logical_or.reduceat(is_improvable[:locus_count], tracks.start_indices)
    genome = parent.copy()
    for track in np.flatnonzero(has_improvable_locus | is_improvable[end_jump_indices]):
        loci = slice(tracks.start_indices[track], tracks.start_indices[track] + tracks.lengths[track])
        genome[loci] = _decode_track(cost[loci], cost[end_jump_indices[track]], is_allowed[loci])
    return genome


def _decode_track(entry_cost: FloatArray, exit_cost: FloatArray, is_allowed: BoolArray) -> list[int]:
    """Return the minimum-cost copy numbers of one track among those that `is_allowed` [L, S] marks (Viterbi).

    `entry_cost` [L, J] is the cost of each jump into a locus, and `exit_cost` [J] that of the jump after the last.
    Jumps cannot be chosen independently, because a track starts and ends at zero and is never negative.
    """
    states, zero_jump_index = np.arange(is_allowed.shape[1]), is_allowed.shape[1] - 1
    jump_indices = zero_jump_index + states[:, None] - states
    transition_costs = np.where(is_allowed[:, :, None], entry_cost[:, jump_indices], np.inf)  # [L, to, from]
    best_cost, backpointers = transition_costs[0, :, 0], []
    for transition_cost in transition_costs[1:]:
        path_cost = best_cost + transition_cost
        backpointers.append(path_cost.argmin(axis=1))
        best_cost = path_cost[states, backpointers[-1]]
    reversed_path = [int((best_cost + exit_cost[zero_jump_index - states]).argmin())]
    while backpointers:
        reversed_path.append(backpointers.pop()[reversed_path[-1]])
    return reversed_path[::-1]
