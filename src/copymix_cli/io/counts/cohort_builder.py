"""Assembly of chunks into a cohort. The result does not depend on the order of the chunks."""

from collections.abc import Callable

import numpy as np

from copymix_cli.core.data import Cohort, FloatArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.limits import MAX_CELL_COUNT
from copymix_cli.io.counts.bin_index import BinIndex
from copymix_cli.io.counts.chunks import CountChunk
from copymix_cli.io.counts.resizable_matrix import ResizableMatrix


class CohortBuilder:
    """Accumulates chunks in cells x bins matrices, whose columns `bin_index` assigns.

    `format_duplicate_error(cell, bin_label)` returns the error message for an entry that occurs twice.
    """

    def __init__(self, bin_index: BinIndex, format_duplicate_error: Callable[[str, str], str]) -> None:
        self._bin_index = bin_index
        self._format_duplicate_error = format_duplicate_error
        self._row_by_cell: dict[str, int] = {}
        self._sample_by_cell: dict[str, str] = {}
        self._matrices: dict[str, ResizableMatrix] = {}
        self._low_mapq_counts: FloatArray | None = None  # by column, summed over cells
        self._entry_count = 0

    @property
    def has_missing_entries(self) -> bool:
        """Whether some combination of a known cell and a known bin was in no chunk."""
        return len(self._row_by_cell) * len(self._bin_index) > self._entry_count

    def add_chunk(self, chunk: CountChunk) -> None:
        """Store the entries of `chunk`. Raise if one of them is a duplicate."""
        rows = self._register_cells(chunk).take(chunk.cell_index)
        columns = self._bin_index.register_bins(chunk.coordinates).take(chunk.bin_index)
        for name, values in chunk.values.items():
            if name == "low_mapq":
                self._add_low_mapq_counts(columns, values)
                continue
            matrix = self._matrices.setdefault(name, ResizableMatrix())
            matrix.reserve(len(self._row_by_cell), len(self._bin_index))
            if duplicate := matrix.set_entries(rows, columns, values):
                row, column = duplicate
                cell = list(self._row_by_cell)[row]
                raise CopymixError(self._format_duplicate_error(cell, self._bin_index.format_bin(column)))
        self._entry_count += chunk.values["reads"].size

    def build_cohort(self, fill_value: float, is_normalized: bool = False) -> Cohort:
        """Return the cohort with cells and bins sorted, and `fill_value` as the reads of entries that were not added.

        `is_normalized` is passed to `BinIndex.finalize`. The builder cannot be used afterwards.
        """
        cells = np.array(list(self._row_by_cell))
        row_order = np.argsort(cells)
        column_order, bins, tracks = self._bin_index.finalize(is_normalized)
        reads = self._matrices["reads"].finalize(row_order, column_order, fill_value)
        bias = self._matrices["bias"].finalize(row_order, column_order, np.nan) if "bias" in self._matrices else None
        samples = None
        if self._sample_by_cell:
            samples = np.array([self._sample_by_cell.get(cell, "") for cell in self._row_by_cell])[row_order]
        low_mapq_counts = None if self._low_mapq_counts is None else self._low_mapq_counts[column_order]
        return Cohort(cells[row_order], bins, reads, tracks, bias, samples=samples, low_mapq_counts=low_mapq_counts)

    def _add_low_mapq_counts(self, columns: IntArray, counts: FloatArray) -> None:
        """Add `counts` to the totals of their `columns`. Negative and NaN counts are treated as 0."""
        totals = np.bincount(columns, np.fmax(counts, 0), len(self._bin_index)).astype(float)
        if self._low_mapq_counts is not None:
            totals[: len(self._low_mapq_counts)] += self._low_mapq_counts
        self._low_mapq_counts = totals

    def _register_cells(self, chunk: CountChunk) -> IntArray:
        """Return the matrix row of each cell of `chunk`, adding new cells and recording their samples."""
        rows = np.array([self._row_by_cell.setdefault(cell, len(self._row_by_cell)) for cell in chunk.cells])
        if len(self._row_by_cell) > MAX_CELL_COUNT:
            raise CopymixError(
                f"{self._bin_index.source}: more than the limit of {MAX_CELL_COUNT:,} cells; "
                "keep only barcodes that are cells"
            )
        for cell, sample in zip(chunk.cells, chunk.samples or (), strict=False):
            # Conflicts resolve to the minimum non-empty name, which is independent of chunk order.
            previous = self._sample_by_cell.get(cell, "")
            self._sample_by_cell[cell] = min(sample, previous) if sample and previous else sample or previous
        return rows
