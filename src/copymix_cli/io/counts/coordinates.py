"""Conversion of bins to 1-based inclusive coordinates, and of tracks to fractions."""

import re

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray, StrArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.limits import MAX_POSITION

GRID_UNIT_BASES = 100  # the width of fixed bins is a multiple of this
MIN_ON_GRID_FRACTION = 0.9  # of starts; far above the 1% that bins of variable width reach by chance
MAX_FRACTION_VALUE = 1.001  # allows for rounding; a larger value is a percentage
FRACTION_DECIMAL_COUNT = 12  # rounding to this removes the floating-point error of dividing by 100


def get_contig_sort_key(name: str) -> tuple[bool, bool, bool, list[str | int], str]:
    """Return a natural sort key: numbered contigs (1, 2, 10), then X and Y, then other contigs, then MT."""
    normalized_name = normalize_contig_name(name)
    tokens = re.split(r"(\d{1,18})", normalized_name)  # odd indices are runs of digits
    natural_key = [int(token) if index % 2 else token for index, token in enumerate(tokens)]
    is_numbered = re.fullmatch(r"\d+[A-Z]?", normalized_name)
    return not is_numbered, normalized_name not in ("X", "Y"), normalized_name == "MT", natural_key, normalized_name


def normalize_bin_coordinates(contig: StrArray, start: IntArray, end: FloatArray, source: str) -> Bins:
    """Infer the coordinate convention of sorted bins, and return them as 1-based inclusive bins.

    `end` is NaN where the file does not give it, and is then inferred from the starts.
    """
    is_same_contig = contig[1:] == contig[:-1]
    distance_to_next = (start[1:] - end[:-1])[is_same_contig]
    half_open_count, closed_count = (distance_to_next == 0).sum(), (distance_to_next == 1).sum()
    is_zero_based = _is_zero_based(start, half_open_count > closed_count)
    if half_open_count != closed_count:
        is_end_exclusive = half_open_count > closed_count
    else:  # adjacent bins give no evidence, so assume that widths are multiples of 10
        last_digit = (end - start) % 10
        is_end_exclusive = np.mean(last_digit == 0) > 0.5 or (is_zero_based and np.mean(last_digit == 9) < 0.5)
    start, end = start + is_zero_based, end + is_zero_based - is_end_exclusive
    end = np.where(np.isnan(end), _infer_ends(start, is_same_contig), end)
    return validate_bins(Bins(contig, start, np.clip(end, -1, MAX_POSITION).astype(np.int64)), source)


def validate_bins(bins: Bins, source: str) -> Bins:
    """Return the sorted `bins` unchanged. Raise if one ends before it starts, or if two overlap."""
    if len(reversed_indices := np.flatnonzero(bins.end < bins.start)):
        raise CopymixError(f"{source}: bin {bins.format_region(reversed_indices[0])} ends before it starts")
    if len(overlap_indices := np.flatnonzero(~bins.is_contig_start[1:] & (bins.start[1:] <= bins.end[:-1]))):
        first, second = bins.format_region(overlap_indices[0]), bins.format_region(overlap_indices[0] + 1)
        raise CopymixError(f"{source}: bins {first} and {second} overlap; all cells need the same bins")
    return bins


def _is_zero_based(start: IntArray, is_half_open: bool) -> bool:
    """Return whether the coordinates are 0-based.

    The starts take precedence over `is_half_open`, because R HMMcopy's bins (1-500001) are half-open but 1-based.
    """
    if start.min() <= 1:
        return bool(start.min() == 0)
    grid_offset = start % GRID_UNIT_BASES
    is_zero_based_grid = bool(np.mean(grid_offset == 0) > MIN_ON_GRID_FRACTION)
    is_one_based_grid = bool(np.mean(grid_offset == 1) > MIN_ON_GRID_FRACTION)
    return is_zero_based_grid or (bool(is_half_open) and not is_one_based_grid)


def _infer_ends(start: IntArray, is_same_contig: BoolArray) -> IntArray:
    """Return inclusive ends for the sorted `start`. `is_same_contig[i]` compares bins i and i + 1.

    Bins on a regular grid are one step wide, even before a gap. Otherwise a bin extends to the next start, and the
    last bin of a contig gets the median width.
    """
    steps = np.diff(start)[is_same_contig]
    if not len(steps):
        return start
    if not (steps % steps.min()).any():
        return start + steps.min() - 1
    end = start + int(np.median(steps)) - 1
    end[:-1][is_same_contig] = start[1:][is_same_contig] - 1
    return end


def convert_to_fraction(values: FloatArray, source: str) -> FloatArray:
    """Return GC or mappability `values` in [0, 1]. Percentages are divided by 100, and negative values become NaN."""
    values = np.where(values < 0, np.nan, values)
    if not (values > MAX_FRACTION_VALUE).any():
        return values
    if (values > 100).any() or np.median(values[values > 0]) <= 1:
        raise CopymixError(
            f"{source}: {np.nanmax(values):g} among the values, which must be all fractions or all percentages"
        )
    return np.round(values / 100, FRACTION_DECIMAL_COUNT)
