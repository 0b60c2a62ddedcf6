"""The copy number of each clone and subclone, which is that of a node of the history.

A subclone has the genome of its cells' most recent common ancestor. A clone has that of the node that is most like
its cells. The probability of its states is the variational posterior of the published model.
Axes: C clones, S subclones, V nodes, U bins, W windows, J states.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.calling.pseudobulk import PseudobulkMeans, PseudobulkSums
from copymix_cli.calling.states import find_loh, find_staircase_bins, mask_unknown_haplotypes
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.genome.germline import are_normal
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.variational.distributions import Dirichlet
from copymix_cli.model.variational.state import ProfilePrior
from copymix_cli.model.variational.updates import update_profiles, update_transitions
from copymix_cli.preprocess.usable_bins import UsableBins


@dataclass(frozen=True)
class CloneProfiles:
    """A state of -1 means that no cell has a value in the bin. States above the HMM's highest are measured."""

    state_posterior: FloatArray  # [C, U, J]
    emission_mean: FloatArray  # [C, U] in copies: the state plus its offset
    mean_copies: FloatArray  # [C, U] of all the clone's cells
    states: IntArray  # [C, U]
    is_normal: BoolArray  # [C]
    haplotype_a_copy_number: IntArray | None = None  # [C, U] with alleles; -1 where it is not known


@dataclass(frozen=True)
class SubcloneProfiles:
    """The same calls for each clone and subclone, in the order of `Clones.subclones`."""

    states: IntArray  # [S, U]
    haplotype_a_copy_number: IntArray | None  # [S, U]


def call_clone_profiles(
    sums: PseudobulkSums,
    bins: UsableBins,
    nodes: NodeProfiles,
    clones: Clones,
    max_copy_number: int,
    clone_has_haplotypes: BoolArray,
    subclone_has_haplotypes: BoolArray,
) -> tuple[CloneProfiles, SubcloneProfiles]:
    """Return the calls of the clones and of the subclones, with haplotypes where the [C, W] and [S, W] masks allow."""
    is_called = sums.whole_clone[1] > 0
    subclone_clones = [clones.names.index(subclone.clone) for subclone in clones.subclones]
    founders = np.array([subclone.mrca for subclone in clones.subclones])
    states = np.where(is_called, nodes.states[clones.medoid_nodes], -1)
    subclone_states = np.where(is_called[subclone_clones], nodes.states[founders], -1)
    a_copies = subclone_a_copies = None
    if nodes.genomes.shape[1] > 1:
        expand_to_bins, node_a_copies = bins.windows.expand_to_bins, nodes.genomes[:, 0]
        a_copies = mask_unknown_haplotypes(
            states, node_a_copies[clones.medoid_nodes], expand_to_bins(clone_has_haplotypes)
        )
        subclone_a_copies = mask_unknown_haplotypes(
            subclone_states, node_a_copies[founders], expand_to_bins(subclone_has_haplotypes)
        )

    means = _pool_matching_nodes(sums, bins, nodes, clones, max_copy_number)
    state_posterior, emission_mean = _infer_state_posterior(means, bins.intervals.contigs, max_copy_number)
    mean_copies = np.divide(
        sums.whole_clone[0], sums.whole_clone[1], out=np.full_like(emission_mean, np.nan), where=is_called
    )
    is_normal = are_normal(states, bins.intervals, bins.layout, find_loh(states, a_copies))
    return (
        CloneProfiles(state_posterior, emission_mean, mean_copies, states, is_normal, a_copies),
        SubcloneProfiles(subclone_states, subclone_a_copies),
    )


def reassign_breakpoint_bins(state_posterior: FloatArray, copies: FloatArray, is_contig_start: BoolArray) -> FloatArray:
    """Return `state_posterior` [C, U, J], with the mass of bins that span a breakpoint moved to the adjacent states.

    Such a bin has a state between its neighbours', and non-integer `copies` [C, U].
    """
    clones, bins, triples = find_staircase_bins(state_posterior.argmax(axis=2), is_contig_start)
    spans_breakpoint = np.abs(copies[clones, bins] - triples[1]) > CALLING.min_breakpoint_offset_copies
    clones, bins, (left, middle, right) = clones[spans_breakpoint], bins[spans_breakpoint], triples[:, spans_breakpoint]
    right_fraction = np.clip((copies[clones, bins] - left) / (right - left), 0, 1)
    result, mass = state_posterior.copy(), state_posterior[clones, bins, middle]
    result[clones, bins, middle] = 0
    result[clones, bins, left] += mass * (1 - right_fraction)
    result[clones, bins, right] += mass * right_fraction
    return result


def _pool_matching_nodes(
    sums: PseudobulkSums, bins: UsableBins, nodes: NodeProfiles, clones: Clones, max_copy_number: int
) -> PseudobulkMeans:
    """Return the [C, U] mean of each clone's cells in the nodes that have its state.

    Cells of other clones with that state and as many WGDs make up for what a small clone lacks in precision.
    """
    node_states = np.minimum(nodes.states, max_copy_number)
    cell_states, wgd_counts = node_states[nodes.cell_nodes], nodes.wgd_counts[nodes.cell_nodes]
    pooled = np.empty(sums.whole_clone.shape)
    for clone, (node, has_node) in enumerate(zip(clones.medoid_nodes, clones.has_node, strict=True)):
        is_relative = ~has_node & (wgd_counts == nodes.wgd_counts[node])
        is_match = cell_states == node_states[node]
        own, relatives = (
            np.einsum("iku,ku->iu", sums.matching_node[:, is_member], is_match[is_member])
            for is_member in (has_node, is_relative)
        )
        full_weight = 1 / (CALLING.min_offset_sd_copies**2 * bins.windows.scaled_bin_exposure)
        borrowed_fraction = np.clip((full_weight - own[1]) / (relatives[1] + 1e-9), 0, 1)
        matching = own + relatives * borrowed_fraction * (node_states[node] < max_copy_number)
        pooled[:, clone] = np.where(matching[1] > 0, matching, sums.whole_clone[:, clone])
    return PseudobulkMeans.from_sums(pooled, node_states[clones.medoid_nodes], bins)


def _infer_state_posterior(
    means: PseudobulkMeans, contigs: ContigIndex, max_copy_number: int
) -> tuple[FloatArray, FloatArray]:
    """Return the [C, U, J] state marginals and the [C, U] emission means, after one update of the transition matrix."""
    state_count = max_copy_number + 1
    offset_variance = CALLING.min_offset_sd_copies**2 + means.bias_variance[..., None] * np.arange(state_count) ** 2
    offset_variance[..., -1] += np.maximum(means.mean - max_copy_number, 0) ** 2  # it stands for all higher states
    # As if every state had already been seen in an equal part of the bins.
    stay_pseudocount = max(len(contigs.is_contig_start) / state_count, 2 * max_copy_number)
    transitions = Dirichlet(CALLING.transition_pseudocount + stay_pseudocount * np.eye(state_count + 1, state_count))
    prior = ProfilePrior(contigs, transitions, offset_variance)
    statistics = means.mean * means.precision, means.precision
    initial_profiles = update_profiles(prior, transitions, *statistics)
    profiles = update_profiles(prior, update_transitions(prior, initial_profiles), *statistics)
    return reassign_breakpoint_bins(
        profiles.marginals, means.mean, contigs.is_contig_start
    ), profiles.emission_mean.mean
