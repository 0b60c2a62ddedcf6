"""The bins of the pseudoautosomal regions (PARs) whose depth measures no integer copy number.

X and Y carry the same sequence there. Most references mask the copy on Y, so that all reads align to X, where a male
has two copies like a female. A reference that keeps both copies divides the reads between them.
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.preprocess.config import PREPROCESS


def find_pseudoautosomal_artefacts(mean_depth: FloatArray, layout: GenomeLayout, may_be_male: bool) -> BoolArray:
    """Return the [U] mask of PAR bins to exclude, given the cohort's `mean_depth` [U] relative to the genome's mean.

    If reads align to the PARs of Y, every PAR bin is excluded. Otherwise a male loses the empty PARs of Y, and the bins
    of X that span a PAR boundary, whose germline copy number lies between one and two.
    """
    overlaps_par = layout.par_fraction > PREPROCESS.max_ignored_par_fraction
    is_within_par = layout.par_fraction > 1 - PREPROCESS.max_ignored_par_fraction
    y_par_depth = mean_depth[is_within_par & layout.is_y_or_w]
    if len(y_par_depth) and np.median(y_par_depth) > GENOME.min_y_relative_depth:
        return overlaps_par
    return overlaps_par & (layout.is_y_or_w | ~is_within_par) & may_be_male
