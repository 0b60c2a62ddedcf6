"""Match fitted clones to true clones by linear assignment, and compare their copy numbers.

Axes: N cells, K fitted clones, M bins.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from copymix_cli.core.data import Bins, IntArray, StrArray
from copymix_cli.evaluation import Metrics
from copymix_cli.evaluation.copy_number import (
    TrueStates,
    compute_concordance,
    compute_consensus_profile,
    compute_profile_metrics,
    compute_total_variation,
)


def evaluate_matched_by_cells(
    profiles: IntArray,
    clone_indices: IntArray,
    labels: StrArray | None,
    truth: TrueStates,
    true_rows: IntArray,
    bins: Bins,
    margin_bins: int,
) -> Metrics:
    """Return the copy-number metrics of `profiles` [K, M], with clones matched to maximise their shared cells.

    `clone_indices` [N] and `true_rows` [N] give each cell's row of `profiles` and of `truth`, or -1. A true clone's
    profile is the consensus of its cells. Without `labels`, the fitted clones also serve as the true ones.
    """
    is_assigned, has_truth = clone_indices >= 0, true_rows >= 0
    is_scored = is_assigned & has_truth
    if labels is None:
        labels = np.where(is_assigned, clone_indices.astype(str), "")
    is_counted = is_scored & (labels != "")
    label_names, label_indices = np.unique(labels[is_counted], return_inverse=True)
    overlap_sizes = np.zeros((len(profiles), len(label_names)), int)
    np.add.at(overlap_sizes, (clone_indices[is_counted], label_indices), 1)
    pairs = []
    for clone_index, label_index in zip(*linear_sum_assignment(overlap_sizes, maximize=True), strict=True):
        if overlap_sizes[clone_index, label_index]:
            member_rows = np.unique(true_rows[(labels == label_names[label_index]) & has_truth])
            pairs.append((profiles[clone_index], compute_consensus_profile(truth.matrix, member_rows)))
    concordance = compute_concordance(
        profiles.__getitem__, clone_indices[is_scored], truth.matrix, true_rows[is_scored]
    )
    return {
        "cells_with_states": int(is_scored.sum()),
        "equal_calls": concordance,
        **compute_profile_metrics(pairs, bins, margin_bins),
    }


def evaluate_matched_by_profiles(
    profiles: IntArray, clone_indices: IntArray, truth: TrueStates, bins: Bins, margin_bins: int
) -> Metrics:
    """Return the copy-number metrics of `profiles` [K, M], with clones matched to minimise their total variation.

    This is for true clones whose cells are unknown. The concordance weights each pair by the fitted clone's size.
    """
    distances = [[compute_total_variation(profile, true) for true in truth.matrix] for profile in profiles]
    fitted_rows, true_rows = linear_sum_assignment(np.reshape(distances, (len(profiles), len(truth.matrix))))
    cell_counts = np.bincount(clone_indices[clone_indices >= 0], minlength=len(profiles))[fitted_rows]
    concordance = compute_concordance(
        profiles.__getitem__, np.repeat(fitted_rows, cell_counts), truth.matrix, np.repeat(true_rows, cell_counts)
    )
    pairs = list(zip(profiles[fitted_rows], truth.matrix[true_rows], strict=True))
    return {"equal_calls": concordance, **compute_profile_metrics(pairs, bins, margin_bins)}
