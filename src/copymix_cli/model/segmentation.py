"""Piecewise-constant segmentation by penalised least squares, with no constraint to integer copy numbers."""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.runtime.jit import jit_fastmath

MAX_SEGMENT_LENGTH = 400  # values; keeps the running time linear in the length of a contig


def segment_values(
    values: FloatArray, precision: FloatArray, is_forced_start: BoolArray
) -> tuple[IntArray, FloatArray, FloatArray]:
    """Segment each row of `values` [..., W]. A segment starts wherever `is_forced_start` [W].

    Returns three [segments] arrays: the start index in the flattened `values`, the mean, and the mean's precision.
    """
    precision = np.broadcast_to(precision, values.shape).astype(float).ravel()
    values = values.astype(float).ravel()
    is_forced_start = np.tile(is_forced_start, len(values) // max(len(is_forced_start), 1))
    starts = np.flatnonzero(_find_changepoints(values, precision, is_forced_start, MODEL.changepoint_penalty))
    segment_precision = np.add.reduceat(precision, starts)
    segment_mean = np.add.reduceat(precision * values, starts) / np.maximum(segment_precision, 1e-12)
    return starts, segment_mean, segment_precision


@jit_fastmath
def _find_changepoints(
    values: FloatArray, weights: FloatArray, is_forced_start: BoolArray, penalty: float
) -> BoolArray:
    """Return the mask of segment starts by optimal partitioning: each segment costs `penalty` plus its weighted SSE."""
    cost = np.zeros(len(values) + 1)
    backpointer = np.zeros(len(values) + 1, np.int64)
    min_start = 0
    for end in range(1, len(values) + 1):
        min_start = end - 1 if is_forced_start[end - 1] else min_start
        weighted_sum, weight_sum, best_cost, best_start = 0.0, 1e-12, 1e300, 0
        for start in range(end - 1, max(min_start, end - MAX_SEGMENT_LENGTH) - 1, -1):
            weighted_sum += weights[start] * values[start]
            weight_sum += weights[start]
            candidate_cost = cost[start] + penalty - weighted_sum * weighted_sum / weight_sum
            if candidate_cost < best_cost:
                best_cost, best_start = candidate_cost, start
        cost[end], backpointer[end] = best_cost, best_start
    is_start, position = np.zeros(len(values), np.bool_), len(values)
    while position:
        position = backpointer[position]
        is_start[position] = True
    return is_start
