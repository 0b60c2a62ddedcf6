"""The block reader for delimited text. Arrow parses each block, with `lenient_parser` as the fallback."""

import codecs
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_readers import ARROW_TYPES
from copymix_cli.io.tables.columns import ColumnSpec
from copymix_cli.io.tables.formula_escaping import unescape_formula, unescape_table_formulas
from copymix_cli.io.tables.header import Header, HeaderlessFormat, detect_header
from copymix_cli.io.tables.input_file import InputFile
from copymix_cli.io.tables.lenient_parser import (
    MISSING_VALUE_TOKENS,
    RowParseError,
    infer_decimal_mark,
    is_clean_field,
    parse_block_leniently,
)
from copymix_cli.runtime.executor import Executor

BLOCK_BYTES = 1 << 23  # of text per parsing task
BLOCK_BYTES_PER_COLUMN = 1 << 10  # a minimum, as Arrow's cost per column and block would dominate a wide table
HEADER_SEARCH_LINE_COUNT = 50  # the header must be among these first lines
ROW_COUNT_ESTIMATE_FACTOR = 0.75  # keeps the estimate low, although later lines have longer coordinates
ALIGNMENT_MAGICS = (b"BAM\1", b"CRAM\2", b"CRAM\3")
BINARY_CHECK_BYTES = 16  # a NUL among these first bytes indicates UTF-16 or a binary format


