"""The table of each sample's purity, diversity and instability. Axes: n cells, M bins."""

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import find_indices, get_row_blocks
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.baseline import average_over_bases, compute_fraction_altered
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.summaries.event_rates import build_rate_table
from copymix_cli.summaries.gain_loss import get_clone_ploidies
from copymix_cli.summaries.tables import normalize_columns
from copymix_cli.summaries.tumour_cells import find_tumour_cells, get_autosomal_bases

CELL_MEAN_COLUMNS = ["ploidy", "wgd_fraction", "fraction_altered", "loh_fraction"]


def build_sample_table(fit: Fit) -> pd.DataFrame:
    """Return one row per sample. The columns from `clones` on describe its tumour cells."""
    fit = fit.drop_foreign_clones()
    measures, tumour_indices = np.full((len(fit.cells), len(CELL_MEAN_COLUMNS)), np.nan), find_tumour_cells(fit)
    measures[tumour_indices] = _measure_cells(fit, tumour_indices)
    cells = pd.DataFrame(measures, columns=CELL_MEAN_COLUMNS).assign(
        clone=fit.cells["clone"].iloc[tumour_indices], is_assigned=fit.cells["clone"].isin(fit.clones["clone"])
    )
    samples = cells.groupby(fit.samples)
    assigned_counts = samples["is_assigned"].sum()
    table = pd.DataFrame(
        {
            "cells": assigned_counts,
            "tumour_fraction": samples["clone"].count() / assigned_counts,
            "clones": samples["clone"].nunique(),
            **{name: samples[name].mean() for name in CELL_MEAN_COLUMNS},
            "shannon_diversity": samples["clone"].apply(_compute_entropy),
            "event_rate": _compute_event_rates(fit),
        }
    )
    return normalize_columns(table.loc[fit.sort_samples(table.index)].reset_index(names="sample"))


def _compute_event_rates(fit: Fit) -> pd.Series:
    """Return the events of all classes per tumour cell, by sample.

    Clones that lack a rate are left out of the mean. It is NaN unless the others hold most of the tumour cells.
    """
    rates = build_rate_table(fit).fillna({"sample": ""})
    groups = rates[~rates["clone"].isin(fit.normal_clone_names)].groupby(["sample", "clone"])
    cell_counts, clone_rates = groups["cells"].first(), groups["rate"].sum(skipna=False)
    sums = pd.DataFrame(
        {"all": cell_counts, "known": cell_counts * clone_rates.notna(), "events": cell_counts * clone_rates}
    )
    sums = sums.astype(float).groupby("sample").sum()
    return (sums["events"] / sums["known"]).where(sums["known"] > sums["all"] / 2)


def _measure_cells(fit: Fit, cell_indices: IntArray) -> FloatArray:
    """Return the CELL_MEAN_COLUMNS of each of `cell_indices`. A cell without calls has those of its subclone."""
    autosomal_bases, clone_ploidies = get_autosomal_bases(fit, get_fit_layout(fit)), get_clone_ploidies(fit, fit.cells)
    ploidy, fraction_altered, loh_fraction = np.empty((3, len(cell_indices)))
    for block in get_row_blocks(len(cell_indices), len(fit.bins)):
        states = fit.cell_matrix(cell_indices[block])
        ploidy[block] = average_over_bases(states, states >= 0, autosomal_bases)
        fraction_altered[block] = compute_fraction_altered(states, clone_ploidies[cell_indices[block]], autosomal_bases)
        if fit.is_phased:
            a_copies = fit.cell_matrix(cell_indices[block], "a")
            loh_fraction[block] = _compute_loh_fractions(states, a_copies, autosomal_bases)
    if not fit.is_phased:
        clone_indices = find_indices(fit.clones["clone"], fit.cells["clone"].iloc[cell_indices])
        loh_fraction[:] = _compute_clone_loh_fractions(fit, autosomal_bases)[clone_indices]
    return np.column_stack([ploidy, _get_wgd_counts(fit, cell_indices) > 0, fraction_altered, loh_fraction])


def _compute_loh_fractions(states: FloatArray, allele_copies: FloatArray, autosomal_bases: IntArray) -> FloatArray:
    """Return the [n] fraction of bases with copies of exactly one haplotype, among the bins where that is known.

    `allele_copies` [n, M] are those of either haplotype. A state of 0 or 1 needs no allele call.
    """
    has_loh = (states == 1) | ((states > 0) & ((allele_copies == 0) | (allele_copies == states)))
    return average_over_bases(has_loh, (allele_copies >= 0) | (states <= 1), autosomal_bases)


def _compute_clone_loh_fractions(fit: Fit, autosomal_bases: IntArray) -> FloatArray:
    """Return each clone's LOH fraction from the unphased minor copies of format 1; NaN in a fit without alleles."""
    if "minor" not in fit.profiles:
        return np.full(len(fit.clones), np.nan)
    return _compute_loh_fractions(fit.profile_matrix(), fit.profile_matrix("minor"), autosomal_bases)


def _get_wgd_counts(fit: Fit, cell_indices: IntArray) -> FloatArray:
    """Return the `wgd_count` of each of `cell_indices` or, where it has none, its clone's WGDs on the clone tree."""
    cells = fit.cells.iloc[cell_indices]
    # In a fit by an earlier release, a column of this name is the user's metadata.
    has_column = "wgd_count" in cells and "wgd_count" not in fit.run.get("metadata", {})
    wgd_counts = cells["wgd_count"].to_numpy(float) if has_column else np.full(len(cells), np.nan)
    if not np.isnan(wgd_counts).any():
        return wgd_counts
    root = build_clone_tree(fit)
    count_by_node = {root.name: 0}
    for parent, node in root.iter_branches():
        count_by_node[node.name] = count_by_node[parent.name] + node.wgd_count
    return np.where(np.isnan(wgd_counts), cells["clone"].map(count_by_node).to_numpy(float), wgd_counts)


def _compute_entropy(clones: pd.Series) -> float:
    """Return the entropy in nats of the frequencies of the non-null `clones`; NaN if there is none."""
    fractions = clones.value_counts(normalize=True).to_numpy()
    return float(fractions @ np.log(1 / fractions)) if len(fractions) else np.nan
