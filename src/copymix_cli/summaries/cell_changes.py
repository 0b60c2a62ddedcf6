"""How the calls of a block of cells differ from their subclones', as events with log-likelihood ratios.

Axes: n cells, U unmasked bins, E events.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.intervals import concatenate_ranges
from copymix_cli.core.result import Fit
from copymix_cli.phylogeny.history import Events, decompose_changes
from copymix_cli.summaries.event_classes import SEGMENT, EventGenome
from copymix_cli.summaries.event_evidence import (
    MIN_LEVEL_COPIES,
    CellNoise,
    compute_allele_log_likelihood,
    compute_depth_log_ratio,
    compute_log_interval_count,
)
from copymix_cli.summaries.tables import divide_or_nan

NO_HAPLOTYPE = -1
MIN_HAPLOTYPE_FRACTION = 0.75  # of an event's changed copies; halfway between both haplotypes and one


@dataclass(frozen=True)
class CellChanges:
    """The matrices are [n, U]. Totals are capped at the model's highest state, so an amplicon's height is no event."""

    states: FloatArray  # NaN where there is no call
    changes: FloatArray  # NaN where none can show: without a call, and where both are deleted or both are capped
    residuals: FloatArray  # measured copies minus `states`
    b_copies: FloatArray | None  # None in a fit without haplotypes
    b_changes: FloatArray | None  # NaN where unknown, and where either total is capped
    allele_reads: FloatArray | None  # [2, n, U]
    wgd_factors: FloatArray  # [n] by which the subclone's copies were multiplied
    genome: EventGenome

    @classmethod
    def from_fit(cls, fit: Fit, cell_indices: IntArray, genome: EventGenome) -> CellChanges:
        bins, max_state = genome.bin_indices, fit.run["settings"]["states"] - 1
        group_names, groups = np.unique(fit.cell_group_names[cell_indices], return_inverse=True)

        def read_calls(column: str) -> tuple[FloatArray, FloatArray]:
            """Return the cells' calls, and their subclones'."""
            subclone_calls = fit.segment_matrix("subclone_segments", group_names, column).take(bins, axis=1)
            return fit.cell_matrix(cell_indices, column).take(bins, axis=1), subclone_calls[groups]

        totals, references = read_calls("state")
        states, is_called = np.minimum(totals, max_state), ~np.isnan(totals + references)
        cell_sums, reference_sums = (np.sum(x, 1, where=is_called) for x in (states, np.minimum(references, max_state)))
        wgd_factors = 2 ** np.log2(np.maximum(cell_sums / np.maximum(reference_sums, 1), 1)).round()
        references = np.minimum(references * wgd_factors[:, None], max_state)
        is_saturated = (states == references) & ((states == 0) | (states == max_state))
        changes = np.where(is_saturated, np.nan, states - references)
        copies = fit.copy[cell_indices].take(bins, axis=1).astype(np.float32)
        residuals = np.where(totals > max_state, np.minimum(copies, max_state), copies) - states
        b_copies = b_changes = None
        if fit.is_phased:
            b_copies, b_references = read_calls("b")
            is_capped = np.maximum(states, references) == max_state
            b_changes = np.where(is_capped, np.nan, b_copies - b_references * wgd_factors[:, None])
        reads = None if fit.allele_counts is None else fit.get_allele_reads(cell_indices).take(bins, axis=2)
        return cls(states, changes, residuals, b_copies, b_changes, reads, wgd_factors, genome)

    def find_total_events(self, noise: CellNoise) -> tuple[Events, FloatArray]:
        """Return the changes of total copy number, and the [E] log-likelihood ratio of the depth for each.

        A segment's ratio is summed over the intervals that differ only slightly in their ends.

        Haplotypes are assigned afterwards. Where the subclone is balanced, A and B can swap along one cell's event,
        which would otherwise split it.
        """
        events = self._decompose_changes(self.changes)
        event_bins = _EventBins.from_events(events, ~np.isnan(self.changes + self.residuals))
        shifts = events.changes.astype(float)
        levels = self.states[event_bins.index] - shifts[event_bins.events] / 2
        weights = 1 / np.maximum(levels, MIN_LEVEL_COPIES)
        bin_counts, weight_sums = event_bins.sum_values(None), np.maximum(event_bins.sum_values(weights), 1e-9)
        residual = event_bins.sum_values(weights * self.residuals[event_bins.index]) / weight_sums
        variances = noise.get_variances(events.nodes, bin_counts, bin_counts / weight_sums)
        log_ratio = compute_depth_log_ratio(residual, shifts * (bin_counts > 0), variances)
        is_segment = self.genome.classify_events(events.starts, events.stops) == SEGMENT
        log_ratio += is_segment * compute_log_interval_count(shifts, bin_counts, variances)
        return events._replace(haplotypes=self._assign_haplotypes(events)), log_ratio

    def find_neutral_events(self) -> tuple[Events, FloatArray]:
        """Return the changes of each haplotype at an unchanged total, and the [E] log ratio of the allele reads."""
        if self.b_copies is None or self.b_changes is None:
            return Events.concatenate([]), np.empty(0)
        events = self._decompose_changes(np.where(np.abs(self.changes) > 0, 0, self.b_changes))
        log_ratio: FloatArray = np.zeros(len(events.nodes))
        if self.allele_reads is not None:
            event_bins = _EventBins.from_events(events, ~np.isnan(self.b_changes))
            reads, states = self.allele_reads[:, *event_bins.index], self.states[event_bins.index]
            b_copies = self.b_copies[event_bins.index]
            log_ratio = event_bins.sum_values(
                compute_allele_log_likelihood(reads, b_copies, states)
                - compute_allele_log_likelihood(reads, b_copies - events.changes[event_bins.events], states)
            )
        a_events = events._replace(changes=-events.changes)
        b_events = events._replace(haplotypes=events.haplotypes + 1)
        return Events(*np.hstack([a_events, b_events])), np.tile(log_ratio, 2)

    def _assign_haplotypes(self, events: Events) -> IntArray:
        """Return the [E] haplotype that has most of each event's change: 0 for A, 1 for B, or NO_HAPLOTYPE."""
        if self.b_changes is None:
            return np.full(len(events.nodes), NO_HAPLOTYPE)
        event_bins = _EventBins.from_events(events, ~np.isnan(self.changes + self.b_changes))
        b_sums, sums = (event_bins.sum_values(changes[event_bins.index]) for changes in (self.b_changes, self.changes))
        b_fractions = divide_or_nan(b_sums * np.sign(sums), np.abs(sums))
        is_haplotype = [1 - b_fractions >= MIN_HAPLOTYPE_FRACTION, b_fractions >= MIN_HAPLOTYPE_FRACTION]
        return np.select(is_haplotype, [0, 1], NO_HAPLOTYPE)

    def _decompose_changes(self, changes: FloatArray) -> Events:
        """Return the events of `changes` [n, U]. A run of NaN within a contig has the change that both sides share."""
        is_contig_start = self.genome.bins.is_contig_start
        rows, starts, stops = find_nonzero_runs(np.isnan(changes), is_contig_start)
        is_boundary = np.append(is_contig_start, True)
        is_interior = ~is_boundary[starts] & ~is_boundary[stops]
        starts, stops = ((rows * changes.shape[1] + bounds)[is_interior] for bounds in (starts, stops))
        filled = np.where(np.isnan(changes), 0, changes).astype(np.int16).ravel()
        shared_changes = np.median([filled[starts - 1], filled[stops], np.zeros(len(starts))], axis=0)
        filled[concatenate_ranges(starts, stops)] = np.repeat(shared_changes, stops - starts)
        return decompose_changes(filled.reshape(len(changes), 1, -1), is_contig_start)


@dataclass(frozen=True)
class _EventBins:
    """The bins of all events, one after another."""

    event_count: int
    events: IntArray  # the event of each entry
    index: tuple[IntArray, IntArray]  # the cell and the bin of each entry

    @classmethod
    def from_events(cls, events: Events, is_included: BoolArray) -> _EventBins:
        """Return the bins of `events` that are `is_included` [n, U]."""
        indices = np.repeat(np.arange(len(events.nodes)), events.stops - events.starts)
        rows, bins = events.nodes[indices], concatenate_ranges(events.starts, events.stops)
        is_kept = is_included[rows, bins]
        return cls(len(events.nodes), indices[is_kept], (rows[is_kept], bins[is_kept]))

    def sum_values(self, values: FloatArray | None) -> FloatArray:
        """Return each event's [E] sum of `values`, which has one per entry; or its number of entries."""
        return np.bincount(self.events, values, self.event_count).astype(float)
