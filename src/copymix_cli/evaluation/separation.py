"""Internal clustering metrics on the cells' corrected values, `copy` [N, M]. Axes: N cells, M bins.

A clustering is a list with the cell indices of each cluster. Time and memory are linear in N.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import FloatArray, IntArray, StrArray
from copymix_cli.evaluation import Metrics
from copymix_cli.runtime.executor import Executor

MAX_SILHOUETTE_CELL_COUNT = 3000  # more cells are sampled, as the distance matrix is quadratic
SILHOUETTE_BINS_PER_BLOCK = 2048
MIN_SILHOUETTE_DISTANCE = 1e-30  # avoids 0 / 0 for identical cells


@dataclass(frozen=True)
class SumsOfSquares:
    """The within- and between-cluster sums of squares of a clustering, over the values that are not missing."""

    cell_count: int
    cluster_count: int
    value_count: int
    mean_parameter_count: int  # one for each cluster and bin with data
    within_cluster: float
    between_cluster: float

    @property
    def calinski_harabasz(self) -> float | None:
        """The ratio of the between-cluster to the within-cluster mean square."""
        if not (1 < self.cluster_count < self.cell_count and self.within_cluster > 0):
            return None
        between_mean_square = self.between_cluster / (self.cluster_count - 1)
        within_mean_square = self.within_cluster / (self.cell_count - self.cluster_count)
        return between_mean_square / within_mean_square


def group_cells_by_label(cell_indices: IntArray, labels: StrArray) -> list[IntArray]:
    """Return `cell_indices` split into one array for each distinct label, in sorted order of the labels."""
    order = np.argsort(labels, kind="stable")
    _, start_indices = np.unique(labels[order], return_index=True)
    return np.split(cell_indices[order], start_indices[1:])


def compute_sums_of_squares(copy: FloatArray, clusters: list[IntArray]) -> SumsOfSquares:
    """Return the ANOVA decomposition of the cells' relative deviations by `clusters`, summed over the bins."""
    total_sums, total_counts = np.zeros((2, copy.shape[1]))
    total_squares, explained_squares, mean_parameter_count = 0.0, 0.0, 0
    for cell_indices in clusters:
        sums, counts = np.zeros((2, copy.shape[1]))
        for block in get_row_blocks(len(cell_indices), copy.shape[1]):
            values = _compute_relative_deviations(copy, cell_indices[block])
            is_missing = np.isnan(values)
            values[is_missing] = 0
            sums += values.sum(axis=0)
            counts += len(values) - is_missing.sum(axis=0, dtype=np.int32)
            total_squares += float(np.vecdot(values, values).sum(dtype=float))
        explained_squares += _compute_explained_squares(sums, counts)
        mean_parameter_count += int(np.count_nonzero(counts))
        total_sums += sums
        total_counts += counts
    value_count = int(total_counts.sum())
    return SumsOfSquares(
        cell_count=sum(map(len, clusters)),
        cluster_count=len(clusters),
        value_count=value_count,
        mean_parameter_count=mean_parameter_count,
        within_cluster=total_squares - explained_squares if value_count > mean_parameter_count else 0.0,
        between_cluster=explained_squares - _compute_explained_squares(total_sums, total_counts),
    )


def compute_likelihood_ratio_metrics(fitted: SumsOfSquares, labelled: SumsOfSquares) -> Metrics:
    """Return the likelihood-ratio statistic and the BIC difference of the `fitted` against the `labelled` clustering.

    Each is modelled as Gaussian, with a mean for each cluster and bin, and one variance.
    """
    if min(fitted.within_cluster, labelled.within_cluster) <= 0:
        return {"likelihood_ratio": None, "bic_difference": None}
    statistic = fitted.value_count * float(np.log(labelled.within_cluster / fitted.within_cluster))
    penalty = (fitted.mean_parameter_count - labelled.mean_parameter_count) * float(np.log(fitted.cell_count))
    return {"likelihood_ratio": statistic, "bic_difference": penalty - statistic}


