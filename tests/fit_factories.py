"""Fits built from known states, so that reports and exports are tested independently of the engine."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from copymix_cli.core.data import Bins
from copymix_cli.core.result import Fit

BIN_SIZE_BASES = 1_000_000
RUN_METADATA = {
    "format_version": 1,
    "version": "0.1.0",
    "command": ["copymix", "fit", "reads.tsv"],
    "seed": 11,
    "settings": {"model": "robust", "min_reads": 500, "states": 12},
    "inputs": [{"path": "reads.tsv", "dialect": "long table", "checksum": "crc32:0"}],
    "libraries": {"numpy": "2.0.0"},
    "restarts": [{"elbo": -10.0, "clones": 3, "stop_reason": "converged"}],
    "elbo_trace": [-30.0, -11.0, -10.0],
    "stop_reason": "converged",
}


def make_uniform_bins(bin_counts):
    """Return adjacent bins of 1 Mb, given their count by contig name."""
    start = np.concatenate([np.arange(count) for count in bin_counts.values()]) * BIN_SIZE_BASES + 1
    return Bins(np.repeat(list(bin_counts), list(bin_counts.values())), start, start + BIN_SIZE_BASES - 1)


def make_three_clone_fit(contigs=("1", "2", "X"), **options):
    """Return a fit of 30 cells and 60 bins, in which bin 5 is masked and two cells are unassigned.

    C1 and C3 have a common gain, C3 also has a homozygous deletion, and C2 has a loss.
    """
    states = np.full((3, 60), 2.0)
    states[[0, 2], 10:20] = 3
    states[1, 20:40] = 1
    states[2, 45:50] = 0
    states[:, 5] = np.nan
    clone_indices = [0] * 12 + [1] * 10 + [2] * 6 + [-1] * 2
    return make_fit(states, make_uniform_bins(dict.fromkeys(contigs, 20)), clone_indices, **options)


def make_fit(states, bins, clone_indices, names=None, samples=None, read_counts=None, minor=None, noise=0.1):
    """Return a format 1 fit with the clone profiles `states` [clones, bins], which are NaN in masked bins.

    `clone_indices` gives each cell's row of `states`, or -1 for a noisy cell. `names` and `samples` are per cell,
    `minor` [clones, bins] is the minor copy number, and `noise` is the SD of the measured copy number.
    """
    clone_indices, rng = np.array(clone_indices), np.random.default_rng(0)
    cell_count = len(clone_indices)
    clones = np.array([f"C{index + 1}" for index in range(len(states))])
    copy = states[clone_indices] + rng.normal(0, noise, (cell_count, len(bins)))
    read_counts = rng.uniform(9000, 11000, cell_count) if read_counts is None else np.asarray(read_counts, float)
    coordinates = pd.DataFrame({"chr": bins.contig, "start": bins.start, "end": bins.end})
    clone_sizes = np.bincount(clone_indices[clone_indices >= 0])
    cells = {
        "cell_id": [f"cell{index:05}" for index in range(cell_count)] if names is None else names,
        "sample": pd.Series([None] * cell_count if samples is None else samples, dtype="string"),
        "clone": np.where(clone_indices < 0, None, clones[clone_indices]),
        "status": np.where(clone_indices < 0, "noisy", "assigned"),
        "nearest_clone": clones[clone_indices],
        "reads": read_counts,
        "reads_per_copy": read_counts / np.nansum(states, axis=1)[clone_indices],
    } | {score: rng.random(cell_count) for score in ("noise", "misfit", "replication_score", "doublet_score")}
    profiles = pd.concat([coordinates.assign(clone=clone) for clone in clones], ignore_index=True)
    profiles = profiles.assign(state=pd.array(states.ravel(), "Int64"), copy=states.ravel() + 0.01)
    if minor is not None:
        profiles = profiles.assign(major=(states - minor).ravel(), minor=minor.ravel())
    frames = {
        "cells": cells,
        "bins": coordinates.assign(mask=np.where(np.isnan(states[0]), "low mappability", None)),
        "clones": {
            "clone": clones,
            "cells": clone_sizes,
            "fraction": clone_sizes / clone_sizes.sum(),
            "ploidy": np.nanmean(states, 1),
        }
        | dict.fromkeys(["runner_up_ploidy", "ploidy_margin", "stability"], np.nan)
        | dict.fromkeys(["doubling_undecided", "normal"], False),
        "profiles": profiles,
        "segments": list(_iter_segment_rows(profiles.dropna(subset="state"))),
    }
    tables = {name: pa.table(pd.DataFrame(frame)).replace_schema_metadata() for name, frame in frames.items()}
    return Fit(tables, RUN_METADATA, np.nan_to_num(np.rint(50 * copy)).astype(np.float32), copy.astype(np.float16))


def replace_columns(fit, table, **columns):
    """Return `fit` with `columns` added to, or replaced in, the table named `table`."""
    return replace(fit, tables=fit.tables | {table: pa.table(fit.table(table).assign(**columns))})


def replace_run_metadata(fit, settings=(), **run):
    """Return `fit` with keys of run.json, and of its `settings`, added or replaced."""
    return replace(fit, run=fit.run | run | {"settings": fit.run["settings"] | dict(settings)})


def make_capped_amplification_fit():
    """Return a fit with 91 copies in bins 30 and 31, whose state is capped at 11 as in format 1."""
    states = np.full((1, 60), 2.0)
    states[0, 30:32] = 91
    fit = make_fit(states, make_uniform_bins({"1": 60}), [0] * 4, noise=0)
    return replace_columns(fit, "profiles", state=states[0].clip(max=11).astype(int))


def _iter_segment_rows(profiles):
    """Yield a row of the segment table for each run of equal state in `profiles`."""
    runs = itertools.groupby(profiles.itertuples(), lambda row: (row.clone, row.chr, row.state))
    for (clone, contig, state), run in runs:
        rows = list(run)
        interval = {"chr": contig, "start": rows[0].start, "end": rows[-1].end}
        yield {"clone": clone, **interval, "state": int(state), "bins": len(rows), "copy": float(state)}
