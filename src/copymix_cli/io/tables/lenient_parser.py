"""The slow fallback parser for blocks that Arrow cannot parse. It accepts edited rows and locates invalid ones."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.io.tables.columns import MAX_QUOTED_CHARACTERS, ColumnSpec

MISSING_VALUE_TOKENS = ["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "."]
TOTAL_ROW_LABELS = ("total", "totals", "grand total", "sum")
THOUSANDS_GROUPING_PATTERNS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
DIGIT_SEPARATOR_PATTERN = re.compile(r"(?<=\d)[ '](?=\d{3}(?!\d))")  # as in 100 000 and 100'000
NUMBER_PATTERN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)
MAX_EXACT_INTEGER = 2**53 - 1  # larger integers may be rounded in float64


class RowParseError(Exception):
    """An invalid row. `args` are its 1-based line number within the block, and the reason."""


def normalize_field(text: str) -> str:
    """Return `text` in NFC, without surrounding whitespace, NUL characters or byte-order marks."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\ufeff"))


def is_clean_field(text: str) -> bool:
    """Return whether `text` needs no lenient parsing: it is normalised, and starts no comment or row of totals."""
    return text == normalize_field(text) and text[:1] != "#" and text.lower() not in TOTAL_ROW_LABELS


def is_comment_line(line: str) -> bool:
    """Return whether `line` is a `#` comment, or a genome browser's `track` or `browser` line."""
    return bool(re.match(r"#|track\s+\w+=|browser\s", line))


def create_csv_reader(lines: Iterable[str], separator: str, strict: bool) -> Any:
    """Return a `csv.reader` that skips leading spaces, so that a run of spaces is a single separator."""
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def parse_block_leniently(
    text: str, column_names: Sequence[str], separator: str, columns: Mapping[str, ColumnSpec], is_ragged: bool
) -> pa.Table:
    """Parse the `columns` of a block of lines, or raise RowParseError.

    A column whose own values do not determine its decimal mark uses that of the other columns, if they agree.
    """
    line_numbers, rows = _split_data_rows(text, column_names, separator, columns, is_ragged)
    fields_by_column = {name: [row[index] for row in rows] for name, (index, _) in columns.items()}
    decimal_marks = {
        name: infer_decimal_mark(fields_by_column[name], value_type is int)
        for name, (_, value_type) in columns.items()
        if value_type is not str
    }
    distinct_marks = {mark for mark in decimal_marks.values() if mark}
    shared_mark = distinct_marks.pop() if len(distinct_marks) == 1 else None
    arrays = []
    for name, (index, value_type) in columns.items():
        fields = fields_by_column[name]
        if value_type is str:
            arrays.append(pa.array(fields, pa.string()).dictionary_encode())
        else:
            may_use_decimal_comma = separator == ";" or any("," in field for field in fields)
            decimal_mark = decimal_marks[name] or shared_mark or (None if may_use_decimal_comma else ".")
            arrays.append(_parse_numeric_column(fields, line_numbers, column_names[index], value_type, decimal_mark))
    return pa.Table.from_arrays(arrays, names=list(columns))


