"""The breakpoints that several cells share, found before any copy number is called.

A boundary between bins is scored by sum_n log(1 - p + p LR_n): LR_n is cell n's likelihood ratio for a step there, and
p the fraction of cells that carry it.
Axes: N cells, U usable bins, P candidate carrier fractions, one per SIMD lane.
"""

from functools import partial

import numpy as np

from copymix_cli.core.arrays import estimate_mad_sd, subsample_indices
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.jit import jit_fastmath
from copymix_cli.runtime.simd import LANE_COUNT, broadcast, load, store

STEP_SIZE, FLOOR_DEPTH = PREPROCESS.step_root_depth, MODEL.variance_floor_depth  # numba reads plain globals only
TABLE_STEP_NATS = 1 / 8  # resolution of the lookup table of log(1 - p + p LR)
TABLE_RANGE_NATS = (-12, 100)  # of log LR; a lower value no longer changes the score
MAX_NOISE_BOUNDARY_COUNT = 400  # from which a cell's noise is estimated, to 6%


def find_shared_breakpoints(
    depth: FloatArray, exposure: FloatArray, contigs: ContigIndex, max_flank_bin_count: float, executor: Executor
) -> IntArray:
    """Return the bins that follow a shared step in the relative `depth` [N, U], strongest first.

    Steps are measured between flanks of several lengths. Short flanks resolve focal events, and so take precedence.
    """
    flank_lengths = [PREPROCESS.min_flank_bin_count]
    while flank_lengths[-1] < max_flank_bin_count:
        flank_lengths.append(round(flank_lengths[-1] * PREPROCESS.flank_length_ratio))
    if (is_missing := np.isnan(depth)).any():
        bin_means = np.fmax(depth, 0).sum(axis=0) / np.maximum((~is_missing).sum(axis=0), 1)
        depth = np.where(is_missing, bin_means.astype(np.float32), depth)
    depth_sums = np.zeros((len(exposure) + 1, len(depth)), np.float32)
    np.multiply(depth.T, exposure[:, None], out=depth_sums[1:])
    np.cumsum(depth_sums, axis=0, out=depth_sums)
    score_steps = partial(_score_steps, depth_sums, exposure, contigs, table=_build_score_table())
    scores = executor.map_threads(score_steps, flank_lengths)
    strength = np.zeros((len(exposure), 2))
    for flank_length, flank_scores in zip(flank_lengths, scores, strict=True):
        for sign in range(2):
            _add_peaks(strength[:, sign], flank_scores[:, sign], flank_length)
    boundary_strength = strength.max(axis=1)
    return np.argsort(-boundary_strength, kind="stable")[: np.count_nonzero(boundary_strength)]


def _build_score_table() -> FloatArray:
    """Return [steps, P] log(1 - p + p LR). Beyond a cap, log LR grows only logarithmically, so one cell is no peak."""
    log_ratio, cap = np.arange(*TABLE_RANGE_NATS, TABLE_STEP_NATS), PREPROCESS.max_step_nats
    log_ratio = np.minimum(log_ratio, cap) + np.log1p(np.maximum(log_ratio - cap, 0))
    fractions = np.geomspace(*PREPROCESS.step_carrier_fraction_range, LANE_COUNT)
    return np.log1p(fractions * np.expm1(log_ratio[:, None])).astype(np.float32)


