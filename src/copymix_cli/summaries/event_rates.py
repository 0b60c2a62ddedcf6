"""The rate of large events per cell, corrected for those that a cell's noise hides.

Events are counted in strata of similar detectability, and each count is divided by the stratum's sensitivity.
Axes: N assigned cells, n cells, E events, T template events, K strata.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import compute_logistic, subsample_indices
from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.result import Fit
from copymix_cli.summaries.cell_events import CellEvents, find_assigned_cells, find_cell_events
from copymix_cli.summaries.event_classes import ARM, CHROMOSOME, CLASS_NAMES, SEGMENT, EventGenome
from copymix_cli.summaries.event_evidence import compute_depth_log_ratio, compute_log_interval_count
from copymix_cli.summaries.tables import divide_or_nan, normalize_columns

MIN_EVENT_BASES = 10**7
SEGMENT_STRATUM_BASES = (MIN_EVENT_BASES, 2 * MIN_EVENT_BASES, 4 * MIN_EVENT_BASES)  # lower bounds, an octave apart
STRATUM_CLASSES = np.array([CHROMOSOME, ARM, *[SEGMENT] * len(SEGMENT_STRATUM_BASES)])
CHANGE_SIZES_COPIES = (1, 2)  # each stratum is divided by these; a larger change counts as the last
SEGMENT_TEMPLATE_COUNT = 60  # per stratum; they sample the genome's copy numbers and the octave's lengths
MAX_SENSITIVITY_CELL_COUNT = 64  # of a clone in a sample; enough for a mean
# Of the standardised measurement error, over which sensitivity is averaged: the midpoints of 16 equal probabilities.
ERROR_QUANTILES = np.array(NormalDist().quantiles(32)[::2])
# That a segment gains when the caller chooses its ends. Each is the maximum of a random walk, which adds 1 nat, and is
# cheaper at a known boundary. The total matches the fraction of simulated segments that are called.
ENDPOINT_GAIN_NATS = 4.5
MIN_SEPARATE_SENSITIVITY = 0.25  # below it, the shortest segments are too few to count alone, and join the next stratum
MIN_SENSITIVITY = 0.1  # below it, a count would be multiplied by over 10, and so would any false event
TAIL_PROBABILITY = 0.025  # on each side of the 95% interval


class _Templates(NamedTuple):
    """Possible events, on which the sensitivity is computed. Every field is [T]."""

    starts: IntArray
    stops: IntArray
    strata: IntArray


def build_rate_table(fit: Fit, subclones: bool = False, cell_indices: IntArray | None = None) -> pd.DataFrame:
    """Return one row per sample, group with cells in it, and class, from all cells or from `cell_indices`.

    In a fit without `cell_segments`, the columns after `cells` are NaN.
    """
    fit = fit.drop_foreign_clones()
    groups, assigned_indices = CloneGroups(fit, subclones), find_assigned_cells(fit)
    cell_indices = assigned_indices if cell_indices is None else np.intersect1d(cell_indices, assigned_indices)
    has_calls = "cell_segments" in fit.tables and len(cell_indices) > 0
    estimator = _RateEstimator.from_fit(fit, cell_indices) if has_calls else None
    rows = []
    for labels, members in _iter_cell_groups(groups, cell_indices):
        estimates = estimator.estimate_rates(members) if estimator else np.full((len(CLASS_NAMES), 4), np.nan)
        rows += [(*labels, name, len(members), *row) for name, row in zip(CLASS_NAMES, estimates, strict=True)]
    columns = ["sample", *groups.label_columns.columns, "class", "cells", "events", "rate", "low", "high"]
    return normalize_columns(pd.DataFrame(rows, columns=columns))


def _iter_cell_groups(groups: CloneGroups, cell_indices: IntArray) -> Iterator[tuple[list[str], IntArray]]:
    """Yield the names of each sample and group that has any of `cell_indices`, with those cells' positions in it."""
    samples, group_labels = groups.fit.samples[cell_indices], groups.label_columns.to_numpy(str).tolist()
    for sample in groups.fit.sort_samples(np.unique(samples).tolist()):
        positions = np.flatnonzero(samples == sample)
        cell_groups = groups.cell_group_indices[cell_indices[positions]]
        for labels, is_descendant in zip(group_labels, groups.descendant_matrix, strict=True):
            if len(members := positions[is_descendant[cell_groups]]):
                yield [sample, *labels], members


