"""Helpers for the summary tables. Axes: G groups, I items such as genes, arms or samples."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import FloatArray, IntArray

DECIMAL_COUNT = 4
NULLABLE_INTEGER_COLUMNS = ("state", "a", "b", "carriers", "s_phase_cells")  # counts that may be missing
STRING_COLUMNS = ("gene", "genes", "chr", "arm", "event", "sample", "clone", "subclone", "class", "haplotype")


def build_long_table(
    item_columns: Mapping[str, NDArray[Any]], groups: CloneGroups, value_matrices: Mapping[str, NDArray[Any]]
) -> pd.DataFrame:
    """Return one row per item and group: `item_columns` [I], the group's names, then `value_matrices` [G, I]."""
    items = pd.DataFrame(item_columns)
    item_indices, group_indices = np.divmod(np.arange(len(items) * len(groups)), len(groups))
    values = pd.DataFrame({name: matrix.T.ravel() for name, matrix in value_matrices.items()})
    frames = [items.take(item_indices), groups.label_columns.take(group_indices), values]
    return normalize_columns(pd.concat([frame.reset_index(drop=True) for frame in frames], axis=1))


def normalize_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` rounded and with nullable dtypes, so that its schema does not depend on missing values."""
    strings = {name: table[name].astype("string").replace({"": pd.NA}) for name in STRING_COLUMNS if name in table}
    integer_dtypes = {name: "Int64" for name in NULLABLE_INTEGER_COLUMNS if name in table}
    return table.assign(**strings).round(DECIMAL_COUNT).astype(integer_dtypes)


def divide_or_nan(numerator: IntArray | FloatArray, denominator: IntArray | FloatArray) -> FloatArray:
    """Return the quotient, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
