"""Read the cells that an upstream pipeline's table of QC metrics has flagged."""

from pathlib import Path

import numpy as np

from copymix_cli.core.data import BoolArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.lenient_parser import MISSING_VALUE_TOKENS
from copymix_cli.io.tables.names import resolve_names
from copymix_cli.io.tables.reader import read_table

MIN_QUALITY_SCORE = 0.75  # the customary threshold for the DLP pipeline's classifier
REASON_BY_FLAG_COLUMN = {  # the most specific first
    "is_control": "control",
    "is_contaminated": "contaminated",
    "is_s_phase": "S phase",
    "is_noisy": "noisy",
    "is_high_dimapd": "noisy",
    "outlier": "outlier",
}
CELL_CALL_COLUMNS = ("cell_call", "pick_met")  # in the old DLP pipeline, and in mondrian
DEAD_CELL_CALL = "C2"
TRUE_VALUES = ("true", "t", "yes", "1", "1.0")
FALSE_VALUES = ("false", "f", "no", "0", "0.0", *map(str.lower, MISSING_VALUE_TOKENS))


def read_flagged_cells(path: Path) -> dict[str, str]:
    """Return the reason for each flagged cell, by name. A cell with several flags gets the most specific."""
    metric_types = dict.fromkeys([*REASON_BY_FLAG_COLUMN, *CELL_CALL_COLUMNS], str) | {"quality": float}
    table = read_table(path, {"cell_id": str}, metric_types)
    if table.num_columns == 1:
        raise CopymixError(f"{path}: no column flags cells; expected any of {', '.join(metric_types)}")
    columns = {name: to_numpy(table[name]) for name in table.column_names}
    flags = [
        (reason, _parse_booleans(columns[name], name, path))
        for name, reason in REASON_BY_FLAG_COLUMN.items()
        if name in columns
    ]
    flags += [("dead", columns[name] == DEAD_CELL_CALL) for name in CELL_CALL_COLUMNS if name in columns]
    if "quality" in columns:
        flags.append(("low quality", columns["quality"] < MIN_QUALITY_SCORE))
    return {cell: reason for reason, is_flagged in reversed(flags) for cell in columns["cell_id"][is_flagged].tolist()}


def resolve_flagged_cells(flagged: dict[str, str], cells: StrArray) -> dict[str, str]:
    """Return `flagged` with its cell names resolved against `cells`."""
    return dict(zip(resolve_names(flagged, cells.tolist()), flagged.values(), strict=True))


def _parse_booleans(texts: StrArray, column_name: str, path: Path) -> BoolArray:
    """Parse `texts` case-insensitively. A missing value is false, and any other unknown value is an error."""
    lowercase_texts = np.strings.lower(texts)
    if len(invalid := texts[~np.isin(lowercase_texts, TRUE_VALUES + FALSE_VALUES)]):
        raise CopymixError(f"{path}: '{invalid[0]}' in column {column_name} is neither true nor false")
    return np.isin(lowercase_texts, TRUE_VALUES)
