"""The prior of an event in bins, from the event rates that were learnt in windows. Axes: R profiles, U bins."""

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CONTIG_START, INTERIOR
from copymix_cli.preprocess.windows import Windows


def get_boundary_costs(hmm: EventHmm, windows: Windows, profiles: IntArray, min_local_cost: float = 0) -> FloatArray:
    """Return [R, U] the nats that it costs an event to start or to stop before each bin.

    An event of one copy costs -log of its probability in `hmm`, half at each end. An end is cheap at a telomere or a
    centromere, as arm events are common. So it is at a breakpoint of `profiles` [R, U], which the event then shifts.
    An event with neither kind of end costs at least `min_local_cost`.
    """
    genotypes, prior, bins_per_window = hmm.genotypes, hmm.prior, windows.bin_counts.mean()
    is_local = (np.abs(genotypes.deltas).sum(axis=1) == 1) & ~genotypes.is_broad
    entry_probability = prior.entry_probability[INTERIOR, is_local].sum() / 2  # per sign
    start_probability = prior.exit_probability[INTERIOR, 0] * entry_probability / bins_per_window
    stop_probability = prior.exit_probability[INTERIOR, is_local].mean() / bins_per_window
    broad_probability = prior.entry_probability[CONTIG_START, genotypes.is_broad].sum() / 2
    is_known_boundary = np.diff(profiles, prepend=0) != 0
    is_known_boundary[:, windows.start_indices[hmm.boundary_type != INTERIOR]] = True
    known_cost, interior_cost = np.log([broad_probability, start_probability * stop_probability], dtype=np.float32) / -2
    interior_cost = max(interior_cost, np.float32(min_local_cost / 2))
    return np.where(is_known_boundary, min(known_cost, interior_cost), interior_cost)
