"""Compute the metrics of `copymix evaluate`: cluster separation, and agreement with labels and true copy numbers."""

from pathlib import Path

import numpy as np

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import BoolArray, IntArray, StrArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.result import Fit
from copymix_cli.evaluation import Metrics
from copymix_cli.evaluation.agreement import compute_agreement_metrics, compute_best_match_f1
from copymix_cli.evaluation.copy_number import compute_concordance, infer_state_cap, round_to_states
from copymix_cli.evaluation.separation import (
    compute_likelihood_ratio_metrics,
    compute_silhouette,
    compute_sums_of_squares,
    group_cells_by_label,
)
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.io.ground_truth import read_true_states
from copymix_cli.io.labels import read_labels
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.names import resolve_names
from copymix_cli.runtime.executor import Executor


def evaluate_fit(
    fit_path: Path,
    labels_path: Path | None,
    states_path: Path | None,
    breakpoint_margin_bins: int,
    executor: Executor,
    state_cap: int | None = None,
) -> Metrics:
    """Return the fit's cluster separation, and its agreement with the labels and true states that are given.

    `state_cap` is the true state that represents all higher states. 0 means no cap, and None infers it from the truth.
    """
    if state_cap is not None and not states_path:
        raise UsageError("--cap needs --states")
    fit = read_fit(fit_path)
    cell_ids, cell_clones = _get_column(fit, "cells", "cell_id"), _get_column(fit, "cells", "clone")
    metrics: Metrics = {
        "cells": len(cell_ids),
        "unassigned": int((cell_clones == "").sum()),
        "clones": fit.tables["clones"].num_rows,
        "subclones": int(fit.subclones["parent"].notna().sum()),
    }
    labels = None
    if labels_path:
        label_by_cell = read_labels(labels_path, cell_ids)
        labelled_ids = list(label_by_cell)
        labels = np.array([label_by_cell.get(cell, "") for cell in cell_ids.tolist()])
        metrics |= _compare_with_labels(cell_ids, cell_clones, labels, labelled_ids, labels_path)
        metrics |= _compute_f1_metrics(fit, labels, np.isin(cell_ids, labelled_ids))
    if states_path:
        metrics |= _compare_with_true_states(fit, labels, states_path, breakpoint_margin_bins, state_cap, executor)
    return metrics | _compute_separation_metrics(fit, cell_clones, labels, executor)


def _get_column(fit: Fit, table_name: str, column_name: str) -> StrArray:
    return to_numpy(fit.tables[table_name][column_name])


def _compare_with_labels(
    cell_ids: StrArray, cell_clones: StrArray, labels: StrArray, labelled_ids: list[str], labels_path: Path
) -> Metrics:
    """Return the overlap of the fit's cells with `labelled_ids`, and the clustering agreement on that overlap."""
    is_matched = np.isin(cell_ids, labelled_ids)
    if not is_matched.any():
        raise CopymixError(
            f"{labels_path}: none of its cells (such as {labelled_ids[0]}) is in the fit (which has {cell_ids[0]})"
        )
    matched_count = int(is_matched.sum())
    return {
        "cells_matched": matched_count,
        "cells_only_in_fit": len(cell_ids) - matched_count,
        "cells_only_in_labels": len(labelled_ids) - matched_count,
        "labels_clones": len(set(labels.tolist()) - {""}),
        **compute_agreement_metrics(labels[is_matched], cell_clones[is_matched]),
    }


def _compute_f1_metrics(fit: Fit, labels: StrArray, is_matched: BoolArray) -> Metrics:
    """Return the mean best-match F1 of the labels, against clones and against subclones.

    A label may match a subclone either with or without its descendants. Only cells with `is_matched` are counted.
    """
    label_names, label_indices = np.unique(labels, return_inverse=True)
    label_indices = np.where(is_matched, label_indices, -1)
    label_count, is_named = len(label_names), label_names != ""
    label_sizes = np.bincount(label_indices[is_matched], minlength=label_count)[is_named]
    clones, subclones = CloneGroups(fit), CloneGroups(fit, includes_subclones=True)
    subtree_counts = subclones.count_subtree_cells(label_indices, label_count)
    direct_counts = subclones.count_direct_cells(label_indices, label_count)
    contingency_tables = {
        "clone_f1": clones.count_subtree_cells(label_indices, label_count),
        "subclone_f1": np.vstack([subtree_counts, direct_counts]),
    }
    return {
        metric_name: compute_best_match_f1(counts[:, is_named], counts.sum(axis=1), label_sizes)
        for metric_name, counts in contingency_tables.items()
    }


