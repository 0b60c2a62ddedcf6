"""The genome of each node of the fitted tree in every bin. Axes: K nodes, V nodes after refinement, U bins, W windows.

The search has placed events on the branches to the nearest window. They are refined on the pooled cells of all nodes
at once, so a node inherits its ancestors' events, however few its own cells.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.calling.event_costs import get_boundary_costs
from copymix_cli.calling.event_pursuit import BranchEvents, EventCosts, Forest, LeafData, pursue_events
from copymix_cli.calling.pseudobulk import PseudobulkMeans
from copymix_cli.calling.states import call_haplotype_a, find_staircase_bins, keep_lost_haplotypes, stack_haplotypes
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.tree import ROOT, TreeTopology
from copymix_cli.phylogeny.history import decompose_changes, postpone_reversed_losses
from copymix_cli.preprocess.usable_bins import UsableBins


@dataclass(frozen=True)
class NodeProfiles(TreeTopology):
    """The K fitted nodes, and then a leaf for each one whose own cells share an event that its children lack."""

    parent: IntArray  # [V]; the root is its own parent
    has_wgd: BoolArray  # [V]
    genomes: IntArray  # [V, H, U] copies of each haplotype, or their total; amplifications are measured
    source_nodes: IntArray  # [V] the fitted node that each is, or was split from
    cell_nodes: IntArray  # [K] the node that has the cells of each fitted node

    @cached_property
    def states(self) -> IntArray:
        """[V, U] total copy number."""
        return self.genomes.sum(axis=1, dtype=np.int16)

    def move_to_cell_nodes(self, values: np.ndarray, fill_value: float = 0) -> np.ndarray:
        """Return `values` [K] of the fitted nodes' cells as [V]."""
        moved = np.full(len(self), fill_value, values.dtype)
        moved[self.cell_nodes] = values
        return moved


def call_node_profiles(
    node_sums: FloatArray, bins: UsableBins, parameters: ModelParameters, germline: IntArray
) -> NodeProfiles:
    """Return the genomes, given each node's pooled cells `node_sums` [2, K, U] and the `germline` [U, 2]."""
    tree, genotypes, windows = parameters.tree, parameters.hmm.genotypes, bins.windows
    node_count, max_copy_number = len(tree), genotypes.max_copy_number
    window_states = windows.expand_to_bins(genotypes.total_copies.astype(np.int16)[tree.profiles])
    means = PseudobulkMeans.from_sums(node_sums, window_states, bins)
    corrected = _remove_shared_offsets(means, window_states, parameters.tie_groups)
    states = _refine_states(corrected, window_states, bins, parameters, germline.sum(axis=1))

    states = _round_breakpoint_bins(states, node_sums, bins.intervals.is_contig_start)

    # Amplifications are measured on all cells that share them.
    is_pooled = (tree.is_descendant & (tree.wgd_counts[:, None] == tree.wgd_counts)).astype(np.float32)
    has_own_event = (states[:node_count] != states[node_count:]).any(axis=1)
    if len(amplified := np.flatnonzero((states == max_copy_number).any(axis=0))):
        sums = np.zeros((2, *states.shape), np.float32)
        own_sums = node_sums[..., amplified] * (states[node_count:, amplified] == max_copy_number)
        sums[..., amplified] = np.hstack([is_pooled @ own_sums, own_sums])
        measured = PseudobulkMeans.from_sums(sums, states, bins, np.tile(means.bias_variance, (2, 1)))
        states = measured.call_amplifications(states, max_copy_number, bins.intervals.is_contig_start)
        states[node_count:][~has_own_event] = states[:node_count][~has_own_event]

    parent = np.append(tree.parent, np.arange(node_count))
    order = np.append(np.argsort(tree.is_descendant.sum(axis=0), kind="stable")[1:], node_count + np.arange(node_count))
    genomes = stack_haplotypes(states, None)
    postpone_reversed_losses(genomes, parent, order.tolist(), np.arange(len(parent)) >= node_count)
    if genotypes.is_phased:
        window_copies = np.tile(genotypes.haplotype_copies[tree.profiles], (2, 1, 1))
        genomes = stack_haplotypes(genomes[:, 0], call_haplotype_a(genomes[:, 0], window_copies, windows))
        genomes[ROOT] = germline.T
        for node in order:
            genomes[node] = keep_lost_haplotypes(genomes[node], genomes[parent[node]])

    is_split = (genomes[:node_count] != genomes[node_count:]).any(axis=(1, 2)) & (node_sums[1] > 0).any(axis=1)
    is_kept = np.append(np.ones(node_count, bool), is_split)
    return NodeProfiles(
        parent[is_kept],
        np.pad(tree.has_wgd, (0, node_count))[is_kept],
        genomes[is_kept],
        np.tile(np.arange(node_count), 2)[is_kept],
        np.where(is_split, node_count + np.cumsum(is_split) - 1, np.arange(node_count)),
    )


def _remove_shared_offsets(means: PseudobulkMeans, states: IntArray, tie_groups: IntArray) -> PseudobulkMeans:
    """Return `means` without the bias that the largest of each node's relatives shows, where both have equal `states`.

    A bias of nearly half a copy would otherwise take a small node across the midpoint by noise alone.
    """
    corrected, total_precision = means.mean.copy(), means.precision.sum(axis=1)
    for group in np.unique(tie_groups):
        nodes = np.flatnonzero(tie_groups == group)
        largest = nodes[total_precision[nodes].argmax()]
        nodes, offset = nodes[nodes != largest], means.mean[largest] - states[largest]
        reliability = 1 - 1 / (1 + means.precision[largest] * CALLING.min_offset_sd_copies**2)
        offset *= reliability * (np.abs(offset) < MODEL.max_mean_offset_copies)
        corrected[nodes] -= offset * (states[nodes] == states[largest])
    return replace(means, mean=corrected)


