"""The ploidies that are allowed, and their prior. Axes: N cells, W windows, P ploidies."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.ploidy.config import PLOIDY

LOG_ZERO = -1e6  # finite, so that scores can be subtracted


@dataclass(frozen=True)
class PloidyConstraints:
    """The definition of ploidy, and the user's bounds on it."""

    is_ploidy_window: BoolArray  # [W] the windows whose mean copy number is the ploidy: the autosomes
    max_copy_number: int
    tumour_bounds: tuple[float, float] | None = None  # for every clone that is not flat
    cell_bounds: FloatArray | None = None  # [N, 2] for each cell's clone; NaN where none is given

    def select_cells(self, rows: IntArray) -> PloidyConstraints:
        """Return the constraints of the cells `rows`."""
        return self if self.cell_bounds is None else replace(self, cell_bounds=self.cell_bounds[rows])

    @cached_property
    def default_bounds(self) -> FloatArray:
        """[2] the bounds where the user gives none."""
        return np.minimum(PLOIDY.default_range, self.max_copy_number - 0.5)

    @cached_property
    def grid(self) -> FloatArray:
        """[P] log-spaced ploidies that cover all bounds, and include 2 where they can."""
        cell_bounds = () if self.cell_bounds is None else self.cell_bounds.ravel()
        bounds = np.concatenate([self.default_bounds, self.tumour_bounds or (), cell_bounds])
        low, high = PLOIDY.grid_points_per_doubling * np.log2([np.nanmin(bounds) / 2, np.nanmax(bounds) / 2])
        return 2 * 2 ** (np.arange(np.floor(low), np.ceil(high) + 1) / PLOIDY.grid_points_per_doubling)

    def get_given_bounds(self, rows: IntArray, is_normal_beside_tumour: bool) -> tuple[float, float] | None:
        """Return the user's bounds on the ploidy of the group of cells `rows`, or None if there are none."""
        given = np.empty((0, 2)) if self.cell_bounds is None else self.cell_bounds[rows]
        given = given[~np.isnan(given[:, 0])]
        if len(given):
            low, high = np.median(given, axis=0)
            return low, high
        return None if is_normal_beside_tumour else self.tumour_bounds

    def allows_ploidy(self, rows: IntArray, ploidy: float, is_normal_beside_tumour: bool = False) -> bool:
        """Test whether a called `ploidy` of the group of cells `rows` is within the user's bounds."""
        low, high = self.get_given_bounds(rows, is_normal_beside_tumour) or (0, np.inf)
        return bool(low / PLOIDY.called_ploidy_tolerance <= ploidy <= high * PLOIDY.called_ploidy_tolerance)

    def compute_log_indicator(self, rows: IntArray, is_normal_beside_tumour: bool) -> FloatArray:
        """Return [P] zero where the group of cells `rows` may have the ploidy, and `LOG_ZERO` elsewhere."""
        low, high = self.get_given_bounds(rows, is_normal_beside_tumour) or self.default_bounds
        half_step = 2 ** (0.51 / PLOIDY.grid_points_per_doubling)  # so that any interval has a grid point
        return np.where((self.grid * half_step > low) & (self.grid / half_step < high), 0, LOG_ZERO)


def compute_ploidy_log_prior(ploidies: FloatArray) -> FloatArray:
    """Return the unnormalised [P] log prior: flat from `low_ploidy` to 2, and linear on either side."""
    high_penalty = PLOIDY.penalty_per_copy_nats * np.maximum(ploidies - 2, 0)
    return -high_penalty - PLOIDY.low_ploidy_penalty_nats * np.maximum(PLOIDY.low_ploidy - ploidies, 0)


def compute_given_ploidy_log_likelihood(given_ploidy: FloatArray, node_ploidy: FloatArray) -> FloatArray:
    """Return the [K, N] log-likelihood of `given_ploidy` [N] in nodes of `node_ploidy` [K]; 0 where it is NaN."""
    max_log_ratio = np.log(PLOIDY.given_ploidy_tolerance * PLOIDY.called_ploidy_tolerance)
    is_outside = np.abs(np.log(node_ploidy[:, None] / given_ploidy)) > max_log_ratio
    return np.float32(-PLOIDY.given_ploidy_penalty_nats) * is_outside


def split_by_given_ploidy(labels: IntArray, given_ploidy: FloatArray | None) -> IntArray:
    """Return `labels` [N], with new ones where `given_ploidy` is about twice or half the cluster's median."""
    if given_ploidy is None:
        return labels
    doubling_count = np.zeros(len(labels), int)
    for label in np.unique(labels[~np.isnan(given_ploidy)]):
        rows = np.flatnonzero((labels == label) & ~np.isnan(given_ploidy))
        median = np.quantile(given_ploidy[rows], 0.5, method="lower")
        doubling_count[rows] = np.log2(given_ploidy[rows] / median).round()
    return np.unique(np.column_stack([labels, doubling_count]), axis=0, return_inverse=True)[1]


def get_baseline_profile(germline: IntArray, ploidy: float, genotypes: Genotypes) -> IntArray:
    """Return the [W] profile that a genome of `ploidy` started from: the germline, doubled if the ploidy is high."""
    return genotypes.genotype_after_wgd[germline] if ploidy > PLOIDY.min_wgd_ploidy else germline
