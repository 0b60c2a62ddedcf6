"""Classification of a matrix as read counts, ratios, copy-number calls or logarithms. Axes: N cells, M bins."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import BoolArray, Cohort, FloatArray
from copymix_cli.core.errors import CopymixError

VALUES_PER_BLOCK = 1 << 20  # bounds the size of temporary arrays
MAX_NON_INTEGER_FRACTION = 0.05  # of a cell's counts; 90% of ratios that are rounded to one decimal are non-integer
MAX_REPEATED_FRACTION = 0.8  # of counts that equal the next bin's; Poisson noise allows at most 1/e
MAX_MEDIAN_COPY_NUMBER = 12  # copies; no genome exceeds it over half its length
MIN_VALUE_COUNT = 500  # positive values; fewer are too little evidence to reject a cohort
MIN_CELL_COUNT = 8  # the totals of fewer cells may agree by chance
MIN_SAMPLED_CELL_COUNT = 4 * MIN_CELL_COUNT  # leaves enough cells if some are empty
LOG_BASES = (2, np.e, 10)
MIN_RECOVERED_READ_COUNT = 2.5  # any value near 0 is the logarithm of nearly 1, so small counts are no evidence
MAX_RECOVERED_READ_COUNT = 256  # up to it, a logarithm with three decimals is inverted to within COUNT_TOLERANCE
COUNT_TOLERANCE = 0.1  # reads; a fifth of all real numbers are this close to an integer
MIN_RECOVERED_FRACTION = 0.95  # of inverted values that are within COUNT_TOLERANCE of an integer
MIN_DISTINCT_RECOVERED_VALUES = 10  # because 2 to the power of a few integer copy numbers is an integer too
MEDIAN_TOLERANCE = 0.005  # relative; allows for rounding
MIN_DISPERSION_RATIO = 1.5  # on real cohorts that were not log-transformed, the ratio was at most 0.82


class CellValueTypes(NamedTuple):
    """Two [N] masks. Both are false for a cell that is empty, or that has integer values without noise."""

    has_counts: BoolArray
    has_non_integers: BoolArray


def classify_cell_values(reads: FloatArray) -> CellValueTypes:
    """Return which cells of `reads` [N, M] have raw counts, and which have non-integer values such as ratios."""
    blocks = split_into_blocks(len(reads), VALUES_PER_BLOCK // reads.shape[1])
    return CellValueTypes(*np.hstack([_classify_block(reads[block]) for block in blocks]))


def _classify_block(reads: FloatArray) -> BoolArray:
    """Return the two masks of `CellValueTypes` for `reads` [N, M], as a [2, N] array."""
    positive_count = (reads > 0).sum(axis=1)
    non_integer_count = (np.floor(reads) < reads).sum(axis=1)
    is_fraction_track = ~(reads > 1).any(axis=1)  # such as mappability, which is often exactly 1
    exceeds_non_integer_limit = non_integer_count > MAX_NON_INTEGER_FRACTION * positive_count
    has_non_integers = (non_integer_count > 1) & (exceeds_non_integer_limit | is_fraction_track)
    is_noisy = _is_equal_to_next_bin(reads).sum(axis=1) < MAX_REPEATED_FRACTION * positive_count
    # Cell Ranger DNA counts each read of a pair as 0.5, and Alleloscope's matrices hold those counts.
    has_half_counts = is_noisy & ~(np.floor(2 * reads) < 2 * reads).any(axis=1)
    has_non_integers &= ~has_half_counts
    return np.array([~has_non_integers & is_noisy, has_non_integers])


def _is_equal_to_next_bin(reads: FloatArray) -> BoolArray:
    """Return the [N, M - 1] mask of positive values that equal the value in the next bin."""
    return (reads[:, 1:] == reads[:, :-1]) & (reads[:, 1:] > 0)


def validate_depth_values(cohort: Cohort) -> Cohort:
    """Return `cohort` unchanged. Raise if an evenly spaced sample of its cells has copy-number calls or logarithms."""
    sampled_cell_count = max(MIN_SAMPLED_CELL_COUNT, VALUES_PER_BLOCK // len(cohort.bins))
    values = cohort.reads[:: max(1, len(cohort.cells) // sampled_cell_count)]
    if np.count_nonzero(values > 0) < MIN_VALUE_COUNT:
        return cohort
    source = cohort.sources[0]
    if cohort.has_integer_counts and _are_copy_number_calls(values):
        raise CopymixError(
            f"{source.path} ({source.dialect}): the values are small whole numbers without noise, so they are "
            "copy-number calls and not depth; give the reads that they were called from"
        )
    if not cohort.has_integer_counts and (_are_log_counts(values) or _are_log_ratios(values)):
        raise CopymixError(
            f"{source.path} ({source.dialect}): the values are logarithms, which are not proportional to copy "
            "number; give the counts or ratios themselves"
        )
    return cohort


def _are_copy_number_calls(values: FloatArray) -> bool:
    """Return whether the integer `values` [N, M] are small and piecewise constant."""
    is_positive = values > 0
    is_piecewise_constant = _is_equal_to_next_bin(values).sum() > MAX_REPEATED_FRACTION * is_positive.sum()
    return bool(is_piecewise_constant and np.median(values[is_positive]) <= MAX_MEDIAN_COPY_NUMBER)


def _are_log_counts(values: FloatArray) -> bool:
    """Return whether `base ** values` are integers for one of LOG_BASES. An integer pseudocount has no effect."""
    for base in LOG_BASES:
        lower_bound, upper_bound = np.log([MIN_RECOVERED_READ_COUNT, MAX_RECOVERED_READ_COUNT]) / np.log(base)
        counts = base ** values[(values > lower_bound) & (values < upper_bound)]
        rounded_counts = np.rint(counts)
        is_near_integer = np.abs(counts - rounded_counts) < COUNT_TOLERANCE
        are_integers = is_near_integer.sum() > MIN_RECOVERED_FRACTION * len(counts)
        if are_integers and len(np.unique(rounded_counts)) >= MIN_DISTINCT_RECOVERED_VALUES:
            return True
    return False


def _are_log_ratios(values: FloatArray) -> bool:
    """Return whether `values` [N, M] are log(x + 1) of cells that were scaled to a median of 1 or to a common total.

    In the second case, inverting the transform reduces the dispersion of the cells' means.
    """
    values = values[(values > 0).any(axis=1)].astype(float)
    medians = np.nanmedian(values, axis=1)
    # A median of 1 becomes log(2). In base 2 that is 1 again, and cannot be detected.
    if any(np.allclose(medians, log(2), rtol=MEDIAN_TOLERANCE) for log in (np.log, np.log10)):
        return True
    if len(values) < MIN_CELL_COUNT:
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        dispersion = _compute_cell_mean_dispersion(values)
        inverted_dispersions = [_compute_cell_mean_dispersion(base**values - 1) for base in LOG_BASES]
        return any(MIN_DISPERSION_RATIO * inverted < dispersion for inverted in inverted_dispersions)


def _compute_cell_mean_dispersion(values: FloatArray) -> float:
    """Return the mean absolute deviation of the row means of `values` [N, M], relative to their median."""
    cell_means = np.nanmean(values, axis=1)
    return float(np.abs(cell_means / np.median(cell_means) - 1).mean())
