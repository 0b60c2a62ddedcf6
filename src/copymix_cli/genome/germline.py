"""The germline copy number, and tests of whether a profile is normal. Axes: R profiles, M bins or regions."""

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.layout import GenomeLayout


def are_flat(depth: FloatArray, weights: FloatArray) -> BoolArray:
    """Return the [R] mask of rows of `depth` [R, M] that are close to their mean over nearly all of `weights` [M].

    The columns should be long regions, so that noise is small. NaN entries are skipped.
    """
    weights = weights * ~np.isnan(depth)
    total_weight = weights.sum(axis=1) + 1e-9
    mean = (weights * np.fmax(depth, 0)).sum(axis=1, keepdims=True) / total_weight[:, None]
    is_near_mean = np.abs(depth - mean) < GENOME.flat_depth_tolerance * mean
    return (weights * is_near_mean).sum(axis=1) >= GENOME.min_flat_fraction * total_weight


def get_germline_copy_number(layout: GenomeLayout, is_heterogametic: bool) -> IntArray:
    """Return the [M, 2] copy number of each haplotype. `is_heterogametic` means XY, or ZW.

    Both copies of a pseudoautosomal region are counted on X, and none on Y.
    """
    has_first_copy = ~layout.is_y_or_w | (is_heterogametic & ~layout.is_pseudoautosomal)
    has_second_copy = ~layout.is_y_or_w & (layout.is_autosomal | layout.is_pseudoautosomal | (not is_heterogametic))
    return np.column_stack([has_first_copy, has_second_copy]).astype(int)


def are_normal(
    states: FloatArray | IntArray, bins: Bins, layout: GenomeLayout, has_loh: BoolArray | None = None
) -> BoolArray:
    """Return the [R] mask of profiles that a normal cell could have.

    `states` [R, M] are total copy numbers, negative where there is no call. A bin in `has_loh` [R, M] is altered.
    """
    is_called = states >= 0
    width = bins.width.astype(np.float32)
    autosomal_width = width * layout.is_autosomal
    is_altered = is_called & ((states != 2) if has_loh is None else (states != 2) | has_loh)
    is_normal = is_altered @ autosomal_width <= GENOME.max_altered_fraction * (is_called @ autosomal_width)
    is_normal[is_normal] = ~_has_large_event(states[is_normal], is_altered[is_normal], bins, layout)
    is_normal[is_normal] = _has_normal_sex_chromosomes(states[is_normal], width, layout)
    return is_normal


def _has_large_event(
    states: FloatArray | IntArray, is_altered: BoolArray, bins: Bins, layout: GenomeLayout
) -> BoolArray:
    """Return the [R] mask of profiles with an aneuploid autosome, or a long homozygous deletion or amplification."""
    width, starts = bins.width.astype(np.float32), bins.contigs.start_indices
    called_bases = np.add.reduceat((states >= 0) * width, starts, axis=1)
    altered_bases = np.add.reduceat(is_altered * width, starts, axis=1)
    # Scaffolds are excluded, as an inherited variant can cover one.
    max_scaffold_bases = min(GENOME.max_scaffold_bases, GENOME.max_altered_fraction * width.sum())
    is_autosome = (np.add.reduceat(width, starts) > max_scaffold_bases) & layout.is_autosomal[starts]
    is_aneuploid = altered_bases > GENOME.min_whole_chromosome_fraction * called_bases
    has_event = np.asarray(is_aneuploid[:, is_autosome].any(axis=1))

    is_extreme = ((states == 0) | (states > GENOME.max_germline_copy_number)) & ~layout.is_y_or_w
    rows, run_starts, run_stops = find_nonzero_runs(is_extreme, bins.is_contig_start)
    cumulative_bases = np.append(0, np.cumsum(bins.width))
    run_bases = cumulative_bases[run_stops] - cumulative_bases[run_starts]
    has_event[rows[run_bases > GENOME.max_germline_cnv_bases]] = True
    return has_event


def _has_normal_sex_chromosomes(states: FloatArray | IntArray, width: FloatArray, layout: GenomeLayout) -> BoolArray:
    """Return the [R] mask of profiles that are XX or XY (or ZZ or ZW)."""

    def has_copy_number(copy_number: int, is_selected: BoolArray) -> BoolArray:
        matching_bases = (states[:, is_selected] == copy_number) @ width[is_selected]
        called_bases = (states[:, is_selected] >= 0) @ width[is_selected]
        return matching_bases >= GENOME.min_whole_chromosome_fraction * called_bases

    is_homogametic = has_copy_number(2, layout.is_x_or_z) & has_copy_number(0, layout.is_y_or_w)
    is_heterogametic = has_copy_number(1, layout.is_x_or_z) & has_copy_number(1, layout.is_y_or_w)
    return is_homogametic | is_heterogametic
