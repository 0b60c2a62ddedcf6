"""A fit with subclones, haplotypes and single-cell calls, built from known states.

Contigs 1 and 2 have 60 bins of 1 Mb, and X has 20, without allele counts. Bin 5 is masked.

x        cells 0-3, diploid; lost haplotype b of contig 2. Cells 0 and 1 have no copy of bins 70 and 71
  x.1    cells 4-6; gained bins 30-59
  inner  cells 7-9, within x.1; 100, 200 and 400 copies of bins 20 and 21
y.2      cells 10-13, tetraploid; lost haplotype a of contig 2. Cell 13 gained contig 1
         Cell 14 is in S phase, and nearest to x.
"""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
from fit_factories import make_fit, make_uniform_bins

BINS = make_uniform_bins({"1": 60, "2": 60, "X": 20})
GROUP_NAMES = ["x", "x.1", "inner", "y.2"]
CELL_GROUP_INDICES = np.repeat(range(4), [4, 3, 3, 4])


def _make_states():
    """Return (total, haplotype b) copy number for the groups [4, bins], and then for the cells [15, bins]."""
    groups = np.ones((2, 4, len(BINS)))  # [haplotypes, groups, bins]
    groups[:, 3] = 2
    groups[1, :3, 60:120] = groups[0, 3, 60:120] = 0
    groups[0, 1:3, 30:60] = 2
    groups[0, 2, 20:22] = 199
    groups[..., 5] = np.nan
    cells = np.concatenate([groups[:, CELL_GROUP_INDICES], np.full((2, 1, len(BINS)), np.nan)], axis=1)
    cells[0, 7:10, 20:22] = [[99], [199], [399]]
    cells[0, :2, 70:72] = 0
    cells[1, 13, :60] += 1
    return [(a + b, np.where(BINS.contig == "X", np.nan, b)) for a, b in (groups, cells)]


(GROUP_STATES, GROUP_STATES_B), (CELL_STATES, CELL_STATES_B) = _make_states()


def make_segment_table(id_column, names, states, b_states):
    """Return the run-length encoding of `states` and `b_states` [names, bins], with `names` in `id_column`."""
    rows = []
    for name, total, b in zip(names, states, np.nan_to_num(b_states, nan=-1), strict=True):
        calls = [(BINS.contig[i], total[i], b[i], i) for i in np.flatnonzero(~np.isnan(total))]
        for (contig, state, b_state), run in groupby(calls, lambda call: call[:3]):
            bin_indices = [bin_index for *_, bin_index in run]
            haplotypes = {"a": int(state - b_state), "b": int(b_state)} if b_state >= 0 else {"a": None, "b": None}
            interval = {"chr": str(contig), "start": BINS.start[bin_indices[0]], "end": BINS.end[bin_indices[-1]]}
            rows.append({id_column: name, **interval, "state": int(state), **haplotypes})
    return pa.Table.from_pylist(rows)


def _make_subclone_fit():
    """Return the fit that the module docstring describes."""
    clones, names = [0, 3], {"C1": "x", "C2": "y.2"}
    clone_indices = [*(CELL_GROUP_INDICES == 3).astype(int), -1]
    fit = make_fit(GROUP_STATES[clones], BINS, clone_indices, samples=["p", "q"] * 5 + ["q"] * 4 + ["p"])
    cell_subclones = [*np.take(GROUP_NAMES, CELL_GROUP_INDICES).tolist(), None]
    cells = fit.cells.replace(names).assign(subclone=cell_subclones, ploidy=np.nan)
    cells.loc[14, ["status", "nearest_clone"]] = "replicating", "x"
    frames = {
        "cells": cells,
        "clones": fit.clones.replace(names).assign(ploidy=[1.9, 3.6]),
        "profiles": fit.profiles.replace(names).assign(
            a=pd.array((GROUP_STATES - GROUP_STATES_B)[clones].ravel(), "Int64"),
            b=pd.array(GROUP_STATES_B[clones].ravel(), "Int64"),
        ),
        "subclones": pd.DataFrame(
            {"subclone": GROUP_NAMES, "clone": ["x", "x", "x", "y.2"], "parent": [None, "x", "x.1", None]}
        ).assign(cells=[10, 6, 3, 4], ploidy=[1.9, 2.1, 2.3, 3.6], evidence=50.0, stability=1.0),
    }
    tables = {name: pa.table(frame).replace_schema_metadata() for name, frame in frames.items()} | {
        "segments": make_segment_table("clone", names.values(), GROUP_STATES[clones], GROUP_STATES_B[clones]),
        "subclone_segments": make_segment_table("subclone", GROUP_NAMES, GROUP_STATES, GROUP_STATES_B),
        "cell_segments": make_segment_table("cell_id", cells.cell_id, CELL_STATES, CELL_STATES_B),
    }
    return replace(
        fit, tables=fit.tables | tables, run=fit.run | {"sex": "female"}, copy=CELL_STATES.astype(np.float16)
    )


SUBCLONE_FIT = _make_subclone_fit()


def make_fit_without_table(table_name):
    """Return SUBCLONE_FIT without one of its optional tables."""
    tables = {name: table for name, table in SUBCLONE_FIT.tables.items() if name != table_name}
    return replace(SUBCLONE_FIT, tables=tables)
