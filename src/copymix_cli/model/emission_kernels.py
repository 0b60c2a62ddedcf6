"""Compiled loops for emission probabilities. Axes: W windows, G genotypes, and B blocks of L SIMD lanes.

Each lane holds one cell, so every formula is applied to L cells at once.
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.runtime.jit import jit_fastmath, jit_inline
from copymix_cli.runtime.simd import LANE_COUNT, broadcast, load, log, reduce_sum, select_greater, store

# numba reads plain globals only.
TAIL_EXPONENT = MODEL.tail_exponent
TAIL_SQUARING_COUNT = TAIL_EXPONENT.bit_length() - 1
MAX_DEVIANCE = MODEL.max_deviance_nats
MAX_SQUARED_IMBALANCE = MODEL.max_imbalance_attenuation**2


@jit_inline
def _gather_rows(out: FloatArray, values: FloatArray, rows: IntArray, block: int) -> None:
    """Set out[:, lane] = values[rows[block, lane]] for every lane."""
    for lane in range(LANE_COUNT):
        row = rows[block, lane]
        for w in range(values.shape[1]):
            out[w, lane] = values[row, w]


@jit_fastmath
def fill_emission(
    emission: FloatArray,
    is_needed: BoolArray,
    rows: IntArray,
    depth: FloatArray,
    imbalance: FloatArray,
    allele_read_count: FloatArray,
    cell_parameters: FloatArray,
    exposure: FloatArray,
    means: FloatArray,
    log_means: FloatArray,
    expected_imbalance: FloatArray,
    max_copy_number: float,
) -> None:
    """Set emission[b, w, g, l] = p(data of cell rows[b, l] in window w | genotype g), relative to a perfect fit.

    A deviance d has the likelihood (1 + d / TAIL_EXPONENT) ** -TAIL_EXPONENT, plus that of an outlier window. Only
    entries that are `is_needed` [W, G] are written, and the outlier state at g = G. `imbalance` and `allele_read_count`
    have no rows if there are no alleles. The rows of `cell_parameters` [B, 6, L] are the scale; the coefficients of the
    variance c0 + c1 m + c2 m^2 at m copies; and the likelihoods of an outlier window and of the outlier state.
    """
    window_count, genotype_count = is_needed.shape
    block_depth = np.empty((window_count, LANE_COUNT), np.float32)
    block_imbalance = np.empty((imbalance.shape[1], LANE_COUNT), np.float32)
    block_read_count = np.empty((imbalance.shape[1], LANE_COUNT), np.float32)
    for b in range(len(rows)):
        _gather_rows(block_depth, depth, rows, b)
        _gather_rows(block_imbalance, imbalance, rows, b)
        for w in range(len(block_imbalance)):  # noise beyond complete imbalance is no evidence against it
            for lane in range(LANE_COUNT):
                block_imbalance[w, lane] = min(max(block_imbalance[w, lane], -1), 1)
        _gather_rows(block_read_count, allele_read_count, rows, b)
        c0, c1, c2 = load(cell_parameters, (b, 1)), load(cell_parameters, (b, 2)), load(cell_parameters, (b, 3))
        outlier_likelihood = load(cell_parameters, (b, 4))
        for w in range(window_count):
            copies = load(block_depth, (w,)) * load(cell_parameters, (b, 0))
            weight = select_greater(copies, -np.inf, exposure[w], 0)  # NaN compares false, so it gets no weight
            positive_copies = select_greater(copies, 1e-9, copies, 1e-9)
            copies = select_greater(copies, max_copy_number, max_copy_number, positive_copies)
            log_copies_minus_one = log(copies) - 1
            store(emission, (b, w, genotype_count), load(cell_parameters, (b, 5)))
            for g in range(genotype_count):
                if not is_needed[w, g]:
                    continue
                # The Poisson deviance over the dispersion. Evaluating the dispersion a third of the way from the mean
                # to the observation makes the quasi-likelihood exact to third order.
                mean = means[w, g]
                point = (mean + mean + copies) * (1 / 3)
                poisson_deviance = weight * (copies * (log_copies_minus_one - log_means[w, g]) + mean)
                deviance = poisson_deviance * point / (c0 + point * (c1 + point * c2))
                if len(imbalance):
                    residual = load(block_imbalance, (w,)) - expected_imbalance[g]
                    point = expected_imbalance[g] + residual * (1 / 3)
                    square = select_greater(point * point, MAX_SQUARED_IMBALANCE, MAX_SQUARED_IMBALANCE, point * point)
                    deviance += load(block_read_count, (w,)) * residual * residual / (2 - 2 * square)
                deviance = select_greater(deviance, MAX_DEVIANCE, MAX_DEVIANCE, deviance)
                likelihood = TAIL_EXPONENT / (TAIL_EXPONENT + deviance)
                for _ in range(TAIL_SQUARING_COUNT):
                    likelihood *= likelihood
                store(emission, (b, w, g), likelihood + outlier_likelihood)


@jit_fastmath
def fill_exact_emission(emission: FloatArray, profiles: IntArray, rows: IntArray, outlier_emission: float) -> None:
    """Fill `emission` [B, W, G + 1, L] for `profiles` [R, W] observed without noise: one-hot, but for g = G."""
    block_count, window_count, outcome_count, _ = emission.shape
    for b in range(block_count):
        for w in range(window_count):
            for g in range(outcome_count):
                store(emission, (b, w, g), outlier_emission if g == outcome_count - 1 else 0)
            for lane in range(LANE_COUNT):
                emission[b, w, profiles[rows[b, lane], w], lane] = 1


@jit_fastmath
def accumulate_log_emission(
    total: FloatArray, emission: FloatArray, is_needed: BoolArray, cell_weights: FloatArray, floor: float
) -> None:
    """Add log(emission + floor), summed over cells with `cell_weights` [B, L], to `total` [W, G] where `is_needed`."""
    for w in range(len(is_needed)):
        for g in range(is_needed.shape[1]):
            if is_needed[w, g]:
                lane_sums = broadcast(0)
                for b in range(len(cell_weights)):
                    lane_sums += load(cell_weights, (b,)) * log(load(emission, (b, w, g)) + floor)
                total[w, g] += reduce_sum(lane_sums)
