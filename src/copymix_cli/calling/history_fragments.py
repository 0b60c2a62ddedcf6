"""The parts of the history that blocks of cells contribute, and their assembly. Axes: V nodes, U bins, H haplotypes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from copymix_cli.calling.cell_groups import CellGroup
from copymix_cli.calling.event_pursuit import Forest
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.calling.states import keep_lost_haplotypes, stack_haplotypes
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.tree import ROOT
from copymix_cli.phylogeny.history import NO_NODE, Events, History, decompose_changes, postpone_reversed_losses


@dataclass(frozen=True)
class HistoryFragment:
    """Subtrees that hang from fitted nodes. A leaf is a cell, or a fitted node. The fields but `events` are [V]."""

    parent: IntArray  # within the fragment; -1 for a child of its `references`
    references: IntArray  # the fitted node above
    cells: IntArray  # -1 for any other node
    child_nodes: IntArray  # the fitted node that a leaf is; -1 for any other node
    has_wgd: BoolArray
    support: FloatArray
    branch_length: IntArray
    events: Events


def build_fragment(
    forest: Forest,
    node_groups: IntArray,
    support: FloatArray,
    states: IntArray,
    leaf_genomes: IntArray,
    groups: list[CellGroup],
    group_genomes: IntArray,
    is_contig_start: BoolArray,
    max_copy_number: int,
) -> HistoryFragment:
    """Return the fragment of `forest`, without its internal branches that have no event.

    `states` [V, U] are capped at `max_copy_number`. The rows of `leaf_genomes` are the cells of `groups`, then their
    child nodes. `group_genomes` [groups, H, U] are those that the groups start from.
    """
    node_count, is_leaf, subtree_starts = len(forest), forest.leaf_rows >= 0, forest.subtree_starts
    parent = np.where(forest.parent >= 0, forest.parent, node_count + node_groups)
    genomes = np.vstack([leaf_genomes[forest.leaf_rows], group_genomes])
    top_down = range(node_count - 1, -1, -1)
    for node in np.flatnonzero(~is_leaf)[::-1].tolist():
        leaf_rows = forest.leaf_rows[subtree_starts[node] : node]
        genomes[node] = _get_ancestral_genome(
            states[node], genomes[parent[node]], leaf_genomes, leaf_rows[leaf_rows >= 0], max_copy_number
        )
    postpone_reversed_losses(genomes, parent, top_down, is_leaf)
    events = decompose_changes(genomes[:node_count] - genomes[parent], is_contig_start)
    totals = [genomes[nodes, :, events.starts].sum(axis=1) for nodes in (events.nodes, parent[events.nodes])]
    branch_length = np.bincount(events.nodes[np.minimum(*totals) < max_copy_number], minlength=node_count)

    is_kept, parent = is_leaf | (np.bincount(events.nodes, minlength=node_count) > 0), forest.parent.copy()
    for node in top_down:
        if parent[node] >= 0 and not is_kept[parent[node]]:
            parent[node] = parent[parent[node]]
    new_index = np.append(np.cumsum(is_kept) - 1, -1)
    cells, child_nodes = (
        np.concatenate([getattr(group, name) for group in groups]) for name in ("cells", "child_nodes")
    )
    references, has_wgd = np.array([(group.reference, group.has_wgd) for group in groups])[node_groups[is_kept]].T
    return HistoryFragment(
        new_index[parent[is_kept]],
        references,
        np.pad(cells, (0, len(child_nodes) + 1), constant_values=-1)[forest.leaf_rows[is_kept]],
        np.pad(child_nodes, (len(cells), 1), constant_values=-1)[forest.leaf_rows[is_kept]],
        has_wgd > 0,
        support[is_kept],
        branch_length[is_kept] + has_wgd,
        events._replace(nodes=new_index[events.nodes]),
    )


def assemble_history(
    nodes: NodeProfiles,
    node_support: FloatArray,
    node_wgd_probability: FloatArray,
    fragments: Sequence[HistoryFragment],
    cell_rows: IntArray,
    cell_wgd_probability: FloatArray,
    is_contig_start: BoolArray,
) -> History:
    """Return the history, in which the fitted `nodes` keep their indices.

    The two arrays after `nodes` have a value for each of them, and the two after `fragments` one for each cell.
    """
    node_count = len(nodes) + sum(int((fragment.child_nodes < 0).sum()) for fragment in fragments)
    parent, cells, branch_length = np.full(node_count, NO_NODE), np.full(node_count, -1), np.zeros(node_count, int)
    has_wgd, support = np.zeros(node_count, bool), np.full(node_count, np.nan)
    events, next_node = [decompose_changes(nodes.genomes[[ROOT]], is_contig_start)], len(nodes)
    for fragment in fragments:
        is_new = fragment.child_nodes < 0
        index = np.where(is_new, next_node + np.cumsum(is_new) - 1, fragment.child_nodes)
        next_node += int(is_new.sum())
        references = np.where(fragment.references < len(nodes), fragment.references, ROOT)
        parent[index] = np.where(fragment.parent >= 0, index[fragment.parent], references)
        cells[index], has_wgd[index] = fragment.cells, fragment.has_wgd
        support[index], branch_length[index] = fragment.support, fragment.branch_length
        events.append(fragment.events._replace(nodes=index[fragment.events.nodes]))
    support[1 : len(nodes)] = node_support[1:]
    wgd_probability = np.append(cell_wgd_probability, 0)[cells]
    wgd_probability[: len(nodes)] = node_wgd_probability
    rows = np.append(cell_rows, -1)[cells]
    return History(parent, rows, has_wgd, wgd_probability, support, branch_length, Events.concatenate(events))


def _get_ancestral_genome(
    states: IntArray, parent: IntArray, leaf_genomes: IntArray, leaf_rows: IntArray, max_copy_number: int
) -> IntArray:
    """Return the [H, U] genome with the capped `states` [U], which is that of `parent` wherever its states are.

    In any other bin, it is the median of those of its leaves, `leaf_genomes[leaf_rows]`, that have the same state.
    """
    genome = parent.copy()
    bins = np.flatnonzero(states != np.minimum(parent.sum(axis=0), max_copy_number))
    genome[0, bins] = states[bins]
    if len(genome) > 1:
        leaves = leaf_genomes[leaf_rows[:, None], :, bins]  # [leaves, bins, H]
        is_match = leaves.sum(axis=2) == states[bins]
        sorted_a_copies = np.sort(np.where(is_match, leaves[..., 0], states[bins]), axis=0)
        a_copies = sorted_a_copies[np.maximum(is_match.sum(axis=0) - 1, 0) // 2, np.arange(len(bins))]
        a_copies = np.where(is_match.any(axis=0), a_copies, np.minimum(parent[0, bins], states[bins]))
        genome[:, bins] = keep_lost_haplotypes(stack_haplotypes(states[None, bins], a_copies[None])[0], parent[:, bins])
    return genome
