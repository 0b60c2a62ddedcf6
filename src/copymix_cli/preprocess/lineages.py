"""Lineages: coarse clusters of cells with similar copy number, which gives them a common baseline for S phase.

Axes: n cells, R regions of about one arm, L lineages.
"""

import math
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import compute_squared_distances
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.preprocess.config import PREPROCESS


@dataclass(frozen=True)
class Lineages:
    """A partition of n cells into L lineages, none of them empty."""

    profiles: FloatArray  # [L, R] the region means of each lineage's leader
    lineage_indices: IntArray  # [n]

    @classmethod
    def from_region_means(cls, means: FloatArray, noise_variance: FloatArray, order: IntArray) -> Lineages:
        """Cluster `means` [n, R]: in the given `order`, a cell that is far from all leaders becomes a leader."""
        leaders, min_squared_distance = list[np.intp](), np.full(len(means), np.inf)
        while len(leaders) < PREPROCESS.region_count:
            distant_cells = order[min_squared_distance[order] > PREPROCESS.max_lineage_rms_distance**2]
            if not len(distant_cells):
                break
            leaders.append(leader := distant_cells[0])
            squared_distance = ((means - means[leader]) ** 2).sum(axis=1) - noise_variance - noise_variance[leader]
            min_squared_distance = np.minimum(min_squared_distance, squared_distance)
        occupied, lineage_indices = np.unique(assign_lineages(means, means[leaders]), return_inverse=True)
        return cls(means[leaders][occupied], lineage_indices)

    def __len__(self) -> int:
        return len(self.profiles)

    def compute_means(self, values: FloatArray, is_included: BoolArray) -> FloatArray:
        """Return the [L, X] means of `values` [n, X] over each lineage's cells `is_included` [n]."""
        return self._get_mean_weights(is_included) @ values

    def compute_quantiles(self, values: FloatArray, quantile: float, is_included: BoolArray) -> FloatArray:
        """Return the [L] `quantile` of `values` [n] over each lineage's cells `is_included` [n].

        The rank is rounded up, so that a low quantile is not a single outlier.
        """
        members = [np.sort(values[is_member]) for is_member in self._get_membership(is_included)]
        return np.array([lineage[math.ceil(quantile * (len(lineage) - 1))] for lineage in members])

    def subtract_baseline_weights(self, weights: FloatArray, is_baseline: BoolArray) -> FloatArray:
        """Return [n] weights whose sum of any values is the sum, by `weights` [n], of their differences from baseline.

        The baseline of a cell is the mean over the cells `is_baseline` [n] of its lineage.
        """
        totals = np.bincount(self.lineage_indices, weights, len(self))
        return (weights - totals @ self._get_mean_weights(is_baseline)).astype(np.float32)

    def _get_membership(self, is_included: BoolArray) -> BoolArray:
        """Return the [L, n] mask of each lineage's cells `is_included` [n], or of all its cells if none is."""
        is_member = self.lineage_indices == np.arange(len(self))[:, None]
        return is_member & (is_included | ~(is_member & is_included).any(axis=1, keepdims=True))

    def _get_mean_weights(self, is_included: BoolArray) -> FloatArray:
        """Return the [L, n] weights that average each lineage's cells `is_included` [n]."""
        membership = self._get_membership(is_included).astype(np.float32)
        return membership / membership.sum(axis=1, keepdims=True)


def assign_lineages(region_means: FloatArray, lineage_profiles: FloatArray) -> IntArray:
    """Return each cell's [n] first lineage within the maximum distance, or else the nearest.

    The first is preferred because a later leader has more variance, and may itself be in S phase.
    """
    squared_distances = compute_squared_distances(region_means, lineage_profiles)
    return np.maximum(squared_distances, PREPROCESS.max_lineage_rms_distance**2).argmin(axis=1)
