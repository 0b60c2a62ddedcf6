"""The breakpoint encoding of genomes. Axes: K genomes, M bins, L loci, T tracks.

A jump is the difference in copy number between adjacent loci, so an event of any length changes exactly two jumps.
"""

import numpy as np

from copymix_cli.core.arrays import find_equal_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.core.intervals import concatenate_ranges

BREAKPOINT_TOLERANCE_BINS = 2  # by which two clones may disagree on the position of one breakpoint


def get_flanking_copy_numbers(copy_number: IntArray, is_track_start: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the [..., L + T] copy numbers left and right of each locus start, and then of each track end.

    The copy number outside a track is zero.
    """
    last_of_track = copy_number[..., np.roll(is_track_start, -1)]
    preceding = np.where(is_track_start, 0, np.roll(copy_number, 1, axis=-1))
    left = np.concatenate([preceding, last_of_track], axis=-1)
    right = np.concatenate([copy_number, np.zeros_like(last_of_track)], axis=-1)
    return left, right


def compute_jumps(copy_number: IntArray, is_track_start: BoolArray) -> IntArray:
    """Return [..., L + T] the jump into each locus, and then the jump from each track's last locus to zero."""
    left, right = get_flanking_copy_numbers(copy_number, is_track_start)
    return right - left


def correct_switch_errors(haplotype_a: FloatArray, total: FloatArray, is_contig_start: BoolArray) -> FloatArray:
    """Return the [K, M] copy numbers `haplotype_a`, with short phase switches replaced by the flanking value.

    A run of a bin or two that differs from its two equal flanks in haplotypes but not in `total` is far more often a
    phasing error than two events.
    """
    radix = np.nanmax(total, initial=0) + 2
    genotype_codes = np.nan_to_num(haplotype_a, nan=-1) + radix * np.nan_to_num(total, nan=-1)
    row, start, stop = find_equal_runs(genotype_codes.astype(int), is_contig_start)
    run_genotype, run_total = genotype_codes[row, start], total[row, start]
    is_short = stop - start <= BREAKPOINT_TOLERANCE_BINS
    is_interior = ~is_contig_start[start] & ~np.roll(is_contig_start[start], -1)
    has_equal_flanks = ~np.roll(is_short, 1) & (np.roll(run_genotype, 1) == np.roll(run_genotype, -1))
    is_switch_error = is_short & is_interior & has_equal_flanks & (run_total == np.roll(run_total, 1))

    bin_indices = concatenate_ranges(start[is_switch_error], stop[is_switch_error])
    run_indices = np.flatnonzero(is_switch_error).repeat((stop - start)[is_switch_error])
    corrected = haplotype_a.copy()
    corrected[row[run_indices], bin_indices] = haplotype_a[row[run_indices], start[run_indices] - 1]
    return corrected


def align_breakpoints(genomes: IntArray, is_track_start: BoolArray) -> IntArray:
    """Return [K, L] indices into the rows of `genomes` that move each breakpoint onto a more frequent one nearby.

    A breakpoint moves at most BREAKPOINT_TOLERANCE_BINS, and only onto one whose jump has the same sign.
    """
    locus_count = len(is_track_start)
    source_indices = np.tile(np.arange(locus_count), (len(genomes), 1))
    jumps = np.where(is_track_start, 0, genomes - np.roll(genomes, 1, axis=1))
    carrier_counts, track_ids = np.count_nonzero(jumps, axis=0), np.cumsum(is_track_start)
    is_fixed = carrier_counts == 0
    by_descending_frequency = np.argsort(-carrier_counts, kind="stable")[: np.count_nonzero(carrier_counts)]
    for anchor in by_descending_frequency.tolist():
        is_fixed[anchor] = True
        window_start = max(anchor - BREAKPOINT_TOLERANCE_BINS, 0)
        window_stop = min(anchor + BREAKPOINT_TOLERANCE_BINS + 1, locus_count)
        for locus in range(window_start, window_stop):
            if is_fixed[locus] or track_ids[locus] != track_ids[anchor]:
                continue
            left, right = sorted((locus, anchor))
            has_single_jump = (jumps[:, left : right + 1] != 0).sum(axis=1) == 1
            has_same_sign = jumps[:, locus] * jumps[:, anchor].sum() > 0
            rows = np.flatnonzero(has_single_jump & has_same_sign)
            source_indices[rows, left:right] = source_indices[rows, left - 1 if locus < anchor else right, None]
            jumps[rows, anchor], jumps[rows, locus] = jumps[rows, locus], 0
    return source_indices
