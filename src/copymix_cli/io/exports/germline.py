"""The germline copy number, for the export formats that express copy number relative to it."""

import logging

import numpy as np

from copymix_cli.core.data import FloatArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.summaries.germline import infer_germline_copy_number

log = logging.getLogger(__name__)


def get_export_germline(fit: Fit) -> FloatArray:
    """Return [bins, 2] germline copies; NaN where they are unknown or total 0, so that no change is defined."""
    germline = infer_germline_copy_number(fit, get_fit_layout(fit))
    total = germline.sum(axis=1)
    if unknown_count := (np.isnan(total) & ~fit.is_masked_bin).sum():
        log.warning("Omitted %d bins on sex chromosomes, because the sex is unknown; pass --sex to fit", unknown_count)
    if absent_count := ((total == 0) & ~fit.is_masked_bin).sum():
        log.info("Omitted %d bins that have no germline copy, such as Y in a female", absent_count)
    return np.where(total[:, None] > 0, germline, np.nan)