def _score_steps(
    depth: FloatArray, exposure: FloatArray, contigs: ContigIndex, flank_length: int, table: FloatArray
) -> FloatArray:
    """Return the [U, 2] score of a step up and of a step down before each bin. `depth` is [U + 1, N] prefix sums."""
    bins, contig_starts = np.arange(len(exposure)), contigs.start_indices[contigs.contig_indices]
    starts = np.maximum(bins - flank_length, contig_starts)
    ends = np.minimum(bins + flank_length, contig_starts + contigs.lengths[contigs.contig_indices])
    exposure_sums = np.cumulative_sum(exposure, include_initial=True, dtype=float)
    weights = (np.diff(exposure_sums[[starts, bins, ends]], axis=0) + 1e-9).astype(np.float32)
    precision, bounds = weights.prod(axis=0) / weights.sum(axis=0), np.array([starts, ends])

    noise_bins = subsample_indices(len(bins), MAX_NOISE_BOUNDARY_COUNT)
    deviations = np.empty((len(noise_bins), depth.shape[1]), np.float32)
    for row, u in zip(deviations, noise_bins.tolist(), strict=True):
        _measure_steps(row, depth, bounds, weights, u)
    deviations *= np.sqrt(precision[noise_bins, None])
    # The MAD of sparse counts is 0, and their root mean square is not inflated by breakpoints.
    variance = np.maximum(estimate_mad_sd(deviations.T) ** 2, (deviations**2).mean(axis=0) / 2) + 1e-6
    return _sum_scores(depth, bounds, weights, precision, 1 / variance, table)


@jit_fastmath
def _measure_steps(steps: FloatArray, depth: FloatArray, bounds: IntArray, weights: FloatArray, u: int) -> None:
    """Fill `steps` [N] with the change of root depth between the flanks of bin `u`, which have `weights` [2, U]."""
    before, at, after = depth[bounds[0, u]], depth[u], depth[bounds[1, u]]
    left_factor, right_factor = np.float32(1) / weights[0, u], np.float32(1) / weights[1, u]
    for n in range(len(steps)):
        left, right = (at[n] - before[n]) * left_factor, (after[n] - at[n]) * right_factor
        steps[n] = (right - left) / np.sqrt(np.float32(2) * (left + right) + np.float32(4 * FLOOR_DEPTH))


@jit_fastmath
def _sum_scores(
    depth: FloatArray,
    bounds: IntArray,
    weights: FloatArray,
    precision: FloatArray,
    cell_precision: FloatArray,
    table: FloatArray,
) -> FloatArray:
    """Return [U, 2] the highest sum over cells of the rows of `table`, for a step of each sign."""
    scores, sums = np.empty((len(precision), 2), np.float32), np.empty((1, LANE_COUNT), np.float32)
    steps, rows = np.empty(len(cell_precision), np.float32), np.empty(len(cell_precision), np.int32)
    for u in range(len(precision)):
        _measure_steps(steps, depth, bounds, weights, u)
        for sign in range(2):
            weight, direction = np.float32(precision[u] * STEP_SIZE / TABLE_STEP_NATS), np.float32(1 - 2 * sign)
            for n in range(len(steps)):
                position = weight * cell_precision[n] * (direction * steps[n] - np.float32(STEP_SIZE / 2))
                position += np.float32(0.5 - TABLE_RANGE_NATS[0] / TABLE_STEP_NATS)
                rows[n] = np.int32(min(max(position, np.float32(0)), np.float32(len(table) - 1)))
            total = broadcast(0)
            for row in rows:
                total += load(table, (row,))
            store(sums, (0,), total)
            scores[u, sign] = sums[0, 0]
            for p in range(LANE_COUNT):
                scores[u, sign] = max(scores[u, sign], sums[0, p])
    return scores


def _add_peaks(strength: FloatArray, scores: FloatArray, flank_length: int) -> None:
    """Write the significant peaks of `scores` [U] to `strength`. A peak whose flanks hold a breakpoint is its echo."""
    is_claimed: BoolArray = np.zeros(len(scores), bool)
    for peak in np.flatnonzero(strength).tolist():
        strength[peak] = max(strength[peak], scores[peak])
        is_claimed[max(peak - flank_length + 1, 0) : peak + flank_length] = True
    candidates = np.flatnonzero(scores > PREPROCESS.min_breakpoint_nats)
    for peak in candidates[np.argsort(-scores[candidates], kind="stable")].tolist():
        if not is_claimed[peak]:
            strength[peak] = scores[peak]
            is_claimed[max(peak - flank_length + 1, 0) : peak + flank_length] = True
