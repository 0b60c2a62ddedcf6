"""The patient's sex in a cohort that may hold cells of other individuals, and the evidence that a cell is foreign.

The patient is the individual whose tumour is in the cohort. "Male" and "Y" stand for ZW and W too.
Axes: N cells, W windows, A autosomes.
"""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.germline import are_flat
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.genome.sex import compute_autosome_means, compute_row_medians, is_heterogametic


def is_patient_heterogametic(depth: FloatArray, layout: GenomeLayout) -> bool | None:
    """Return whether the patient is XY, given the cells' relative `depth` [N, W]; None if it is undetermined.

    A Y in the tumour means a male. A tumour with two X and no Y means a female, unless the cells with a Y are too many
    for controls and no other cell is female. In any other case the majority of the cells outside the tumour decides.
    """
    has_male_cells = is_heterogametic(depth, layout)
    if not (has_male_cells and layout.is_y_or_w.any() and layout.is_x_or_z.any() and layout.is_autosomal.any()):
        return has_male_cells
    y_depth, x_depth = (compute_row_medians(depth, columns) for columns in (layout.is_y_or_w, layout.is_x_or_z))
    has_y = y_depth > GENOME.min_y_relative_depth
    is_female = (y_depth <= GENOME.min_y_relative_depth) & (x_depth > GENOME.max_single_x_relative_depth)
    is_tumour = find_tumour_cells(compute_autosome_means(depth, layout), np.ones(len(depth), bool))
    if is_tumour.any():
        if has_y[is_tumour].mean() > GENOME.min_sex_cell_fraction:
            return True
        has_female_cells = (is_female & ~is_tumour).mean() > GENOME.min_sex_cell_fraction
        if is_female[is_tumour].mean() > 0.5 and (has_female_cells or has_y.mean() <= GENOME.max_control_fraction):
            return False
    return bool(has_y[~is_tumour].sum() >= is_female[~is_tumour].sum())


def is_y_absent_from_tumour(depth: FloatArray, layout: GenomeLayout) -> bool:
    """Return whether the cells with relative `depth` [N, W] include a tumour, and only other cells have a Y."""
    if not (layout.is_y_or_w.any() and layout.is_autosomal.any()):
        return False
    has_y = compute_row_medians(depth, layout.is_y_or_w) > GENOME.min_y_relative_depth
    is_tumour = find_tumour_cells(compute_autosome_means(depth, layout), np.ones(len(depth), bool))
    return bool(has_y.any() and is_tumour.any() and has_y[is_tumour].mean() <= GENOME.min_sex_cell_fraction)


def compute_y_log_odds(
    depth: FloatArray, unit_variance: FloatArray, exposure: FloatArray, layout: GenomeLayout
) -> FloatArray:
    """Return the [N] log-likelihood ratio that a cell has a Y, and so is foreign to a female patient.

    `depth` [N, W] has the variance `unit_variance` [N] at depth 1 and `exposure` [W] 1. The null hypothesis is the
    depth that mismapped reads give Y in most cells. A cell that shares the events of a tumour without Y is not foreign.
    """
    if not (layout.is_y_or_w.any() and layout.is_autosomal.any()):
        return np.zeros(len(depth))
    y_depth, threshold = compute_row_medians(depth, layout.is_y_or_w), GENOME.min_y_relative_depth
    lacks_y = y_depth <= threshold
    if not lacks_y.any():
        return np.zeros(len(depth))
    excess = y_depth - np.median(y_depth[lacks_y])
    variance = np.maximum(unit_variance * np.fmax(y_depth, threshold) / exposure[layout.is_y_or_w].sum(), 1e-9)
    log_odds = np.nan_to_num(2 * threshold * (excess - threshold) / variance)  # of the means 2 * threshold and 0
    if (log_odds > 0).any():
        is_tumour = find_tumour_cells(compute_autosome_means(depth, layout), lacks_y)
        log_odds[is_tumour] = np.minimum(log_odds[is_tumour], 0)
    return np.asarray(log_odds)


def find_tumour_cells(autosome_means: FloatArray, is_candidate: BoolArray) -> BoolArray:
    """Return the [N] mask of cells that are nearer to the median aneuploid cell of `is_candidate` [N] than to flat.

    `autosome_means` [N, A] is relative depth. No cell is selected if the aneuploid cells share no event.
    """
    weights, no_cells = np.ones(autosome_means.shape[1]), np.zeros(len(autosome_means), bool)
    min_cell_count = max(GENOME.min_tumour_cell_count, GENOME.min_sex_cell_fraction * len(autosome_means))
    is_aneuploid = is_candidate & ~are_flat(autosome_means, weights)
    if is_aneuploid.sum() < min_cell_count:
        return no_cells
    means = np.where(np.isnan(autosome_means), 1, autosome_means)
    consensus = np.median(means[is_aneuploid], axis=0)
    if are_flat(consensus[None], weights)[0]:
        return no_cells
    deviation = consensus - consensus.mean()
    is_tumour = means @ deviation > deviation @ deviation / 2
    return is_tumour if is_tumour.sum() >= min_cell_count else no_cells
