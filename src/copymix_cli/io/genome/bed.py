"""Read BED files of bins, excluded regions and genes."""

from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, StrArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import ContigLengths, get_contig_names_by_key
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.columns import ColumnSpec, find_columns
from copymix_cli.io.tables.header import COORDINATE_COLUMNS, NUMERIC_FIELD_PATTERN, HeaderlessFormat
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import open_table, read_columns

BED_COLUMN_TYPES = {"chr": str, "start": int, "end": int, "gene": str}
BED_FORMAT = HeaderlessFormat(COORDINATE_COLUMNS, rf"[^\t]+{NUMERIC_FIELD_PATTERN * 2}(\t|$)", is_ragged=True)
MAX_QUOTED_HEADER_CHARACTERS = 60  # keeps an error message to one line


def read_intervals(path: Path, with_names: bool = False) -> tuple[Bins, StrArray]:
    """Return the intervals of `path`, 1-based and inclusive, in file order, and their names.

    Names are empty unless `with_names`. They come from the gene column, or else from the column after the end.
    """
    with open_input(path) as file:
        table = open_table(file, BED_COLUMN_TYPES, BED_FORMAT)
        expected_columns = BED_COLUMN_TYPES if with_names else COORDINATE_COLUMNS
        column_indices = find_columns(table.column_names, expected_columns, table.name)
        if not column_indices.keys() >= set(COORDINATE_COLUMNS):
            header = " ".join(table.column_names)[:MAX_QUOTED_HEADER_CHARACTERS]
            raise CopymixError(f"{path}: expected a contig, a start and an end, not {header!r}")
        if with_names and column_indices.setdefault("gene", column_indices["end"] + 1) >= len(table.column_names):
            raise CopymixError(f"{path}: no column of names follows the contig, the start and the end")
        columns = {
            name: ColumnSpec(column_indices[name], value_type)
            for name, value_type in BED_COLUMN_TYPES.items()
            if name in column_indices
        }
        rows = read_columns(table, columns)
    if not rows.num_rows:
        raise CopymixError(f"{path}: the table has no rows")
    contig, start, end = (to_numpy(rows[name]) for name in COORDINATE_COLUMNS)
    # A gene may have zero width, but a bin or an excluded region may not.
    is_valid = (start >= 0) & (start <= end if with_names else start < end)
    if not is_valid.all():
        row_index = is_valid.argmin()
        interval = f"{contig[row_index]}:{start[row_index]:.0f}-{end[row_index]:.0f}"
        raise CopymixError(f"{path}: data row {row_index + 1}: expected a start and a larger end, not {interval}")
    names = to_numpy(rows["gene"]) if with_names else np.full(len(contig), "")
    return Bins(contig, start + 1, end), names


def read_bed(path: Path, contig_lengths: ContigLengths) -> Bins:
    """Return the 1-based intervals on the contigs of `contig_lengths`, in its order and spelling, clipped to length."""
    intervals, _ = read_intervals(path)
    name_by_key = get_contig_names_by_key(contig_lengths)
    rows = []
    for contig, start, end in zip(
        intervals.contig.tolist(), intervals.start.tolist(), intervals.end.tolist(), strict=True
    ):
        if name := name_by_key.get(normalize_contig_name(contig)):
            if start > contig_lengths[name]:
                raise CopymixError(
                    f"{path}: {contig}:{start - 1}-{end} lies past the {contig_lengths[name]:,} bases of the "
                    "contig in the alignments: are they of different builds?"
                )
            rows.append((name, start, min(end, contig_lengths[name])))
    if not rows:
        raise CopymixError(
            f"{path}: no interval is on a contig of the alignments, such as {next(iter(contig_lengths))}"
        )
    index_by_name = {name: index for index, name in enumerate(contig_lengths)}
    rows.sort(key=lambda row: (index_by_name[row[0]], row[1]))
    return Bins(*map(np.array, zip(*rows, strict=True)))


def read_bed_bins(path: Path, contig_lengths: ContigLengths) -> Bins:
    """Return the intervals of `read_bed`, and raise `CopymixError` if any two overlap."""
    bins = read_bed(path, contig_lengths)
    overlaps_previous = ~bins.is_contig_start[1:] & (bins.start[1:] <= bins.end[:-1])
    overlapping_bins = bins[1:][overlaps_previous]
    if len(overlapping_bins):
        position = f"{overlapping_bins.contig[0]}:{overlapping_bins.start[0] - 1}"
        raise CopymixError(f"{path}: the bin at {position} overlaps the previous bin")
    return bins
