"""Agreement between two clusterings of the same cells."""

import numpy as np

from copymix_cli.core.data import IntArray, StrArray
from copymix_cli.evaluation import Metrics


def compute_agreement_metrics(labels: StrArray, clones: StrArray) -> Metrics:
    """Return the V-measure, homogeneity and completeness (Rosenberg and Hirschberg), and the adjusted Rand index."""
    _, label_indices, label_sizes = np.unique(labels, return_inverse=True, return_counts=True)
    _, clone_indices, clone_sizes = np.unique(clones, return_inverse=True, return_counts=True)
    _, overlap_sizes = np.unique(label_indices * len(clone_sizes) + clone_indices, return_counts=True)
    joint_entropy, label_entropy, clone_entropy = map(_compute_entropy, (overlap_sizes, label_sizes, clone_sizes))
    homogeneity = max(0.0, 1 - (joint_entropy - clone_entropy) / label_entropy) if label_entropy else 1.0
    completeness = max(0.0, 1 - (joint_entropy - label_entropy) / clone_entropy) if clone_entropy else 1.0
    return {
        "v_measure": 2 * homogeneity * completeness / ((homogeneity + completeness) or 1),
        "homogeneity": homogeneity,
        "completeness": completeness,
        "ari": _compute_adjusted_rand_index(overlap_sizes, label_sizes, clone_sizes),
    }


def compute_best_match_f1(overlap_sizes: IntArray, group_sizes: IntArray, label_sizes: IntArray) -> float | None:
    """Return the mean over labels of the highest F1 of any group. `overlap_sizes` [groups, labels] counts cells."""
    if not len(label_sizes):
        return None
    f1_scores = 2 * overlap_sizes / (group_sizes[:, None] + label_sizes)
    return float(f1_scores.max(axis=0).mean())


def _compute_entropy(cluster_sizes: IntArray) -> float:
    """Return the Shannon entropy of a partition, in nats."""
    fractions = np.sort(cluster_sizes) / cluster_sizes.sum()  # sorted, so that equal partitions give identical sums
    return float(-fractions @ np.log(fractions))


def _compute_adjusted_rand_index(overlap_sizes: IntArray, label_sizes: IntArray, clone_sizes: IntArray) -> float:
    """Return Hubert and Arabie's index, from the nonzero entries of a contingency table and its margins."""
    joint_pair_count, label_pair_count, clone_pair_count, total_pair_count = (
        int((sizes * (sizes - 1) // 2).sum())
        for sizes in (overlap_sizes, label_sizes, clone_sizes, overlap_sizes.sum())
    )
    if joint_pair_count == label_pair_count == clone_pair_count:
        return 1.0
    expected_pair_count = label_pair_count * clone_pair_count / total_pair_count
    max_pair_count = (label_pair_count + clone_pair_count) / 2
    return (joint_pair_count - expected_pair_count) / (max_pair_count - expected_pair_count)
