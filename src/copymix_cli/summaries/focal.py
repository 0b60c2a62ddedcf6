"""The table of focal amplifications and homozygous deletions, with carriers. Axes: G groups, M bins, E events."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.genes import Genes
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.summaries.focal_events import FocalEvents, cluster_into_loci, find_focal_events
from copymix_cli.summaries.gain_loss import compute_baselines, get_germline_dosage, iter_cell_calls
from copymix_cli.summaries.genes import create_gene_lookup
from copymix_cli.summaries.tables import normalize_columns

MIN_CARRIER_COUNT = 2  # a call in a single cell may be noise
QUANTILE_BY_COLUMN = {"median_copies": 0.5, "lower_quartile": 0.25, "upper_quartile": 0.75}


class Locus(NamedTuple):
    """Focal events of one type that share a bin."""

    first_bin: int
    last_bin: int
    profile_ids: IntArray  # [E] of the cell or group that has each event
    max_states: IntArray  # [E] 0 for a homozygous deletion


def build_focal_table(fit: Fit, genes: Genes | None = None, subclones: bool = False) -> pd.DataFrame:
    """Return one row per locus and group that has the event in its profile or in any of its cells."""
    fit = fit.drop_foreign_clones()
    groups, bins = CloneGroups(fit, subclones), fit.bin_intervals
    list_genes = create_gene_lookup(genes, fit) if genes else None
    group_states = groups.get_profile_matrix()
    group_labels, cell_counts = groups.label_columns.to_dict("records"), groups.table["cells"].tolist()
    loci = _find_loci(_find_group_and_cell_events(groups, group_states, get_fit_layout(fit)))

    rows: list[dict[Any, Any]] = []
    for locus, (carrier_indices, carrier_states) in zip(loci, _find_carriers(groups, loci), strict=True):
        first_bin, last_bin, profile_ids, max_states = locus
        contig, start, end = str(bins.contig[first_bin]), int(bins.start[first_bin]), int(bins.end[last_bin])
        event_type, extremum = ("amplification", np.fmax) if max_states.any() else ("homozygous deletion", np.fmin)
        gene_names = list_genes(contig, start, end) if list_genes else None
        locus_columns = {"chr": contig, "start": start, "end": end, "event": event_type, "genes": gene_names}
        locus_states = extremum.reduce(group_states[:, first_bin : last_bin + 1], axis=1)
        is_in_group_profile = np.isin(_get_group_profile_ids(groups), profile_ids)
        is_carrier_in_group = groups.descendant_matrix[:, groups.cell_group_indices[carrier_indices]]  # [G, carriers]
        for group in np.flatnonzero(is_in_group_profile | is_carrier_in_group.any(axis=1)):
            row: dict[Any, Any] = locus_columns | {"state": locus_states[group], "cells": cell_counts[group]}
            row |= group_labels[group]
            if "cell_segments" in fit.tables:
                row |= _summarize_carriers(carrier_states[is_carrier_in_group[group]], cell_counts[group])
            rows.append(row)
    columns = ["chr", "start", "end", "event", *groups.label_columns, "state", "cells", "carriers", "carrier_share"]
    return normalize_columns(pd.DataFrame(rows, columns=[*columns, *QUANTILE_BY_COLUMN, "genes"]))


def _find_loci(events: FocalEvents) -> list[Locus]:
    """Return the loci of `events` that are in a group's profile or in MIN_CARRIER_COUNT cells, in genome order."""
    _, _, _, event_states = events
    loci = [
        Locus(first_bin, last_bin, profile_ids, max_states)
        for is_of_type in (event_states > 0, event_states == 0)
        for first_bin, last_bin, (profile_ids, _, _, max_states) in cluster_into_loci(events[:, is_of_type])
        if len(profile_ids) >= MIN_CARRIER_COUNT or (profile_ids < 0).any()
    ]
    return sorted(loci, key=lambda locus: locus[:2])