def _refine_states(
    means: PseudobulkMeans, window_states: IntArray, bins: UsableBins, parameters: ModelParameters, germline: IntArray
) -> IntArray:
    """Return the [2 K, U] states of each node, and then those of its own cells, from `window_states` [K, U].

    The events of one branch change all its cells by the same copies only up to the next WGD, so the tree is refined in
    levels: first the nodes without a WGD, then those after one, and so on.
    """
    tree, node_count, max_copy_number = parameters.tree, len(parameters.tree), parameters.hmm.genotypes.max_copy_number
    parent_states = np.minimum(window_states[tree.parent] << tree.has_wgd[:, None].astype(np.int16), max_copy_number)
    states = np.tile(germline.astype(np.int16), (2 * node_count, 1))
    for wgd_count in range(tree.wgd_counts.max() + 1):
        nodes = np.flatnonzero(tree.wgd_counts == wgd_count)
        rows = np.arange(len(nodes))
        top_nodes = (tree.is_descendant[:, nodes].T * tree.has_wgd * (tree.wgd_counts == wgd_count)).argmax(axis=1)
        founder_states = np.minimum(states[tree.parent[top_nodes]] << min(wgd_count, 1), max_copy_number)
        local_parent = np.where(nodes == top_nodes, -1, np.searchsorted(nodes, tree.parent[nodes]))
        forest, order = Forest.from_parents(np.append(local_parent, rows), np.append(np.full(len(rows), -1), rows))
        forest_nodes = np.argsort(order)

        found = decompose_changes((window_states - parent_states)[nodes, None], bins.intervals.is_contig_start)
        events = BranchEvents(forest_nodes[found.nodes], found.starts, found.stops, found.changes)
        data, redundancy = _build_leaf_data(means[nodes], tree.is_descendant[np.ix_(nodes, nodes)], max_copy_number)
        boundary_cost = get_boundary_costs(
            parameters.hmm, bins.windows, parent_states[nodes], CALLING.min_pooled_event_nats
        )
        event_counts = np.bincount(found.nodes, minlength=len(nodes)) + tree.has_wgd[nodes]
        branch_cost = _get_branch_costs(event_counts, boundary_cost, nodes == ROOT)
        costs = EventCosts(np.vstack([boundary_cost * redundancy[:, None], boundary_cost]), order, branch_cost[order])
        initial = founder_states + window_states[nodes] - parent_states[top_nodes]
        events = pursue_events(data, initial, forest, costs, bins.intervals.contigs, events)
        refined = np.tile(founder_states, (2, 1)) + events.accumulate_changes(forest, len(bins))[forest_nodes]
        states[np.append(nodes, node_count + nodes)] = np.clip(refined, 0, max_copy_number)
    return states


def _round_breakpoint_bins(states: IntArray, node_sums: FloatArray, is_contig_start: BoolArray) -> IntArray:
    """Return `states` [2 K, U], in which a bin that spans a breakpoint has the state of the larger part of it.

    Nodes with the same states in and beside the bin are measured together, so they stay equal.
    """
    rows, bins, triples = find_staircase_bins(states, is_contig_start)
    groups = np.unique(np.vstack([bins, triples]), axis=1, return_inverse=True)[1]
    copy_sum, weight = (np.bincount(groups, sums[rows % len(sums), bins])[groups] for sums in node_sums)
    left, middle, right = triples
    copies = np.where(weight > 0, copy_sum / np.maximum(weight, 1e-30), middle)
    nearer_neighbour = np.where(np.abs(copies - left) < np.abs(copies - right), left, right)
    states = states.copy()
    states[rows, bins] = np.where(
        np.abs(copies - middle) > CALLING.min_breakpoint_offset_copies, nearer_neighbour, middle
    )
    return states


def _build_leaf_data(
    means: PseudobulkMeans, is_descendant: BoolArray, max_copy_number: int
) -> tuple[LeafData, FloatArray]:
    """Return the nodes' Gaussian likelihoods, and the [K] factor by which their sum overstates each clade's evidence.

    Each node's variance includes the bias of the bin, which is the same in all of them and so should count once.
    """
    bias_variance = CALLING.min_offset_sd_copies**2 + means.bias_variance * means.mean**2
    weight = means.precision / (1 + means.precision * bias_variance)
    precision, typical_bias_variance = np.median(means.precision, axis=1), np.median(bias_variance, axis=1)
    pooled_weight = is_descendant @ precision / (1 + is_descendant @ (precision * typical_bias_variance))
    summed_weight = is_descendant @ (precision / (1 + precision * typical_bias_variance))
    states = np.arange(max_copy_number + 1, dtype=float)
    data = LeafData(
        means.mean.astype(np.float32),
        weight.astype(np.float32),
        np.zeros(weight.shape, np.float32),
        states,
        states**2 / 2,
        CALLING.max_pooled_bin_nats,
    )
    return data, np.maximum(summed_weight / (pooled_weight + 1e-9), 1)


def _get_branch_costs(event_counts: IntArray, boundary_cost: FloatArray, is_root: BoolArray) -> FloatArray:
    """Return the [2 K] cost of an event on the branch to each node, and then on that to each node's own cells.

    An event is likelier on a branch that has many, though never free. Where there are none, it needs a new node.
    """
    branch_cost = np.where(event_counts > 0, -np.log(np.maximum(event_counts, 1)), MODEL.node_penalty_nats)
    branch_cost = np.where(is_root, np.inf, np.maximum(branch_cost, -boundary_cost.min(axis=1)))
    return np.append(branch_cost, np.full(len(is_root), MODEL.node_penalty_nats))
