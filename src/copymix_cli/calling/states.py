"""Operations on called states: amplifications, haplotypes and segments. Axes: R profiles, U bins, W windows."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.arrays import find_equal_runs, find_nonzero_indices
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.segmentation import segment_values
from copymix_cli.preprocess.windows import Windows

MAX_STATE = 2**13 - 1  # copies; genomes are int16, and may double twice
HAPLOTYPE_BIT_COUNT = 20  # low bits of a run's code that hold haplotype A's copy number


class StateSegments(NamedTuple):
    """Runs of one state in several profiles. Every field is [segments]."""

    rows: IntArray  # the profile
    first_bins: IntArray
    last_bins: IntArray  # inclusive
    states: IntArray
    haplotype_a_copy_number: IntArray  # -1 where it is not known


def call_amplified_bins(
    states: IntArray, copies: FloatArray, copies_sd: FloatArray, is_amplified: BoolArray, is_contig_start: BoolArray
) -> IntArray:
    """Return `states` [R, U], with the segmented and rounded `copies` in the bins that are `is_amplified`.

    Those bins are at the HMM's highest state, which stands for any higher copy number.
    """
    rows, bins = find_nonzero_indices(is_amplified)
    if not len(rows):
        return states
    values, sd = copies[rows, bins], copies_sd[rows, bins]
    is_run_start = is_contig_start[bins] | (np.diff(rows * len(is_contig_start) + bins, prepend=-2) > 1)
    starts, _, _ = segment_values(np.log(values + 1), ((values + 1) / sd) ** 2, is_run_start)
    lengths = np.diff(starts, append=len(values))
    states = states.astype(np.int32)
    states[rows, bins] = np.repeat(np.minimum(np.round(np.add.reduceat(values, starts) / lengths), MAX_STATE), lengths)
    return states


def find_staircase_bins(states: IntArray, is_contig_start: BoolArray) -> tuple[IntArray, IntArray, IntArray]:
    """Return the rows and bins where `states` [R, U] are strictly between their neighbours', and those [3, any] states.

    Such a bin seldom has two breakpoints at its very ends. It usually spans one.
    """
    steps = np.diff(states, axis=1)
    is_staircase = (np.sign(steps[:, :-1]) * steps[:, 1:] > 0) & ~is_contig_start[1:-1] & ~is_contig_start[2:]
    rows, left_bins = np.nonzero(is_staircase)
    return rows, left_bins + 1, states[rows, left_bins + np.arange(3)[:, None]]


def call_haplotype_a(states: IntArray, window_copies: IntArray, windows: Windows) -> IntArray:
    """Return the [R, U] copies of haplotype A among `states`, given each haplotype's `window_copies` [R, W, 2].

    A bin whose total differs from its window's takes the haplotypes of an adjacent window with that total. Failing
    that, it is a focal event on the major haplotype.
    """
    window_totals = window_copies.sum(axis=2)
    a_copy_number = windows.expand_to_bins(window_copies[..., 0]).astype(np.int32)
    rows, bins = find_nonzero_indices((states != windows.expand_to_bins(window_totals)) & (states >= 0))
    window, total = windows.window_indices[bins], states[rows, bins]
    a, b = window_copies[rows, window].T
    minor = np.minimum(np.minimum(a, b), total // 2)
    inferred = np.where(a >= b, total - minor, minor)
    nearer_side = np.where(2 * (bins - windows.start_indices[window]) < windows.bin_counts[window], -1, 1)
    contig = np.cumsum(windows.is_contig_start)
    for side in (-nearer_side, nearer_side):
        neighbour = np.clip(window + side, 0, len(windows) - 1)
        is_match = (window_totals[rows, neighbour] == total) & (contig[neighbour] == contig[window])
        inferred = np.where(is_match, window_copies[rows, neighbour, 0], inferred)
    a_copy_number[rows, bins] = inferred
    return a_copy_number


def mask_unknown_haplotypes(states: IntArray, haplotype_a_copy_number: IntArray, is_known: BoolArray) -> IntArray:
    """Return `haplotype_a_copy_number` [R, U], with -1 where `states` has no call, or unless `is_known` [R, U]."""
    return np.where((is_known & (states > 0)) | (states == 0), haplotype_a_copy_number, -1)


def stack_haplotypes(states: IntArray, haplotype_a_copy_number: IntArray | None) -> IntArray:
    """Return the [R, H, U] genomes of `states` [R, U]: the copies of both haplotypes, or else their total."""
    rows = [states] if haplotype_a_copy_number is None else [haplotype_a_copy_number, states - haplotype_a_copy_number]
    return np.stack(rows, axis=1, dtype=np.int16, casting="unsafe")


def keep_lost_haplotypes(genomes: IntArray, ancestors: IntArray) -> IntArray:
    """Return `genomes` [..., 2, U], with all copies on the remaining haplotype where `ancestors` have lost one."""
    is_lost = (ancestors == 0) & (ancestors[..., ::-1, :] > 0)
    return np.where(is_lost, 0, genomes + (genomes * is_lost)[..., ::-1, :])


def find_loh(states: IntArray, haplotype_a_copy_number: IntArray | None) -> BoolArray | None:
    """Return the [R, U] mask of loss of heterozygosity; None without alleles."""
    if haplotype_a_copy_number is None:
        return None
    return (haplotype_a_copy_number == 0) | (haplotype_a_copy_number == states)


def find_state_segments(
    states: IntArray, is_contig_start: BoolArray, haplotype_a_copy_number: IntArray | None = None
) -> StateSegments:
    """Return the runs of equal `states` [R, U] and haplotypes. Bins at -1 have no call, and do not interrupt a run."""
    a_copies = haplotype_a_copy_number
    code = states
    if a_copies is not None:
        code = np.where(states < 0, -1, states.astype(np.int64) << HAPLOTYPE_BIT_COUNT | a_copies + 1)
    rows, starts, ends = find_equal_runs(code, is_contig_start)
    is_called = code[rows, starts] >= 0
    rows, starts, ends = rows[is_called], starts[is_called], ends[is_called]
    keys = np.array([rows, np.cumsum(is_contig_start)[starts], code[rows, starts]])
    is_segment_start = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))[: len(rows)]
    rows, first_bins, last_bins = (
        rows[is_segment_start],
        starts[is_segment_start],
        ends[np.roll(is_segment_start, -1)] - 1,
    )
    segment_a_copies = np.full(len(rows), -1) if a_copies is None else a_copies[rows, first_bins].astype(int)
    return StateSegments(rows, first_bins, last_bins, states[rows, first_bins].astype(int), segment_a_copies)


def concatenate_segments(blocks: list[StateSegments]) -> StateSegments:
    """Return the segments of all `blocks`, sorted by row."""
    joined = np.hstack([np.empty((len(StateSegments._fields), 0), int), *blocks])
    return StateSegments(*joined[:, np.argsort(joined[0], kind="stable")])
