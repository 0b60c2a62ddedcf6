"""Tests of the embedding of cells, and of k-means against scikit-learn."""

import numpy as np
import pytest
from engine_factories import DIPLOID, EXPOSURE, TUMOUR, make_data
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from copymix_cli.inference.k_means import embed_cells, run_k_means

IS_TUMOUR = np.arange(20) < 10


def make_depth():
    return make_data(np.where(IS_TUMOUR[:, None], TUMOUR, DIPLOID), sd=0.05).depth


def assert_separated(points):
    """Assert that every distance within a population is less than every distance between the two."""
    distance = np.linalg.norm(points - points[:, None], axis=2)
    is_same_population = IS_TUMOUR[:, None] == IS_TUMOUR
    assert distance[is_same_population].max() < distance[~is_same_population].min()


@pytest.mark.parametrize("seed", range(3))
def test_small_distant_clusters_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    points = np.repeat(100 * np.eye(4), [100, 3, 3, 3], axis=0) + rng.standard_normal((109, 4))
    expected = KMeans(4, n_init=3, random_state=0).fit_predict(points)
    assert adjusted_rand_score(run_k_means(points, 4, rng), expected) == 1


@pytest.mark.parametrize("seed", range(3))
def test_labels_of_unclustered_points_are_a_fixed_point_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((40, 2))
    labels = run_k_means(points, 4, rng)
    centres = np.array([points[labels == label].mean(axis=0) for label in range(4)])
    np.testing.assert_array_equal(labels, KMeans(4, init=centres, n_init=1).fit_predict(points))


def test_duplicate_points_give_fewer_clusters_with_consecutive_labels():
    labels = run_k_means(np.repeat(np.eye(2), 5, axis=0), 6, np.random.default_rng(0))
    assert np.bincount(labels).tolist() == [5, 5]


def test_embedding_is_not_dominated_by_an_amplicon():
    depth = make_depth()
    depth[::2, 100] = 100
    assert_separated(embed_cells(depth, EXPOSURE))


def test_embedding_ignores_missing_windows():
    depth = make_depth()
    depth[::2, 100:160] = np.nan
    assert_separated(embed_cells(depth, EXPOSURE))


def test_embedding_discounts_windows_of_low_exposure():
    depth, exposure = make_depth(), EXPOSURE.copy()
    depth[::2, 100:160], exposure[100:160] = 0, 0.001
    assert_separated(embed_cells(depth, exposure))
