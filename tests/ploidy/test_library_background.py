"""Tests of `ploidy.background`: the score of one group, and how the scores of groups are combined."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import CONSTRAINTS, DIPLOID, WINDOW_COUNT, make_data, make_profile

from copymix_cli.ploidy import background
from copymix_cli.ploidy.background import BACKGROUND_GRID, estimate_library_backgrounds

ANEUPLOID = make_profile((0, 40, 1), (40, 80, 3), (80, 100, 4), (100, 110, 0))
AMBIGUOUS = make_profile((0, 60, 3), base=5)  # the same depth as 1 and 2 copies with a background of 1 / 4.4


def estimate_background(profile, fraction, constraints=CONSTRAINTS):
    """Return the estimate for one library whose cells have `profile` [W] and the background `fraction`."""
    data = make_data([fraction + (1 - fraction) * profile / profile.mean()] * 10, 0.03)
    backgrounds = estimate_library_backgrounds(data, [np.arange(10)], np.zeros(10, int), constraints)
    return None if backgrounds is None else backgrounds[0]


def combine_groups(monkeypatch, groups):
    """Return each library's background. Each of `groups` is (library, cell count, mean and SD of a Gaussian score)."""
    libraries, cell_counts, means, sds = map(np.array, zip(*groups, strict=True))
    labels = np.repeat(np.arange(len(groups)), cell_counts)
    scores = -(((BACKGROUND_GRID - means[:, None]) / sds[:, None]) ** 2) / 2
    monkeypatch.setattr(background, "_compute_background_scores", lambda _data, rows, _: scores[labels[rows[0]]])
    clusters = [np.flatnonzero(labels == label) for label in range(len(groups))]
    backgrounds = estimate_library_backgrounds(
        make_data([DIPLOID] * len(labels)), clusters, libraries[labels], CONSTRAINTS
    )
    return backgrounds[np.unique(libraries[labels], return_index=True)[1]]


@pytest.mark.parametrize("fraction", [0, 0.15])
def test_background_of_an_aneuploid_library_is_recovered(fraction):
    assert estimate_background(ANEUPLOID, fraction) == pytest.approx(fraction, abs=0.01)


def test_flat_library_has_no_estimate():
    assert estimate_background(DIPLOID, 0.15) is None


def test_floor_of_one_whole_copy_is_not_background():
    profile = make_profile((0, 40, 3), (40, 80, 7), (80, 100, 4), (100, 120, 6), base=5)
    assert estimate_background(profile, 0) < 0.02  # one copy fewer everywhere would fit a background of 0.2


def test_sex_chromosomes_show_the_background_of_flat_autosomes():
    constraints = replace(CONSTRAINTS, is_ploidy_window=np.arange(WINDOW_COUNT) < 160)
    profile = make_profile((160, 180, 1), (180, 200, 0))
    assert estimate_background(profile, 0.15, constraints) == pytest.approx(0.15, abs=0.02)


def test_ploidy_prior_prefers_a_diploid_with_background_to_a_polyploid_without():
    assert estimate_background(make_profile((0, 20, 3)), 0.2) == pytest.approx(0.2, abs=0.025)


def test_ploidy_bounds_decide_between_a_background_and_a_higher_ploidy():
    assert estimate_background(AMBIGUOUS, 0) == pytest.approx(1 / 4.4, abs=0.015)
    assert estimate_background(AMBIGUOUS, 0, replace(CONSTRAINTS, tumour_bounds=(4, 5))) < 0.01


def test_sizes_of_private_events_decide_between_a_background_and_a_higher_ploidy():
    starts = range(62, 192, 13)
    copies = [make_profile((start, start + 5, 4), (start + 7, start + 12, 6), base=AMBIGUOUS) for start in starts]
    backgrounds = estimate_library_backgrounds(make_data(copies, 0.03), [np.arange(10)], np.zeros(10, int), CONSTRAINTS)
    assert backgrounds[0] < 0.01


def test_peak_is_interpolated_between_grid_points(monkeypatch):
    assert combine_groups(monkeypatch, [(0, 5, 0.11, 0.005)]) == pytest.approx([0.11], abs=1e-3)


@pytest.mark.parametrize("group_count", [1, 4])
def test_prior_lowers_a_weak_estimate_however_many_groups_repeat_it(monkeypatch, group_count):
    # An exponential prior of mean 0.1 shifts a Gaussian's mode by its variance / 0.1.
    assert combine_groups(monkeypatch, [(0, 5, 0.2, 0.1)] * group_count) == pytest.approx([0.1])


def test_groups_are_weighted_by_cell_count(monkeypatch):
    assert combine_groups(monkeypatch, [(0, 9, 0.1, 0.005), (0, 1, 0.2, 0.005)]) == pytest.approx([0.11], abs=1e-3)


def test_only_the_largest_groups_are_scored(monkeypatch):
    groups = [(0, 4, 0.2, 0.005)] + [(0, 5, 0.1, 0.005)] * 4
    assert combine_groups(monkeypatch, groups) == pytest.approx([0.1], abs=1e-3)


@pytest.mark.parametrize(("sd", "expected"), [(0.05, 0.05), (0.02, 0.146)])
def test_library_has_the_background_of_the_cohort_unless_its_cells_contradict_it(monkeypatch, sd, expected):
    groups = [(0, 50, 0.05, 0.005), (1, 2, 0.15, sd), (1, 2, 0.15, sd)]
    assert combine_groups(monkeypatch, groups) == pytest.approx([0.05, expected], abs=1e-3)


def test_library_beyond_the_maximum_group_count_has_the_background_of_the_cohort(monkeypatch):
    groups = [(library, 2, 0.05, 0.005) for library in range(32)] + [(32, 1, 0.15, 0.005)]
    assert combine_groups(monkeypatch, groups)[-1] == pytest.approx(0.05, abs=1e-3)