@dataclass(frozen=True)
class _RateEstimator:
    found: CellEvents
    templates: _Templates
    template_levels: FloatArray  # [clones, T] mean copy number
    counts: FloatArray  # [N, sizes, K] sums of probabilities
    squared_counts: FloatArray  # [N, sizes, K] sums of their squares

    @classmethod
    def from_fit(cls, fit: Fit, cell_indices: IntArray) -> _RateEstimator:
        found = find_cell_events(fit, cell_indices)
        events, templates = found.events, _build_templates(found.genome)
        states = np.nan_to_num(fit.profile_matrix()[:, found.genome.bin_indices])
        sums = np.pad(np.cumsum(np.minimum(states, fit.run["settings"]["states"] - 1), axis=1), ((0, 0), (1, 0)))
        levels = (sums[:, templates.stops] - sums[:, templates.starts]) / (templates.stops - templates.starts)
        strata, is_large = _find_strata(found.genome, events.starts, events.stops)
        is_counted = is_large & ~found.is_copy_neutral
        sizes = np.searchsorted(CHANGE_SIZES_COPIES, np.abs(events.changes), "right") - 1
        counts = np.zeros((2, len(found.cell_indices), len(CHANGE_SIZES_COPIES), len(STRATUM_CLASSES)))
        for power, matrix in enumerate(counts, 1):
            np.add.at(matrix, (events.nodes, sizes, strata), is_counted * found.probabilities**power)
        return cls(found, templates, levels, *counts)

    def estimate_rates(self, members: IntArray) -> FloatArray:
        """Return [classes, 4] the `events`, `rate`, `low` and `high` of the cells `members` [n], of one clone.

        The interval is the gamma interval of a weighted Poisson sum (Fay and Feuer 1997). Its variance is raised to
        that between cells, since some cells have many more events than others.
        """
        sensitivity = self._compute_sensitivity(members[subsample_indices(len(members), MAX_SENSITIVITY_CELL_COUNT)])
        shortest = sensitivity[:, SEGMENT : SEGMENT + 2]
        is_pooled = (shortest[:, 0] < MIN_SEPARATE_SENSITIVITY) & (shortest[:, 1] >= 0)
        shortest[is_pooled] = shortest[is_pooled].mean(axis=1, keepdims=True)
        estimates = np.full((len(CLASS_NAMES), 4), np.nan)
        for class_index, estimate in enumerate(estimates):
            is_stratum = class_index == STRATUM_CLASSES
            counts, class_sensitivity = self.counts[members][..., is_stratum], sensitivity[:, is_stratum]
            estimate[0] = counts.sum()
            if (class_sensitivity < MIN_SENSITIVITY).any():
                continue
            weights = 1 / np.nan_to_num(class_sensitivity, nan=1)
            cell_totals = (counts * weights).sum(axis=(1, 2))
            poisson_variance = (self.squared_counts[members][..., is_stratum] * weights**2).sum()
            total, variance = cell_totals.sum(), max(poisson_variance, len(members) * cell_totals.var())
            low = _compute_gamma_quantile(total, variance, TAIL_PROBABILITY)
            high = _compute_gamma_quantile(total + weights.max(), variance + weights.max() ** 2, 1 - TAIL_PROBABILITY)
            estimate[1:] = np.array([total, low, high]) / len(members)
        return estimates

    def _compute_sensitivity(self, members: IntArray) -> FloatArray:
        """Return the [sizes, K] expected probability that a true event gets in the cells `members` [n].

        An event is called only if its best interval has odds above 1. A stratum that this genome cannot have is NaN.
        """
        found, (starts, stops, strata) = self.found, self.templates
        clone, classes = found.clone_indices[members[0]], STRATUM_CLASSES[strata]
        log_prior = found.genome.compute_log_prior(classes, stops - starts) + np.log(found.prior_rates[clone, classes])
        is_segment = classes == SEGMENT
        log_prior += ENDPOINT_GAIN_NATS * is_segment
        bin_counts = (stops - starts).astype(float)
        levels = self.template_levels[clone] * found.wgd_factors[members, None]
        sums = np.zeros((2, len(CHANGE_SIZES_COPIES), len(STRATUM_CLASSES)))
        for size_index, size in enumerate(CHANGE_SIZES_COPIES):
            for change in (size, -size):
                variances = found.noise.get_variances(members[:, None], bin_counts, levels + change / 2)
                residuals = ERROR_QUANTILES[:, None, None] * np.sqrt(variances.sum(axis=0))
                log_odds = compute_depth_log_ratio(residuals, np.array(change), variances) + log_prior
                log_count = compute_log_interval_count(np.array(change), bin_counts, variances)
                probability = (compute_logistic(log_odds + is_segment * log_count) * (log_odds > 0)).mean(axis=0)
                is_possible = np.minimum(levels, levels + change) > 0.5  # no cell survives a large deletion
                for matrix, values in zip(sums, (probability * is_possible, is_possible), strict=True):
                    matrix[size_index] += np.bincount(strata, values.sum(axis=0), len(STRATUM_CLASSES))
        return divide_or_nan(*sums)


def _find_strata(genome: EventGenome, starts: IntArray, stops: IntArray) -> tuple[IntArray, BoolArray]:
    """Return each event's [E] stratum, and whether it spans at least MIN_EVENT_BASES."""
    classes, bases = genome.classify_events(starts, stops), genome.measure_bases(starts, stops)
    octaves = np.searchsorted(SEGMENT_STRATUM_BASES[1:], bases, "right")
    return classes + octaves * (classes == SEGMENT), bases >= MIN_EVENT_BASES


def _build_templates(genome: EventGenome) -> _Templates:
    """Return every chromosome and arm, and segments at even intervals whose lengths are log-uniform in each stratum."""
    bins, count = genome.bins, SEGMENT_TEMPLATE_COUNT * len(SEGMENT_STRATUM_BASES)
    starts = np.arange(count) * len(bins) // count
    octaves = np.random.default_rng(0).permutation(count) / SEGMENT_TEMPLATE_COUNT
    bin_counts = np.maximum(np.round(MIN_EVENT_BASES * 2**octaves / genome.bin_width), 1).astype(int)
    contig_starts, contig_stops = genome.contig_ranges[:, bins.contigs.contig_indices[starts]]
    starts = np.maximum(np.minimum(starts, contig_stops - bin_counts), contig_starts)
    segment_ranges = np.array([starts, np.minimum(starts + bin_counts, contig_stops)])
    starts, stops = np.unique(np.hstack([genome.contig_ranges, genome.arm_ranges, segment_ranges]), axis=1)
    strata, is_large = _find_strata(genome, starts, stops)
    return _Templates(starts[is_large], stops[is_large], strata[is_large])


def _compute_gamma_quantile(mean: float, variance: float, probability: float) -> float:
    """Return a quantile of the gamma distribution with `mean` and `variance`; 0 if the variance is 0."""
    from scipy.special import gammaincinv  # imported late, as it would slow every other export

    return float(gammaincinv(mean**2 / variance, probability) * variance / mean) if variance > 0 else 0.0
