"""Tests of which events `ploidy.event_sizes` counts, and of how much their sizes say."""

import numpy as np
import pytest
from engine_factories import CONSTRAINTS, HMM, make_profile

from copymix_cli.ploidy.event_sizes import compute_event_size_log_likelihood, find_significant_events

GRID = CONSTRAINTS.grid


def find_sizes(events, sd=0.05):
    """Return the event sizes of cells that each have one (start, end, size in tenths) of `events`."""
    residual = np.array([make_profile(event, base=0) for event in events]) / 10
    return find_significant_events(residual, np.full(residual.shape, sd**-2), HMM.contigs.is_contig_start)[0].tolist()


def get_log_odds(sizes, ploidy=2, other_ploidy=4, **options):
    scores = compute_event_size_log_likelihood(np.array(sizes), np.full(len(sizes), 0.02), GRID, **options)
    return np.interp(ploidy, GRID, scores) - np.interp(other_ploidy, GRID, scores)


@pytest.mark.parametrize(
    ("events", "sd", "expected"),
    [
        ([(5, 15, 5), (5, 15, -5)], 0.05, [0.5, 0.5]),
        ([(5, 15, 5), (5, 12, 5), (8, 15, 5)], 0.05, [0.5]),  # shared breakpoints
        ([(5, 6, 5)], 0.05, []),  # a single window
        ([(5, 15, 1)], 0.001, []),  # within the bias that no read count removes
        ([(5, 15, 20)], 0.5, []),  # too noisy to show an event of one copy
    ],
)
def test_only_distinct_long_and_significant_events_are_counted(events, sd, expected):
    assert find_sizes(events, sd) == pytest.approx(expected)


def test_common_event_size_is_one_copy():
    assert get_log_odds([0.48] * 20) > 12
    assert get_log_odds([0.24] * 20) < -12


def test_small_steps_of_any_size_do_not_raise_the_ploidy():
    assert get_log_odds([*0.1 + np.random.default_rng(0).exponential(0.05, 20), *[0.48] * 20]) > 5


def test_minority_of_half_copy_steps_does_not_raise_the_ploidy():
    assert get_log_odds([0.48] * 20 + [0.24] * 20) > 5


def test_one_very_large_event_has_a_bounded_effect():
    assert get_log_odds([0.24] * 20 + [0.75], 4, 2) > get_log_odds([0.24] * 20, 4, 2) - 3


def test_events_of_two_copies_are_cheaper_at_higher_odds():
    assert get_log_odds([0.48] * 20, two_copy_odds=1) < get_log_odds([0.48] * 20) / 2


def test_evidence_saturates_with_many_events():
    assert get_log_odds([0.48] * 150) == pytest.approx(get_log_odds([0.48] * 80), rel=0.01)
