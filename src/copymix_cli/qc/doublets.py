"""Doublets and ambient DNA: cells, or whole nodes, whose depth is a mixture of clones.

Axes: N or n cells, K source clones, W windows.
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import compute_squared_distances, get_row_blocks
from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_relative_variance
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.scale import compute_scale_free_distances
from copymix_cli.model.tree import ROOT
from copymix_cli.qc.config import QC


@dataclass(frozen=True)
class DoubletModel:
    """The profiles that cells are tested against."""

    source_means: FloatArray  # [K, W] in copies, of the nodes that are common enough to form doublets
    ambient_depth: FloatArray  # [B, W] of the nodes that are a mixture of those, with far fewer reads

    def are_ambient(self, data: WindowData) -> BoolArray:
        """Return the [N] mask of cells that are nearer to ambient DNA than to any source."""
        if not len(self.ambient_depth):
            return np.zeros(len(data), bool)
        distances = compute_scale_free_distances(data, np.vstack([self.ambient_depth, self.source_means]))
        return distances.argmin(axis=1) < len(self.ambient_depth)


def fit_doublet_model(data: WindowData, parameters: ModelParameters, posterior: NodePosterior) -> DoubletModel:
    """Return the common nodes as sources, except those that are mixtures of others and so may hold doublets.

    The germline is always a source: sorting by DNA content removes the normal cells, but not their doublets.
    """
    sizes = posterior.node_sizes
    nodes = np.flatnonzero(sizes >= min(QC.min_source_fraction * len(data), int(sizes.max())))
    nodes = nodes[np.argsort(-sizes[nodes], kind="stable")]
    pseudobulks = _pool_cells(data, posterior.labels == nodes[:, None])
    ranks = np.arange(len(nodes))
    has_more_reads = QC.min_ambient_depth_ratio * pseudobulks.poisson_variance < pseudobulks.poisson_variance[:, None]
    is_ambient = np.array([_is_mixture(pseudobulks[[k]], pseudobulks[has_more_reads[k]]) for k in ranks.tolist()])
    germline_means = parameters.node_means[[ROOT]]
    germline = _build_noise_free_data(data, germline_means)
    amplitude = data.average_windows(np.abs(np.minimum(pseudobulks.depth, QC.max_mixture_depth) - germline.depth))
    is_source = ~is_ambient
    for k in ranks[is_source].tolist():
        # Doublets can outnumber each small subclone of their source, but a normal cell always dilutes its events.
        is_diluted_in_k = (1 - QC.min_doublet_read_fraction) * amplitude > amplitude[k]
        candidates = pseudobulks[is_source & ((ranks < k) | is_diluted_in_k)]
        is_source[k] = not _is_mixture(pseudobulks[[k]], WindowData.from_blocks([candidates, germline], snvs=None))
    source_means = parameters.node_means[nodes[is_source]]
    if ROOT not in nodes[is_source]:
        source_means = np.vstack([source_means, germline_means])
    return DoubletModel(source_means, pseudobulks.depth[is_ambient])


def compute_doublet_scores(data: WindowData, white_variance: FloatArray, source_means: FloatArray) -> FloatArray:
    """Return the [N] fraction of a cell's residual from its nearest source that a mixture of two sources explains.

    The score averages that fraction over the whole genome, where private events lower it, and over the windows in which
    the two differ. It is 0 unless the gain is significant. `white_variance` [N] is the noise without any misfit.
    """
    scores = np.zeros(len(data))
    white_variance = np.minimum(white_variance, data.unit_variance) - MODEL.min_noise_sd**2
    relative_means = source_means / data.average_windows(source_means)[:, None]
    whitening = np.sqrt(data.exposure / compute_relative_variance(relative_means.mean(axis=0)))
    max_depth = 3 * relative_means.mean(axis=0) + 1  # so that an amplicon cannot dominate the distances
    sources = np.minimum(relative_means, max_depth) * whitening
    source_distance = compute_squared_distances(sources, sources) + 1e-9
    contig_distances = [
        compute_squared_distances(contig, contig)
        for contig in np.split(sources, data.contigs.start_indices[1:], axis=1)
    ]
    is_testable = np.maximum.reduce(contig_distances) < QC.max_single_contig_fraction * source_distance
    is_testable &= source_distance > 1e-3
    if not is_testable.any():
        return scores
    for rows in get_row_blocks(len(data), max(len(data.exposure), 2 * len(sources))):
        is_observed = ~np.isnan(data.depth[rows])
        points = np.minimum(np.nan_to_num(data.depth[rows]), max_depth) * whitening
        distance = (points**2).sum(axis=1)[:, None] - 2 * points @ sources.T + is_observed @ sources.T**2
        first, second, first_fraction, gain = _fit_source_pairs(distance, source_distance, is_testable)

        difference = sources[first] - sources[second]
        mixture = sources[second] + first_fraction[:, None] * difference
        # A cell that diverged between two sources has some events of each, so each contig may follow the nearer one.
        choices = np.array([sources[distance.argmin(axis=1)], sources[first], sources[second]])
        contig_squares = np.add.reduceat(is_observed * (points - choices) ** 2, data.contigs.start_indices, axis=2)
        single = np.choose(contig_squares.argmin(axis=0)[:, data.contigs.contig_indices], choices)
        fitted = np.array([mixture, single])
        excess_squares = is_observed * ((points - fitted) ** 2 - white_variance[rows, None])
        contrast_weight = difference**2 / (difference**2 + (difference**2).mean(axis=1, keepdims=True) + 1e-12)
        residual_sums = np.stack([excess_squares.sum(axis=2), (excess_squares * contrast_weight).sum(axis=2)], axis=1)
        mixture_residual, single_residual = residual_sums
        min_gain = QC.min_doublet_gain * MODEL.node_penalty_nats * data.variance_coefficients[rows].sum(axis=1)
        is_significant = (gain > min_gain) & (single_residual > 0).all(axis=0)
        explained_fraction = np.clip(1 - mixture_residual / np.maximum(single_residual, 1e-12), 0, 1)
        scores[rows] = np.where(is_significant, explained_fraction.mean(axis=0), 0)
    return scores


def _fit_source_pairs(
    distance: FloatArray, source_distance: FloatArray, is_testable: BoolArray
) -> tuple[np.ndarray, np.ndarray, FloatArray, FloatArray]:
    """Find each cell's least-squares mixture of one of its two nearest sources with any other.

    `distance` [n, K] and `source_distance` [K, K] are squared. Returns four [n] arrays: the two sources, the first
    one's fraction, and the fall in squared distance from the nearest single source.
    """
    cells = np.arange(len(distance))
    nearest = np.argsort(distance, axis=1)[:, :2]
    to_first, to_second = np.take_along_axis(distance, nearest, axis=1)[..., None], distance[:, None]
    span = source_distance[nearest]
    min_fraction = QC.min_doublet_read_fraction
    fraction = np.clip((to_second - to_first + span) / (2 * span), min_fraction, 1 - min_fraction)
    to_mixture = fraction * to_first + (1 - fraction) * to_second - fraction * (1 - fraction) * span  # Stewart
    to_mixture = np.where(is_testable[nearest], to_mixture, np.inf)
    rank, second = np.divmod(to_mixture.reshape(len(cells), -1).argmin(axis=1), distance.shape[1])
    gain = distance.min(axis=1) - to_mixture[cells, rank, second]
    return nearest[cells, rank], second, fraction[cells, rank, second], gain


def _pool_cells(data: WindowData, is_member: BoolArray) -> WindowData:
    """Return a pseudobulk for each row of `is_member` [K, N]: the noise of a mean, and the median Poisson variance."""
    weights = is_member.astype(np.float32)
    observed_count = weights @ ~np.isnan(data.depth)
    return replace(
        data,
        depth=np.where(observed_count > 0, weights @ np.fmax(data.depth, 0) / np.maximum(observed_count, 1), 1),
        variance_coefficients=weights @ data.variance_coefficients / weights.sum(axis=1, keepdims=True) ** 2,
        poisson_variance=np.array([np.median(data.poisson_variance[rows]) for rows in is_member]),
        alleles=None,
        snvs=None,
        given_ploidy=None,
        background=None,
    )


def _build_noise_free_data(data: WindowData, means: FloatArray) -> WindowData:
    """Return `means` [K, W], in copies, as pseudobulks without noise on the windows of `data`."""
    depth = means / data.average_windows(means)[:, None]
    return WindowData(data.contigs, data.exposure, depth, np.zeros((len(means), 3), np.float32), np.zeros(len(means)))


def _is_mixture(pseudobulk: WindowData, sources: WindowData) -> bool:
    """Test whether a non-negative mixture of `sources` explains the one `pseudobulk` far better than any single one."""
    if len(sources) < 2:
        return False
    depth, is_used = pseudobulk.depth[0], np.ones(len(sources), bool)
    is_unamplified = np.maximum(depth, sources.depth.max(axis=0)) < QC.max_mixture_depth
    whitening = np.sqrt(pseudobulk.exposure / compute_relative_variance(depth)) * is_unamplified
    while True:
        fractions = np.linalg.lstsq((sources.depth[is_used] * whitening).T, depth * whitening)[0]
        if not (fractions.min() < 0 and is_used.sum() > 1):
            break
        is_used[np.flatnonzero(is_used)[fractions.argmin()]] = False
    if fractions.max() > 1 - QC.min_doublet_read_fraction / 2 or is_used.sum() < 2:
        return False
    # The ancestor of many clones is near their mean too, but nearer still to their median.
    median = _compute_weighted_median(sources.depth[is_used], fractions + 1e-9)
    squares = ((depth - np.vstack([sources.depth, median])) * whitening) ** 2
    single_squares = squares[squares.sum(axis=1).argmin()]
    mixture_squares = ((depth - fractions @ sources.depth[is_used]) * whitening) ** 2
    noise = pseudobulk.variance_coefficients.sum() + fractions**2 @ sources.variance_coefficients[is_used].sum(axis=1)
    contig_gains = np.add.reduceat(single_squares - mixture_squares, pseudobulk.contigs.start_indices)
    min_gain = QC.min_doublet_gain * MODEL.node_penalty_nats * (noise + MODEL.min_noise_sd**2)
    is_significant = contig_gains.sum() > min_gain
    is_genome_wide = contig_gains.max() < QC.max_single_contig_fraction * contig_gains.sum()
    is_explained = mixture_squares.mean() - noise < (1 - QC.min_doublet_score) * (single_squares.mean() - noise)
    return bool(is_significant and is_genome_wide and is_explained)


def _compute_weighted_median(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the [W] weighted median of the rows of `values`. `np.quantile` would loop over the windows."""
    reaches_half = np.einsum("j,ijw->iw", weights, values <= values[:, None]) >= weights.sum() / 2
    return np.where(reaches_half, values, np.inf).min(axis=0)
