"""Tests of the likelihood of allelic imbalance at each ploidy."""

import numpy as np
import pytest

from copymix_cli.ploidy.allelic_fit import compute_allelic_log_likelihood


def score_imbalance(imbalance, ploidies, length=40, read_count=1000.0, depth=1.0, loh_imbalance=0.97):
    """Return the log-likelihood of a first segment of `length` among 400 windows.

    The last 200 windows are four segments with LOH, which show that phasing works, and fit every ploidy equally.
    """
    is_inside, has_loh = np.arange(400) < length, np.arange(400) >= 200
    return compute_allelic_log_likelihood(
        np.select([is_inside, has_loh], [np.resize(imbalance, 400), loh_imbalance]),
        np.select([is_inside, has_loh], [read_count, 1000]),
        1,
        np.select([is_inside, has_loh], [depth, 0.1], 1),
        np.isin(np.arange(400), [0, length, 200, 250, 300, 350]),
        np.array(ploidies, float),
    )


@pytest.mark.parametrize("imbalance", [0.48, -0.48, [0.48, -0.48]])
def test_three_to_one_imbalance_favours_four_copies_in_either_phase(imbalance):
    diploid, tetraploid = score_imbalance(imbalance, [2, 4])
    assert tetraploid - diploid > 5


def test_attenuated_imbalance_fits_as_well_as_the_full_one():
    assert score_imbalance(0.35, [4], loh_imbalance=0.7) == pytest.approx(score_imbalance(0.48, [4]), abs=0.5)


def test_balance_is_only_weak_evidence_against_an_odd_total():
    assert 1 < np.subtract(*score_imbalance(0, [2, 3])) < 3


def test_short_segment_is_weaker_evidence_than_a_long_one():
    log_odds = [np.subtract(*score_imbalance(0.48, [4, 2], length)) for length in (1, 5, 40, 200)]
    assert log_odds[0] < log_odds[1] / 3 < log_odds[2] / 6
    assert log_odds[3] < 12


@pytest.mark.parametrize(("imbalance", "ploidy"), [(0, 2), (0.32, 3)])
def test_high_total_is_compatible_with_any_imbalance(imbalance, ploidy):
    assert np.subtract(*score_imbalance(imbalance, [ploidy, 8])) < 1


@pytest.mark.parametrize("options", [{"read_count": 0.5}, {"depth": np.nan}])
def test_segment_with_few_reads_or_without_depth_is_ignored(options):
    assert np.ptp(score_imbalance(0.48, [2, 4], **options)) == 0
