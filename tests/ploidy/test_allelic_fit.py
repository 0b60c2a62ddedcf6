"""Tests of the ploidy likelihood of allelic imbalance."""

import numpy as np
import pytest

from copymix_cli.ploidy.allelic_fit import compute_allelic_log_likelihood

CELL_COUNT, WINDOWS_PER_SEGMENT = 30, 30
TOTALS = np.repeat([1, 1, 1, 2, 2, 2, 2, 2, 3, 3], WINDOWS_PER_SEGMENT)


def compute_doubling_log_odds(segment_imbalances, cell_read_count):
    """Return the log-likelihood ratio of twice `TOTALS` over `TOTALS`."""
    scores = compute_allelic_log_likelihood(
        np.repeat(segment_imbalances, WINDOWS_PER_SEGMENT),
        np.full(len(TOTALS), CELL_COUNT * cell_read_count),
        CELL_COUNT,
        TOTALS / TOTALS.mean(),
        np.arange(len(TOTALS)) % WINDOWS_PER_SEGMENT == 0,
        TOTALS.mean() * np.array([1, 2]),
    )
    return scores[1] - scores[0]


def test_no_imbalance_anywhere_favours_no_ploidy():
    assert compute_doubling_log_odds(np.zeros(10), cell_read_count=20) == pytest.approx(0, abs=0.01)


def test_an_imbalance_that_few_reads_weakened_favours_no_ploidy():
    imbalances = [0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0, 0.1, 0.1]
    assert compute_doubling_log_odds(imbalances, cell_read_count=1) == pytest.approx(0, abs=0.01)


def test_a_true_doubling_is_still_favoured():
    imbalances = [0, 0, 0, 0.5, 0.5, 0.5, 0, 0, 0.33, 0.33]
    assert compute_doubling_log_odds(imbalances, cell_read_count=20) > 1
