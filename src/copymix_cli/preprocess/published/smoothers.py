"""Cleveland's loess and lowess as R defines them, vectorised.

`x` must be sorted, and `span` is the fraction of the points in each local fit.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from copymix_cli.core.data import FloatArray, IntArray

MIN_LOESS_POINT_COUNT = 12  # R takes fewer from a small genome, and its quadratics are then unstable
LOWESS_ROBUST_ITERATIONS = 3  # as in R
LOWESS_INTERVAL_COUNT = 100  # between knots; R's `delta` is likewise a hundredth of the range
BISQUARE_CUTOFF_MADS = 6  # as in R; a larger residual gets no weight
RIDGE_PENALTY = 1e-10  # lets a neighbourhood with too few distinct values fall back to a lower degree
EPSILON = 1e-10  # keeps a divisor or a weight positive


def fit_loess(x: FloatArray, y: FloatArray, query_points: FloatArray, span: float) -> FloatArray:
    """Return the tricube-weighted local quadratic regression of `y` on `x`, evaluated at `query_points`."""
    neighbour_count = min(max(int(span * len(x)), MIN_LOESS_POINT_COUNT), len(x))
    starts, radius = _find_neighbourhoods(x, query_points, neighbour_count)
    offset = (sliding_window_view(x, neighbour_count)[starts] - query_points[:, None]) / radius[:, None]
    neighbour_y = sliding_window_view(y, neighbour_count)[starts]
    weighted_power = _compute_tricube_weights(np.abs(offset))
    # The normal equations of a quadratic need the weighted sums of offset**0..4, and of y * offset**0..2.
    x_moments, y_moments = [], []
    for power in range(5):
        x_moments.append(weighted_power.sum(axis=1))
        if power < 3:
            y_moments.append(np.vecdot(weighted_power, neighbour_y))
        weighted_power *= offset
    gram = sliding_window_view(np.column_stack(x_moments), 3, axis=1) + np.diag([0, RIDGE_PENALTY, RIDGE_PENALTY])
    return np.linalg.solve(gram, np.column_stack(y_moments)[..., None])[:, 0, 0]


def fit_lowess(x: FloatArray, y: FloatArray, span: float) -> tuple[FloatArray, FloatArray]:
    """Return knots among `x`, and the robust local linear regression of `y` at them, for linear interpolation."""
    grid = np.linspace(x[0], x[-1], LOWESS_INTERVAL_COUNT + 1)
    knots = np.unique(x[np.searchsorted(x, grid).clip(max=len(x) - 1)])
    neighbour_count = min(max(int(span * len(x) + 1e-7), 2), len(x))
    _, radius = _find_neighbourhoods(x, knots, neighbour_count)
    centered_x, centered_knots = x - x.mean(), knots - x.mean()
    distance = np.subtract.outer(centered_knots.astype(np.float32), centered_x.astype(np.float32))
    distance *= (1 / radius[:, None]).astype(np.float32)
    kernel = _compute_tricube_weights(np.abs(distance, out=distance))
    terms = np.stack([np.ones_like(x), centered_x, y, centered_x * centered_x, centered_x * y])
    robustness_weights = np.ones_like(x)
    for _ in range(LOWESS_ROBUST_ITERATIONS + 1):
        sums = (kernel @ (terms * robustness_weights).astype(np.float32).T).T.astype(float)
        mean_x, mean_y, mean_xx, mean_xy = sums[1:] / sums[0]
        variance_x = mean_xx * (1 + 1e-6) - mean_x**2 + EPSILON  # positive despite float32 rounding
        slope = (mean_xy - mean_x * mean_y) / variance_x
        fitted = mean_y + slope * (centered_knots - mean_x)
        absolute_error = np.abs(y - np.interp(x, knots, fitted))
        cutoff = BISQUARE_CUTOFF_MADS * np.median(absolute_error) + EPSILON
        robustness_weights = (1 - np.minimum(absolute_error / cutoff, 1) ** 2) ** 2 + EPSILON
    return knots, fitted


def _find_neighbourhoods(x: FloatArray, query_points: FloatArray, neighbour_count: int) -> tuple[IntArray, FloatArray]:
    """Return the start index in `x` of each query point's nearest neighbours, and the distance to the furthest."""
    starts = np.searchsorted((x[: len(x) - neighbour_count] + x[neighbour_count:]) / 2, query_points)
    radius = np.maximum(query_points - x[starts], x[starts + neighbour_count - 1] - query_points)
    return starts, radius * (1 + 1e-5) + EPSILON  # so that tied neighbours at the boundary keep some weight


def _compute_tricube_weights(distance: FloatArray) -> FloatArray:
    """Return (1 - min(`distance`, 1)**3)**3. `distance` is overwritten, to save an allocation."""
    weights = np.square(np.minimum(distance, 1, out=distance))
    weights *= distance
    np.subtract(1, weights, out=weights)
    weights *= np.square(weights, out=distance)
    return weights
