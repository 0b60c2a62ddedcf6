"""The sorting of a variational fit's clones, and summaries of its posterior. Axes: N cells, M bins, K clones."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.variational import updates
from copymix_cli.model.variational.cavi import CaviResult
from copymix_cli.model.variational.distributions import Dirichlet, Normal
from copymix_cli.model.variational.state import (
    AssignmentPosterior,
    ProfilePosterior,
    VariationalModel,
    VariationalPosterior,
)

MIN_RELATIVE_PRECISION = 1e-9  # of the highest; less is the rounding error of subtracting the missing values' weights


def fit_and_sort_clones(
    fit_labels: Callable[[IntArray, int], tuple[VariationalModel, CaviResult]], labels: IntArray
) -> tuple[VariationalModel, CaviResult]:
    """Return a fit from the initial `labels` [N] whose clones are non-empty and sorted by decreasing size.

    `fit_labels(labels, clone_count)` runs CAVI. It is called again without any clone that is left with no cells.
    """
    clone_count = int(labels.max()) + 1
    while True:
        model, result = fit_labels(labels, clone_count)
        log_responsibilities = result.posterior.cells.log_responsibilities
        clone_sizes = np.bincount(log_responsibilities.argmax(axis=1), minlength=clone_count)
        clone_order = np.argsort(-clone_sizes, kind="stable")[: np.count_nonzero(clone_sizes)]
        if len(clone_order) == clone_count:
            return model, replace(result, posterior=_permute_clones(result.posterior, clone_order))
        labels, clone_count = log_responsibilities[:, clone_order].argmax(axis=1), len(clone_order)


def compute_pseudobulk_copy_number(model: VariationalModel, posterior: VariationalPosterior) -> FloatArray:
    """Return the [K, M] weighted mean of each clone's cells in copies, not rounded to a state; NaN without data."""
    weighted_sum, precision = updates.compute_profile_statistics(model, posterior.cells, posterior.precision)
    has_data = precision > MIN_RELATIVE_PRECISION * precision.max()
    return np.divide(weighted_sum, precision, out=np.full_like(weighted_sum, np.nan), where=has_data)


def get_depth_only_labels(posterior: VariationalPosterior) -> IntArray:
    """Return each cell's [N] most probable clone without the likelihood of its SNV reads."""
    return (posterior.cells.log_responsibilities - posterior.snv_term.log_likelihood).argmax(axis=1)


def _permute_clones(posterior: VariationalPosterior, order: IntArray) -> VariationalPosterior:
    """Return `posterior` with every clone axis permuted by `order` [K]."""
    cells, profiles = posterior.cells, posterior.profiles
    rate = Normal(cells.rate.mean[:, order], cells.rate.variance[:, order])
    emission_mean = Normal(profiles.emission_mean.mean[order], profiles.emission_mean.variance[order])
    product_sums, moment_sums = posterior.sufficient_statistics
    return replace(
        posterior,
        cells=AssignmentPosterior(cells.responsibilities[:, order], rate, cells.log_responsibilities[:, order]),
        mixing=Dirichlet(posterior.mixing.concentration[order]),
        profiles=ProfilePosterior(
            profiles.marginals[order], profiles.transition_counts[order], emission_mean, profiles.entropy
        ),
        transitions=Dirichlet(posterior.transitions.concentration[order]),
        snv_term=replace(posterior.snv_term, log_likelihood=posterior.snv_term.log_likelihood[:, order]),
        sufficient_statistics=(product_sums[:, order], moment_sums[:, order]),
    )
