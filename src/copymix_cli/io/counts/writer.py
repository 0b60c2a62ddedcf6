"""The writer for a cohort in long format, with one row per cell and bin."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import Cohort, FloatArray, IntArray
from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.io.tables.writer import is_parquet, write_batches
from copymix_cli.runtime.executor import Executor

ROWS_PER_BATCH = 1 << 19  # bounds the memory of the expanded rows
LEADING_COLUMNS = ("cell_id", "chr", "start", "end", "reads")


def write_cohort(
    cohort: Cohort,
    path: Path,
    extra_columns: Mapping[str, FloatArray | IntArray] | None = None,
    executor: Executor | None = None,
) -> None:
    """Write one row per cell and bin, with an additional column for each [cells, bins] array of `extra_columns`."""
    bins = cohort.bins
    blocks = split_into_blocks(len(cohort.cells), ROWS_PER_BATCH // max(1, len(bins)))
    has_integer_reads = all(_are_int32_values(cohort.reads[block]) for block in blocks)
    bias_column = {} if cohort.bias is None else {"bias": cohort.bias}
    matrices = {"reads": cohort.reads, **bias_column, **(extra_columns or {})}
    cell_columns = {"cell_id": cohort.cells} | ({} if cohort.samples is None else {"sample": cohort.samples})
    bin_arrays = {"chr": bins.contig, "start": bins.start, "end": bins.end, **cohort.tracks}
    bin_columns = {name: to_arrow(values) for name, values in bin_arrays.items()}
    if not is_parquet(path):  # format each bin's numbers once, instead of once per cell
        bin_columns = {name: values.cast(pa.string()).dictionary_encode() for name, values in bin_columns.items()}
    column_names = list(dict.fromkeys([*LEADING_COLUMNS, *bin_columns, *matrices, *cell_columns]))

    def build_batch(block: slice) -> pa.Table:
        """Return the rows of the cells in `block`."""
        cell_count = len(cohort.cells[block])
        cell_index = to_arrow(np.arange(cell_count).repeat(len(bins)))
        bin_index = to_arrow(np.tile(np.arange(len(bins)), cell_count))
        columns = {name: to_arrow(values[block]).take(cell_index) for name, values in cell_columns.items()}
        columns |= {name: values.take(bin_index) for name, values in bin_columns.items()}
        columns |= {name: to_arrow(values[block].ravel()) for name, values in matrices.items()}
        if has_integer_reads:
            columns["reads"] = columns["reads"].cast(pa.int32())
        return pa.Table.from_arrays([columns[name] for name in column_names], names=column_names)

    write_batches(map(build_batch, blocks), build_batch(slice(0)).schema, path, executor)


def _are_int32_values(reads: FloatArray) -> bool:
    """Return whether every value of `reads` other than NaN is an integer that fits in int32."""
    return not ((np.floor(reads) < reads) | (np.abs(reads) >= 2**31)).any()
