"""An oracle for the DLP pipeline's modal GC correction, computed with statsmodels."""

import warnings

import numpy as np
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.regression.quantile_regression import QuantReg


def fit_modal_curve(read_counts, gc):
    """Return each bin's modal read count: the quadratic quantile regression on `gc` where the curves are densest."""
    is_valid = (read_counts > 0) & (gc > 0)
    quantiles = np.arange(10, 91) / 100
    model = QuantReg(read_counts[is_valid], np.vander(gc[is_valid], 3))
    with warnings.catch_warnings(action="ignore"):  # QuantReg warns when it reaches its iteration limit
        coefficients = np.array([model.fit(q=quantile).params for quantile in quantiles])
    gc_range = np.quantile(gc[is_valid], [0.1, 0.9])
    integrals = [np.diff(np.polyval(np.polyint(curve), gc_range))[0] for curve in coefficients]
    distances = np.diff(integrals, prepend=0)  # the area between adjacent curves
    is_inlier = distances < np.quantile(distances, 0.95)
    smoothed_distances = lowess(distances[is_inlier], quantiles[is_inlier], frac=0.2, return_sorted=False)
    return np.polyval(coefficients[is_inlier][smoothed_distances.argmin()], gc)
