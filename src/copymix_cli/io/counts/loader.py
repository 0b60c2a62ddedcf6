"""Validation and assembly of one file's chunks, and inference of the properties that depend on the whole file."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from copymix_cli.core.data import BoolArray, Cohort, InputSource
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.bin_index import BinIndex
from copymix_cli.io.counts.chunks import SINGLE_CELL_DIALECT_SUFFIX, CountChunk, CountStream
from copymix_cli.io.counts.cohort_builder import CohortBuilder
from copymix_cli.io.counts.value_types import classify_cell_values

log = logging.getLogger(__name__)

MAX_ANNOTATION_COLUMN_COUNT = 5  # more columns of the minority value type are cells that were processed differently


class CountFileLoader:
    """Builds a cohort from the `stream` of one file. `value_column` is "reads" or "state".

    `load_cohort` runs all steps. `StreamingCountReader` calls them separately, to assemble one block at a time.
    """

    def __init__(self, stream: CountStream, name: str, value_column: str, allow_negative: bool) -> None:
        self.name = name
        self.bin_index = BinIndex(name)
        self.is_count_data = True
        self._stream = stream
        self._value_column = value_column
        self._allow_negative = allow_negative
        self._has_zero = self._has_non_integer = self._has_logged_missing_entries = False
        self._annotation_columns: list[str] = []

    def load_cohort(self, compute_checksum: Callable[[], str]) -> Cohort:
        """Return the whole file as a cohort. `compute_checksum` is called after the stream is exhausted."""
        cohort = self.assemble_cohort(self.iter_validated_chunks())
        self.infer_value_type([cohort])
        return self.finalize_cohort(cohort, compute_checksum())

    def iter_validated_chunks(self) -> Iterator[CountChunk]:
        """Yield each validated chunk, with NaN for the dialect's missing-value sentinel. Raise if there is none."""
        chunk = None
        for chunk in self._stream.chunks:
            if self._stream.missing_value is not None:
                values = chunk.values["reads"]
                values = np.where(values == self._stream.missing_value, np.nan, values)
                chunk = replace(chunk, values=chunk.values | {"reads": values})
            self._validate_chunk(chunk)
            yield chunk
        if chunk is None:
            raise CopymixError(f"{self.name}: the table has a header but no rows")

    def assemble_cohort(self, chunks: Iterable[CountChunk]) -> Cohort:
        """Return the cohort of `chunks`. Absent entries are 0 in a file of reads with no explicit zero, else NaN."""
        builder = CohortBuilder(self.bin_index, self._format_duplicate_error)
        for chunk in chunks:
            builder.add_chunk(chunk)
        is_sparse = self._value_column == "reads" and not self._has_zero
        if builder.has_missing_entries and self._value_column == "reads" and not self._has_logged_missing_entries:
            self._has_logged_missing_entries = True
            interpretation = "as zeros, since the file has no explicit zero" if is_sparse else "as missing"
            log.info("%s: some cells lack rows that others have; these are read %s", self.name, interpretation)
        return builder.build_cohort(0 if is_sparse else np.nan)

    def infer_value_type(self, blocks: Iterable[Cohort]) -> None:
        """Set `is_count_data` by a majority vote of the cells. `blocks` is consumed only if a value is non-integer.

        If cells are columns, a small minority is marked as annotation columns, and a larger one is an error.
        """
        if not self._has_non_integer or self._stream.is_always_count_data:
            return
        count_cells: list[str] = []
        non_integer_cells: list[str] = []
        for block in blocks:
            value_types = classify_cell_values(block.reads)
            count_cells += block.cells[value_types.has_counts].tolist()
            non_integer_cells += block.cells[value_types.has_non_integers].tolist()
        self.is_count_data = len(count_cells) >= len(non_integer_cells)
        majority = count_cells if self.is_count_data else non_integer_cells
        minority = non_integer_cells if self.is_count_data else count_cells
        if not minority:
            return
        conflict = f"{self.name}: {non_integer_cells[0]} holds fractions and {count_cells[0]} whole counts"
        if not self._stream.has_cell_columns:
            log.warning("%s; all cells are read like the %d that are like %s", conflict, len(majority), majority[0])
        elif len(minority) <= min(MAX_ANNOTATION_COLUMN_COUNT, len(majority) / 2):
            log.warning("%s, so these columns are not taken for cells: %s", conflict, ", ".join(minority))
            self._annotation_columns = minority
        else:
            raise CopymixError(f"{conflict}; remove the columns that are not cells, or give raw counts for all")

    def finalize_cohort(self, cohort: Cohort, checksum: str) -> Cohort:
        """Return `cohort` with its value type and source, and no annotation columns. Call `infer_value_type` first."""
        if self._annotation_columns:
            cohort = cohort.select_cells(~np.isin(cohort.cells, self._annotation_columns))
        is_corrected = not self.is_count_data and self._stream.are_non_integers_corrected
        dialect = self._stream.dialect + (", already corrected" if is_corrected else "")
        source = InputSource(self.name, dialect, checksum)
        return replace(cohort, has_integer_counts=self.is_count_data, is_corrected=is_corrected, sources=(source,))

    def _validate_chunk(self, chunk: CountChunk) -> None:
        """Reject infinite values, negative values and non-integer states, and record any zero or non-integer."""
        values = chunk.values["reads"]
        min_value, max_value = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        if np.isinf(min_value) or np.isinf(max_value):
            self._raise_invalid_value(chunk, np.isinf(values), "which is not a finite number")
        if min_value < 0 and not self._allow_negative:
            quantity = "read counts" if self._value_column == "reads" else "copy numbers"
            self._raise_invalid_value(chunk, values < 0, f"but {quantity} cannot be negative; are these log ratios?")
        self._has_zero = self._has_zero or bool(min_value <= 0 and (values == 0).any())
        if not self._has_non_integer:
            is_non_integer = np.floor(values) < values
            self._has_non_integer = bool(is_non_integer.any())
            if self._has_non_integer and self._value_column == "state":
                self._raise_invalid_value(chunk, is_non_integer, "but true states are whole copy numbers")

    def _raise_invalid_value(self, chunk: CountChunk, is_invalid: BoolArray, reason: str) -> None:
        """Raise an error that names the cell, value and bin of the first entry where `is_invalid` is true."""
        entry_index = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
        cell = chunk.cells[np.broadcast_to(chunk.cell_index, is_invalid.shape)[entry_index]]
        bin_label = chunk.coordinates.format_bin(np.broadcast_to(chunk.bin_index, is_invalid.shape)[entry_index])
        value = chunk.values["reads"][entry_index]
        raise CopymixError(f"{self.name}: {cell} has {value:g} in bin {bin_label}, {reason}")

    def _format_duplicate_error(self, cell: str, bin_label: str) -> str:
        """Return the error message for an entry that occurs twice in this file."""
        if self._stream.dialect.endswith(SINGLE_CELL_DIALECT_SUFFIX):
            return f"{self.name}: bin {bin_label} is repeated, and there is no cell_id column to tell cells apart"
        return f"{self.name}: cell {cell} and bin {bin_label} are repeated; give each cell a name of its own"
