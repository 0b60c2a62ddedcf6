"""Exact quadratic quantile regression, by the simplex method for many quantiles at once. Axes: Q quantiles, P points.

An optimal curve passes through three of the points, its basis. Each pivot frees one of the three, and moves the
curve through the other two until the loss stops decreasing (Barrodale and Roberts; Koenker and d'Orey).
"""

from itertools import pairwise

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray

COEFFICIENT_COUNT = 3  # of a quadratic, and so the number of points in a basis
WARM_START_BATCH_COUNT = 3  # interleaved batches of quantiles; each starts from the solutions of the previous one
MAX_PIVOT_COUNT = 500  # per batch, as a guard against cycling
MAX_CROSSINGS_PER_PIVOT = 128  # points that a curve may cross in one pivot, so that only these need sorting
POINT_GROUP_SIZE = 4  # points that are reduced to their minimum before the partial sort, for speed
SLOPE_TOLERANCE = 1e-7  # a smaller decrease of the loss is rounding error
RELATIVE_JITTER = 1e-6  # of the mean |y|; integer counts put many points on one curve, where pivots could cycle


def fit_quadratic_quantiles(x: FloatArray, y: FloatArray, quantiles: FloatArray) -> FloatArray:
    """Return the [Q, 3] coefficients of 1, x and x**2 that minimise the pinball loss of each of `quantiles`.

    `x` must be sorted, of order 1, and have at least three distinct values.
    """
    y = y + np.random.default_rng(0).uniform(-1, 1, len(y)) * RELATIVE_JITTER * np.abs(y).mean()
    solver = _SimplexSolver(x, y)
    basis = _choose_initial_basis(x, y, quantiles)
    for batch in range(WARM_START_BATCH_COUNT):
        active = np.arange(batch, len(quantiles), WARM_START_BATCH_COUNT)
        if batch > 0:  # the next lower quantile is solved, and its basis is nearly optimal
            basis[active] = basis[active - 1]
        for _ in range(MAX_PIVOT_COUNT):
            if not len(active):
                break
            basis[active], has_improved = solver.pivot_basis(quantiles[active], basis[active])
            active = active[has_improved]
    return np.linalg.solve(solver.design[basis], y[basis, None])[..., 0]


def _choose_initial_basis(x: FloatArray, y: FloatArray, quantiles: FloatArray) -> IntArray:
    """Return the [Q, 3] index of the point at each quantile of `y` in each third of the distinct values of `x`."""
    _, first_indices = np.unique(x, return_index=True)
    boundary_ranks = np.arange(COEFFICIENT_COUNT + 1) * len(first_indices) // COEFFICIENT_COUNT
    boundaries = np.append(first_indices, len(x))[boundary_ranks]
    orders = [start + np.argsort(y[start:stop]) for start, stop in pairwise(boundaries)]
    return np.column_stack([order[(quantiles * len(order)).astype(int)] for order in orders])


class _SimplexSolver:
    """The design matrix and responses of one regression, with the pivot step of the simplex method."""

    def __init__(self, x: FloatArray, y: FloatArray) -> None:
        """Pad the points to a multiple of POINT_GROUP_SIZE with zero rows, which no curve crosses."""
        padding_count = -len(x) % POINT_GROUP_SIZE
        design = np.vander(x, COEFFICIENT_COUNT, increasing=True)
        self.design = np.asfortranarray(np.pad(design, [(0, padding_count), (0, 0)]))  # [P, 3]
        self._y = np.append(y, np.ones(padding_count))
        self._design_and_y = np.vstack([self.design.T, self._y])
        self._design_sum = self.design.sum(axis=0)

    def pivot_basis(self, quantiles: FloatArray, basis: IntArray) -> tuple[IntArray, BoolArray]:
        """Update `basis` [Q, 3] in place by one pivot. Return it, and the [Q] mask of quantiles that improved."""
        rows, tau = np.arange(len(basis)), quantiles[:, None]
        directions = np.linalg.inv(self.design[basis])  # column j raises the curve at basis point j alone
        coefficients = (directions @ self._y[basis, None])[..., 0]
        error = np.column_stack([coefficients, -np.ones(len(basis))]) @ self._design_and_y  # [Q, P] curve minus y
        error[rows[:, None], basis] = -np.inf

        # Choose the direction, up or down at one basis point, in which the loss decreases fastest.
        nonbasic_sum = self._design_sum - self.design[basis].sum(axis=1)
        negative_gradient = tau * nonbasic_sum - (error > 0).astype(float) @ self.design
        descent = (negative_gradient[:, None] @ directions)[:, 0]
        slopes = np.hstack([1 - tau - descent, tau + descent])  # [Q, 6] three directions up, then three down
        steepest = slopes.argmin(axis=1)
        slope, leaving = slopes[rows, steepest], steepest % COEFFICIENT_COUNT
        sign = np.where(steepest < COEFFICIENT_COUNT, 1, -1)

        # Line search: each point that the curve crosses adds to the slope. The one that makes it positive enters.
        error_rate = (directions[rows, :, leaving] * sign[:, None]) @ self.design.T
        crossings = _argsort_smallest(np.divide(error_rate, error, out=error))  # in the order of crossing
        slope_increase = np.cumsum(np.abs(error_rate[rows[:, None], crossings[:, :-1]]), axis=1)
        entering = crossings[rows, (slope[:, None] + slope_increase < 0).sum(axis=1)]
        has_improved = slope < -SLOPE_TOLERANCE
        basis[rows[has_improved], leaving[has_improved]] = entering[has_improved]
        return basis, has_improved


def _argsort_smallest(values: FloatArray) -> IntArray:
    """Return the columns of the MAX_CROSSINGS_PER_PIVOT smallest `values` [Q, P] in each row, in ascending order.

    They lie in the groups of points with the smallest minima, so only those groups are sorted.
    """
    rows, group_count = np.arange(len(values))[:, None], values.shape[1] // POINT_GROUP_SIZE
    group_minima = values.reshape(len(values), POINT_GROUP_SIZE, group_count).min(axis=1)
    kept_count = min(MAX_CROSSINGS_PER_PIVOT, group_count)
    groups = np.argpartition(group_minima, kept_count - 1, axis=1)[:, :kept_count]
    columns = (groups[:, :, None] + group_count * np.arange(POINT_GROUP_SIZE)).reshape(len(values), -1)
    return columns[rows, np.argsort(values[rows, columns], axis=1)[:, :MAX_CROSSINGS_PER_PIVOT]]
