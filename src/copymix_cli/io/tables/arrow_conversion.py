"""Conversion between NumPy and Arrow arrays, including the mapping of missing values."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Return `values` as an Arrow array in which NaN, masked entries and empty strings are null."""
    data, is_masked = np.ma.getdata(values), np.ma.getmaskarray(values)
    if data.dtype.kind in "UOT":
        # Equal strings are usually adjacent, so each run is encoded only once.
        is_run_start = np.append(True, data[1:] != data[:-1])[: len(data)]
        run_values = data[is_run_start]
        run_index = pa.array(np.cumsum(is_run_start) - 1, mask=is_masked)
        return pa.array(run_values, pa.string(), mask=run_values == "").take(run_index)
    return pa.array(data.astype(np.float32) if data.dtype == np.float16 else data, mask=is_masked | np.isnan(data))


def to_numpy(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Return `column` as a NumPy array, which may be a read-only view. Null becomes NaN, False or "", by type."""
    array = to_contiguous_array(column) if isinstance(column, pa.ChunkedArray) else column
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array.to_numpy(zero_copy_only=False)
    if pa.types.is_boolean(array.type):
        return array.fill_null(False).to_numpy(zero_copy_only=False)
    encoded = array.dictionary_encode(null_encoding="encode")
    distinct_values = np.array([value or "" for value in encoded.dictionary.to_pylist()], str)
    return distinct_values[to_numpy(encoded.indices)]


def to_contiguous_array(column: pa.ChunkedArray) -> pa.Array:
    """Return `column` as one array. Unlike `combine_chunks`, this does not copy a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
