"""Extraction of bin coordinates from the columns of a table, or from bin labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import BoolArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.limits import MAX_POSITION
from copymix_cli.io.counts.chunks import TRACK_NAMES, BinCoordinates
from copymix_cli.io.tables.arrow_conversion import to_arrow, to_contiguous_array, to_numpy
from copymix_cli.io.tables.columns import MAX_QUOTED_CHARACTERS, parse_bin_label

BIN_COLUMN_TYPES: dict[str, type] = {"chr": str, "start": int, "end": int} | dict.fromkeys(TRACK_NAMES, float)
MAX_QUOTED_FIELD_COUNT = 4  # enough for an error message to identify a row


def factorize_column(column: pa.ChunkedArray) -> tuple[list[str], IntArray]:
    """Return the distinct strings that occur in the dictionary-encoded `column`, and each row's index into them."""
    encoded = to_contiguous_array(column)
    codes = to_numpy(encoded.indices)
    is_used = np.zeros(len(encoded.dictionary), bool)
    # Equal codes are usually adjacent, so only the first of each run is marked.
    is_used[codes[:1]] = True
    is_used[codes[1:][codes[1:] != codes[:-1]]] = True
    if is_used.all():
        return encoded.dictionary.to_pylist(), codes
    return encoded.dictionary.filter(to_arrow(is_used)).to_pylist(), (np.cumsum(is_used) - 1).take(codes)


def extract_bin_coordinates(block: pa.Table, source: str) -> BinCoordinates:
    """Return the bin of each row of `block`, with its end and tracks if present. Raise if chr or start is missing."""
    contig_names, contig_index = factorize_column(block["chr"])
    if "" in contig_names:
        _raise_missing_field(block, "chr", contig_index == contig_names.index(""), source)
    if block["start"].null_count:
        _raise_missing_field(block, "start", np.isnan(to_numpy(block["start"])), source)
    attribute_names = [name for name in ("end", *TRACK_NAMES) if name in block.column_names]
    attributes = {name: to_numpy(block[name]).astype(float) for name in attribute_names}
    # The arrays are copied, because views would keep the whole block in memory.
    return BinCoordinates(contig_names, contig_index.copy(), to_numpy(block["start"]).copy(), attributes)


def _raise_missing_field(block: pa.Table, column_name: str, is_missing: BoolArray, source: str) -> None:
    """Raise an error that quotes the first row of `block` where `is_missing` is true."""
    row = block.slice(is_missing.argmax(), 1).to_pylist()[0]
    fields = [f"{name} {value}" for name, value in row.items() if value][:MAX_QUOTED_FIELD_COUNT]
    raise CopymixError(f"{source}: a row has no {column_name}; it has {', '.join(fields) or 'no values'}")


def parse_bin_labels(labels: Sequence[str], source: str) -> BinCoordinates:
    """Return the coordinates of `labels` such as `1:1-500000`. Raise if one is not a valid bin label."""
    regions = []
    for label in labels:
        if not (region := parse_bin_label(label)) or region[1] > MAX_POSITION:
            raise CopymixError(
                f"{source}: {label[:MAX_QUOTED_CHARACTERS]!r} is not a bin such as 1:1-500000, and there are no chr "
                "and start columns; a matrix without coordinates, such as Ginkgo's raw one, needs those of its bin "
                "file beside it"
            )
        regions.append(region)
    contig, start, end = zip(*regions, strict=True)
    contig_names, contig_index = np.unique(contig, return_inverse=True)
    return BinCoordinates(contig_names.tolist(), contig_index, np.array(start), {"end": np.array(end)})
