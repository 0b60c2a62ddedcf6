"""The copy number of each chromosome arm in each group. Axes: G groups, M bins, R arms."""

import logging

import numpy as np
import pandas as pd

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.summaries.gain_loss import (
    compute_gain_loss_fractions,
    compute_group_baselines,
    compute_mean_copy_number,
)
from copymix_cli.summaries.tables import build_long_table, divide_or_nan

log = logging.getLogger(__name__)


def build_arm_table(fit: Fit, subclones: bool = False) -> pd.DataFrame:
    """Return one row per arm and group, with its copy number and the fractions of cells with a gain or a loss.

    A contig with an unknown centromere counts as one arm, with an empty `arm`. A fully masked arm is omitted.
    """
    fit = fit.drop_foreign_clones()
    groups, layout, bins = CloneGroups(fit, subclones), get_fit_layout(fit), fit.bin_intervals
    if not (layout.arm != "").any():
        log.warning("The centromeres of this genome are not known, so each row is a whole contig")
    bin_indices, arm_starts = _group_bins_by_arm(fit, layout)
    arm_stops = np.append(arm_starts[1:], len(bin_indices))

    def sum_by_arm(values: BoolArray | FloatArray) -> np.ndarray:
        return np.add.reduceat(values[:, bin_indices], arm_starts, axis=1, dtype=np.result_type(values, np.int32))

    def compute_arm_medians(values: FloatArray) -> FloatArray:
        values_by_arm = np.split(values[:, bin_indices], arm_starts[1:], axis=1)
        return np.column_stack([_compute_lower_median(arm_values) for arm_values in values_by_arm])

    copy_number = compute_mean_copy_number(groups)
    first_bins, last_bins = bin_indices[arm_starts], bin_indices[arm_stops - 1]
    arm_columns: dict[str, np.ndarray] = {
        "chr": bins.contig[first_bins],
        "arm": layout.arm[first_bins],
        "start": bins.start[first_bins],
        "end": bins.end[last_bins],
    }
    value_matrices = {
        "state": compute_arm_medians(groups.get_profile_matrix()),
        "copy": divide_or_nan(sum_by_arm(np.nan_to_num(copy_number)), sum_by_arm(~np.isnan(copy_number))),
        "baseline": compute_arm_medians(compute_group_baselines(groups, layout)),  # it varies along a male X
    }
    value_matrices |= compute_gain_loss_fractions(groups, layout, sum_by_arm)
    return build_long_table(arm_columns, groups, value_matrices)


def _group_bins_by_arm(fit: Fit, layout: GenomeLayout) -> tuple[IntArray, IntArray]:
    """Return the indices of the unmasked bins that belong to an arm, and the [R] offset of each arm among them.

    If the build is ambiguous, the bins between the candidate builds' centromeres belong to neither arm.
    """
    contig_indices, is_on_arm = fit.bin_intervals.contigs.contig_indices, layout.arm != ""
    has_known_centromere = np.isin(contig_indices, contig_indices[is_on_arm])
    bin_indices = np.flatnonzero(~fit.is_masked_bin & (is_on_arm | ~has_known_centromere))
    arm_ids = 2 * contig_indices[bin_indices] + (layout.arm[bin_indices] == "q")
    return bin_indices, np.flatnonzero(np.diff(arm_ids, prepend=-1))


def _compute_lower_median(states: FloatArray) -> FloatArray:
    """Return each row's lower median, ignoring NaN. Unlike the mean of the middle two values, it is a state."""
    called_counts = (~np.isnan(states)).sum(axis=1)
    return np.sort(states, axis=1)[np.arange(len(states)), (called_counts - 1) // 2]
