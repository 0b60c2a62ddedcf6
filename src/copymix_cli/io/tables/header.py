"""Detection of a text table's header line and separator. A preamble or comments may precede the header."""

import csv
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from copymix_cli.io.tables.columns import COLUMN_ALIASES, get_column_aliases, normalize_column_name
from copymix_cli.io.tables.lenient_parser import NUMBER_PATTERN, create_csv_reader, is_comment_line, normalize_field

SEPARATORS = "\t,;|"  # in descending priority
COORDINATE_COLUMNS = ("chr", "start", "end")
KEY_COLUMN_SETS = (COORDINATE_COLUMNS, ("chr", "cell_id"))  # a line that names all columns of one set is a header
NUMERIC_FIELD_PATTERN = r"\t\d[\d.,eE+ \xa0]*"  # a tab and a number, in any locale's format
MAX_ROW_PREFIX_CHARACTERS = 1000  # enough for the key columns of any line
ROW_NAME_CHECK_LINE_COUNT = 5  # lines after the header whose field count is compared with the header's


class Header(NamedTuple):
    """The column names and separator of a text table."""

    column_names: list[str]
    separator: str
    line_count: int  # lines before the first data row


class HeaderlessFormat(NamedTuple):
    """A format that is defined by the order of its columns, such as BED."""

    column_names: tuple[str, ...]
    row_pattern: str  # regular expression for the start of a row whose fields are joined by tabs
    is_ragged: bool = False  # rows may have any number of extra fields


def detect_header(
    lines: Sequence[str], expected_columns: Collection[str], *headerless_formats: HeaderlessFormat
) -> Header:
    """Return the header of a table that starts with `lines`.

    If the best candidate lacks the key columns, the first of `headerless_formats` that matches a row takes precedence.
    """
    header = _find_header_by_names(lines, expected_columns) or _find_header_by_field_count(lines)
    normalized_names = set(map(normalize_column_name, header.column_names))
    for key_columns in KEY_COLUMN_SETS:
        if all(normalized_names.intersection(get_column_aliases(name)) for name in key_columns):
            return header
    for headerless_format in headerless_formats:
        if implicit_header := _match_headerless_format(lines, headerless_format):
            return implicit_header
    return header


def _match_headerless_format(lines: Sequence[str], headerless_format: HeaderlessFormat) -> Header | None:
    """Return the header that `headerless_format` implies, or None if none of `lines` matches its row pattern."""
    line_prefixes = {
        index: line[:MAX_ROW_PREFIX_CHARACTERS] for index, line in enumerate(lines) if not is_comment_line(line)
    }
    matches = [
        (index, separator)
        for separator in SEPARATORS + " "
        for index, prefix in line_prefixes.items()
        if re.match(headerless_format.row_pattern, "\t".join(_split_fields(prefix, separator)))
    ]
    if not matches:
        return None
    first_match_index = min(index for index, _ in matches)
    _, separator = matches[0]
    # An earlier line with a numeric field is a malformed row, and must not be skipped as preamble.
    numeric_line_indices = [
        index
        for index, prefix in line_prefixes.items()
        if any(map(NUMBER_PATTERN.fullmatch, _split_fields(prefix, separator)[1:]))
    ]
    extra_field_count = len(_split_fields(lines[first_match_index], separator)) - len(headerless_format.column_names)
    column_names = [*headerless_format.column_names, *[""] * extra_field_count]
    return Header(column_names, separator, min([first_match_index, *numeric_line_indices]))


def _find_header_by_names(lines: Sequence[str], expected_columns: Collection[str]) -> Header | None:
    """Return the first line that names the largest number of `expected_columns`, or None if no line names enough."""
    # Preambles and cell names contain spaces too, so a space is tried last and needs two known column names.
    searches = ((SEPARATORS, expected_columns, 1), (" ", [*COLUMN_ALIASES, *expected_columns], 2))
    for separators, names, min_match_count in searches:
        name_by_alias = {alias: name for name in names for alias in get_column_aliases(name)}
        candidates = [(index, separator) for index in range(len(lines)) for separator in separators]
        match_counts = [_count_known_columns(lines[index], separator, name_by_alias) for index, separator in candidates]
        if max(match_counts) >= min_match_count:
            return _parse_header_line(lines, *candidates[match_counts.index(max(match_counts))])
    return None


def _find_header_by_field_count(lines: Sequence[str]) -> Header:
    """Return the first line with at least half as many non-empty fields as the last non-empty line."""
    non_empty_indices = [index for index, line in enumerate(lines) if line.strip(SEPARATORS + ' "')] or [0]
    last_row = lines[non_empty_indices[-1]]
    separator = max(SEPARATORS, key=last_row.count)
    if separator not in last_row and last_row.strip().count(" ") > 1:
        separator = " "
    field_count = _count_non_empty_fields(last_row, separator)
    header_index = next(
        index for index in non_empty_indices if 2 * _count_non_empty_fields(lines[index], separator) >= field_count
    )
    return _parse_header_line(lines, header_index, separator)


def _count_known_columns(line: str, separator: str, name_by_alias: dict[str, str]) -> int:
    """Return the number of distinct canonical names that have an alias among the fields of `line`."""
    limit = MAX_ROW_PREFIX_CHARACTERS
    parts = [line] if len(line) < 2 * limit else [line[:limit], line[-limit:]]  # the middle has only cell names
    fields = [normalize_column_name(field) for part in parts for field in _split_fields(part, separator)]
    return len({name_by_alias[field] for field in fields if field in name_by_alias})


def _count_non_empty_fields(line: str, separator: str) -> int:
    return sum(map(bool, _split_fields(line, separator)))


def _parse_header_line(lines: Sequence[str], line_index: int, separator: str) -> Header:
    """Return the header in `lines[line_index]`, with a leading "" if the rows start with R's unnamed row names."""
    column_names = _split_fields(lines[line_index], separator)
    next_lines = lines[line_index + 1 :][:ROW_NAME_CHECK_LINE_COUNT]
    rows = [row for line in next_lines if any(row := _split_fields(line, separator))]
    has_extra_field = all(len(row) == len(column_names) + 1 for row in rows)
    if has_extra_field and any(row[-1] for row in rows):  # not merely a trailing separator
        column_names = ["", *column_names]
    return Header(column_names, separator, line_index + 1)


def _split_fields(line: str, separator: str) -> list[str]:
    """Return the normalised fields of `line`, or [] if it cannot be parsed."""
    try:
        return [normalize_field(field) for field in next(create_csv_reader([line], separator, strict=False), [])]
    except csv.Error:
        return []
