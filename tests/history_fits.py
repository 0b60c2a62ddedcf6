"""SUBCLONE_FIT with the history that its profiles imply, and with allele reads that follow its calls.

Nodes 1 to 4 are x, x.1, inner and y.2, which has doubled. The assigned cells are the nodes from 5 on.
Each allele window has 10 bins and 20 reads, except on X, which has none. Cell 12 reads as balanced in bins 60 to 69.
"""

from dataclasses import replace

import numpy as np
from fit_factories import replace_columns
from subclone_fits import BINS, CELL_GROUP_INDICES, CELL_STATES, CELL_STATES_B, GROUP_STATES, GROUP_STATES_B

from copymix_cli.core.data import Bins
from copymix_cli.io.tables.writer import build_arrow_table
from copymix_cli.phylogeny.history import History, decompose_changes
from copymix_cli.pipeline.history_tables import build_history_tables
from copymix_cli.pipeline.tables import build_position_columns

PARENTS = np.array([-1, 0, 1, 2, 0, *(CELL_GROUP_INDICES + 1)])


def _make_history(is_usable):
    states = np.vstack([np.full(len(BINS), 2), GROUP_STATES, CELL_STATES[:-1]])
    b_states = np.vstack([np.ones(len(BINS)), GROUP_STATES_B, CELL_STATES_B[:-1]])
    b_states = np.where(np.isnan(b_states), states / 2, b_states)
    genomes = np.stack([states - b_states, b_states], axis=1)[..., is_usable].astype(int)
    nodes = np.arange(len(PARENTS))
    parent_genomes = genomes[PARENTS] * np.select([nodes == 0, nodes == 4], [0, 2], 1)[:, None, None]
    events = decompose_changes(genomes - parent_genomes, BINS[is_usable].is_contig_start)
    has_wgd, support = nodes == 4, np.where((nodes > 0) & (nodes < 5), 0.9, np.nan)
    lengths = (np.bincount(events.nodes, minlength=len(nodes)) + has_wgd) * (nodes > 0)
    return History(PARENTS, np.maximum(nodes - 5, -1), has_wgd, has_wgd * 1.0, support, lengths, events)


def add_history(fit, clone_nodes=(1, 4)):
    """Return `fit`, which has the cells and bins of SUBCLONE_FIT, with its history."""
    is_usable = ~fit.is_masked_bin
    tables = build_history_tables(_make_history(is_usable), fit.cells.cell_id.to_numpy(str), BINS[is_usable], True)
    fit = replace(fit, tables=fit.tables | {name: build_arrow_table(columns) for name, columns in tables.items()})
    return replace_columns(replace_columns(fit, "clones", node=clone_nodes), "subclones", node=[1, 2, 3, 4])


def add_allele_counts(fit):
    """Return `fit`, which has the cells and bins of SUBCLONE_FIT, with its allele reads."""
    baf = (CELL_STATES_B / np.maximum(CELL_STATES, 1))[:, 9::10]
    baf[12, 6] = 0.5
    counts = np.nan_to_num(20 * np.stack([1 - baf, baf], axis=2)).astype(np.float16)
    windows = build_position_columns(Bins(BINS.contig[::10], BINS.start[::10], BINS.end[9::10]))
    return replace(fit, tables=fit.tables | {"allele_windows": build_arrow_table(windows)}, allele_counts=counts)
