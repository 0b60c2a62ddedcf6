"""The tables of several genomes' fits, joined into those of one. Axes: N cells, M bins."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import BoolArray, Cohort, FloatArray, IntArray, StrArray
from copymix_cli.pipeline.solution import CellResults, Columns
from copymix_cli.pipeline.tables import build_cell_columns, build_position_columns, round_values

HISTORY_TABLES = ("history", "history_events")  # only the patient's are kept
PER_CLONE_AND_BIN_TABLES = ("profiles", "state_posteriors")


@dataclass(frozen=True)
class GenomeTables:
    """The tables of one genome's fit, and the part of the cohort that they cover."""

    rows: IntArray  # indices of its cells
    has_bin: BoolArray  # [M]
    tables: dict[str, Columns]


def join_tables(
    cohort: Cohort, parts: list[GenomeTables], status: StrArray, read_counts: FloatArray
) -> dict[str, Columns]:
    """Return tables that cover all of `cohort`. A cell in none of `parts` has only `status` and `read_counts` [N]."""
    names = dict.fromkeys(name for part in parts for name in part.tables)
    special_tables = {
        "cells": join_cell_columns(cohort, parts, status, read_counts),
        "bins": _join_bin_columns(cohort, parts),
        "cell_posteriors": _join_cell_posteriors(cohort, parts),
    }
    special_tables |= {name: parts[0].tables[name] for name in HISTORY_TABLES}
    for name in PER_CLONE_AND_BIN_TABLES:
        special_tables[name] = _concatenate_columns([_expand_to_cohort_bins(cohort, part, name) for part in parts])
    special_tables["profiles"]["above_top"] = np.ma.filled(special_tables["profiles"]["above_top"], False)
    clones = special_tables["clones"] = _concatenate_columns([part.tables["clones"] for part in parts])
    clones["fraction"] = round_values(clones["cells"] / clones["cells"].sum(), 5)
    return {
        name: special_tables.get(name)
        or _concatenate_columns([part.tables[name] for part in parts if name in part.tables])
        for name in names
    }


def join_cell_columns(cohort: Cohort, parts: list[GenomeTables], status: StrArray, read_counts: FloatArray) -> Columns:
    """Return the `cells` table. A cell in none of `parts` has only `status` and `read_counts` [N]."""
    no_names = np.array([""])
    unfitted = build_cell_columns(cohort, CellResults.from_screening(status, read_counts, 1), no_names, no_names)
    columns = _overwrite_rows(unfitted, [(part.rows, part.tables["cells"]) for part in parts])
    return columns | {"reads": unfitted["reads"]}


def _join_bin_columns(cohort: Cohort, parts: list[GenomeTables]) -> Columns:
    """Return the `bins` table, in which the bins of a genome without cells are masked as `other_genome`."""
    unfitted = build_position_columns(cohort.bins) | cohort.tracks | {"mask": np.full(len(cohort.bins), "other_genome")}
    return _overwrite_rows(unfitted, [(np.flatnonzero(part.has_bin), part.tables["bins"]) for part in parts])


def _join_cell_posteriors(cohort: Cohort, parts: list[GenomeTables]) -> Columns:
    """Return the `cell_posteriors` table, in which an assigned cell has probability 0 of another genome's clones."""
    columns = _overwrite_rows(
        {"cell_id": cohort.cells}, [(part.rows, part.tables["cell_posteriors"]) for part in parts]
    )
    cell_ids = columns.pop("cell_id")
    is_assigned = np.isfinite(list(columns.values())).any(axis=0)
    probabilities = {name: np.where(is_assigned, np.nan_to_num(values), np.nan) for name, values in columns.items()}
    return {"cell_id": cell_ids} | probabilities


def _expand_to_cohort_bins(cohort: Cohort, part: GenomeTables, name: str) -> Columns:
    """Return the table `name` of `part`, which has a row per clone and bin, with empty rows for the other bins."""
    clone_names = part.tables["clones"]["clone"]
    positions = build_position_columns(cohort.bins)
    keys = {"clone": np.repeat(clone_names, len(cohort.bins))}
    keys |= {column: np.tile(values, len(clone_names)) for column, values in positions.items()}
    return _overwrite_rows(keys, [(np.flatnonzero(np.tile(part.has_bin, len(clone_names))), part.tables[name])])


def _overwrite_rows(defaults: Columns, blocks: list[tuple[IntArray, Columns]]) -> Columns:
    """Return `defaults`, in which the row indices of each of `blocks` hold that block's columns."""
    source_rows = np.arange(_count_rows(defaults)) + sum(len(rows) for rows, _ in blocks)
    overwritten_rows = np.concatenate([np.empty(0, int), *(rows for rows, _ in blocks)])
    source_rows[overwritten_rows] = np.arange(len(overwritten_rows))
    columns = _concatenate_columns([*(block for _, block in blocks), defaults])
    return {name: values[source_rows] for name, values in columns.items()}


def _concatenate_columns(tables: list[Columns]) -> Columns:
    """Return the rows of all `tables`. A column is empty in the rows of a table that lacks it."""
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        dtype = next(table[name].dtype for table in tables if name in table)
        blocks = [table[name] if name in table else _build_empty_column(_count_rows(table), dtype) for table in tables]
        is_masked = any(np.ma.isMaskedArray(block) for block in blocks)
        columns[name] = np.ma.concatenate(blocks) if is_masked else np.concatenate(blocks)
    return columns


def _build_empty_column(row_count: int, dtype: np.dtype) -> np.ndarray:
    """Return a column that is written as nulls: NaN, empty strings, or else masked entries."""
    if dtype.kind in "fU":
        return np.full(row_count, np.nan if dtype.kind == "f" else "", dtype)
    return np.ma.masked_array(np.zeros(row_count, dtype), True)


def _count_rows(table: Columns) -> int:
    return len(next(iter(table.values())))
