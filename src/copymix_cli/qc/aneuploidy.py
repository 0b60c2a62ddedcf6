"""Cells that are aneuploid by private events alone, as in an embryo or a brain. Axes: N cells, W windows."""

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import BoolArray, IntArray
from copymix_cli.genome.config import GENOME
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.qc.config import QC


def are_normal_clones(
    data: WindowData,
    parameters: ModelParameters,
    posterior: CellPosterior,
    cell_clone: IntArray,
    has_normal_profile: BoolArray,
) -> BoolArray:
    """Return the mask of clones that `has_normal_profile`, and in which most cells have no clear events of their own.

    `cell_clone` [N] is each cell's clone, or -1.
    """
    is_normal = has_normal_profile.copy()
    for clone in np.flatnonzero(has_normal_profile):
        rows = np.flatnonzero(cell_clone == clone)
        is_normal[clone] = _have_clear_private_events(data, parameters, posterior, rows).mean() <= 0.5
    return is_normal


def _have_clear_private_events(
    data: WindowData, parameters: ModelParameters, posterior: CellPosterior, rows: IntArray
) -> BoolArray:
    """Return the mask of the cells `rows` whose private events cover more of the genome than germline variants do.

    The events must have their full size, by the slope of the measured change on the decoded one. Bias that crosses
    half a copy is decoded as an event too, but then measures less than a copy.
    """
    total_copies = np.append(parameters.hmm.genotypes.total_copies, np.nan).astype(np.float32)
    is_clear = np.empty(len(rows), bool)
    for block in get_row_blocks(len(rows), len(data.exposure)):
        cells = rows[block]
        node_copies = total_copies[parameters.tree.profiles[posterior.labels[cells]]]
        decoded_change = np.nan_to_num(total_copies[posterior.genotypes[cells]] - node_copies)
        measured_change = np.nan_to_num(data.depth[cells] * posterior.scale[cells, None] - node_copies)
        slope = data.average_windows(measured_change * decoded_change) / (
            data.average_windows(decoded_change**2) + 1e-9
        )
        is_large = data.average_windows(decoded_change != 0) > GENOME.max_altered_fraction
        is_clear[block] = is_large & (slope > QC.min_clear_event_size)
    return is_clear
