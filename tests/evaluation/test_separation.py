"""The internal clustering metrics, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from copymix_cli.evaluation import separation
from copymix_cli.evaluation.separation import (
    compute_likelihood_ratio_metrics,
    compute_silhouette,
    compute_sums_of_squares,
    group_cells_by_label,
)
from copymix_cli.runtime.executor import Executor

BIN_COUNT = 40


def simulate_clusters(cluster_sizes):
    """Return [cells, bins] values, the same over each cell's mean, the cells' labels, and each cluster's cells."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(cluster_sizes)), cluster_sizes))
    profiles = rng.integers(1, 4, (len(cluster_sizes), BIN_COUNT))
    copy = rng.normal(profiles[labels], 0.5) * rng.uniform(1, 2, (len(labels), 1))
    return copy, copy / copy.mean(axis=1, keepdims=True), labels, group_cells_by_label(np.arange(len(labels)), labels)


def test_separation_metrics_match_scikit_learn_and_skip_masked_bins():
    copy, relative_copy, labels, clusters = simulate_clusters([30, 12, 1])
    copy = np.insert(copy, 5, np.nan, axis=1)
    expected_index = metrics.calinski_harabasz_score(relative_copy, labels)
    expected_silhouette = metrics.silhouette_score(relative_copy, labels)
    assert compute_sums_of_squares(copy, clusters).calinski_harabasz == pytest.approx(expected_index, rel=1e-4)
    assert compute_silhouette(copy, clusters, Executor()) == pytest.approx(expected_silhouette, rel=1e-4)


def test_sampled_silhouette_approximates_the_exact_one_with_a_rare_cluster(monkeypatch):
    copy, relative_copy, labels, clusters = simulate_clusters([900, 500, 3])
    monkeypatch.setattr(separation, "MAX_SILHOUETTE_CELL_COUNT", 200)
    expected = metrics.silhouette_score(relative_copy, labels)
    assert compute_silhouette(copy, clusters, Executor()) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("cluster_sizes", [[10], [1, 1, 1]])
def test_separation_metrics_are_none_for_one_cluster_or_only_singletons(cluster_sizes):
    copy, _, _, clusters = simulate_clusters(cluster_sizes)
    assert compute_sums_of_squares(copy, clusters).calinski_harabasz is None
    assert compute_silhouette(copy, clusters, Executor()) is None


def test_likelihood_ratio_matches_two_explicit_gaussian_fits():
    copy, relative_copy, labels, clusters = simulate_clusters([20, 15, 10])
    merged_labels = np.minimum(labels, 1)
    merged_clusters = group_cells_by_label(np.arange(len(labels)), merged_labels)

    def compute_log_likelihood(cell_labels):
        means = np.array([relative_copy[cell_labels == label].mean(axis=0) for label in cell_labels])
        residuals = relative_copy - means
        return norm.logpdf(residuals, scale=residuals.std()).sum()

    statistic = 2 * (compute_log_likelihood(labels) - compute_log_likelihood(merged_labels))
    expected = {"likelihood_ratio": statistic, "bic_difference": BIN_COUNT * np.log(len(labels)) - statistic}
    actual = compute_likelihood_ratio_metrics(
        compute_sums_of_squares(copy, clusters), compute_sums_of_squares(copy, merged_clusters)
    )
    assert statistic > 0
    assert actual == pytest.approx(expected, rel=1e-4)
