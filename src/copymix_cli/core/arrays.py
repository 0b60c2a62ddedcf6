"""Array operations that several packages need. A run is a range of adjacent columns; its stop index is exclusive."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray

BLOCK_ELEMENT_COUNT = 2**18  # fits the CPU cache, and outweighs the overhead of a thread's task
MIN_BLOCK_ROW_COUNT = 4  # so that very long rows still share the overhead of a block
GAUSSIAN_SD_PER_MAD = 1.4826  # the reciprocal of the standard normal's upper quartile
MIN_LOG_TERM_NATS = -60  # a smaller term cannot change a sum, and its exponential may be a slow subnormal
SUBSPACE_OVERSAMPLING_COUNT = 4  # extra vectors, which speed the convergence of the leading ones
SUBSPACE_ITERATIONS = 4  # enough for an axis whose variance is well above the noise


def split_into_blocks(item_count: int, block_size: int) -> list[slice]:
    """Return consecutive slices of at most `block_size` items that cover `item_count`. A size below 1 counts as 1."""
    step = max(block_size, 1)
    return [slice(start, min(start + step, item_count)) for start in range(0, item_count, step)]


def get_row_blocks(row_count: int, column_count: int) -> list[slice]:
    """Return slices that divide a matrix's rows into blocks of about BLOCK_ELEMENT_COUNT elements."""
    return split_into_blocks(row_count, max(MIN_BLOCK_ROW_COUNT, BLOCK_ELEMENT_COUNT // max(column_count, 1)))


def sum_runs(values: FloatArray, starts: IntArray) -> FloatArray:
    """Return the sums of `values` along the last axis, over the runs that begin at `starts`, whose first must be 0.

    This is `np.add.reduceat`, applied to the flattened array because only then does it release the GIL.
    """
    row_offsets = np.arange(0, values.size, values.shape[-1])
    flat_starts = (row_offsets[:, None] + starts).ravel()
    return np.add.reduceat(values.ravel(), flat_starts).reshape(*values.shape[:-1], len(starts))


def find_equal_runs(values: IntArray | BoolArray, is_boundary: BoolArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the row, start and stop of each run of equal `values` [R, M]. A run also starts at `is_boundary` [M]."""
    is_run_start = np.empty(values.shape, bool)
    is_run_start[:, 1:] = values[:, 1:] != values[:, :-1]
    is_run_start[:, is_boundary] = is_run_start[:, :1] = True
    flat_starts = np.flatnonzero(is_run_start)
    rows, starts = np.divmod(flat_starts, values.shape[1])
    return rows, starts, starts + np.diff(flat_starts, append=values.size)


def find_nonzero_runs(values: IntArray | BoolArray, is_boundary: BoolArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the row, start and stop of those runs of `find_equal_runs` whose value is not zero."""
    rows, starts, stops = find_equal_runs(values, is_boundary)
    is_nonzero = values[rows, starts] != 0
    return rows[is_nonzero], starts[is_nonzero], stops[is_nonzero]


def find_nonzero_indices(values: IntArray | BoolArray) -> tuple[IntArray, IntArray]:
    """Return `np.nonzero` of a matrix, by way of a flat boolean array, which is NumPy's only fast path."""
    return np.divmod(np.flatnonzero(values != 0), values.shape[1])


def estimate_mad_sd(deviations: FloatArray, axis: int = -1) -> FloatArray:
    """Return a robust SD of Gaussian `deviations` along `axis`: their scaled median absolute deviation from zero."""
    sorted_magnitudes = np.sort(np.abs(deviations), axis=axis)  # several times faster than np.median
    count = sorted_magnitudes.shape[axis]
    return GAUSSIAN_SD_PER_MAD * sorted_magnitudes.take([(count - 1) // 2, count // 2], axis).mean(axis)


def logsumexp(log_values: FloatArray) -> FloatArray:
    """Return log(sum(exp(`log_values`))) over the first axis. SciPy's version is several times slower."""
    maximum = log_values.max(axis=0)
    return maximum + np.log(np.exp(np.maximum(log_values - maximum, MIN_LOG_TERM_NATS)).sum(axis=0))


def compute_logistic(log_odds: FloatArray) -> FloatArray:
    """Return the probability that has `log_odds`, which may be infinite. `scipy.special` would slow the start."""
    return (1 + np.tanh(log_odds / 2)) / 2


def compute_principal_axes(points: FloatArray, axis_count: int) -> FloatArray:
    """Return the [D, `axis_count`] leading right singular vectors of `points` [N, D], by seeded subspace iteration."""
    shape = (points.shape[1], min(axis_count + SUBSPACE_OVERSAMPLING_COUNT, *points.shape))
    subspace: FloatArray = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(SUBSPACE_ITERATIONS):
        subspace, _ = np.linalg.qr(points.T @ (points @ subspace))
    scores = points @ subspace
    rotation = np.linalg.eigh(scores.T @ scores).eigenvectors[:, ::-1]  # by decreasing eigenvalue
    return (subspace @ rotation)[:, :axis_count]


def compute_squared_distances(points: FloatArray, centers: FloatArray) -> FloatArray:
    """Return the [N, K] squared Euclidean distances between `points` [N, D] and `centers` [K, D]."""
    squared_norms = np.einsum("nd,nd->n", points, points)[:, None] + np.einsum("kd,kd->k", centers, centers)
    return np.maximum(squared_norms - 2 * points @ centers.T, 0)


def subtract_cluster_means(values: FloatArray, labels: IntArray) -> FloatArray:
    """Return `values` [N, D] minus the mean of each row's cluster in `labels` [N]."""
    is_member = (labels == np.unique(labels)[:, None]).astype(np.float32)
    return values - is_member.T @ (is_member @ values / is_member.sum(axis=1, keepdims=True))


def subsample_indices(item_count: int, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced indices in [0, `item_count`)."""
    return np.linspace(0, item_count - 1, min(item_count, max_count)).round().astype(int)


def compute_descendant_matrix(parent: IntArray) -> BoolArray:
    """Return the [K, K] mask whose entry (i, j) is true if node j is i or a descendant of i.

    `parent` [K] gives each node's parent; that of a root is the root itself.
    """
    is_descendant = np.eye(len(parent), dtype=bool)
    nodes, ancestors = np.arange(len(parent)), parent
    while not is_descendant[ancestors, nodes].all():
        is_descendant[ancestors, nodes] = True
        ancestors = parent[ancestors]
    return is_descendant


def find_indices(names: Iterable[Any], queries: Iterable[Any]) -> IntArray:
    """Return the index in `names` of each of `queries`; -1 for one that is absent."""
    index_by_name = {name: index for index, name in enumerate(names)}
    return np.array([index_by_name.get(query, -1) for query in queries], int)


def select_all_if_empty(is_selected: BoolArray) -> BoolArray:
    """Return the mask `is_selected`, or an all-true mask if it has no true entry."""
    return is_selected | ~is_selected.any()
