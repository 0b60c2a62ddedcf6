"""Inference of sex from the depth of the sex chromosomes. Axes: N cells or clones, W windows or bins."""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.germline import are_flat
from copymix_cli.genome.layout import GenomeLayout


def is_heterogametic(depth: FloatArray, layout: GenomeLayout) -> bool | None:
    """Return whether the rows of relative `depth` [N, W] include an XY (or ZW) individual; None if it is undetermined.

    The evidence is the depth of Y or, if the table has no Y, the depth of X in cells with flat autosomes.
    """
    if layout.is_y_or_w.any():
        return _infer_from_y(depth, layout)
    if layout.is_autosomal.all() or not layout.is_autosomal.any():
        return None
    return _infer_from_flat_cells(depth, layout)


def _infer_from_y(depth: FloatArray, layout: GenomeLayout) -> bool | None:
    """Return True if over `min_sex_cell_fraction` of the cells have a Y; else False if as many have two X, or the
    table has no X; else None.
    """
    has_y = _compute_observed_medians(depth, layout.is_y_or_w) > GENOME.min_y_relative_depth
    if has_y.mean() > GENOME.min_sex_cell_fraction:
        return True
    if not layout.is_x_or_z.any():
        return False
    has_two_x = _compute_observed_medians(depth, layout.is_x_or_z) > GENOME.max_single_x_relative_depth
    # With no Y and one X in every cell, a male's tumour may have lost Y, or a female's an X.
    return False if has_two_x.mean() > GENOME.min_sex_cell_fraction else None


def _infer_from_flat_cells(depth: FloatArray, layout: GenomeLayout) -> bool | None:
    """Return whether the cells with flat autosomes have one X; None if there are too few of them."""
    autosome_means = compute_autosome_means(depth, layout)
    is_flat = are_flat(autosome_means, np.ones(autosome_means.shape[1]))
    if is_flat.mean() > GENOME.min_sex_cell_fraction:
        return bool(np.nanmedian(depth[is_flat][:, layout.is_x_or_z]) < GENOME.max_single_x_relative_depth)
    return None


def compute_autosome_means(depth: FloatArray, layout: GenomeLayout) -> FloatArray:
    """Return the [N, autosomes] mean of `depth` [N, W] on each autosome."""
    autosomes = np.unique(layout.chromosome[layout.is_autosomal])
    return np.transpose([depth[:, layout.chromosome == name].mean(axis=1) for name in autosomes])


def compute_row_medians(depth: FloatArray, is_selected: BoolArray) -> FloatArray:
    """Return each row's [N] median over the columns `is_selected` [W], skipping NaN; NaN for a row without a value."""
    values = depth[:, is_selected]
    is_missing = np.isnan(values)
    if not is_missing.any():
        return np.median(values, axis=1)
    medians, has_value = np.full(len(values), np.nan), ~is_missing.all(axis=1)
    medians[has_value] = np.nanmedian(values[has_value], axis=1)
    return medians


def _compute_observed_medians(depth: FloatArray, is_selected: BoolArray) -> FloatArray:
    """Return `compute_row_medians` without the rows that have no value."""
    medians = compute_row_medians(depth, is_selected)
    return medians[~np.isnan(medians)]