def _split_data_rows(
    text: str, column_names: Sequence[str], separator: str, columns: Mapping[str, ColumnSpec], is_ragged: bool
) -> tuple[list[int], list[list[str]]]:
    """Return the line number and fields of each row, skipping empty rows, comments and concatenated files' headers.

    If `is_ragged`, as in BED, rows may have any number of extra fields, and spaces instead of tabs.
    """
    column_count = len(column_names)
    # A row may omit trailing columns, but may not then end with a number, which could have been truncated.
    field_counts = [index + 1 + (value_type is not str and not is_ragged) for index, value_type in columns.values()]
    min_field_count = min(column_count, max(field_counts))
    reader = create_csv_reader(io.StringIO(text, newline=""), separator, strict=True)
    line_numbers, rows, line_number = [], [], 1
    try:
        for fields in reader:
            row = [normalize_field(field) for field in fields]
            is_comment = column_count > 1 and (is_ragged or not any(row[1:])) and is_comment_line(" ".join(row[:2]))
            if any(row) and not is_comment and row != column_names:
                if is_ragged and len(row) == 1:
                    row = row[0].split()
                if len(row) < min_field_count or (any(row[column_count:]) and not is_ragged):
                    reason = f"{len(row)} fields where the header has {column_count}"
                    raise RowParseError(line_number, f"{reason}: {row[0][:MAX_QUOTED_CHARACTERS]!r}")
                if row[0].lower() in TOTAL_ROW_LABELS:
                    raise RowParseError(line_number, f"{row[0]!r} looks like a row of totals; remove it")
                line_numbers.append(line_number)
                rows.append(row)
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise RowParseError(line_number, f"a quote is misplaced or never closed ({error})") from error
    return line_numbers, rows


def _parse_numeric_column(
    fields: list[str], line_numbers: list[int], column_name: str, value_type: type, decimal_mark: str | None
) -> pa.Array:
    """Return `fields` as an array of `value_type`, with null for missing values. Each distinct field is parsed once."""
    value_by_field = {}
    for field in dict.fromkeys(fields):
        if field in MISSING_VALUE_TOKENS:
            continue
        try:
            value_by_field[field] = _parse_number(_normalize_digits(field), decimal_mark, value_type is int)
        except ValueError as error:
            reason = f"{field[:MAX_QUOTED_CHARACTERS]!r} in column {column_name} {error}"
            raise RowParseError(line_numbers[fields.index(field)], reason) from error
    values = np.array([value_by_field.get(field, np.nan) for field in fields], float)
    with np.errstate(over="ignore"):
        return to_arrow(values).cast(pa.int64()) if value_type is int else to_arrow(values.astype(value_type))


def _normalize_digits(text: str) -> str:
    """Return `text` in NFKC, with an ASCII minus sign and without spaces or apostrophes between digit groups."""
    return DIGIT_SEPARATOR_PATTERN.sub("", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))


def infer_decimal_mark(fields: list[str], is_integer: bool) -> str | None:
    """Return the decimal mark, "." or ",", that `fields` imply, or None if all are ambiguous, as 1,234 is."""
    distinct_fields = set(fields) - {"."}
    for mark, other_mark in (".,", ",."):
        for field in distinct_fields:
            is_last_mark = field.count(mark) == 1 and field.find(mark) > field.rfind(other_mark)
            if is_last_mark and not THOUSANDS_GROUPING_PATTERNS[mark].fullmatch(field):
                return mark
            if THOUSANDS_GROUPING_PATTERNS[other_mark].fullmatch(field) and (is_integer or field.count(other_mark) > 1):
                return mark
    return None


def _parse_number(text: str, decimal_mark: str | None, is_integer: bool) -> float:
    """Parse a number that may have thousands separators or a % suffix. A ValueError's text completes a sentence."""
    if decimal_mark is None and ("," in text or "." in text):
        raise ValueError("could have a thousands separator or a decimal mark; save the numbers without separators")
    integer_part, _, fractional_part = text.removesuffix("%").rstrip().partition(decimal_mark or ".")
    thousands_separator = "." if decimal_mark == "," else ","
    if THOUSANDS_GROUPING_PATTERNS[thousands_separator].fullmatch(integer_part):
        integer_part = integer_part.replace(thousands_separator, "")
    literal = f"{integer_part}.{fractional_part}" if fractional_part else integer_part
    if not NUMBER_PATTERN.fullmatch(literal) or (decimal_mark == "," and "." in integer_part):
        raise ValueError("is not a number")
    value = float(literal) / (100 if text.endswith("%") else 1)
    if is_integer and not (value.is_integer() and abs(value) <= MAX_EXACT_INTEGER):
        raise ValueError("is not a whole number")
    return value
