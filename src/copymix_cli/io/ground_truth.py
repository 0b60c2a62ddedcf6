"""Read the ground truth of `evaluate`: copy numbers of cells or clones, as segments or as a matrix of bins."""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import Bins
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.intervals import Intervals, concatenate_ranges, find_bin_ranges
from copymix_cli.core.segment_table import SegmentTable, factorize_names
from copymix_cli.evaluation.copy_number import NO_CALL, TrueStates, round_to_states
from copymix_cli.io.counts.reader import read_state_matrix
from copymix_cli.io.labels import parse_clone_label
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.columns import find_columns
from copymix_cli.io.tables.input_file import HDF5_MAGIC, open_input
from copymix_cli.io.tables.reader import open_table, read_table
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)

ID_COLUMNS = ("cell_id", "clone")  # in order of preference
BIN_TABLE_COLUMNS = ("reads", "cor_gc")  # a table with either lists bins, not segments
SEGMENT_COLUMNS = {"chr": str, "start": int, "end": int, "state": float}


def read_true_states(path: Path, bins: Bins, executor: Executor) -> TrueStates:
    """Return the true state at the midpoint of each of `bins`, for each cell or clone in the file."""
    if id_column := _detect_segment_id_column(path):
        table = read_table(path, {id_column: str} | SEGMENT_COLUMNS, executor=executor)
        table = _parse_clone_column(table, path) if id_column == "clone" else table
        _check_segments(table, id_column, path)
        states = project_segments_to_bins(table, id_column, bins)
    else:
        states = _read_matrix_onto_bins(path, bins, executor)
    if states.matrix.max(initial=NO_CALL) == NO_CALL:
        raise CopymixError(f"{path}: no state lies in a bin of the fit, whose first contig is {bins.contig[0]}")
    return states


def project_segments_to_bins(table: pa.Table, id_column: str, bins: Bins) -> TrueStates:
    """Return the segments in `table` as a matrix over `bins`, with one row per distinct value of `id_column`."""
    segments = SegmentTable(table, id_column, bins)
    matrix = np.empty((len(segments.names), len(bins)), np.int16)
    for block in get_row_blocks(*matrix.shape):
        matrix[block] = round_to_states(segments.to_matrix(segments.names[block]))
    return TrueStates(segments.names, matrix, is_per_clone=id_column == "clone")


def _parse_clone_column(table: pa.Table, path: Path) -> pa.Table:
    """Normalize the clone names, and drop the rows whose label marks a missing value or noise."""
    labels = table["clone"].to_pylist()
    clone_by_label = {label: parse_clone_label(label) for label in set(labels)}
    markers = {label for label, clone in clone_by_label.items() if label and not clone}
    if markers:
        if not any(clone_by_label.values()):
            raise CopymixError(f"{path}: no row has a clone; {min(markers)} marks a missing value")
        log.info("%s: rows labelled %s have no clone and are ignored", path, " or ".join(sorted(markers)))
    clones = pa.array([clone_by_label[label] for label in labels], pa.string())
    table = table.set_column(table.column_names.index("clone"), "clone", clones)
    return table.filter(pa.array([label not in markers for label in labels], pa.bool_()))


def _check_segments(table: pa.Table, id_column: str, path: Path) -> None:
    """Raise CopymixError for a missing name or coordinate, an invalid state, or overlapping segments."""
    names, name_indices = factorize_names(table[id_column])
    _, contig_indices = factorize_names(table["chr"])
    if "" in names:
        raise CopymixError(f"{path}: a row has no {id_column}")
    starts, ends, states = (to_numpy(table[name]) for name in ("start", "end", "state"))
    order = np.lexsort((starts, contig_indices, name_indices))
    previous, current = order[:-1], order[1:]
    has_same_name = name_indices[previous] == name_indices[current]
    has_same_contig = contig_indices[previous] == contig_indices[current]
    is_overlapping = has_same_name & has_same_contig & (starts[current] < ends[previous])
    invalid_rows_by_message = {
        "has a segment without a start or an end": np.flatnonzero(np.isnan(starts + ends)),
        "has a state that is negative or not an integer": np.flatnonzero((states < 0) | (states % 1 > 0)),
        "has two states in overlapping segments": current[is_overlapping],
    }
    for message, row_indices in invalid_rows_by_message.items():
        if len(row_indices):
            name, contig, start, end, state = table.slice(row_indices[0], 1).to_pylist()[0].values()
            raise CopymixError(f"{path}: {name} {message}: {state} at {contig}:{start}-{end}")


def _read_matrix_onto_bins(path: Path, bins: Bins, executor: Executor) -> TrueStates:
    """Read a cells x bins matrix of states, and give each of `bins` the state of the source bin at its midpoint."""
    source = read_state_matrix(path, executor)
    starts, stops = find_bin_ranges(bins, Intervals.from_bins(source.bins))
    target_indices = concatenate_ranges(starts, stops)
    source_indices = np.repeat(np.arange(len(starts)), stops - starts)
    matrix = np.full((len(source.cells), len(bins)), NO_CALL, np.int16)
    for row, source_states in zip(matrix, source.reads, strict=True):
        row[target_indices] = round_to_states(source_states[source_indices])
    return TrueStates(source.cells, matrix)


def _detect_segment_id_column(path: Path) -> str | None:
    """Return `cell_id` or `clone` if the file is a segment table with that column; None if it may be a bin table."""
    if not path.is_file():  # a pipe cannot be read twice
        return None
    with open_input(path) as file:
        if file.leading_bytes.startswith(HDF5_MAGIC):
            return None
        table = open_table(file, [*ID_COLUMNS, *SEGMENT_COLUMNS])
        columns = find_columns(table.column_names, [*ID_COLUMNS, *BIN_TABLE_COLUMNS, *SEGMENT_COLUMNS], table.name)
    if columns.keys() & BIN_TABLE_COLUMNS or not columns.keys() >= SEGMENT_COLUMNS.keys():
        return None
    return next((name for name in ID_COLUMNS if name in columns), None)
