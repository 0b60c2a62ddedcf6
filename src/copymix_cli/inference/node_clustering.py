"""Agglomerative clustering of the tree's nodes into clones. docs/fit.md states the rule.

Distances are fractions of the genome. Axes: K nodes or clusters, W windows, L SNV sites, C clones.
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import CLONES
from copymix_cli.model.config import MODEL
from copymix_cli.model.tree import Tree


@dataclass(frozen=True)
class CloneThresholds:
    """What two clusters need to be separate clones. None means the default, which adapts to the cohort."""

    min_leaf_cell_count: int  # cells in any clone, however distant it is
    min_difference: float | None = None
    min_cell_count: int | None = None
    max_clone_count: int | None = None


@dataclass(frozen=True)
class NodeFeatures:
    """What nodes are compared on; for a cluster, the mean over its cells."""

    haplotype_copies: FloatArray  # [K, W, 2]
    mutation_probability: FloatArray  # [K, L]
    is_normal: BoolArray  # [K] whether the autosomes are those of the normal cells
    window_fraction: FloatArray  # [W] of the genome

    @property
    def ploidy(self) -> FloatArray:
        """[K] mean copy number."""
        return (self.window_fraction @ self.haplotype_copies).sum(axis=1)

    def compute_differences(self, node: int | np.intp) -> tuple[FloatArray, FloatArray]:
        """Return the [K] fraction of the genome that differs from `node`, or the SNV distance if that is larger.

        In the second array, SNVs have only their tie-break weight.
        """
        differs = np.abs(self.haplotype_copies - self.haplotype_copies[node]) > CLONES.min_typical_difference_copies
        copy_distance = (differs[..., 0] | differs[..., 1]) @ self.window_fraction
        snv_count = (np.abs(self.mutation_probability - self.mutation_probability[node]) > 0.5).sum(axis=1)
        snv_distance = self._convert_snv_count(snv_count)
        return np.maximum(copy_distance, snv_distance), np.maximum(
            copy_distance, CLONES.snv_tiebreak_weight * snv_distance
        )

    def find_nearest_clones(self, clone_cell_counts: FloatArray) -> IntArray:
        """Return each node's [K] nearest clone, or -1 if all are distant. `clone_cell_counts` is [C, K]."""
        distance = np.array([self._compute_centroid_distances(cell_counts) for cell_counts in clone_cell_counts])
        is_normal_clone = clone_cell_counts @ self.is_normal > clone_cell_counts.sum(axis=1) / 2
        distance[(is_normal_clone[:, None] != self.is_normal) | (distance > CLONES.max_within_clone_distance)] = np.inf
        return np.where(np.isfinite(distance.min(axis=0)), distance.argmin(axis=0), -1)

    def _compute_centroid_distances(self, weights: FloatArray) -> FloatArray:
        """Return each node's [K] mean squared difference in copies from the centroid under `weights` [K]."""
        copy_residual, snv_residual = (
            np.abs(values - np.tensordot(weights / weights.sum(), values, 1))
            for values in (self.haplotype_copies, self.mutation_probability)
        )
        residual = np.minimum(np.maximum(copy_residual[..., 0], copy_residual[..., 1]), CLONES.max_difference_copies)
        snv_distance = self._convert_snv_count(snv_residual.sum(axis=1))
        return residual**2 @ self.window_fraction + CLONES.snv_tiebreak_weight * snv_distance

    def _convert_snv_count(self, snv_count: FloatArray) -> FloatArray:
        """Return the fraction of the genome that a difference in `snv_count` SNVs is equivalent to."""
        full_count = np.clip(self.mutation_probability.shape[1], 1, CLONES.max_snv_count)
        return CLONES.snv_distance * np.minimum(snv_count / full_count, 1)


def cluster_nodes(
    tree: Tree,
    node_sizes: IntArray,
    private_fraction_sums: FloatArray,
    features: NodeFeatures,
    thresholds: CloneThresholds,
) -> IntArray:
    """Return each node's [K] clone, identified by one of its nodes; -1 for a small node that is far from every clone.

    Clusters that are adjacent on the tree are merged until all pass `thresholds`. `private_fraction_sums` [K] is the
    fraction of the genome in which a cell differs from its node, summed over the node's cells.
    """
    state = ClusterState(tree, node_sizes, private_fraction_sums, features)
    is_same_kind = features.is_normal == features.is_normal[:, None]
    while True:
        is_close = state.linkage_distance < CLONES.max_within_clone_distance
        is_mergeable = (
            state.is_adjacent & is_close & is_same_kind & ~_are_separate_clones(state, thresholds, node_sizes)
        )
        if not is_mergeable.any():
            break
        state.merge_best_pair(is_mergeable)
    min_cell_count = min(thresholds.min_cell_count or thresholds.min_leaf_cell_count, state.cell_counts.max())
    state.remove_clusters(state.cell_counts < min_cell_count)
    while thresholds.max_clone_count and np.count_nonzero(state.cell_counts) > thresholds.max_clone_count:
        state.merge_best_pair(np.outer(state.cell_counts, state.cell_counts) * (1 - np.eye(len(tree))) > 0)

    # A small node's position on the tree is less certain than its profile, so each joins its nearest clone.
    node_clone = np.where(state.cell_counts[state.node_cluster] > 0, state.node_cluster, -1)
    for _ in range(CLONES.reassignment_iterations):
        clones = np.unique(node_clone[(node_clone >= 0) & (node_sizes > 0)])
        nearest = features.find_nearest_clones((node_clone == clones[:, None]) * node_sizes.astype(float))
        node_clone = np.where(nearest >= 0, clones[nearest], node_clone)
    return node_clone


