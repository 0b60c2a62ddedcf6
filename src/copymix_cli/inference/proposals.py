"""The move on one node: refit its profile to its cells and its neighbours, and propose children.

An edit replaces one run of windows, and a gain is an increase of the objective in nats, not of copy number.
Axes: N cells, n cells with posterior in the node, K nodes, W windows, E edits, R children.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.edits import ProfileEdits, find_differing_runs
from copymix_cli.inference.overrides import is_single_cell_leaf
from copymix_cli.inference.splits import find_shared_events, propose_children, propose_pca_splits, propose_snv_split
from copymix_cli.inference.topology import get_neighbour_profiles
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.tree import ROOT, Tree


@dataclass(frozen=True)
class NodeProposal:
    """A node's new profile, and any new children."""

    profile: IntArray  # [W]
    child_profiles: IntArray  # [R, W]
    child_fractions: FloatArray  # [R] of the node's weight
    initial_log_odds: FloatArray | float = 0.0  # [N] of a child against the node, until SNVs are evaluated on it

    @classmethod
    def from_profile(cls, profile: IntArray) -> NodeProposal:
        """Return the proposal without children."""
        return cls(profile, profile[None][:0], np.empty(0))


def propose_node_update(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior, tree: Tree, node: int, allow_split: bool
) -> NodeProposal:
    """Return the proposal for `node`. `tree` is that of `parameters`, with any profiles that were refitted since.

    If depth and alleles suggest no child, SNVs may suggest one with the node's own profile.
    """
    proposal = _propose_from_windows(data, parameters, posterior, tree, node, allow_split)
    if not allow_split or data.snvs is None or len(proposal.child_profiles):
        return proposal
    if (split := propose_snv_split(data.snvs, posterior.node_members[node])) is None:
        return proposal
    child_cells, child_fraction = split
    log_odds = np.full(len(data), -SEARCH.snv_split_log_odds, np.float32)
    log_odds[child_cells] = SEARCH.snv_split_log_odds
    return NodeProposal(proposal.profile, proposal.profile[None], np.array([child_fraction]), log_odds)


def _propose_from_windows(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior, tree: Tree, node: int, allow_split: bool
) -> NodeProposal:
    """Apply each contig's best improving edit, except at the root. Propose children from the unchanged contigs."""
    profile, hmm, model = tree.profiles[node], parameters.hmm, parameters.node_emission_models[node]
    if is_single_cell_leaf(posterior.node_sizes[node], len(tree.get_children(node))):
        return NodeProposal.from_profile(profile)
    rows = np.flatnonzero(posterior.log_probability[node] > SEARCH.min_log_posterior)
    is_member, scale = posterior.labels[rows] == node, posterior.node_scales[node, rows]
    allow_split &= is_member.sum() > 1

    parent_profile, child_profiles = get_neighbour_profiles(tree, node, hmm.genotypes)
    targets = [] if node == ROOT else [parent_profile, *child_profiles]
    split_masks, shared_events = np.empty((0, len(rows)), bool), np.empty((3, 0), int)
    if len(rows):
        emissions = model.compute_emissions(data, rows, scale)
        if node != ROOT and is_member.any():
            pooled = emissions.pool_log_likelihood(is_member)
            targets += [hmm.decode_viterbi(pooled, reference) for reference in (profile, parent_profile)]
        if allow_split:
            shared_events = find_shared_events(emissions.decode_private_events(profile).delta_states[is_member], hmm)
            split_masks = propose_pca_splits(data, rows, scale, model.get_profile_means(profile))
            targets += [
                hmm.decode_viterbi(emissions.pool_log_likelihood(split_mask), profile) for split_mask in split_masks
            ]
    edits = _build_edits(profile, targets, shared_events, hmm)
    if not len(edits):
        return NodeProposal.from_profile(profile)

    cell_gains = edits.compute_cell_gains(emissions) if len(rows) else np.empty((len(edits), 0), np.float32)
    branch_gains, new_branch_gains = edits.compute_parent_gains(np.array([parent_profile, profile]))
    children = tree.get_children(node)
    for has_wgd in set(tree.has_wgd[children].tolist()):
        branch_gains += edits.compute_child_gains(tree.profiles[children[tree.has_wgd[children] == has_wgd]], has_wgd)
    total_gains = branch_gains + _sum_mixture_gains(posterior, node, rows, cell_gains)
    is_applied = edits.select_best_per_contig(total_gains) & (node != ROOT)
    refitted = edits.apply_edits(is_applied)

    is_on_unedited_contig = ~np.isin(edits.contig_indices, edits.contig_indices[is_applied])
    if not allow_split or not is_on_unedited_contig.any():
        return NodeProposal.from_profile(refitted)
    new_children, fractions = propose_children(
        edits[is_on_unedited_contig],
        cell_gains[is_on_unedited_contig][:, is_member],
        -new_branch_gains[is_on_unedited_contig],
        split_masks[:, is_member],
    )
    return NodeProposal(refitted, np.where(new_children == profile, refitted, new_children), fractions)


def _build_edits(profile: IntArray, targets: list[IntArray], shared_events: IntArray, hmm: EventHmm) -> ProfileEdits:
    """Return the edits of `profile` towards each of `targets`, and for `shared_events` [3, events].

    The rows of `shared_events` are the delta state, the start window and the end window.
    """
    target_profiles = np.array(targets, np.int16).reshape(-1, len(profile))
    shifted_profiles = hmm.genotypes.genotype_after_delta[profile].T  # [states, W], in the rows after the targets
    event_runs = shared_events + np.array([[len(target_profiles)], [0], [0]])
    runs = np.hstack([find_differing_runs(profile, target_profiles, hmm), event_runs])
    return ProfileEdits.from_runs(profile, np.vstack([target_profiles, shifted_profiles]), runs, hmm)


def _sum_mixture_gains(posterior: NodePosterior, node: int, rows: IntArray, cell_gains: FloatArray) -> FloatArray:
    """Return the [E] change of the cells' log-likelihood, marginalised over all nodes."""
    other_nodes = np.delete(posterior.log_probability[:, rows], node, axis=0)
    other_nodes_log_probability = np.logaddexp.reduce(other_nodes, axis=0, initial=-1e9)
    return (
        np.logaddexp(other_nodes_log_probability, posterior.log_probability[node, rows] + cell_gains)
        .astype(np.float32)
        .sum(axis=1)
    )