class TextTableReader:
    """Reads delimited text once, in blocks of complete lines. The constructor detects the header and separator."""

    def __init__(
        self, file: InputFile, expected_columns: Collection[str], *headerless_formats: HeaderlessFormat
    ) -> None:
        if file.leading_bytes.startswith(ALIGNMENT_MAGICS):
            raise CopymixError(f"{file.name}: holds alignments, not a table; count them first with `copymix bin`")
        if b"\0" in file.leading_bytes[:BINARY_CHECK_BYTES]:
            raise CopymixError(f"{file.name}: not a UTF-8 text table; save it as UTF-8 CSV or TSV, or as Parquet")
        self.name = file.name
        self._stream = file.stream
        raw_lines = b"".join(islice(self._stream, HEADER_SEARCH_LINE_COUNT)).splitlines(keepends=True)
        lines = [line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in raw_lines[:HEADER_SEARCH_LINE_COUNT]]
        header = _read_sidecar_header(file.path) or detect_header(lines, expected_columns, *headerless_formats)
        self._stored_column_names, self._separator, self._header_line_count = header
        self.column_names = list(map(unescape_formula, header.column_names))
        self._is_ragged = any(headerless_format.is_ragged for headerless_format in headerless_formats)
        self._buffered_lines = [raw_lines[0].removeprefix(codecs.BOM_UTF8), *raw_lines[1:]]
        self._decimal_mark = _detect_decimal_mark(lines[header.line_count :], self._separator)
        max_line_bytes = max(map(len, raw_lines[header.line_count :] or raw_lines))
        self.estimated_row_count = int(ROW_COUNT_ESTIMATE_FACTOR * file.estimated_bytes / max_line_bytes)

    def treat_header_as_data(self) -> None:
        """Discard the detected header, so that every line is read as a row."""
        self.column_names = self._stored_column_names = [""] * len(self.column_names)
        self._header_line_count = 0

    def map_blocks[Result](
        self, columns: Mapping[str, ColumnSpec], transform: Callable[[pa.Table], Result], executor: Executor
    ) -> Iterator[Result]:
        """Yield `transform(block)` for each block of rows, in order. A block has the names and types of `columns`."""

        def process_block(block: bytearray) -> tuple[int, Result]:
            line_count, table = self._parse_block(block, columns)
            return line_count, transform(unescape_table_formulas(table))

        line_offset = self._header_line_count  # converts a line number in the block to one in the file
        try:
            for line_count, result in executor.imap_threads(process_block, self._iter_blocks()):
                line_offset += line_count
                yield result
        except RowParseError as error:
            line_number, reason = error.args
            raise CopymixError(f"{self.name}, line {line_offset + line_number}: {reason}") from error

    def _parse_block(self, block: bytearray, columns: Mapping[str, ColumnSpec]) -> tuple[int, pa.Table]:
        """Return the line count and rows of `block`, using the lenient parser only if Arrow's result is unusable."""
        for integer_type in (pa.int64(), pa.float64()):  # R writes 100000 as 1e+05
            with suppress(pa.ArrowInvalid, UnicodeDecodeError):
                table = self._parse_with_arrow(block, columns, integer_type)
                if self._is_clean_block(table, block, columns):
                    return table.num_rows, table
                break
        text = block.decode()
        table = parse_block_leniently(text, self._stored_column_names, self._separator, columns, self._is_ragged)
        return len(block.splitlines()), table

    def _iter_blocks(self) -> Iterator[bytearray]:
        """Yield the bytes after the header in blocks that end at a newline or at the end of the file."""
        requested_bytes = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(self.column_names))
        remainder = b"".join(self._buffered_lines[self._header_line_count :])
        is_end_of_file = False
        while not is_end_of_file:
            block = bytearray(len(remainder) + requested_bytes)
            block[: len(remainder)] = remainder
            read_bytes = self._stream.readinto(memoryview(block)[len(remainder) :])
            is_end_of_file = read_bytes < requested_bytes
            data_end = len(remainder) + read_bytes
            block_end = data_end if is_end_of_file else block.rfind(b"\n") + 1
            remainder = bytes(block[block_end:data_end])
            del block[block_end:]
            if block:
                yield block

    def _parse_with_arrow(
        self, block: bytearray, columns: Mapping[str, ColumnSpec], integer_type: pa.DataType
    ) -> pa.Table:
        """Parse `block` with Arrow's CSV reader. Integer columns are parsed as `integer_type`, then cast to int64."""
        positional_names = list(map(str, range(len(self.column_names))))
        column_types = {
            str(index): integer_type if value_type is int else ARROW_TYPES[value_type]
            for index, value_type in columns.values()
        }
        table = csv.read_csv(
            pa.py_buffer(block),
            csv.ReadOptions(column_names=positional_names, use_threads=False, block_size=len(block) + 1),
            csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=column_types,
                include_columns=list(column_types),
                null_values=MISSING_VALUE_TOKENS,
                decimal_point=self._decimal_mark,
            ),
        ).rename_columns(list(columns))
        if integer_type == pa.int64():
            return table
        return table.cast(pa.schema({name: ARROW_TYPES[column.value_type] for name, column in columns.items()}))

    def _is_clean_block(self, table: pa.Table, block: bytearray, columns: Mapping[str, ColumnSpec]) -> bool:
        """Return whether Arrow's `table` has no padded string, empty row, comment, second header or quoted newline."""
        string_columns = [(name, index) for name, (index, value_type) in columns.items() if value_type is str]
        for name, index in string_columns:
            values = [value for chunk in table[name].chunks for value in chunk.dictionary.to_pylist()]
            if self._stored_column_names[index] in values or not all(map(is_clean_field, values)):
                return False
            is_first_string_column = name == string_columns[0][0]
            if is_first_string_column and "" in values:  # possibly an empty row
                return False
        if b'"' not in block:
            return True
        line_count = 1 + np.count_nonzero(np.frombuffer(block, np.uint8)[:-1] == ord("\n"))
        return table.num_rows == line_count


def _detect_decimal_mark(lines: list[str], separator: str) -> str:
    """Return the decimal mark for Arrow. Spreadsheets separate with semicolons in locales with a decimal comma."""
    if separator != ";":
        return "."
    numeric_fields = [field for line in lines for field in line.split(";") if re.fullmatch(r"-?[\d.,]+", field)]
    return infer_decimal_mark(numeric_fields, is_integer=False) or ","


def _read_sidecar_header(path: Path) -> Header | None:
    """Return the header from the DLP pipeline's PATH.yaml, or None unless that file declares a headerless table."""
    sidecar_path = Path(f"{path}.yaml")
    if not sidecar_path.is_file():
        return None
    import yaml

    try:
        metadata = yaml.safe_load(sidecar_path.read_bytes())
        column_names = [str(column["name"]) for column in metadata["columns"]]
        return None if metadata.get("header", True) else Header(column_names, metadata.get("sep", ","), 0)
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise CopymixError(f"{sidecar_path}: does not list the columns of {path.name}") from error