def _find_carriers(groups: CloneGroups, loci: list[Locus]) -> Iterator[tuple[IntArray, IntArray]]:
    """Yield the indices of each locus's carrier cells, and their highest states there; 0 for a deletion.

    A cell whose event is too long to be focal is a carrier too: of a deletion if it has no copy of one of the locus's
    bins, and of an amplification if it has as many copies, relative to its baseline, as the lowest of the events.
    """
    if not loci:
        return
    fit = groups.fit
    # Reversed, the groups' baselines are at their negative profile ids.
    baselines = np.append(compute_baselines(fit, fit.cells), compute_baselines(fit, groups.table)[::-1])
    min_ratios = np.array([(locus.max_states / baselines[locus.profile_ids]).min() for locus in loci])
    is_deletion = min_ratios == 0
    bin_bounds = np.ravel([(locus.first_bin, locus.last_bin + 1) for locus in loci])
    carrier_blocks = [np.zeros((3, 0), int)]  # locus, cell and state
    for cell_indices, states in iter_cell_calls(fit, np.flatnonzero(groups.cell_group_indices >= 0)):
        padded_states = np.pad(states, ((0, 0), (0, 1)))  # `reduceat` needs a column at the last bound
        lowest, highest = (ufunc.reduceat(padded_states, bin_bounds, axis=1)[:, ::2] for ufunc in (np.fmin, np.fmax))
        is_carrier = np.where(is_deletion, lowest == 0, highest / baselines[cell_indices, None] >= min_ratios)
        rows, locus_indices = np.nonzero(is_carrier)
        carrier_states = np.where(is_deletion, 0, highest)[is_carrier]
        carrier_blocks.append(np.array([locus_indices, cell_indices[rows], carrier_states], int))
    carriers = np.hstack(carrier_blocks)
    carriers = carriers[:, np.argsort(carriers[0])]
    carriers_by_locus = np.split(carriers[1:], np.searchsorted(carriers[0], np.arange(1, len(loci))), axis=1)
    for locus, other_carriers in zip(loci, carriers_by_locus, strict=True):
        # A cell's own event takes precedence, as its peak may lie outside the locus's median bounds.
        focal_carriers = np.array([locus.profile_ids, locus.max_states])[:, locus.profile_ids >= 0]
        cell_indices, carrier_states = np.hstack([focal_carriers, other_carriers])
        cell_indices, first_indices = np.unique(cell_indices, return_index=True)
        yield cell_indices, carrier_states[first_indices]


def _get_group_profile_ids(groups: CloneGroups) -> IntArray:
    """Return the [G] ids -1, -2, ..., which are distinct from a cell's id, its index in the fit."""
    return -1 - np.arange(len(groups))


def _find_group_and_cell_events(groups: CloneGroups, group_states: FloatArray, layout: GenomeLayout) -> FocalEvents:
    """Return the focal events in `group_states` [G, M] and in the calls of every assigned cell."""
    fit, bins = groups.fit, groups.fit.bin_intervals
    group_baselines, cell_baselines = compute_baselines(fit, groups.table), compute_baselines(fit, fit.cells)
    event_blocks = [find_focal_events(_get_group_profile_ids(groups), group_states, group_baselines, bins)]
    for cell_indices, states in iter_cell_calls(fit, np.flatnonzero(groups.cell_group_indices >= 0)):
        event_blocks.append(find_focal_events(cell_indices, states, cell_baselines[cell_indices], bins))
    events = np.hstack(event_blocks)
    _, first_bins, _, max_states = events
    is_in_germline = ~layout.is_y_or_w | (get_germline_dosage(fit, layout) > 0)  # only a male can have a Y deletion
    return events[:, is_in_germline[first_bins] | (max_states > 0)]


def _summarize_carriers(carrier_states: IntArray, group_cell_count: int) -> dict[str, float]:
    """Return the carriers' count, their fraction of the group, and the quartiles of their states if there are any."""
    summary = {"carriers": len(carrier_states), "carrier_share": len(carrier_states) / group_cell_count}
    if len(carrier_states):
        quantiles = np.quantile(carrier_states, list(QUANTILE_BY_COLUMN.values()))
        summary |= dict(zip(QUANTILE_BY_COLUMN, quantiles, strict=True))
    return summary
