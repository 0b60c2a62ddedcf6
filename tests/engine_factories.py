"""Small hand-built inputs for unit tests of the engine. The genome has 10 contigs of 20 windows each."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from copymix_cli.calling.pseudobulk import sum_pseudobulks
from copymix_cli.core.data import Bins
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.inference.e_step import compute_node_posterior
from copymix_cli.inference.initialization import build_germline_parameters
from copymix_cli.inference.local_search import SearchState
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CONTIG_START, INTERIOR
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior, NodePosterior, compute_objective
from copymix_cli.model.snvs import SnvData
from copymix_cli.model.tied_means import TiedEmissionMeans
from copymix_cli.model.tree import BranchPriors
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.preprocess.windows import Windows
from copymix_cli.runtime.executor import Executor

WINDOW_COUNT, CONTIG_LENGTH, MAX_COPY_NUMBER = 200, 20, 10
GENOTYPES = Genotypes(MAX_COPY_NUMBER)
HMM = EventHmm.from_event_count(GENOTYPES, np.where(np.arange(WINDOW_COUNT) % CONTIG_LENGTH, INTERIOR, CONTIG_START))
PHASED_HMM = EventHmm.from_event_count(Genotypes(MAX_COPY_NUMBER, is_phased=True), HMM.boundary_type)
EXPOSURE = np.ones(WINDOW_COUNT, np.float32)
WINDOWS = Windows(np.arange(WINDOW_COUNT), HMM.boundary_type, EXPOSURE)
CONSTRAINTS = PloidyConstraints(np.ones(WINDOW_COUNT, bool), MAX_COPY_NUMBER)


def make_profile(*events, base=2):
    """Return the [W] profile `base`, with each (start, end, copies) of `events` written over it."""
    profile = np.full(WINDOW_COUNT, base, np.int16)
    for start, end, copies in events:
        profile[start:end] = copies
    return profile


DIPLOID = make_profile()
TUMOUR = make_profile((5, 15, 3), (25, 35, 1), (45, 55, 3), (65, 75, 1))
SUBCLONE = make_profile((105, 115, 3), (125, 135, 1), base=TUMOUR)


def make_data(copies, sd=0.1, seed=0):
    """Return cells with `copies` [N, W], and Poisson-like noise of `sd` at depth 1. A `seed` of None draws none."""
    depth = np.array(copies, float)
    depth /= np.nanmean(depth, axis=1, keepdims=True)
    variance = np.full(len(depth), np.square(sd), np.float32)
    if seed is not None:
        noise = np.sqrt(variance[:, None] * depth) * np.random.default_rng(seed).standard_normal(depth.shape)
        depth = np.maximum(depth + noise, 0)
    coefficients = np.column_stack([np.full_like(variance, 1e-3), variance, np.zeros_like(variance)])
    return WindowData(HMM.contigs, EXPOSURE, np.float32(depth), coefficients, variance)


def make_snvs(is_mutant):
    """Return SNV data with a decisive read at every entry of `is_mutant` [N, L]."""
    return SnvData(csr_array(np.where(is_mutant, 4, -1).astype(np.float32)))


def make_parameters(profiles, parent=None, weights=None):
    """Return parameters with integer means. By default the tree is a star and the weights are equal."""
    profiles = np.array(profiles, np.int16)
    parent = np.zeros(len(profiles), int) if parent is None else np.array(parent)
    weights = np.ones(len(profiles)) if weights is None else np.array(weights, float)
    return ModelParameters(
        BranchPriors.from_profiles(profiles, HMM).build_tree(profiles, parent),
        weights / weights.sum(),
        HMM,
        TiedEmissionMeans.from_profiles(GENOTYPES, profiles, weights),
        GENOTYPES.attenuate_imbalance(1),
        BiasFactors.from_loadings(np.zeros((0, WINDOW_COUNT), np.float32)),
    )


def make_phased_parameters(haplotype_copies):
    """Return parameters whose only node has `haplotype_copies` [W, 2]."""
    profile = PHASED_HMM.genotypes.encode(haplotype_copies)
    return build_germline_parameters(PHASED_HMM, profile, np.zeros((0, WINDOW_COUNT), np.float32))


def make_posterior(parameters, labels, margin=100.0):
    """Return a posterior in which each cell prefers its node of `labels` [N] by `margin` nats."""
    is_member = np.array(labels) == np.arange(len(parameters.tree))[:, None]
    scales = np.repeat(parameters.node_means.mean(axis=1, keepdims=True), len(labels), axis=1)
    return NodePosterior(np.float32(np.where(is_member, 0, -margin)), scales, parameters.weights)


def run_e_step(data, parameters, scale=2.0, **options):
    """Return the posterior of `data` from the initial `scale`, which is one number or [N]."""
    return compute_node_posterior(data, parameters, np.full(len(data), scale, np.float32), None, Executor(), **options)


def make_search_state(data, parameters, min_leaf_cell_count=2):
    """Return the state after an E-step and an update of the weights, without pruning."""
    posterior = run_e_step(data, parameters).update_mixture_weights()
    parameters = replace(parameters, weights=posterior.weights)
    return SearchState(parameters, posterior, min_leaf_cell_count, (recompute_objective(parameters, posterior),))


def make_usable_bins(**tracks):
    """Return bins of 1 Mb that coincide with the windows."""
    start = 1 + 10**6 * HMM.contigs.offsets
    bins = Bins((HMM.contigs.contig_indices + 1).astype(str), start, start + 10**6 - 1)
    return UsableBins(bins, annotate_bins(bins, "none"), tracks, WINDOWS)


def sum_cells(copies, profiles, labels, genotypes=None, cell_clone=None, sd=0.1):
    """Return the pseudobulk sums of cells with exactly `copies` [N, W], by default in one clone and decoded as such."""
    data, parameters = make_data(copies, sd, seed=None), make_parameters(profiles)
    posterior = CellPosterior(
        make_posterior(parameters, labels).window_log_likelihood,
        np.tile(np.float32(np.nanmean(copies, axis=1)), (len(profiles), 1)),
        parameters.weights,
        genotypes=np.array(copies if genotypes is None else genotypes, np.int16),
        private_fraction=np.zeros(len(data)),
        bias_scores=np.zeros((len(data), 0)),
    )
    cell_clone = np.zeros(len(data), int) if cell_clone is None else np.array(cell_clone)
    return sum_pseudobulks(data.depth.__getitem__, WINDOWS, data, parameters, posterior, cell_clone, Executor())


def recompute_objective(parameters, posterior):
    """Return the objective, with every branch scored afresh."""
    branches = BranchPriors.from_profiles(parameters.tree.profiles, parameters.hmm)
    return compute_objective(parameters, posterior, branches.compute_tree_log_prior(parameters.tree.parent))


def assert_same_profiles(actual, expected):
    """Assert that two sequences of profiles are equal up to order."""
    assert sorted(np.array(actual).tolist()) == sorted(np.array(expected).tolist())
