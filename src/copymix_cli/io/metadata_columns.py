"""Choose a storage type for a metadata column that preserves the text of its values."""

import re
from contextlib import suppress
from typing import NamedTuple

import pyarrow as pa

from copymix_cli.io.tables.lenient_parser import MISSING_VALUE_TOKENS
from copymix_cli.io.tables.writer import REPR_FORMAT, format_with_repr

# Excludes identifiers: a leading zero (007), an unsigned exponent (the well 2E10), over 15 integer digits.
NUMBER_PATTERN = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d+)?|\.\d+)([eE][-+]\d+)?", re.ASCII)


class MetadataColumn(NamedTuple):
    """One column of `--metadata`, in its storage type."""

    values: pa.Array
    is_numeric: bool  # also true for numbers that are stored as text, such as 0.50
    field_metadata: dict[bytes, bytes] | None = None  # tells the table writer how to format the numbers


def parse_metadata_column(column: pa.Array) -> MetadataColumn:
    """Use a numeric type only if the table writer reproduces the text of every number in `column`."""
    if column.type != pa.string():
        return MetadataColumn(column, is_numeric=True)
    texts = [text or None for text in column.to_pylist()]
    is_numeric = _are_numbers({text for text in texts if text and text not in MISSING_VALUE_TOKENS})
    if is_numeric:
        number_texts = pa.array([None if text == "NA" else text for text in texts], pa.string())
        for number_type in (pa.int64(), pa.float64()):
            with suppress(pa.ArrowInvalid):
                numbers = number_texts.cast(number_type)
                if numbers.cast(pa.string()).equals(number_texts):
                    return MetadataColumn(numbers, is_numeric)
                if format_with_repr(numbers).equals(number_texts):
                    return MetadataColumn(numbers, is_numeric, REPR_FORMAT)
    return MetadataColumn(pa.array(texts, pa.string()), is_numeric)


def _are_numbers(texts: set[str]) -> bool:
    """Test whether `texts` are numbers with distinct values. 1.1 and 1.10 together are identifiers, not numbers."""
    return bool(texts) and all(map(NUMBER_PATTERN.fullmatch, texts)) and len(set(map(float, texts))) == len(texts)