class ClusterState:
    """Mutable clusters of nodes. Each is stored at the index of one of its nodes; the other indices have no cells."""

    def __init__(
        self, tree: Tree, node_sizes: IntArray, private_fraction_sums: FloatArray, features: NodeFeatures
    ) -> None:
        self.cell_counts = node_sizes.astype(float)
        self.private_fraction_sums = private_fraction_sums.copy()
        self.node_cluster = np.arange(len(tree))
        self.centroids = replace(
            features,
            haplotype_copies=features.haplotype_copies.copy(),
            mutation_probability=features.mutation_probability.copy(),
        )
        # [K, K] between centroids: the first decides whether clusters are separate, the second orders the merges.
        self.difference, self.merge_distance = np.stack(
            [features.compute_differences(k) for k in self.node_cluster], axis=1
        )
        self.linkage_distance = self.difference.copy()  # average linkage
        self.is_ancestor = tree.is_descendant.copy()  # whether the row's cluster has a node above the column's
        self.is_adjacent = np.eye(len(tree), dtype=bool)[tree.parent]
        self.is_adjacent |= self.is_adjacent.T
        self.remove_clusters(node_sizes == 0)

    def remove_clusters(self, is_removed: BoolArray) -> None:
        """Empty the clusters `is_removed` [K], and make the neighbours of each adjacent to each other."""
        for cluster in np.flatnonzero(is_removed):
            self.is_adjacent |= np.outer(self.is_adjacent[cluster], self.is_adjacent[cluster])
            self.is_adjacent[cluster] = self.is_adjacent[:, cluster] = False
        self.cell_counts[is_removed] = 0
        np.fill_diagonal(self.is_adjacent, False)

    def merge_best_pair(self, is_allowed: BoolArray) -> None:
        """Merge the pair of `is_allowed` [K, K] with the lowest Ward cost."""
        counts = self.cell_counts
        cost = (self.merge_distance + 1e-4) * counts * counts[:, None] / (counts + counts[:, None] + 1e-9)
        kept, merged = np.unravel_index(np.where(is_allowed, cost, np.inf).argmin(), cost.shape)
        merged_fraction = counts[merged] / (counts[kept] + counts[merged])
        centroids, linkage = self.centroids, self.linkage_distance
        for means in (centroids.haplotype_copies, centroids.mutation_probability, linkage, linkage.T):
            means[kept] += merged_fraction * (means[merged] - means[kept])
        for sums in (self.cell_counts, self.private_fraction_sums):
            sums[kept], sums[merged] = sums[kept] + sums[merged], 0
        self.node_cluster[self.node_cluster == merged] = kept
        self.is_ancestor[kept] |= self.is_ancestor[merged]
        self.is_adjacent[kept] = self.is_adjacent[:, kept] = self.is_adjacent[kept] | self.is_adjacent[merged]
        self.is_adjacent[merged] = self.is_adjacent[:, merged] = self.is_adjacent[kept, kept] = False
        for matrix, row in zip(
            (self.difference, self.merge_distance), centroids.compute_differences(kept), strict=True
        ):
            matrix[kept] = matrix[:, kept] = row


def _are_separate_clones(state: ClusterState, thresholds: CloneThresholds, node_sizes: IntArray) -> BoolArray:
    """Return the [K, K] mask of pairs of clusters that differ enough, and are both large enough.

    By default they must differ by as much as their cells differ from their nodes, within bounds. Each needs the square
    root of the number of cells of its kind, normal or altered, or proportionally fewer if they are far apart.
    The ancestor of a larger cluster needs fewer too: it has no event of its own, so it could not be named a subclone.
    That holds only if its cells differ less from each other than it differs from that cluster.
    """
    counts, sums, floor = state.cell_counts, state.private_fraction_sums, MODEL.min_distinct_fraction
    ploidy = np.maximum(state.centroids.ploidy, 2)
    private_fraction = np.add.outer(sums, sums) / (np.add.outer(counts, counts) + 1e-9)
    min_difference = thresholds.min_difference or np.clip(
        private_fraction, floor, floor * np.minimum.outer(ploidy, ploidy)
    )
    is_normal = state.centroids.is_normal
    kind_size = np.where(is_normal, node_sizes @ is_normal, node_sizes @ ~is_normal)
    near_distance = np.maximum(CLONES.private_distance_multiple * private_fraction, floor)
    scaled_count = np.sqrt(kind_size) * near_distance / np.maximum(state.linkage_distance, near_distance)
    is_homogeneous = state.linkage_distance.diagonal()[:, None] < state.difference
    is_smaller_ancestor = state.is_ancestor & (counts[:, None] < counts) & is_homogeneous
    scaled_count *= np.where(is_smaller_ancestor | is_smaller_ancestor.T, CLONES.ancestral_cell_fraction, 1)
    min_cell_count = thresholds.min_cell_count or np.maximum(scaled_count, thresholds.min_leaf_cell_count)
    return (state.difference >= min_difference) & (np.minimum.outer(counts, counts) >= min_cell_count)
