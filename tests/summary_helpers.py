"""Helpers for the tests of the summary tables."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from subclone_fits import CELL_STATES_B, SUBCLONE_FIT, make_segment_table

from copymix_cli.core.data import Bins
from copymix_cli.core.genes import Genes


def make_genes(**loci):
    """Return a gene for each keyword, from its contig, and its start and end in Mb."""
    contigs, starts_mb, ends_mb = map(np.array, zip(*loci.values(), strict=True))
    return Genes(Bins(contigs, (starts_mb * 1e6).astype(int) + 1, (ends_mb * 1e6).astype(int)), np.array(list(loci)))


def get_rows(table, *columns):
    """Return `columns` of `table` as a list of rows, with None for a missing value."""
    return table[list(columns)].astype(object).where(table.notna(), None).to_numpy().tolist()


def make_fit_with_cell_states(states, **cell_columns):
    """Return SUBCLONE_FIT with `states` [cells, bins] as both the calls and the measured values of its cells."""
    cells = SUBCLONE_FIT.cells.assign(**cell_columns)
    segments = make_segment_table("cell_id", cells.cell_id, states, CELL_STATES_B * 0)
    tables = SUBCLONE_FIT.tables | {"cell_segments": segments, "cells": pa.table(cells)}
    return replace(SUBCLONE_FIT, tables=tables, copy=states)
