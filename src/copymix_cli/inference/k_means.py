"""k-means on principal components, for the initial clusters of a search. Axes: N cells, W windows."""

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, compute_squared_distances, sum_runs
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.model.config import MODEL

MAX_EMBEDDED_DEPTH = 3  # relative depth; an amplicon would dominate the components


def embed_cells(depth: FloatArray, exposure: FloatArray) -> FloatArray:
    """Return [N, components] PCA scores of the square root of `depth` [N, W]. Missing values get the window's mean."""
    is_observed = ~np.isnan(depth)
    root_depth = np.sqrt(np.clip(np.nan_to_num(depth), 0, MAX_EMBEDDED_DEPTH) + MODEL.variance_floor_depth)
    root_depth -= (root_depth * is_observed).sum(axis=0) / np.maximum(is_observed.sum(axis=0), 1).astype(np.float32)
    features = sum_runs(
        root_depth * is_observed * np.sqrt(exposure), np.arange(0, len(exposure), SEARCH.pca_window_count)
    )
    return features @ compute_principal_axes(features, SEARCH.initial_cluster_count)


def run_k_means(points: FloatArray, cluster_count: int, rng: np.random.Generator) -> IntArray:
    """Return [N] consecutive labels from 0, by Lloyd's algorithm with k-means++ seeding. Empty clusters are dropped."""
    seeds = [int(rng.integers(len(points)))]
    seed_distance = compute_squared_distances(points, points[seeds])[:, 0].astype(float)
    while len(seeds) < cluster_count and seed_distance.sum() > 0:
        drawn = np.searchsorted(np.cumsum(seed_distance), rng.random() * seed_distance.sum())
        seeds.append(int(drawn.clip(0, len(points) - 1)))
        seed_distance = np.minimum(seed_distance, compute_squared_distances(points, points[seeds[-1:]])[:, 0])
    centres, labels = points[seeds], np.full(len(points), -1)
    for _ in range(SEARCH.k_means_iterations):
        previous_labels = labels
        labels = np.unique(compute_squared_distances(points, centres).argmin(axis=1), return_inverse=True)[1]
        if (labels == previous_labels).all():
            break
        is_member = (labels == np.arange(labels.max() + 1)[:, None]).astype(points.dtype)
        centres = is_member @ points / is_member.sum(axis=1, keepdims=True)
    return labels
