"""Group-by sums and growable arrays, for counts that are too sparse to store as a dense matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from copymix_cli.core.data import IntArray


def sum_by_key(keys: IntArray, values: NDArray[Any]) -> tuple[IntArray, NDArray[Any]]:
    """Return the sorted distinct `keys`, and the sum of the rows of `values` for each. Keys must be non-negative."""
    order = np.argsort(keys, kind="stable")
    sorted_keys = keys[order]
    group_starts = np.flatnonzero(np.diff(sorted_keys, prepend=-1))
    return sorted_keys[group_starts], np.add.reduceat(values.take(order, axis=0), group_starts, dtype=values.dtype)


def reserve_rows(array: NDArray[Any], row_count: int) -> NDArray[Any]:
    """Return `array` if it has at least `row_count` rows, and otherwise a copy that is padded with zeros.

    The length at least doubles, so that repeated growth takes linear time.
    """
    if len(array) >= row_count:
        return array
    padded = np.zeros((max(row_count, 2 * len(array)), *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded
