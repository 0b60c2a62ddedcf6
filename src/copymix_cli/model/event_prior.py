"""The transition probabilities of the event HMM. Axes: T boundary types, S delta states, W windows.

At each boundary between windows the current state is exited with some probability, and the next one is then drawn
afresh. The rates depend on the boundary's type, so that arm and chromosome events are as common as the cohort shows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.genotypes import Genotypes

BOUNDARY_TYPE_COUNT = 3
INTERIOR, CENTROMERE, CONTIG_START = range(BOUNDARY_TYPE_COUNT)


@dataclass(frozen=True)
class EventPrior:
    """Transition probabilities, held as the expected counts that they are estimated from."""

    transition_counts: FloatArray  # [3, T, S] how often each state persisted, was exited and was entered

    @cached_property
    def exit_probability(self) -> FloatArray:
        """[T, S] p(the state ends at a boundary). It is 1 at the start of a contig."""
        stay_count, exit_count, _ = self.transition_counts + 1e-9
        is_contig_start = np.arange(BOUNDARY_TYPE_COUNT)[:, None] == CONTIG_START
        return np.where(is_contig_start, 1, exit_count / (stay_count + exit_count)).astype(np.float32)

    @cached_property
    def entry_probability(self) -> FloatArray:
        """[T, S] p(the next state | an exit)."""
        entry_count = self.transition_counts[2]
        smoothed = entry_count + 1e-9 * entry_count.sum(axis=1, keepdims=True) + 1e-12
        return (smoothed / smoothed.sum(axis=1, keepdims=True)).astype(np.float32)


def get_prior_counts(genotypes: Genotypes, boundary_type: IntArray, event_count: float) -> FloatArray:
    """Return [3, T, S] transition pseudocounts, for cells with `event_count` local and as many broad events."""
    boundary_count = np.maximum(np.bincount(boundary_type, minlength=BOUNDARY_TYPE_COUNT), 1)
    delta_size = np.abs(genotypes.deltas).sum(axis=1)
    delta_size[genotypes.outlier_state] = MODEL.max_delta_copies
    is_neutral, is_broad = delta_size == 0, genotypes.is_broad
    local_distribution = np.where(is_neutral | is_broad, 0, MODEL.delta_size_ratio ** (delta_size - 1.0))
    local_distribution = local_distribution / local_distribution.sum()
    broad_distribution = is_broad / is_broad.sum()

    start_rate = min(event_count / len(boundary_type), MODEL.max_event_start_probability)
    end_rate = min(MODEL.event_lengths_per_genome / len(boundary_type), MODEL.max_event_end_probability)
    arm_rate = min(event_count / 2 / boundary_count[CONTIG_START], event_count / MODEL.min_arm_count)
    return_rate = MODEL.return_probability
    exits, entries = np.ones((2, BOUNDARY_TYPE_COUNT, len(delta_size)))
    exits[INTERIOR] = np.select([is_neutral, is_broad], [start_rate / (1 - return_rate), start_rate], end_rate)
    exits[CENTROMERE] = np.select([is_neutral, is_broad], [arm_rate, 0.5], end_rate)  # half end with their arm
    entries[INTERIOR] = return_rate * is_neutral + (1 - return_rate) * local_distribution
    entries[CENTROMERE] = is_neutral / 2 + (broad_distribution + MODEL.delta_size_ratio * local_distribution) / 2
    entries[CONTIG_START] = is_neutral + arm_rate * broad_distribution + start_rate / end_rate * local_distribution
    entries /= entries.sum(axis=1, keepdims=True)

    occupancy = MODEL.prior_cell_count * boundary_count[:, None] * entries[CONTIG_START]
    exit_counts = occupancy * exits
    return np.array([occupancy * (1 - exits), exit_counts, exit_counts.sum(axis=1, keepdims=True) * entries])
