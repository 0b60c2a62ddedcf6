"""The neutral copy number of a profile, and the fraction of its genome that differs. Axes: n profiles, M bins."""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray


def compute_autosomal_baselines(ploidy: FloatArray, clone_ploidy: FloatArray) -> FloatArray:
    """Return the [n] neutral copy number of the autosomes in profiles of `ploidy` [n].

    It is the rounded `clone_ploidy` [n], so that the cells of a clone near ploidy 2.5 have one baseline. It is doubled
    or halved for a profile that differs from its clone by a WGD. If one of the two ploidies is NaN, the other is used.
    """
    clone_ploidy = np.where(np.isnan(clone_ploidy), ploidy, clone_ploidy).clip(min=1)
    relative_wgd_count = np.round(np.log2(ploidy.clip(min=1) / clone_ploidy))
    return np.floor(clone_ploidy + 0.5) * 2 ** np.nan_to_num(relative_wgd_count)


def compute_fraction_altered(
    states: FloatArray | IntArray, clone_ploidy: FloatArray, autosomal_bases: FloatArray | IntArray
) -> FloatArray:
    """Return the [n] fraction of the called autosomal bases whose state is not the baseline; NaN without calls.

    `states` [n, M] are NaN or negative where there is no call. `clone_ploidy` [n] is NaN for a cell without a clone.
    `autosomal_bases` [M] is each bin's width, or 0 on a sex chromosome.
    """
    is_called = states >= 0
    baselines = compute_autosomal_baselines(average_over_bases(states, is_called, autosomal_bases), clone_ploidy)
    return average_over_bases(states != baselines[:, None], is_called, autosomal_bases)


def average_over_bases(
    values: FloatArray | IntArray | BoolArray, is_included: BoolArray, base_counts: FloatArray | IntArray
) -> FloatArray:
    """Return the [n] mean of `values` [n, M] where `is_included`, weighted by `base_counts` [M]; NaN if none is."""
    weights = base_counts.astype(float)
    total_weights = is_included @ weights
    return np.where(is_included, values, 0) @ weights / np.where(total_weights > 0, total_weights, np.nan)
