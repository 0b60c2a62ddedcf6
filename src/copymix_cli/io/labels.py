"""Read clone labels, and recognise the values with which other tools mark a cell that has none."""

import logging

from copymix_cli.core.data import StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.frames import TableSource, get_source_name, open_table_source
from copymix_cli.io.tables.lenient_parser import MISSING_VALUE_TOKENS
from copymix_cli.io.tables.names import normalize_name, resolve_names
from copymix_cli.io.tables.reader import BYTES_PER_FIELD, read_columns, select_columns

log = logging.getLogger(__name__)

LABEL_COLUMN_TYPES = {"cell_id": str, "clone": str}
# Lower case. DBSCAN and HDBSCAN write -1 for noise, and the h5ad export writes `unassigned`.
NO_CLONE_LABELS = {
    *map(str.lower, MISSING_VALUE_TOKENS),
    "-1",
    "-1.0",
    "-",
    "?",
    "unassigned",
    "unknown",
    "noise",
    "outlier",
}
COPYKIT_NOISE_MARKER = ("subclones", "c0")  # column name and label; in any other column c0 is an ordinary clone


def parse_clone_label(label: str, column_name: str = "clone") -> str:
    """Return the normalized `label`, or "" if it marks a missing value or noise."""
    name = normalize_name(label)
    is_marker = name.lower() in NO_CLONE_LABELS or (column_name, name) == COPYKIT_NOISE_MARKER
    return "" if is_marker else name


def read_labels(source: TableSource, cells: StrArray) -> dict[str, str]:
    """Return the clone of each listed cell, or "" if it has none. Cell names are resolved against `cells`."""
    source_name = get_source_name(source)
    with open_table_source(source, LABEL_COLUMN_TYPES) as table:
        columns = select_columns(table, LABEL_COLUMN_TYPES, {}, BYTES_PER_FIELD)
        rows = read_columns(table, columns)
        column_name = table.column_names[columns["clone"].column_index]
    raw_labels = rows["clone"].to_pylist()
    clone_by_label = {label: parse_clone_label(label, column_name) for label in set(raw_labels)}
    labels: dict[str, str] = {}
    for cell, label in zip(resolve_names(rows["cell_id"].to_pylist(), cells.tolist()), raw_labels, strict=True):
        clone = clone_by_label[label]
        if not cell:
            raise CopymixError(f"{source_name}: a row of clone {clone!r} has no cell_id")
        if labels.setdefault(cell, clone) != clone:
            raise CopymixError(f"{source_name}: cell {cell} is labelled both {labels[cell]!r} and {clone!r}")
    if not labels:
        raise CopymixError(f"{source_name}: lists no cells")
    if markers := [label for label in raw_labels if label and not clone_by_label[label]]:
        log.info("%s: %d cells labelled %s have no clone", source_name, len(markers), " or ".join(sorted(set(markers))))
    return labels
