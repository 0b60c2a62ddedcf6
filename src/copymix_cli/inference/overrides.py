"""Every rule by which the search departs from its objective. docs/model.md lists them.

Each compensates for something that the model lacks, which its docstring names. A cell's scale converts its relative
depth to copies. Axes: N cells, K nodes, and F tie groups: sets of similar nodes that share emission means.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import CLONES, OVERRIDES
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CONTIG_START, INTERIOR
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.tree import ROOT

# Rules on a cell's likelihood


def forbid_wgd_of_overdispersed_cells(
    data: WindowData, distance: FloatArray, group_ploidy: FloatArray, scale: FloatArray
) -> FloatArray:
    """Return the group-to-cell `distance` [F, N], infinite where a group would double an overdispersed cell's `scale`.

    That is where `group_ploidy` [F] exceeds sqrt(2) * scale, provided that some group is within that factor. Such a
    cell has correlated bias, which a higher ploidy always fits better, so its cluster's evidence decides its ploidy.
    """
    log2_ratio = np.log2(group_ploidy[:, None] / scale)
    has_group_at_scale = (np.abs(log2_ratio) < 1 / 2).any(axis=0)
    is_overdispersed = data.poisson_variance < data.unit_variance / 2
    return np.where(has_group_at_scale & is_overdispersed & (log2_ratio > 1 / 2), np.inf, distance)


def compute_private_wgd_bonus(
    data: WindowData, parameters: ModelParameters, log_likelihood: FloatArray, node_scales: FloatArray
) -> FloatArray:
    """Return the [K, N] nats that a cell gains by a private WGD, in nodes of much lower ploidy than its best node.

    The bonus is computed on the best node with a scale below the best scale / sqrt(2), and applies to all such nodes.
    The event HMM has no WGD state, so without it biased cells would drift to the node of highest ploidy.
    """
    best_scale = node_scales[log_likelihood.argmax(axis=0), np.arange(len(data))]
    is_lower_ploidy = (node_scales > 0) & (node_scales < best_scale / np.sqrt(2))
    best_lower_node = np.where(is_lower_ploidy, log_likelihood, -np.inf).argmax(axis=0)
    best_lower_node = np.where(is_lower_ploidy.any(axis=0), best_lower_node, -1)
    penalty = MODEL.wgd_penalty_nats * OVERRIDES.private_wgd_penalty_fraction
    bonus = np.zeros(len(data), np.float32)
    for node in np.unique(best_lower_node[best_lower_node >= 0]):
        rows = np.flatnonzero(best_lower_node == node)
        profile = parameters.hmm.genotypes.genotype_after_wgd[parameters.tree.profiles[[node]]]
        doubled = parameters.integer_emission_model.compute_log_likelihoods(
            data, rows, 2 * node_scales[node, rows], profile
        )
        bonus[rows] = np.maximum(doubled[0] - penalty - log_likelihood[node, rows], 0)
    return bonus * is_lower_ploidy


def compress_snv_log_likelihood(log_likelihood: FloatArray) -> FloatArray:
    """Return `log_likelihood` [K, N] relative to each cell's best node, with large differences made logarithmic.

    Errors in which nodes carry each SNV add up over thousands of sites, and favour the nodes with most SNV reads. After
    compression, SNVs resolve an ambiguous assignment, but cannot outweigh a large log-likelihood ratio of depth.
    """
    linear_range_nats = OVERRIDES.max_linear_snv_nats
    return -linear_range_nats * np.log1p((log_likelihood.max(axis=0) - log_likelihood) / linear_range_nats)


# Rules on a node's profile


def is_single_cell_leaf(cell_count: int, child_count: int) -> bool:
    """Test for a leaf with one cell. It is not refitted, as its branch events and private events are unidentifiable."""
    return cell_count == 1 and child_count == 0


# Rules on the removal of a node


@dataclass(frozen=True)
class NodeRemoval:
    """The best way to remove one node, and what the objective loses by it."""

    node: int
    merge_target: int  # the node that gets its weight
    children: IntArray
    new_parent: IntArray  # [K] the topology afterwards
    rows: IntArray  # the cells with any posterior in the node
    expected_cell_count: float
    likelihood_loss: float  # nats, of the cells
    node_loss: float  # nats: `likelihood_loss`, less the node's branch and penalty
    children_loss: float  # nats, of the children's branches


def override_removal_loss(
    removal: NodeRemoval,
    parameters: ModelParameters,
    weights: FloatArray,
    branch_log_prior: FloatArray,
    snv_log_likelihood: FloatArray | None,
    min_leaf_cell_count: int,
) -> float:
    """Return the objective's loss in nats if the node is removed, after the rules. It is removed if this is <= 0.

    Where single-cell leaves are allowed, a distant node gets a floor. An undersized leaf is capped at 0. Without SNV
    evidence, a difference only in single windows gives 0, and recurrent events lose their likelihood term.
    `weights` [K] are the current mixture weights, `branch_log_prior` is [K, K] and `snv_log_likelihood` [K, N].
    """
    node, target = removal.node, removal.merge_target
    profiles, hmm, loss = parameters.tree.profiles, parameters.hmm, removal.node_loss
    if min_leaf_cell_count == 1 and removal.expected_cell_count > 0.5 and _are_profiles_distant(profiles, node, target):
        loss = max(loss, MODEL.node_penalty_nats)
    loss += removal.children_loss
    if not len(removal.children) and removal.expected_cell_count < min_leaf_cell_count - 0.5:
        return min(loss, 0)
    if loss <= 0 or _has_snv_evidence(removal, snv_log_likelihood):
        return loss
    if _differs_only_in_single_windows(profiles[[node, target]], hmm):
        return 0
    if min_leaf_cell_count > 1 and _is_explained_by_recurrence(removal, parameters, weights, branch_log_prior):
        # Exclude the likelihood term, so that only the branch priors can retain the node, as an ancestor.
        return 0 if (removal.children == target).all() else loss - max(removal.likelihood_loss, 0)
    return loss


def _are_profiles_distant(profiles: IntArray, node: int, target: int) -> bool:
    """Test whether `node` differs from `target` in enough windows to be another clone. Fewer suffice from the root."""
    min_distance = MODEL.min_distinct_fraction if target == ROOT else CLONES.max_within_clone_distance
    return bool((profiles[node] != profiles[target]).mean() >= min_distance)


def _has_snv_evidence(removal: NodeRemoval, snv_log_likelihood: FloatArray | None) -> bool:
    """Test whether SNVs separate the node from its merge target, in which case the rules on depth do not apply."""
    if snv_log_likelihood is None:
        return False
    gain = (snv_log_likelihood[removal.node] - snv_log_likelihood[removal.merge_target])[removal.rows].sum()
    return bool(gain > OVERRIDES.min_snv_gain * MODEL.node_penalty_nats)


def _differs_only_in_single_windows(profile_pair: IntArray, hmm: EventHmm) -> bool:
    """Test whether two profiles [2, W] never differ in two adjacent windows, or in a whole arm.

    One window may be a bin that spans a breakpoint or has a bias of its own, and noise then splits a clone between two
    states. A shared focal event has several windows, as both its breakpoints are found before the search.
    """
    differs, is_arm_start = profile_pair[0] != profile_pair[1], hmm.boundary_type != INTERIOR
    is_whole_arm, has_differing_neighbour = is_arm_start & np.roll(is_arm_start, -1), np.roll(differs, 1)
    return not (differs & (is_whole_arm | (has_differing_neighbour & ~hmm.contigs.is_contig_start))).any()


def _is_explained_by_recurrence(
    removal: NodeRemoval, parameters: ModelParameters, weights: FloatArray, branch_log_prior: FloatArray
) -> bool:
    """Test whether independent recurrences of the node's events in the merge target explain the node's weight.

    The threshold is factor * p**exponent, where p is the probability of the events in one cell. It is a heuristic
    correction for hotspots, which the event prior does not model.
    """
    node, target, profiles = removal.node, removal.merge_target, parameters.tree.profiles
    prior_odds = np.exp(branch_log_prior[target, node] - branch_log_prior[target, target])
    probability = max(prior_odds, _get_missegregation_probability(profiles[node], profiles[target], parameters.hmm))
    max_weight = OVERRIDES.recurrence_factor * probability**OVERRIDES.recurrence_exponent * weights[target]
    return bool(weights[node] < max_weight)


def _get_missegregation_probability(profile: IntArray, reference: IntArray, hmm: EventHmm) -> float:
    """Return the rate of whole-chromosome events if `profile` gains or loses one chromosome; otherwise 0.

    That is a single change of one copy, of a whole contig or from a breakpoint of `reference` to its end. A gap of one
    window in it is taken for bias.
    """
    total_copies, is_contig_start = hmm.genotypes.total_copies, hmm.contigs.is_contig_start
    change = np.abs(total_copies[profile] - total_copies[reference])
    is_inner = ~is_contig_start[1:-1] & ~is_contig_start[2:]
    change[1:-1] = np.where(is_inner & (change[:-2] * change[2:] == 1), 1, change[1:-1])
    _, starts, ends = find_nonzero_runs(change[None], is_contig_start)
    if len(starts) != 1 or change[starts[0]] > 1:
        return 0
    is_at_telomere = np.append(is_contig_start, True)[[starts[0], ends[0]]]
    inner_boundary = ends[0] if is_at_telomere[0] else starts[0]
    if not is_at_telomere.all() and (
        not is_at_telomere.any() or reference[inner_boundary] == reference[inner_boundary - 1]
    ):
        return 0
    return float(hmm.prior.entry_probability[CONTIG_START, hmm.genotypes.is_broad].mean())