def compute_silhouette(copy: FloatArray, clusters: list[IntArray], executor: Executor) -> float | None:
    """Return the mean silhouette width. Above MAX_SILHOUETTE_CELL_COUNT it is estimated from a stratified sample."""
    sizes = np.array([len(cell_indices) for cell_indices in clusters])
    if not 1 < len(clusters) < min(sizes.sum(), MAX_SILHOUETTE_CELL_COUNT):
        return None
    rng = np.random.default_rng(0)
    sample_sizes = np.minimum(sizes, 1 + np.ceil(sizes * MAX_SILHOUETTE_CELL_COUNT / sizes.sum()).astype(int))
    sample = np.concatenate(
        [rng.permutation(cell_indices)[:size] for cell_indices, size in zip(clusters, sample_sizes, strict=True)]
    )
    rows, cluster_indices = np.arange(len(sample)), np.repeat(np.arange(len(clusters)), sample_sizes)
    cluster_starts = np.cumsum(sample_sizes) - sample_sizes
    distance_sums = np.add.reduceat(_compute_distances(copy, sample, executor), cluster_starts, axis=1)

    within_distance = distance_sums[rows, cluster_indices] / np.maximum(sample_sizes[cluster_indices] - 1, 1)
    distance_sums[rows, cluster_indices] = np.inf
    nearest_distance = (distance_sums / sample_sizes).min(axis=1)
    max_distance = np.maximum(within_distance, nearest_distance).clip(min=MIN_SILHOUETTE_DISTANCE)
    widths = np.where(sample_sizes[cluster_indices] > 1, (nearest_distance - within_distance) / max_distance, 0)
    return float(np.average(widths, weights=(sizes / sample_sizes)[cluster_indices]))


def _compute_distances(copy: FloatArray, cell_indices: IntArray, executor: Executor) -> FloatArray:
    """Return the pairwise Euclidean distances of the given cells. A missing value is imputed as its bin's mean."""
    blocks = get_row_blocks(len(cell_indices), copy.shape[1])
    values = np.vstack(
        executor.map_threads(lambda block: _compute_relative_deviations(copy, cell_indices[block]), blocks)
    )
    gram_matrix = np.zeros((len(cell_indices), len(cell_indices)))
    for start in range(0, copy.shape[1], SILHOUETTE_BINS_PER_BLOCK):
        columns = values[:, start : start + SILHOUETTE_BINS_PER_BLOCK]
        centred = np.nan_to_num(columns - _compute_observed_mean(columns, axis=0))
        gram_matrix += centred @ centred.T
    squared_norms = np.diag(gram_matrix)
    return np.sqrt(np.maximum(squared_norms + squared_norms[:, None] - 2 * gram_matrix, 0))


def _compute_relative_deviations(copy: FloatArray, cell_indices: IntArray) -> FloatArray:
    """Return value / mean - 1 for each of the given cells.

    Dividing by the cell's mean removes the ploidy of its clone. Subtracting one keeps the float32 sums precise.
    """
    values = copy[cell_indices].astype(np.float32)
    mean = _compute_observed_mean(values, axis=1)
    values /= np.where(mean > 0, mean, np.nan)
    values -= 1
    return values


def _compute_observed_mean(values: FloatArray, axis: int) -> FloatArray:
    """Return the mean of the non-NaN values along `axis`, which is kept; 0 where there are none."""
    observed_count = (values.shape[axis] - np.isnan(values).sum(axis=axis, keepdims=True)).astype(np.float32)
    return np.nansum(values, axis=axis, keepdims=True) / np.maximum(observed_count, 1)


def _compute_explained_squares(sums: FloatArray, counts: FloatArray) -> float:
    """Return the sum over bins of count * mean**2, from the [M] `sums` and `counts` of a group's values."""
    return float(sums @ (sums / np.maximum(counts, 1)))
