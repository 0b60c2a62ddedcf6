"""The events that the leaves of a group may share, as probabilistic characters. Axes: n leaves, U bins, E events."""

from typing import NamedTuple

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.calling.event_pursuit import (
    GAIN,
    LOSS,
    STEP_DOWN,
    STEP_UP,
    BranchEvents,
    LeafData,
    fill_log_ratios,
    get_step_tables,
)
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.runtime.jit import jit_fastmath

MIN_CHARACTER_EVIDENCE = CALLING.min_character_evidence_nats  # numba reads plain globals only


class Characters(NamedTuple):
    savings: FloatArray  # [n, E] nats that a leaf gains by inheriting the event; at most its cost, as it could recur
    cost: FloatArray  # [E] nats


def find_characters(
    data: LeafData,
    reference: IntArray,
    leaf_events: BranchEvents,
    boundary_cost: FloatArray,
    contigs: ContigIndex,
) -> Characters:
    """Return those of `leaf_events`, which were fitted to each leaf from `reference` [U], that seem to be shared."""
    intervals = np.array([leaf_events.starts, leaf_events.stops, leaf_events.changes < 0])
    intervals, event_columns = np.unique(intervals, axis=1, return_inverse=True)
    starts, stops, _ = intervals = np.ascontiguousarray(intervals)
    cost = (boundary_cost[starts] + boundary_cost[stops % len(reference)]).astype(np.float32)
    contig_bounds = np.append(contigs.start_indices, len(reference))
    log_ratio = _sum_log_ratios(
        data.copies,
        data.weight,
        data.step_precision,
        get_step_tables(data),
        np.float32(data.max_log_ratio),
        reference.astype(np.int16),
        intervals,
        contig_bounds,
    )
    savings = _subtract_competing_gains(log_ratio, cost, intervals, leaf_events.nodes.copy(), event_columns)
    savings = np.clip(savings, -boundary_cost.max() * 2, cost[:, None]).astype(np.float32)
    is_kept = _select_distinct_characters(savings, cost, intervals)
    return Characters(np.ascontiguousarray(savings[is_kept].T), cost[is_kept])


@jit_fastmath
def _sum_log_ratios(
    copies: FloatArray,
    weight: FloatArray,
    step_precision: FloatArray,
    tables: FloatArray,
    cap: np.float32,
    reference: IntArray,
    intervals: IntArray,
    contig_bounds: IntArray,
) -> FloatArray:
    """Return each leaf's [E, n] log-likelihood ratio of `intervals` [3, E] (start, stop, channel), sorted by start."""
    log_ratio, last = np.empty((intervals.shape[1], len(copies)), np.float32), 0
    for c in range(len(contig_bounds) - 1):
        low, high, first = contig_bounds[c], contig_bounds[c + 1], last
        while last < intervals.shape[1] and intervals[0, last] < high:
            last += 1
        ratios, prefix = np.zeros((4, high - low + 1), np.float32), np.zeros((2, high - low + 1), np.float32)
        for row in range(len(copies) if last > first else 0):
            fill_log_ratios(
                ratios,
                copies[row, low:high],
                weight[row, low:high],
                step_precision[row, low:high],
                reference[low:high],
                tables,
                cap,
                0,
                high - low,
            )
            gain_sum = loss_sum = np.float32(0)
            for u in range(high - low):
                gain_sum += ratios[GAIN, u]
                loss_sum += ratios[LOSS, u]
                prefix[GAIN, u + 1], prefix[LOSS, u + 1] = gain_sum, loss_sum
            for e in range(first, last):
                start, stop, channel = intervals[0, e] - low, intervals[1, e] - low, intervals[2, e]
                steps = ratios[STEP_UP + channel, start] + ratios[STEP_DOWN - channel, stop]
                log_ratio[e, row] = prefix[channel, stop] - prefix[channel, start] + steps
    return log_ratio


@jit_fastmath
def _overlaps(intervals: IntArray, first: int, second: int) -> bool:
    """Test whether two of `intervals` [3, E] share a bin and a sign."""
    shares_bin = intervals[0, first] < intervals[1, second] and intervals[0, second] < intervals[1, first]
    return bool(shares_bin and intervals[2, first] == intervals[2, second])


@jit_fastmath
def _subtract_competing_gains(
    log_ratio: FloatArray, cost: FloatArray, intervals: IntArray, event_rows: IntArray, event_columns: IntArray
) -> FloatArray:
    """Return `log_ratio` [E, n] less the net gain of the best private event that each interval would replace."""
    savings = log_ratio.copy()
    for index in range(len(event_rows)):
        row, private = event_rows[index], event_columns[index]
        net_gain = log_ratio[private, row] - cost[private]
        if net_gain > 0:
            for e in range(len(cost)):
                if _overlaps(intervals, e, private):
                    savings[e, row] = min(savings[e, row], log_ratio[e, row] - net_gain)
    return savings


@jit_fastmath
def _compute_mixture_evidence(savings: FloatArray) -> float:
    """Return the log-likelihood ratio of `savings` [n] if a fraction of the leaves, found by EM, carry the event."""
    ratio, fraction = np.exp(savings), 0.5
    for _ in range(8):
        carrier_count = 0.0
        for value in ratio:
            carrier_count += fraction * value / (1 - fraction + fraction * value)
        fraction = carrier_count / len(ratio)
    evidence = 0.0
    for value in ratio:
        evidence += np.log(1 - fraction + fraction * value + 1e-30)
    return evidence


@jit_fastmath
def _select_distinct_characters(savings: FloatArray, cost: FloatArray, intervals: IntArray) -> BoolArray:
    """Return the [E] mask of events with enough evidence, best first, beyond what overlapping better ones explain."""
    unexplained, evidence = savings.copy(), np.empty(len(cost))
    is_kept, is_stale = np.zeros(len(cost), np.bool_), np.zeros(len(cost), np.bool_)
    for e in range(len(cost)):
        evidence[e] = _compute_mixture_evidence(savings[e]) - cost[e]
    while True:
        best = 0
        for e in range(len(cost)):
            best = e if evidence[e] > evidence[best] else best
        if not len(cost) or evidence[best] <= MIN_CHARACTER_EVIDENCE:
            return is_kept
        if is_stale[best]:
            evidence[best], is_stale[best] = _compute_mixture_evidence(unexplained[best]) - cost[best], False
            continue
        is_kept[best], evidence[best] = True, -np.inf
        for e in range(len(cost)):
            if evidence[e] > MIN_CHARACTER_EVIDENCE and _overlaps(intervals, e, best):
                is_stale[e] = True
                for row in range(savings.shape[1]):
                    unexplained[e, row] = min(unexplained[e, row], savings[e, row] - max(savings[best, row], 0))
