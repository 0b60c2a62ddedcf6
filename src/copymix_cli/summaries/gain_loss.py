"""Gains and losses relative to a baseline, the clone's rounded ploidy. Axes: G groups, n cells, M bins, R regions."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.baseline import compute_autosomal_baselines
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.summaries.germline import infer_germline_copy_number
from copymix_cli.summaries.tables import divide_or_nan

# Exclusive. A baseline can be a half-integer: the X of a triploid male is unchanged at both 1 and 2 copies.
MIN_CHANGE_COPIES = 0.5


def compute_baselines(fit: Fit, table: pd.DataFrame) -> FloatArray:
    """Return the neutral autosomal copy number for each row of a `table` of cells, clones or subclones."""
    clone_ploidy = get_clone_ploidies(fit, table)
    return compute_autosomal_baselines(
        table["ploidy"].to_numpy(float) if "ploidy" in table else clone_ploidy, clone_ploidy
    )


def get_clone_ploidies(fit: Fit, table: pd.DataFrame) -> FloatArray:
    """Return the ploidy of the clone of each row of `table`; NaN for a row without one."""
    return table["clone"].map(fit.clones.set_index("clone")["ploidy"]).to_numpy(float)


def get_germline_dosage(fit: Fit, layout: GenomeLayout) -> FloatArray:
    """Return [M] germline copy number relative to the autosomes; NaN on sex chromosomes if the sex is unknown."""
    return infer_germline_copy_number(fit, layout).sum(axis=1) / 2


def iter_cell_calls(fit: Fit, cell_indices: IntArray) -> Iterator[tuple[IntArray, FloatArray]]:
    """Yield blocks [n] of `cell_indices` with their states [n, M]; nothing if the fit has no single-cell calls."""
    if "cell_segments" in fit.tables:
        for block in get_row_blocks(len(cell_indices), len(fit.bins)):
            yield cell_indices[block], fit.cell_matrix(cell_indices[block])


def compute_gain_loss_fractions(
    groups: CloneGroups, layout: GenomeLayout, count_by_region: Callable[[BoolArray], np.ndarray]
) -> dict[str, FloatArray]:
    """Return the [G, R] fractions of cells with a gain, and with a loss, in over half of a region's called bins.

    `count_by_region` maps a mask [n, M] to its count of true bins in each region [n, R].
    """
    fit = groups.fit
    baselines = compute_baselines(fit, fit.cells).astype(np.float32)
    dosage = get_germline_dosage(fit, layout).astype(np.float32)
    region_count = count_by_region(np.zeros((1, len(dosage)), bool)).shape[1]
    gain_counts, loss_counts, cell_counts = np.zeros((3, len(groups), region_count))
    for group in range(len(groups)):
        for cell_indices, states in iter_cell_calls(fit, np.flatnonzero(groups.cell_group_indices == group)):
            change = states - baselines[cell_indices, None] * dosage
            called_bin_counts = count_by_region(~np.isnan(change))
            gain_counts[group] += (count_by_region(change > MIN_CHANGE_COPIES) > called_bin_counts // 2).sum(axis=0)
            loss_counts[group] += (count_by_region(change < -MIN_CHANGE_COPIES) > called_bin_counts // 2).sum(axis=0)
            cell_counts[group] += (called_bin_counts > 0).sum(axis=0)
    subtree_cell_counts = groups.descendant_matrix @ cell_counts
    return {
        "gain_share": divide_or_nan(groups.descendant_matrix @ gain_counts, subtree_cell_counts),
        "loss_share": divide_or_nan(groups.descendant_matrix @ loss_counts, subtree_cell_counts),
    }


def compute_group_baselines(groups: CloneGroups, layout: GenomeLayout) -> FloatArray:
    """Return the [G, M] neutral copy number: each group's baseline times the germline dosage."""
    return compute_baselines(groups.fit, groups.table)[:, None] * get_germline_dosage(groups.fit, layout)


def compute_mean_copy_number(groups: CloneGroups) -> FloatArray:
    """Return the [G, M] mean measured copy number of each group's cells, descendants included.

    As in a clone's profile, cells are rescaled to the group's baseline, so the values of a doubled cell are halved.
    """
    fit = groups.fit
    if not groups.includes_subclones:
        return fit.profile_matrix("copy")
    cell_baselines = compute_baselines(fit, fit.cells)
    sums, counts = np.zeros((2, len(groups), len(fit.bins)))
    for group in range(len(groups)):
        cell_indices = np.flatnonzero(groups.cell_group_indices == group)
        for block in get_row_blocks(len(cell_indices), len(fit.bins)):
            ratios = fit.copy[cell_indices[block]] / cell_baselines[cell_indices[block], None]
            sums[group] += np.nansum(ratios, axis=0)
            counts[group] += (~np.isnan(ratios)).sum(axis=0)
    mean_ratios = divide_or_nan(groups.descendant_matrix @ sums, groups.descendant_matrix @ counts)
    return compute_baselines(fit, groups.table)[:, None] * mean_ratios
