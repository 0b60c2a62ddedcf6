"""Proposals of new children: sets of events that cost less once, on a branch, than in each of their cells.

Axes: n cells of the node, E edits or events, W windows, S bipartition sides.
"""

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, find_nonzero_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.edits import ProfileEdits
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CONTIG_START, INTERIOR
from copymix_cli.model.snvs import SnvData

MAX_EXPONENT = 30  # nats; keeps odds within float32
VARIANCE_FLOOR_COPIES = 0.3  # keeps the weight of a deleted window finite


def propose_children(
    edits: ProfileEdits, cell_gains: FloatArray, branch_costs: FloatArray, sides: BoolArray
) -> tuple[IntArray, FloatArray]:
    """Return the [children, W] profiles that should raise the objective, and the fraction of cells that each takes.

    `cell_gains` [E, n] is each edit's gain in each cell, and `branch_costs` [E] its cost on a branch. The best edits
    and the `sides` [S, n] each seed a set of cells. The sets then choose their edits, and the edits their cells.
    """
    carrier_probability, _, gain = _fit_carrier_mixture(cell_gains)
    seeds = np.argsort(branch_costs - gain, kind="stable")[: SEARCH.max_seed_event_count]
    carrier_probability = np.vstack([carrier_probability[seeds], sides])
    for _ in range(SEARCH.split_iterations):
        is_selected = edits.select_best_per_contig(carrier_probability @ cell_gains.T - branch_costs)
        carrier_probability, carrier_fraction, gain = _fit_carrier_mixture(is_selected.astype(np.float32) @ cell_gains)
    gain -= is_selected @ branch_costs + MODEL.node_penalty_nats + edits.hmm.empty_branch_cost

    accepted, claimed_probability = [], np.zeros(cell_gains.shape[1])
    for child in np.argsort(-gain, kind="stable")[: (gain > 0).sum()]:
        carriers = carrier_probability[child]
        if carriers @ claimed_probability < carriers.sum() * SEARCH.max_child_overlap:
            accepted.append(child)
            claimed_probability = np.maximum(claimed_probability, carriers)
    profiles = np.array([edits.apply_edits(is_selected[child]) for child in accepted], np.int16)
    return profiles.reshape(-1, len(edits.profile)), carrier_fraction[accepted]


