"""SIMD operations agree with NumPy, and SIMD arrays are aligned."""

import numba
import numpy as np
import pytest

from copymix_cli.runtime.simd import LANE_COUNT, allocate_simd_array, load, log, reduce_sum, select_greater, store


@numba.njit
def apply_simd_operations(x, y, out):
    """Store an arithmetic expression, a selection and a logarithm in `out`, and return the row sums of `y`."""
    sums = np.empty(len(x))
    for row in range(len(x)):
        x_vector, y_vector = load(x, (row,)), load(y, (row,))
        store(out, (0, row), (2 - x_vector) * y_vector / 3 + x_vector)
        store(out, (1, row), select_greater(x_vector, y_vector, x_vector, -1))
        store(out, (2, row), log(y_vector))
        sums[row] = reduce_sum(y_vector)
    return sums


def test_simd_operations_match_numpy():
    rng = np.random.default_rng(0)
    x = rng.uniform(0.1, 1.9, (500, LANE_COUNT)).astype(np.float32)
    y = np.exp(rng.normal(0, np.geomspace(0.01, 15, len(x))[:, None], x.shape)).astype(np.float32)
    x[0, :3] = np.nan
    out = allocate_simd_array((3, len(x)))
    sums = apply_simd_operations(x, y, out)
    expected = [(2 - x) * y / 3 + x, np.where(x > y, x, -1), np.log(y.astype(float))]
    np.testing.assert_allclose(out, expected, rtol=5e-7)
    np.testing.assert_allclose(sums, y.sum(axis=1, dtype=float), rtol=5e-7)


@pytest.mark.parametrize("shape", [(1,), (3, 5), (0, 4), (700, 13)])
def test_a_simd_array_is_aligned_to_a_cache_line(shape):
    arrays = [allocate_simd_array(shape) for _ in range(8)]
    assert {array.shape for array in arrays} == {(*shape, LANE_COUNT)}
    assert all(array.ctypes.data % 64 == 0 for array in arrays if array.size)
