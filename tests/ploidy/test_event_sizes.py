"""Tests of the ploidy likelihood from the sizes of private events."""

import numpy as np

from copymix_cli.ploidy.event_sizes import compute_event_size_log_likelihood


def test_ploidy_with_undetectable_single_copy_events_is_not_favoured():
    sizes, errors = np.random.default_rng(0).normal(0.22, 0.04, 60).clip(0.15), np.full(60, 0.028)
    ploidies = 2 ** np.linspace(0, 3, 169)
    tetraploid_score, octoploid_score = compute_event_size_log_likelihood(sizes, errors, ploidies)[[112, 168]]
    assert octoploid_score <= tetraploid_score + 1e-6


def test_events_of_two_undetectable_copies_do_not_favour_the_doubled_ploidy():
    """Conditional on detection, events of two copies have the whole density where those of one are undetectable."""
    ploidies = 2 ** np.linspace(0, 3, 169)
    scores = compute_event_size_log_likelihood(np.full(40, 0.25), np.full(40, 0.045), ploidies, two_copy_odds=1)
    assert scores[ploidies > 4.5].max() <= scores[ploidies <= 4.5].max()
    assert (scores[124:] <= scores[68:-56] + 1e-6).all()  # 56 grid points are one doubling
