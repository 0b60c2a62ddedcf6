"""Tests of the estimate of extra-Poisson variance, on gamma-Poisson counts."""

import numpy as np
import pytest

from copymix_cli.preprocess.overdispersion import Overdispersion, estimate_baseline_dispersion, estimate_overdispersion

BIN_COUNT = 1000
ONES, IS_FIRST = np.ones(BIN_COUNT), np.arange(BIN_COUNT) == 0


def estimate_from_counts(dispersion, mean_count=50, depth=ONES, exposure=ONES, is_contig_start=IS_FIRST):
    """Return the dispersions and standard errors of 100 simulated cells."""
    rng = np.random.default_rng(0)
    factor = rng.gamma(1 / dispersion, dispersion, (100, BIN_COUNT)) if dispersion else np.ones((100, BIN_COUNT))
    observed = rng.poisson(mean_count * factor * exposure * np.nan_to_num(depth)) / (mean_count * exposure) + 0 * depth
    return estimate_overdispersion(observed, exposure, is_contig_start, np.full(100, 1 / mean_count))


@pytest.mark.parametrize(("dispersion", "mean_count"), [(0, 50), (0.1, 50), (0, 0.15)])
def test_dispersion_is_recovered_and_its_standard_error_is_not_too_small(dispersion, mean_count):
    estimate, standard_error = estimate_from_counts(dispersion, mean_count)
    assert estimate.mean() == pytest.approx(dispersion, abs=0.04 * (dispersion + 1 / mean_count))
    assert 0.85 < standard_error.mean() / estimate.std() < 2


@pytest.mark.parametrize(
    "options",
    [
        {"exposure": np.tile([0.2, 1], BIN_COUNT // 2)},
        {"depth": np.tile([0.5, 0.5, 1.5, 1.5], BIN_COUNT // 4), "is_contig_start": np.arange(BIN_COUNT) % 2 == 0},
        {"depth": np.where(np.arange(BIN_COUNT) % 200 == 50, 4, 1)},
        {"depth": np.where(np.arange(BIN_COUNT) < 500, np.nan, 1)},
    ],
    ids=["uneven exposure", "steps between contigs", "focal events", "missing bins"],
)
def test_poisson_cell_has_no_dispersion(options):
    assert estimate_from_counts(0, **options)[0].mean() == pytest.approx(0, abs=0.008)


def test_amplicon_does_not_outweigh_the_genome():
    depth = np.where(np.arange(BIN_COUNT) < 10, 200, 1)
    assert estimate_from_counts(0.05, depth=depth)[0].mean() == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize(
    ("dispersion", "standard_error", "baseline", "expected"),
    [(0.05, 0, 0, True), (0.02, 0, 0, False), (0.05, 0.02, 0, False), (0.3, 0, 0.1, False), (0.5, 0, 0.1, True)],
)
def test_noisy_cell_is_far_above_its_baseline_and_significantly_so(dispersion, standard_error, baseline, expected):
    assert Overdispersion(np.array([dispersion]), np.array([standard_error])).is_noisy(baseline)[0] == expected


def test_baseline_is_the_median_of_the_good_cells_of_each_library():
    dispersion = np.array([0.01, 0.02, 0.03, 0.5, 0.5, 0.5, 0.5, 0.2, 0.2, -0.05, -0.05])
    baseline = estimate_baseline_dispersion(dispersion, np.repeat(["a", "b", "c"], [7, 2, 2]))
    assert baseline == pytest.approx([0.02] * 7 + [0.2] * 2 + [0] * 2)
