"""Tests of the likelihood of segment means at each ploidy."""

import numpy as np
import pytest
from engine_factories import CONSTRAINTS

from copymix_cli.ploidy.integer_fit import (
    SegmentMeans,
    _find_modal_depth,
    _get_state_prior,
    compute_integer_fit_log_likelihood,
)

GRID = CONSTRAINTS.grid
COPIES = [2, 2, 2, 2, 2, 2, 1, 3, 3, 4]


def score_segments(copies, ploidy, lengths=None, cell_count=50, variance=1e-5):
    """Return the [P] log-likelihood of segments whose relative depth is `copies` / `ploidy`."""
    lengths = np.ones(len(copies)) if lengths is None else np.array(lengths)
    segments = SegmentMeans(
        np.array(copies) / ploidy, np.full(len(copies), variance), lengths / lengths.sum(), cell_count
    )
    return compute_integer_fit_log_likelihood(segments, GRID)


def get_log_odds(scores, ploidy, other_ploidy):
    return np.interp(ploidy, GRID, scores) - np.interp(other_ploidy, GRID, scores)


def test_lowest_ploidy_with_integer_states_is_the_most_likely():
    scores = score_segments(COPIES, 2.3)
    assert GRID[scores.argmax()] == pytest.approx(2.3, rel=0.015)
    assert get_log_odds(scores, 2.3, 4.6) > 1.5


def test_even_states_are_weak_evidence_against_a_late_wgd():
    assert 0 < get_log_odds(score_segments(COPIES * 5, 2.3), 2.3, 4.6) < 5


def test_one_long_non_integer_segment_costs_a_bounded_amount():
    assert get_log_odds(score_segments([*COPIES * 3, 2.5], 2.3, [1] * 30 + [5], cell_count=10_000), 2.3, 4.6) > -6


def test_short_segments_count_less_than_long_ones():
    copies = [*COPIES, *[2.5] * 10]
    assert get_log_odds(score_segments(copies, 2.3, [100] * 10 + [1] * 10), 2.3, 4.6) > 0
    assert get_log_odds(score_segments(copies, 2.3), 2.3, 4.6) < -5


@pytest.mark.parametrize("options", [{"cell_count": 1}, {"variance": 0.12**2}])
def test_scatter_of_a_single_cell_or_of_imprecise_segments_is_weaker_evidence(options):
    copies = np.tile(COPIES, 5) * np.random.default_rng(0).normal(1, 0.14, 50)
    reference = get_log_odds(score_segments(copies, 2.3, cell_count=10_000), 2.3, 6.9)
    assert get_log_odds(score_segments(copies, 2.3, **{"cell_count": 10_000} | options), 2.3, 6.9) > reference + 1


def test_even_states_are_expected_only_at_a_ploidy_high_enough_for_a_wgd():
    below, above = (
        score_segments([2, 2, 2, 4, 4] * 8, ploidy)[np.abs(GRID - ploidy) < 0.03].max() for ploidy in (2.7, 2.9)
    )
    assert above - below > 3


def test_segments_with_bias_still_fit_their_ploidy():
    copies = np.tile(COPIES, 5) * np.random.default_rng(0).normal(1, 0.07, 50)
    scores = score_segments(copies, 2.3, cell_count=10**6)
    assert GRID[scores.argmax()] == pytest.approx(2.3, rel=0.03)


@pytest.mark.parametrize(
    ("depth", "genome_fraction", "expected"),
    [
        ([0.7, 0.7, 0.7, 1.2], [0.1, 0.1, 0.1, 0.7], 1.2),
        ([0.8, 0.81, 1.3], [0.3, 0.3, 0.4], 0.8),
        ([0.05, 1.4, 2.1], [0.45, 0.3, 0.25], 1.4),
    ],
    ids=["by_length", "similar_depths_add", "deletion_counts_less"],
)
def test_modal_depth_is_the_most_common_outside_deletions(depth, genome_fraction, expected):
    modal_depth = _find_modal_depth(np.array(depth), np.full(len(depth), 1e-6), np.array(genome_fraction))
    assert modal_depth == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("modal_count", "expected"), [(50, 0.95), (30, 0.6), (1, 0.1)])
def test_modal_state_has_its_frequency_as_prior_but_is_never_certain_or_impossible(modal_count, expected):
    depth = np.where(np.arange(50) < modal_count, 1, 1.5)
    prior = _get_state_prior(depth, np.ones(50), modal_depth=1, grid=np.array([[2.0]]), state_count=9)[0, 0]
    assert (prior[2], prior.sum()) == pytest.approx((expected, 1))
    assert prior.min() > 0
