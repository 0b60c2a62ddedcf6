"""The modal quantile regression of the DLP pipeline (Laks et al. 2019), in its quadratic form. Axis: M bins."""

import numpy as np
from numpy.polynomial import polynomial

from copymix_cli.core.data import FloatArray
from copymix_cli.preprocess.published.quantile_regression import COEFFICIENT_COUNT, fit_quadratic_quantiles
from copymix_cli.preprocess.published.smoothers import fit_lowess

MIN_BIN_COUNT = 10  # fewer bins do not determine a curve

# The values of the DLP pipeline.
QUANTILES = np.arange(10, 91) / 100  # of reads, one for each regression curve
GC_INTEGRATION_QUANTILES = (0.1, 0.9)  # the limits of the area under a curve
MAX_SPACING_QUANTILE = 0.95  # larger spacings between curves are outliers
SPACING_SPAN = 0.2  # fraction of the curves in each local fit of their spacing


def fit_modal_curve(reads: FloatArray, gc: FloatArray) -> FloatArray:
    """Return the [M] expected reads at the cell's modal copy number. Bins must be sorted by `gc`.

    The mode is the quantile at which the area between successive quantile regression curves is smallest.
    """
    is_valid = (reads > 0) & (gc > 0)
    if is_valid.sum() < MIN_BIN_COUNT:
        return np.full(len(reads), np.nan)
    if len(np.unique(gc[is_valid])) < COEFFICIENT_COUNT:  # a quadratic is not identifiable
        return np.full(len(reads), np.median(reads[is_valid]))
    standardized_gc = (gc - gc[is_valid].mean()) / gc[is_valid].std()
    coefficients = fit_quadratic_quantiles(standardized_gc[is_valid], reads[is_valid], QUANTILES)
    limits = np.quantile(standardized_gc[is_valid], GC_INTEGRATION_QUANTILES)
    lower_integral, upper_integral = polynomial.polyval(limits, polynomial.polyint(coefficients.T)).T
    spacing = np.diff(upper_integral - lower_integral, prepend=0)
    inliers = np.sort(np.argsort(spacing)[: int(MAX_SPACING_QUANTILE * (len(spacing) - 1))])
    _, smoothed_spacing = fit_lowess(QUANTILES[inliers], spacing[inliers], span=SPACING_SPAN)
    return polynomial.polyval(standardized_gc, coefficients[inliers][smoothed_spacing.argmin()])
