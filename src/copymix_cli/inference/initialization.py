"""A first tree from clusters of cells, and the cohort's bias, noise and centromeres that it reveals.

Axes: N cells, W windows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.e_step import decode_private_events
from copymix_cli.inference.k_means import embed_cells, run_k_means
from copymix_cli.inference.local_search import SearchState, reassign_and_prune, run_iteration
from copymix_cli.model.background import estimate_background_sd
from copymix_cli.model.bias_factors import BiasFactors, fit_bias_factors
from copymix_cli.model.data import WindowData
from copymix_cli.model.emissions import EmissionModel
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CENTROMERE
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.m_step import estimate_allelic_imbalance, get_cell_genotypes, update_cell_parameters
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.scale import fit_robust_scales
from copymix_cli.model.tied_means import TiedEmissionMeans
from copymix_cli.model.tree import ROOT, Tree
from copymix_cli.ploidy.constraints import PloidyConstraints, get_baseline_profile, split_by_given_ploidy
from copymix_cli.ploidy.estimation import estimate_ploidies
from copymix_cli.runtime.executor import Executor


def cluster_cells(data: WindowData) -> IntArray:
    """Return the [N] labels of the initial k-means clusters, which are the same for every seed."""
    cluster_count = min(SEARCH.initial_cluster_count, len(data))
    return run_k_means(embed_cells(data.depth, data.exposure), cluster_count, np.random.default_rng(0))


def build_germline_parameters(hmm: EventHmm, germline: IntArray, gc_loadings: FloatArray) -> ModelParameters:
    """Return the parameters before any cell is seen: a tree of the `germline` [W] alone, and GC as the only bias."""
    tree, weights = Tree.from_profiles(germline[None]), np.ones(1)
    tied_means = TiedEmissionMeans.from_profiles(hmm.genotypes, tree.profiles, weights)
    imbalance = hmm.genotypes.attenuate_imbalance(1)
    return ModelParameters(tree, weights, hmm, tied_means, imbalance, BiasFactors.from_loadings(gc_loadings))


def fit_initial_tree(
    data: WindowData,
    parameters: ModelParameters,
    labels: IntArray,
    ploidy_constraints: PloidyConstraints,
    min_leaf_cell_count: int,
    executor: Executor,
) -> SearchState:
    """Return a tree with a node for each cluster of `labels` [N], after one iteration without splits.

    Of `parameters`, the tree's root, the event HMM and the allelic imbalance are used.
    """
    germline, genotypes = parameters.tree.profiles[ROOT], parameters.hmm.genotypes
    labels = split_by_given_ploidy(labels, data.given_ploidy)
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    scale, profiles = np.empty(len(data), np.float32), [germline]
    for rows, estimate in zip(clusters, estimate_ploidies(data, clusters, ploidy_constraints), strict=True):
        ploidy, depth = estimate.candidates[0], estimate.profile.segmented_depth
        means = np.minimum(np.where(np.isnan(depth), np.inf, depth * ploidy), genotypes.max_copy_number)
        cell_means = np.tile(means.astype(np.float32), (len(rows), 1))
        scale[rows] = fit_robust_scales(data, rows, cell_means, genotypes.max_copy_number)
        baseline = get_baseline_profile(germline, ploidy, genotypes)
        profiles.append(decode_cluster_profile(data, parameters.integer_emission_model, rows, scale[rows], baseline))
    tree = Tree.from_profiles(_align_unobserved_haplotypes(np.array(profiles), data, clusters, genotypes))
    tied_means = TiedEmissionMeans.from_profiles(genotypes, tree.profiles, np.array([0, *map(len, clusters)]))
    parameters = replace(parameters, tree=tree, weights=np.full(len(tree), 1 / len(tree)), tied_means=tied_means)
    state = reassign_and_prune(data, parameters, scale, min_leaf_cell_count, executor)
    return run_iteration(data, state, executor, update_parameters=True, allow_split=False)


def decode_cluster_profile(
    data: WindowData, model: EmissionModel, rows: IntArray, scale: FloatArray, reference: IntArray
) -> IntArray:
    """Return the [W] Viterbi profile of the cells `rows`, as events from `reference`. Large clusters are tempered."""
    log_likelihood = model.compute_emissions(data, rows, scale).pool_log_likelihood(np.ones(len(rows), bool))
    tempering = np.float32(min(1, SEARCH.initial_profile_cell_count / len(rows)))
    return model.hmm.decode_viterbi(log_likelihood * tempering, reference)


def calibrate_measurements(
    data: WindowData, uncorrected: WindowData, gc_loadings: FloatArray, state: SearchState, executor: Executor
) -> tuple[WindowData, SearchState, IntArray]:
    """Estimate background, bias factors, phasing error and noise from the residuals about `state`.

    `uncorrected` has the depth of `data` before any cell's own background or bias was removed. Returns the corrected
    data, the state with the new parameters and its old posterior, and the cells' [N, W] delta states.
    """
    parameters, posterior = state.parameters, state.posterior
    delta_states = decode_private_events(data, parameters, posterior, executor).delta_states
    corrected, scores = parameters.bias_factors.remove_strong_factors(uncorrected)
    data = replace(corrected, variance_coefficients=data.variance_coefficients, alleles=data.alleles)
    expected_depth = parameters.node_means[posterior.labels] / posterior.scale[:, None]
    is_uncapped = (parameters.node_means < parameters.hmm.genotypes.max_copy_number)[posterior.labels]
    background_sd = estimate_background_sd(data, expected_depth, (delta_states == 0) & is_uncapped)
    bias_factors = fit_bias_factors(gc_loadings, data, expected_depth, scores @ parameters.bias_factors.loadings)
    data = replace(data, depth=bias_factors.remove_strong_factors(uncorrected)[0].depth)
    parameters = replace(parameters, bias_factors=bias_factors, background_sd=background_sd)
    if data.alleles:
        cell_genotypes = get_cell_genotypes(parameters, posterior.labels, delta_states)
        imbalance = estimate_allelic_imbalance(data.alleles, parameters.hmm.genotypes, cell_genotypes)
        parameters = replace(parameters, allelic_imbalance=imbalance)
    data, _, _ = update_cell_parameters(data, parameters, posterior, delta_states)
    return data, replace(state, parameters=parameters), delta_states


def infer_centromeres(hmm: EventHmm, delta_states: IntArray, lacks_centromere: BoolArray) -> EventHmm:
    """Return `hmm` with a centromere in each contig that `lacks_centromere` [W], where private arm events end.

    Events on both arms, or of both signs, must end there: the breakpoint of a subclone has one arm and one sign.
    """
    contigs = hmm.contigs
    signs = np.sign(hmm.genotypes.deltas.sum(axis=1)).astype(np.int8)[delta_states]
    rows, starts, ends = find_nonzero_runs(signs, contigs.is_contig_start)
    is_telomere = np.append(contigs.is_contig_start, True)
    is_arm_event = is_telomere[starts] != is_telomere[ends]
    arm_and_sign = 2 * is_telomere[starts] + (signs[rows, starts] > 0)
    inner_boundary = np.where(is_telomere[starts], ends, starts)
    counts = np.zeros((4, len(is_telomere)), int)
    np.add.at(counts, (arm_and_sign[is_arm_event], inner_boundary[is_arm_event]), 1)
    minority_count = (counts.sum(axis=0) - counts.max(axis=0))[:-1] * lacks_centromere
    best_boundaries = np.lexsort((-minority_count, contigs.contig_indices))[contigs.start_indices]
    boundary_type = hmm.boundary_type.copy()
    boundary_type[best_boundaries[minority_count[best_boundaries] > 1]] = CENTROMERE
    return replace(hmm, boundary_type=boundary_type)


def _align_unobserved_haplotypes(
    profiles: IntArray, data: WindowData, clusters: Sequence[IntArray], genotypes: Genotypes
) -> IntArray:
    """Return `profiles` [1 + clusters, W], with the haplotypes of contigs without allele reads taken from relatives.

    The germline comes first. A gain or loss follows the most similar cluster that has reads and the same total. On an
    arbitrary haplotype, a shared event would look like two mirrored ones.
    """
    if data.alleles is None:
        return profiles
    has_reads = np.array([data.alleles.read_count[rows].any(axis=0) for rows in clusters])
    is_covered = np.logical_or.reduceat(has_reads, data.contigs.start_indices, axis=1)[:, data.contigs.contig_indices]
    aligned, totals = profiles.copy(), genotypes.total_copies[profiles[1:]]
    for cluster, total in enumerate(totals):
        is_unobserved = ~is_covered[cluster] & (total != genotypes.total_copies[profiles[ROOT]])
        for relative in np.argsort((totals == total).sum(axis=1), kind="stable"):  # the most similar writes last
            is_copied = is_unobserved & is_covered[relative] & (totals[relative] == total)
            aligned[1 + cluster, is_copied] = profiles[1 + relative, is_copied]
    return aligned
