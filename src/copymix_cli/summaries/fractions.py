"""The table of each group's fraction of the cells in each sample. Axes: G groups, S samples."""

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.summaries.tables import build_long_table, divide_or_nan

Z_SCORE_95_PERCENT = 1.959964  # the 97.5% quantile of the standard normal distribution


def build_fraction_table(fit: Fit, subclones: bool = False) -> pd.DataFrame:
    """Return one row per sample and group, with the group's fraction of the sample's assigned cells."""
    fit = fit.drop_foreign_clones()
    groups = CloneGroups(fit, subclones)
    samples = np.array(fit.sort_samples(np.unique(fit.samples).tolist()))
    sample_indices = find_indices(samples, fit.samples)
    cell_counts = groups.count_subtree_cells(sample_indices, len(samples))
    assigned_counts = np.bincount(sample_indices[groups.cell_group_indices >= 0], minlength=len(samples))
    lower_bounds, upper_bounds = compute_wilson_interval(cell_counts, assigned_counts)
    s_phase_counts = _count_s_phase_cells(groups, sample_indices, len(samples))
    value_matrices = {
        "cells": cell_counts,
        "fraction": divide_or_nan(cell_counts, assigned_counts),
        "low": lower_bounds,
        "high": upper_bounds,
        "s_phase_cells": s_phase_counts,
        "s_phase_share": divide_or_nan(s_phase_counts, s_phase_counts + cell_counts),
    }
    return build_long_table({"sample": samples}, groups, value_matrices)


def compute_wilson_interval(success_count: IntArray, trial_count: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return the bounds of the 95% Wilson score interval, which unlike Wald's is valid for few or no successes."""
    z, fraction = Z_SCORE_95_PERCENT, divide_or_nan(success_count, trial_count)
    center = success_count + z**2 / 2
    half_width = z * np.sqrt(success_count * (1 - fraction) + z**2 / 4)
    denominator = trial_count + z**2
    return np.maximum(center - half_width, 0) / denominator, (center + half_width) / denominator


def _count_s_phase_cells(groups: CloneGroups, sample_indices: IntArray, sample_count: int) -> FloatArray:
    """Return [G, S] counts of S-phase cells by nearest clone; NaN for a subclone, or if no cell was scored."""
    cells = groups.fit.cells
    clone_indices = groups.find_group_indices(cells["nearest_clone"])
    is_counted = (cells["status"] == "replicating").to_numpy() & (clone_indices >= 0)
    counts = np.zeros((len(groups), sample_count))
    np.add.at(counts, (clone_indices[is_counted], sample_indices[is_counted]), 1)
    is_clone = groups.names == groups.table["clone"].to_numpy(str)
    has_scores = cells["replication_score"].notna().any()
    return np.where(is_clone[:, None] & has_scores, counts, np.nan)
