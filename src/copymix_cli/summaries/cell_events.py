"""The events that each cell has and its subclone lacks, with their probabilities.

Axes: N assigned cells, E events, C clones.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import compute_logistic, find_indices, get_row_blocks
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.result import Fit
from copymix_cli.phylogeny.history import Events
from copymix_cli.summaries.cell_changes import CellChanges
from copymix_cli.summaries.event_classes import CLASS_NAMES, EventGenome
from copymix_cli.summaries.event_evidence import CellNoise
from copymix_cli.summaries.tables import normalize_columns

PRIOR_EVENT_COUNT = 0.5  # Jeffreys prior on a clone's rate of each class
RATE_ITERATION_COUNT = 20  # of expectation-maximisation; the rates are then stable to about 1%


@dataclass(frozen=True)
class CellEvents:
    """The events of a fit's assigned cells, and what their probabilities were computed from."""

    genome: EventGenome
    cell_indices: IntArray  # [N] rows of `cells`
    clone_indices: IntArray  # [N] rows of `clones`
    wgd_factors: FloatArray  # [N] 2 for a cell that has doubled since its subclone, and otherwise 1
    noise: CellNoise  # [N]
    events: Events  # their nodes index the N cells, and their haplotype may be NO_HAPLOTYPE
    is_copy_neutral: BoolArray  # [E] the opposite change of the other haplotype is an event too
    classes: IntArray  # [E]
    probabilities: FloatArray  # [E]
    prior_rates: FloatArray  # [C, classes] events per cell


def build_cell_event_table(fit: Fit, subclones: bool = False) -> pd.DataFrame:
    """Return one row per event that a cell has and its subclone lacks. `subclones` adds a column that names it."""
    if "cell_segments" not in fit.tables:
        raise CopymixError("this fit has no calls of single cells; fit again with the default model and --per-cell")
    fit = fit.drop_foreign_clones()
    found = find_cell_events(fit, find_assigned_cells(fit))
    events, bins = found.events, found.genome.bins
    order = np.lexsort([-events.stops, events.starts, events.nodes])
    columns = {
        "cell_id": fit.cells["cell_id"].array.take(found.cell_indices[events.nodes]),
        "chr": bins.contig[events.starts],
        "start": bins.start[events.starts],
        "end": bins.end[events.stops - 1],
        "change": events.changes.astype(int),
        "class": np.take(CLASS_NAMES, found.classes),
        "probability": found.probabilities,
    }
    if subclones:
        columns["subclone"] = fit.cell_group_names[found.cell_indices[events.nodes]]
    if fit.is_phased:
        columns["haplotype"] = np.take(["a", "b", ""], events.haplotypes)
    return normalize_columns(pd.DataFrame(columns).take(order).reset_index(drop=True))


def find_assigned_cells(fit: Fit) -> IntArray:
    """Return the indices of the cells that are in one of the clones of `fit`."""
    return np.flatnonzero(fit.cells["clone"].isin(fit.clones["clone"]))


def find_cell_events(fit: Fit, cell_indices: IntArray) -> CellEvents:
    """Return the events of the assigned cells `cell_indices` [N], in a fit that has `cell_segments`."""
    genome, clone_indices = EventGenome.from_fit(fit), find_indices(fit.clones["clone"], fit.cells["clone"])
    clone_indices = clone_indices[cell_indices]
    event_blocks, log_ratios, neutral_flags, noises, wgd_factors = [], [], [], [], []
    for block in get_row_blocks(len(cell_indices), len(fit.bins)):
        changes = CellChanges.from_fit(fit, cell_indices[block], genome)
        noise = CellNoise.from_residuals(changes.residuals, changes.states, changes.changes, genome.bin_width)
        scored_events = {False: changes.find_total_events(noise), True: changes.find_neutral_events()}
        for is_neutral, (events, log_ratio) in scored_events.items():
            event_blocks.append(np.array(events._replace(nodes=events.nodes + block.start)))
            log_ratios.append(log_ratio)
            neutral_flags.append(np.full(len(log_ratio), is_neutral))
        noises.append(noise)
        wgd_factors.append(changes.wgd_factors)
    events = Events(*np.hstack(event_blocks))
    classes = genome.classify_events(events.starts, events.stops)
    log_odds = np.concatenate(log_ratios) + genome.compute_log_prior(classes, events.stops - events.starts)
    clone_sizes = np.bincount(clone_indices, minlength=len(fit.clones))
    rates, probabilities = _estimate_prior_rates(log_odds, clone_indices[events.nodes], classes, clone_sizes)
    return CellEvents(
        genome,
        cell_indices,
        clone_indices,
        np.concatenate(wgd_factors),
        CellNoise.concatenate(noises),
        events,
        np.concatenate(neutral_flags),
        classes,
        probabilities,
        rates,
    )


def _estimate_prior_rates(
    log_odds: FloatArray, clones: IntArray, classes: IntArray, clone_sizes: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [C, classes] events per cell and the [E] probabilities, from the `log_odds` [E] at a rate of 1."""
    probabilities: FloatArray = np.ones(len(log_odds))
    for _ in range(RATE_ITERATION_COUNT):
        counts = np.bincount(clones * len(CLASS_NAMES) + classes, probabilities, len(clone_sizes) * len(CLASS_NAMES))
        rates = (counts.reshape(len(clone_sizes), -1) + PRIOR_EVENT_COUNT) / np.maximum(clone_sizes, 1)[:, None]
        probabilities = compute_logistic(log_odds + np.log(rates)[clones, classes])
    return rates, probabilities