def _compare_with_true_states(
    fit: Fit, labels: StrArray | None, states_path: Path, margin_bins: int, state_cap: int | None, executor: Executor
) -> Metrics:
    """Return the accuracy of the copy-number calls. The rows at `states_path` may be cells or clones."""
    # Imported late, because SciPy is slow to load.
    from copymix_cli.evaluation.matching import evaluate_matched_by_cells, evaluate_matched_by_profiles

    bins = fit.bin_intervals
    truth = read_true_states(states_path, bins, executor)
    state_cap = infer_state_cap(truth.matrix) if state_cap is None else state_cap or None
    if state_cap and truth.matrix.max() > state_cap:
        raise CopymixError(
            f"{states_path}: it has states up to {truth.matrix.max()}, so it is not capped at {state_cap}"
        )
    profiles = round_to_states(fit.profile_matrix(), state_cap)
    metrics: Metrics = {"cap": state_cap}
    cell_ids = _get_column(fit, "cells", "cell_id")
    clone_indices = find_indices(_get_column(fit, "clones", "clone"), _get_column(fit, "cells", "clone"))
    if truth.is_per_clone and labels is None:
        return metrics | evaluate_matched_by_profiles(profiles, clone_indices, truth, bins, margin_bins)
    truth_rows = _find_truth_rows(truth.names, cell_ids)
    if labels is not None and (truth.is_per_clone or (truth_rows < 0).all()):  # a wide table may also hold clones
        truth_rows = _find_truth_rows(truth.names, labels)
    if (truth_rows < 0).all():
        raise CopymixError(
            f"{states_path}: its names (such as {truth.names[0]}) are neither cells of the fit "
            f"(such as {cell_ids[0]}) nor clones of --labels"
        )
    metrics |= evaluate_matched_by_cells(profiles, clone_indices, labels, truth, truth_rows, bins, margin_bins)
    matched_cells = np.flatnonzero(truth_rows >= 0)

    def compute_table_concordance(table_name: str, profile_names: StrArray) -> float | None:
        """Return the fraction of correct calls in a segment table. `profile_names` names each cell's profile."""

        def get_called_states(cell_indices: IntArray) -> IntArray:
            return round_to_states(fit.segment_matrix(table_name, profile_names[cell_indices]), state_cap)

        return compute_concordance(get_called_states, matched_cells, truth.matrix, truth_rows[matched_cells])

    metrics["equal_subclone_calls"] = compute_table_concordance("subclone_segments", fit.cell_group_names)
    if "cell_segments" in fit.tables:
        metrics["equal_cell_calls"] = compute_table_concordance("cell_segments", cell_ids)
    return metrics


def _find_truth_rows(truth_names: StrArray, names: StrArray) -> IntArray:
    """Return the index in `truth_names` of each of `names`, or -1."""
    return find_indices(truth_names, np.array(resolve_names(names.tolist(), truth_names.tolist())))


def _compute_separation_metrics(
    fit: Fit, cell_clones: StrArray, labels: StrArray | None, executor: Executor
) -> Metrics:
    """Return the Calinski-Harabasz index and the silhouette of the clones, and of `labels` if given.

    With `labels`, both clusterings are scored on the cells that both assign, and their likelihood ratio is added.
    """
    names_by_prefix = {"": cell_clones} if labels is None else {"": cell_clones, "labels_": labels}
    cell_indices = np.flatnonzero(np.all([names != "" for names in names_by_prefix.values()], axis=0))
    clusterings = [group_cells_by_label(cell_indices, names[cell_indices]) for names in names_by_prefix.values()]
    sums_of_squares = executor.map_threads(lambda clusters: compute_sums_of_squares(fit.copy, clusters), clusterings)
    metrics: Metrics = {}
    for prefix, clusters, sums in zip(names_by_prefix, clusterings, sums_of_squares, strict=True):
        metrics[f"{prefix}calinski_harabasz"] = sums.calinski_harabasz
        metrics[f"{prefix}silhouette"] = compute_silhouette(fit.copy, clusters, executor)
    return metrics if labels is None else metrics | compute_likelihood_ratio_metrics(*sums_of_squares)
