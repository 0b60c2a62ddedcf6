"""The correction of R HMMcopy's correctReadcount (Lai, Ha and Shah), with its default settings. Axis: M bins."""

import numpy as np

from copymix_cli.core.arrays import subsample_indices
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.preprocess.published.smoothers import fit_loess, fit_lowess

MIN_BIN_COUNT = 10  # fewer bins do not determine a curve

# The values of correctReadcount. A span is a fraction of the points.
MIN_MAPPABILITY = 0.9
MAX_SAMPLED_BIN_COUNT = 50_000
MAX_DEPTH_QUANTILE = 0.99
GC_QUANTILE_RANGE = (0.001, 0.999)
GC_GRID = np.arange(1001) / 1000
ROUGH_GC_SPAN = 0.03
FINAL_GC_SPAN = 0.3
MAPPABILITY_SPAN = 2 / 3


def fit_gc_curve(reads: FloatArray, gc: FloatArray, mappability: FloatArray) -> FloatArray:
    """Return the [M] expected reads, from a narrow loess on GC that a wider one smooths; NaN where it is undefined.

    Bins must be sorted by `gc`. Only HMMcopy's "ideal" bins are fitted: mappable, and not outliers in reads or GC.
    """
    has_reads = reads > 0
    if has_reads.sum() < MIN_BIN_COUNT:
        return np.full(len(reads), np.nan)
    min_reads, max_reads = np.quantile(reads[has_reads], [0, MAX_DEPTH_QUANTILE])
    min_gc, max_gc = np.quantile(gc[has_reads], GC_QUANTILE_RANGE)
    is_inlier = (reads > min_reads) & (reads <= max_reads) & (gc >= min_gc) & (gc <= max_gc)
    ideal_bins = _subsample_bins(is_inlier & ~(mappability < MIN_MAPPABILITY))
    if len(ideal_bins) < MIN_BIN_COUNT:
        return np.full(len(reads), np.nan)
    ideal_gc, ideal_reads = gc[ideal_bins], reads[ideal_bins]
    grid = GC_GRID[np.searchsorted(GC_GRID, ideal_gc[0]) : np.searchsorted(GC_GRID, ideal_gc[-1], "right")]
    if len(grid) < 2:  # GC is nearly constant
        return np.full(len(reads), ideal_reads.mean())
    rough_curve = fit_loess(ideal_gc, ideal_reads, grid, span=ROUGH_GC_SPAN)
    return np.interp(gc, grid, fit_loess(grid, rough_curve, grid, span=FINAL_GC_SPAN), left=np.nan, right=np.nan)


def fit_mappability_curve(gc_corrected: FloatArray, mappability: FloatArray) -> FloatArray:
    """Return the [M] expected `gc_corrected` depth, from a lowess on `mappability`, by which bins must be sorted."""
    has_reads = gc_corrected > 0
    if not has_reads.any():
        return np.full(len(gc_corrected), np.nan)
    inliers = _subsample_bins(has_reads & (gc_corrected <= np.quantile(gc_corrected[has_reads], MAX_DEPTH_QUANTILE)))
    knots, curve = fit_lowess(mappability[inliers], gc_corrected[inliers], span=MAPPABILITY_SPAN)
    return np.interp(mappability, knots, curve, left=np.nan, right=np.nan)


def _subsample_bins(is_selected: BoolArray) -> IntArray:
    """Return evenly spaced indices of the selected bins. R samples at random, but this result must be reproducible."""
    indices = np.flatnonzero(is_selected)
    return indices[subsample_indices(len(indices), MAX_SAMPLED_BIN_COUNT)]
