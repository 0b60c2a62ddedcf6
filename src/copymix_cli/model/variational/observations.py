"""The count matrix x, and its weighted sums over cells and over bins. Axes: N cells, M bins, K clones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import FloatArray, IntArray


@dataclass(frozen=True)
class Observations:
    """The counts of the fitted cells. Every sum skips missing values, and is computed in blocks of cells."""

    values: FloatArray  # [any, M]; NaN where missing
    row_indices: IntArray  # [N] the rows of `values` that are fitted

    @cached_property
    def observed_count(self) -> int:
        """The number of values that are not missing."""
        return sum(
            counts.size - (0 if is_missing is None else int(is_missing.sum()))
            for _, counts, is_missing in self._iter_blocks()
        )

    @cached_property
    def sum_of_squares(self) -> FloatArray:
        """[N] sum_m x_nm**2."""
        return np.concatenate([np.vecdot(counts, counts) for _, counts, _ in self._iter_blocks()])

    def sum_over_bins(self, mean: FloatArray, second_moment: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the [N, K] sums over bins of x * `mean` [K, M], and of `second_moment` [K, M]."""
        product_sums, moment_sums = np.zeros((2, len(self.row_indices), len(mean)))
        for block, counts, is_missing in self._iter_blocks():
            product_sums[block] = counts @ mean.T
            moment_sums[block] = second_moment.sum(axis=1) - (0 if is_missing is None else is_missing @ second_moment.T)
        return product_sums, moment_sums

    def sum_over_cells(
        self, linear_weights: FloatArray, quadratic_weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the [K, M] sums over cells of x * `linear_weights` [N, K], and of `quadratic_weights` [N, K]."""
        product_sums, missing_weights = np.zeros((2, linear_weights.shape[1], self.values.shape[1]))
        for block, counts, is_missing in self._iter_blocks():
            product_sums += linear_weights[block].T @ counts
            missing_weights += 0 if is_missing is None else quadratic_weights[block].T @ is_missing
        return product_sums, np.maximum(quadratic_weights.sum(axis=0)[:, None] - missing_weights, 0)

    def _iter_blocks(self) -> Iterator[tuple[slice, FloatArray, FloatArray | None]]:
        """Yield each block of cells, its counts with zero where missing, and its 0/1 missing mask if any value is.

        The arrays are float64, because the rounding of float32 products makes the ELBO decrease.
        """
        for block in get_row_blocks(len(self.row_indices), self.values.shape[1]):
            counts = self.values[self.row_indices[block]]
            if (is_missing := np.isnan(counts)).any():
                yield block, np.where(is_missing, 0, counts).astype(float), is_missing.astype(float)
            else:
                yield block, counts.astype(float), None
