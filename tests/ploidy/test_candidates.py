"""Tests of the candidates that `ploidy.estimation` reports, and of how `ploidy.joint` links groups."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import CONSTRAINTS, DIPLOID, HMM, SUBCLONE, TUMOUR, make_data, make_profile

from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.estimation import estimate_ploidies
from copymix_cli.ploidy.joint import compute_ploidy_max_marginals
from copymix_cli.ploidy.relative_profile import estimate_relative_profile

GRID = CONSTRAINTS.grid
UNRELATED = make_profile((85, 95, 3), (145, 155, 1), (165, 175, 3), (185, 195, 1))


def estimate_groups(profiles, constraints=CONSTRAINTS):
    groups = np.arange(3 * len(profiles)).reshape(-1, 3)
    return estimate_ploidies(make_data(np.repeat(profiles, 3, axis=0), 0.03), groups, constraints)


def score_groups(profiles, known_ploidies, cell_counts=(3, 3, 3)):
    """Return the [K, P] joint scores. Each group's own score peaks at its `known_ploidies`, or is flat for None."""
    relative_profiles = [
        estimate_relative_profile(
            make_data([copies] * count, 0.03), np.arange(count), CONSTRAINTS.is_ploidy_window, GRID
        )
        for copies, count in zip(profiles, cell_counts, strict=False)
    ]
    scores = np.array([-1e4 * np.log(GRID / ploidy) ** 2 if ploidy else 0 * GRID for ploidy in known_ploidies])
    return compute_ploidy_max_marginals(relative_profiles, scores, GRID, HMM.contigs.is_contig_start)


def infer_ploidies(profiles, known_ploidies, cell_counts=(3, 3, 3)):
    return GRID[score_groups(profiles, known_ploidies, cell_counts).argmax(axis=1)]


def test_candidates_are_distinct_allowed_and_sorted_by_score():
    (estimate,) = estimate_groups([TUMOUR], replace(CONSTRAINTS, tumour_bounds=(1.5, 5)))
    assert estimate.candidates[:2] == pytest.approx([2, 4], rel=0.02)
    assert estimate.candidates.max() < 5.1
    assert (np.diff(estimate.scores) <= 0).all()


def test_further_candidate_is_included_unless_one_is_close():
    (estimate,) = estimate_groups([TUMOUR])
    assert estimate.include_ploidy(2.05) is estimate
    extended = estimate.include_ploidy(2.3)
    assert 2.3 in extended.candidates
    assert (np.diff(extended.scores) <= 0).all()


def test_wgd_is_decided_by_odd_states():
    doubled = make_profile(*[(start, start + 10, 5) for start in range(100, 200, 20)], (82, 98, 3), base=2 * TUMOUR)
    assert [estimate_groups([copies])[0].is_wgd_undecided for copies in (TUMOUR, doubled)] == [True, False]


def test_tumour_bounds_apply_to_flat_cells_only_without_a_tumour():
    constraints = replace(CONSTRAINTS, tumour_bounds=(3.5, 4.5))
    assert [e.scale for e in estimate_groups([DIPLOID, TUMOUR], constraints)] == pytest.approx([2, 4], rel=0.03)
    assert estimate_groups([DIPLOID], constraints)[0].scale >= 3.45


@pytest.mark.parametrize("cell_counts", [(9, 3), (3, 9)])
def test_relative_takes_the_scale_of_a_known_group_at_its_own_mean_copy_number(cell_counts):
    relative = make_profile((100, 115, 5), (120, 135, 5), base=2 * TUMOUR)
    assert infer_ploidies([2 * TUMOUR, relative], [4, None], cell_counts)[1] == pytest.approx(4.15, rel=0.02)


def test_unrelated_group_does_not_take_the_scale_of_a_known_group():
    assert infer_ploidies([TUMOUR, UNRELATED], [4, None])[1] <= 2


def test_flat_groups_are_unrelated_though_they_share_bias():
    copies = make_profile((0, 100, 21), (100, 200, 19))
    assert infer_ploidies([copies, copies], [4, None], (40, 40))[1] <= 2


def test_shared_amplicon_does_not_make_groups_related():
    first, second = (make_profile((100, 101, 40), base=base) for base in (TUMOUR, UNRELATED))
    assert infer_ploidies([first, second], [4, None])[1] <= 2


def test_clear_evidence_of_a_group_overrules_its_relative():
    assert infer_ploidies([TUMOUR, SUBCLONE], [2, 3]) == pytest.approx([2, 3], rel=0.01)


def test_half_copy_steps_between_relatives_show_a_wgd():
    events = [(start + 2, start + 18, 5 - start // 10 % 4) for start in range(80, 200, 20)]
    base = make_profile((0, 20, 8), (20, 40, 2), (40, 60, 6), (60, 80, 0), base=4)
    assert infer_ploidies([base, make_profile(*events, base=base)], [None, None]) == pytest.approx([4, 4], rel=0.1)


def test_depth_in_a_shared_deletion_does_not_set_the_scale_of_a_relative():
    first, second = (np.where(np.arange(len(TUMOUR)) < 80, TUMOUR, floor) for floor in (0.05, 0.075))
    known, inferred = infer_ploidies([first, second], [3, None])
    assert inferred == pytest.approx(known, rel=0.04)


@pytest.mark.parametrize("group_count", [1, 2, 3])
def test_prior_penalises_the_shared_ploidy_of_relatives_once(group_count):
    scores = score_groups([TUMOUR] * group_count, [None] * group_count)
    assert np.interp(4, GRID, scores[0]) == pytest.approx(-4, abs=0.1)


def test_wgd_between_distant_relatives_is_penalised_less_than_another_ratio():
    relative = make_profile((85, 95, 3), (105, 115, 1), (145, 155, 3), (165, 175, 1), (185, 190, 3), base=TUMOUR)
    triploid, doubled = np.interp(
        np.array([1.5, 2]) * relative.mean(), GRID, score_groups([TUMOUR, relative], [2, None])[1]
    )
    assert triploid < -15 < doubled < -4


def test_wgd_between_close_relatives_is_penalised_more():
    assert -30 < np.interp(4, GRID, score_groups([TUMOUR, TUMOUR], [2, None])[1]) < -15


def test_wgd_is_undecided_if_only_a_relative_supports_it():
    cell_bounds = np.repeat([[3.9, 4.1], [np.nan, np.nan]], 3, axis=0)
    _, estimate = estimate_groups([TUMOUR, TUMOUR], replace(CONSTRAINTS, cell_bounds=cell_bounds))
    assert estimate.candidates[0] == pytest.approx(4, rel=0.02)
    assert estimate.grid_scores[GRID < 3].max() < -PLOIDY.decisive_log_odds_nats
    assert estimate.is_wgd_undecided


def test_wgd_that_a_relative_rules_out_is_decided():
    copies = make_profile((100, 120, 5), (140, 160, 3), base=2 * TUMOUR)
    cell_bounds = np.repeat([[1.95, 2.05], [np.nan, np.nan]], 3, axis=0)
    _, estimate = estimate_groups([copies, copies], replace(CONSTRAINTS, cell_bounds=cell_bounds))
    assert GRID[estimate.profile.log_likelihood.argmax()] == pytest.approx(4, rel=0.02)
    assert estimate.candidates[0] == pytest.approx(2, rel=0.03)
    assert not estimate.is_wgd_undecided
