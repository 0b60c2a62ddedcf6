"""Each cell's extra-Poisson variance between adjacent bins, and the test for noisy cells. Axes: N cells, U bins."""

import math
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, StrArray
from copymix_cli.model.config import MODEL
from copymix_cli.preprocess.config import PREPROCESS


@dataclass(frozen=True)
class Overdispersion:
    """The estimated overdispersion of N cells."""

    dispersion: FloatArray  # [N] squared coefficient of variation in excess of the Poisson variance
    standard_error: FloatArray  # [N] of `dispersion`

    def is_noisy(self, baseline: FloatArray | float) -> BoolArray:
        """Return the [N] mask of cells whose dispersion is significantly far above their library's `baseline`."""
        min_excess = np.maximum(PREPROCESS.min_excess_cv**2, PREPROCESS.min_excess_dispersion_ratio * baseline)
        return self.dispersion - MODEL.outlier_z_score * self.standard_error > baseline + min_excess


def estimate_overdispersion(
    depth: FloatArray, exposure: FloatArray, is_contig_start: BoolArray, poisson_variance: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [N] dispersion and its standard error, from winsorised differences of `depth` [N, U] in adjacent bins.

    `poisson_variance` [N] is that of a bin whose depth and `exposure` are 1.
    """
    left = np.flatnonzero(~is_contig_start[1:])
    left = left[:: math.ceil(len(left) / PREPROCESS.max_bin_pair_count) or 1]
    left_depth, right_depth = depth.take(left, axis=1), depth.take(left + 1, axis=1)
    pair_exposure = 2 / (1 / exposure[left] + 1 / exposure[left + 1])
    squares = (left_depth - right_depth) ** 2 * pair_exposure
    observed_count = np.maximum((squares >= 0).sum(axis=1), 1)

    # The variance of a Poisson difference is the pair's sum, at any depth. So the estimate is a ratio of sums, and a
    # pair's depth sets only its winsorising limit.
    pair_depth = np.fmax(left_depth + right_depth, 0) + np.float32(PREPROCESS.depth_pseudocount)
    max_pair_depth = (PREPROCESS.max_pair_depth * (1 + poisson_variance[:, None])).astype(np.float32)
    squares = np.fmax(squares, 0) * np.minimum(max_pair_depth / pair_depth, 1)
    pair_depth = np.minimum(pair_depth, max_pair_depth)
    total_depth = pair_depth.sum(axis=1) + 1e-9
    for _ in range(PREPROCESS.winsorizing_iterations):
        limit = MODEL.outlier_z_score**2 * squares.sum(axis=1) / total_depth * (1 + poisson_variance)
        np.minimum(squares, pair_depth * limit[:, None].astype(np.float32), out=squares)
    variance = squares.sum(axis=1) / total_depth
    # A variance from n overlapping Gaussian differences has a squared relative error of 3 / n; small counts add to it.
    return variance - poisson_variance, variance * np.sqrt((3 + poisson_variance) / observed_count)


def estimate_baseline_dispersion(dispersion: FloatArray, libraries: StrArray | None) -> FloatArray:
    """Return the [N] median `dispersion` in each cell's library, without cells that are noisy by its lower quartile."""
    libraries = np.full(len(dispersion), "") if libraries is None else libraries
    baseline = np.empty(len(dispersion))
    for library in np.unique(libraries):
        is_in_library = libraries == library
        values = np.maximum(dispersion[is_in_library], 0)
        initial_baseline = float(np.quantile(values, PREPROCESS.baseline_dispersion_quantile))
        is_noisy = Overdispersion(values, np.zeros_like(values)).is_noisy(initial_baseline)
        baseline[is_in_library] = np.median(values[~is_noisy])
    return baseline
