"""The tumour cells of a fit, over which the tables of a study average. Axes: M bins."""

import numpy as np

from copymix_cli.core.arrays import select_all_if_empty
from copymix_cli.core.data import IntArray
from copymix_cli.core.result import Fit
from copymix_cli.genome.layout import GenomeLayout


def find_tumour_cells(fit: Fit) -> IntArray:
    """Return the indices of the cells whose clone is neither normal nor foreign."""
    tumour_clones = set(fit.clones["clone"]) - {*fit.normal_clone_names, *fit.foreign_clone_names}
    return np.flatnonzero(fit.cells["clone"].isin(tumour_clones))


def get_autosomal_bases(fit: Fit, layout: GenomeLayout) -> IntArray:
    """Return the [M] width of each bin, or 0 on a sex chromosome. If there is no autosome, every bin counts."""
    return fit.bin_intervals.width * select_all_if_empty(layout.is_autosomal)
