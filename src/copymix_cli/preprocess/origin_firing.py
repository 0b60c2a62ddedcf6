"""The variance that random origin firing adds to a cell in S phase, and that no bias adds.

A locus is either replicated or not. Where its expected depth m lies between those two levels, its variance is
(m - low)(high - m), which is concave in m. The variance of a biased library, a m + b m^2, is convex. A cell's concavity
is minus the coefficient of m^2: 1 if each window replicates as a whole, and less as it averages several domains.

Axes: n cells, W replication windows, B blocks of adjacent windows, L lineages.
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import logsumexp, sum_runs
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.preprocess.config import PREPROCESS

EPSILON = 1e-12  # keeps the statistics of a cell that equals its baseline finite


@dataclass(frozen=True)
class Concavity:
    """The least-squares statistics of each cell's concavity, by block, as the errors of nearby windows correlate."""

    scores: FloatArray  # [n, B] their sum over that of `information` is the estimate
    information: FloatArray  # [n, B]

    def compute_log_bayes_factors(self, typical_concavity: float) -> FloatArray:
        """Return the [n] log Bayes factors of replication, with about `typical_concavity`, against a concavity of 0."""
        estimate, variance = _estimate_ratio(self.scores, self.information)
        grid = max(typical_concavity, PREPROCESS.min_concavity) * np.array(PREPROCESS.concavity_multiples)[:, None]
        log_ratios = grid * (estimate - grid / 2) / (PREPROCESS.concavity_variance_inflation * variance)
        undetectable = PREPROCESS.undetectable_firing_probability
        return np.logaddexp(np.log(undetectable), np.log((1 - undetectable) / len(grid)) + logsumexp(log_ratios))

    def estimate_pooled(self) -> tuple[float, float]:
        """Return the cells' common concavity and its z-score, which allows for errors that the cells share."""
        estimate, variance = _estimate_ratio(self.scores.sum(axis=0), self.information.sum(axis=0))
        return float(estimate), float(estimate / np.sqrt(variance))


@dataclass(frozen=True)
class FiringModel:
    """The parameters that give a cell's expected depth at any stage of S phase."""

    window_timing: FloatArray  # [W] with a mean of 0 and an SD of 1; higher is earlier; NaN in excluded windows
    lineage_depth: FloatArray  # [L, W] of the non-replicating cells, before GC correction
    typical_concavity: float  # of the replicating cells

    @classmethod
    def from_cells(
        cls, depth: FloatArray, lineage_indices: IntArray, lineage_depth: FloatArray
    ) -> tuple[FiringModel, float]:
        """Return the model of replicating cells with uncorrected `depth` [n, W], and their concavity's z-score."""
        ratios, weights = _compute_ratios(depth, lineage_depth[lineage_indices])
        timing, is_included = ratios.sum(axis=0) / np.maximum(weights.sum(axis=0), 1), weights.any(axis=0)
        if is_included.any():
            low, high = np.quantile(timing[is_included], PREPROCESS.timing_trim_quantiles, method="nearest")
            is_included &= (low <= timing) & (timing <= high)
            timing = (timing - timing[is_included].mean()) / (timing[is_included].std() + EPSILON)
        model = cls(np.where(is_included, timing, np.float32(np.nan)), lineage_depth, PREPROCESS.min_concavity)
        concavity, z_score = model.estimate_concavity(depth, lineage_indices).estimate_pooled()
        return replace(model, typical_concavity=concavity), z_score

    def estimate_concavity(self, depth: FloatArray, lineage_indices: IntArray) -> Concavity:
        """Return the concavity of the cells with `depth` [n, W], before GC correction."""
        baseline = self.lineage_depth[lineage_indices]
        ratios, weights = _compute_ratios(depth, baseline)
        weights *= ~np.isnan(self.window_timing)
        expected = self._fit_expected_ratios(ratios, weights)
        variance = _subtract_region_means(ratios - expected, weights) ** 2
        mean_variance = variance.sum(axis=1, keepdims=True) / (weights.sum(axis=1, keepdims=True) + EPSILON)
        variance = np.minimum(variance, PREPROCESS.max_firing_residual_z_score**2 * mean_variance)

        linear = _subtract_projections(expected * weights, weights)
        poisson: FloatArray = expected * weights / np.fmax(baseline, PREPROCESS.min_firing_baseline_depth)
        poisson = _subtract_projections(poisson, weights, linear)
        quadratic, variance = (
            _subtract_projections(values, weights, linear, poisson) for values in (linear**2, variance)
        )
        starts = np.arange(0, depth.shape[1], PREPROCESS.firing_block_window_count)
        return Concavity(*(sum_runs(quadratic * values, starts).astype(float) for values in (-variance, quadratic)))

    def _fit_expected_ratios(self, ratios: FloatArray, weights: FloatArray) -> FloatArray:
        """Return each cell's [n, W] regression of `ratios` on the timing and on a polynomial of its rank."""
        timing = np.nan_to_num(self.window_timing)
        ranks = 2 * np.searchsorted(np.sort(self.window_timing), timing) / len(timing) - 1
        design = np.column_stack([np.vander(ranks, PREPROCESS.stage_polynomial_degree + 1), timing])
        term_count = design.shape[1]
        products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        precision = (weights @ products).reshape(-1, term_count, term_count) + np.eye(term_count) / len(design)
        coefficients = np.linalg.solve(precision, ((ratios * weights) @ design)[:, :, None])[:, :, 0]
        return (coefficients @ design.T).astype(np.float32)


def _compute_ratios(depth: FloatArray, baseline: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `depth` over `baseline` [n, W], and weights: 0 in missing, deleted or amplified windows, else 1."""
    ratios = depth / np.fmax(baseline, PREPROCESS.min_firing_baseline_depth)
    is_observed = (baseline > PREPROCESS.min_firing_baseline_depth) & (ratios < PREPROCESS.max_firing_depth_ratio)
    return np.where(is_observed, ratios, np.float32(0)), is_observed.astype(np.float32)


def _subtract_region_means(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return `values` [n, W] minus their mean in each region, which removes copy number; 0 where `weights` are 0."""
    starts = np.arange(0, values.shape[1], PREPROCESS.firing_region_window_count)
    means = sum_runs(values * weights, starts) / np.maximum(sum_runs(weights, starts), 1)
    return (values - np.repeat(means, np.diff(starts, append=values.shape[1]), axis=1)) * weights


def _subtract_projections(values: FloatArray, *directions: FloatArray) -> FloatArray:
    """Return each row of `values` [n, W] minus its projections on that row of each of the orthogonal `directions`."""
    for direction in directions:
        coefficients = np.vecdot(values, direction) / (np.vecdot(direction, direction) + EPSILON)
        values = values - coefficients[:, None] * direction
    return values


def _estimate_ratio(scores: FloatArray, information: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the sum of `scores` [..., B] over that of `information`, and its cluster-robust variance."""
    total_information = information.sum(axis=-1) + EPSILON
    estimate = scores.sum(axis=-1) / total_information
    residuals = scores - estimate[..., None] * information
    return estimate, ((residuals**2).sum(axis=-1) + EPSILON**2) / total_information**2