def find_shared_events(delta_states: IntArray, hmm: EventHmm) -> IntArray:
    """Return [3, E] (state, start, end) of the private events in `delta_states` [n, W] that several cells have.

    An event whose breakpoint is one window away counts half. Events are sorted by their excess over chance.
    """
    rows, starts, ends = find_nonzero_runs(delta_states, hmm.contigs.is_contig_start)
    state, radix = delta_states[rows, starts].astype(int), delta_states.shape[1] + 2
    event_keys = (state * radix + starts) * radix + ends
    keys, cell_count = np.unique(event_keys[state != hmm.genotypes.outlier_state], return_counts=True)
    neighbour_keys = keys + np.array([[1], [-1], [radix], [-radix]])
    neighbours = np.minimum(np.searchsorted(keys, neighbour_keys), len(keys) - 1)
    support = cell_count + (cell_count[neighbours] * (keys[neighbours] == neighbour_keys)).sum(axis=0) / 2
    events = np.array([*np.divmod(keys // radix, radix), keys % radix])
    # In a large node, every arm event recurs more often by chance than the events of a rare subclone occur. So an event
    # is compared with those that have as many interior breakpoints.
    interior_count = (np.append(hmm.boundary_type, CONTIG_START)[events[1:]] == INTERIOR).sum(axis=0)
    expected = (np.bincount(interior_count, cell_count) / np.maximum(np.bincount(interior_count), 1))[interior_count]
    z_score = np.where(support > 1, (support - expected) / np.sqrt(expected), -np.inf)
    return events[:, np.argsort(-z_score, kind="stable")[: min(SEARCH.max_candidate_event_count, (support > 1).sum())]]


def propose_pca_splits(data: WindowData, rows: IntArray, scale: FloatArray, means: FloatArray) -> BoolArray:
    """Return [S, n] both sides of bipartitions of the cells `rows`, along principal axes of their residuals.

    Depth, about `means` [W], is used if it is too noisy to show one cell's events. Alleles are always used, since no
    single event turns the loss of one haplotype into the loss of the other.
    """
    if len(rows) < SEARCH.min_pca_cell_count:
        return np.empty((0, len(rows)), bool)
    scores: list[FloatArray] = [np.empty((0, len(rows)))]
    if np.median(data.variance_coefficients[rows].sum(axis=1) * scale**2) > SEARCH.min_pca_noise_copies**2:
        residual = np.nan_to_num(data.depth[rows] * scale[:, None] - means)
        scores.append(_compute_pca_scores(residual * np.sqrt(data.exposure / (means + VARIANCE_FLOOR_COPIES)), 2))
    if alleles := data.alleles and data.alleles[rows]:
        mean_imbalance = (alleles.imbalance * alleles.read_count).sum(axis=0) / (alleles.read_count.sum(axis=0) + 1e-9)
        scores.append(_compute_pca_scores((alleles.imbalance - mean_imbalance) * np.sqrt(alleles.read_count), 1))
    sides = np.array([split_two_means(axis_scores) for axis_scores in np.vstack(scores)], bool).reshape(-1, len(rows))
    return np.vstack([sides, ~sides])


def propose_snv_split(snvs: SnvData, members: IntArray) -> tuple[IntArray, float] | None:
    """Bipartition `members` spectrally, by the mutant reads that they share.

    Returns the cells of the smaller side and their smoothed fraction of `members`; None if too few cells have reads.
    """
    entries = snvs.log_likelihood_ratio[members]
    has_reads = np.diff(entries.indptr) > 0
    if has_reads.sum() < SEARCH.min_pca_cell_count:
        return None
    residual, covered_cells = entries[has_reads], members[has_reads]
    is_mutant, sites, site_count = (residual.data > 0).astype(np.float32), residual.indices, residual.shape[1]
    mutant_fraction = np.bincount(sites, is_mutant, site_count) / np.maximum(
        np.bincount(sites, minlength=site_count), 1
    )
    residual.data = is_mutant - mutant_fraction.astype(np.float32)[sites]
    self_similarity = np.add.reduceat(residual.data**2, residual.indptr[:-1])
    scores = np.random.default_rng(0).standard_normal(len(covered_cells)).astype(np.float32)
    for _ in range(SEARCH.snv_power_iterations):
        product = residual @ (residual.T @ scores) - SEARCH.snv_self_similarity_discount * self_similarity * scores
        scores = product / (self_similarity + self_similarity.mean() + 1e-9)
        scores = (scores - scores.mean()) / (scores.std() + 1e-12)
    is_upper = split_two_means(scores)
    minority = covered_cells[is_upper if is_upper.mean() <= 0.5 else ~is_upper]
    return minority, (len(minority) + MODEL.weight_pseudocount) / len(members)


def split_two_means(centred_values: FloatArray) -> BoolArray:
    """Return the upper cluster's mask for exact 1-D 2-means. `centred_values` must have mean 0."""
    sorted_values = np.sort(centred_values)
    lower_count = np.arange(1, len(sorted_values))
    between_cluster_variance = np.cumsum(sorted_values)[:-1] ** 2 / (lower_count * (len(sorted_values) - lower_count))
    return centred_values > sorted_values[between_cluster_variance.argmax()]


def _fit_carrier_mixture(cell_gains: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Fit by EM the fraction of cells that carry each edit, from its log-likelihood ratios `cell_gains` [E, n].

    Returns the [E, n] posterior of being a carrier, the [E] fraction, and the [E] gain of the mixture in nats.
    """
    cell_count = cell_gains.shape[1]
    inverse_ratio = np.exp(-np.maximum(np.minimum(cell_gains, MAX_EXPONENT), -MAX_EXPONENT))
    odds = np.full((len(cell_gains), 1), SEARCH.initial_carrier_odds, np.float32)
    for _ in range(SEARCH.carrier_em_iterations):
        carrier_probability = odds / (odds + inverse_ratio)
        carrier_count = carrier_probability.sum(axis=1, keepdims=True)
        odds = (carrier_count + 1e-3) / (cell_count - carrier_count + 1e-2)
    gain = (np.log((odds + inverse_ratio) / (1 + odds)) + np.maximum(cell_gains, -MAX_EXPONENT)).sum(axis=1)
    return carrier_probability, (odds / (1 + odds))[:, 0], gain


def _compute_pca_scores(residual: FloatArray, axis_count: int) -> FloatArray:
    """Return the [axes, n] scores of `residual` [n, W], after summing adjacent windows and normalising each cell."""
    features = np.add.reduceat(residual, np.arange(0, residual.shape[1], SEARCH.pca_window_count), axis=1)
    features -= features.mean(axis=0)
    features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-9
    return (features @ compute_principal_axes(features, axis_count)).T
