"""The metrics that compare called copy numbers with true ones."""

from statistics import multimode

import numpy as np
import pytest

from copymix_cli.core.data import Bins
from copymix_cli.evaluation.copy_number import (
    compute_concordance,
    compute_consensus_profile,
    compute_profile_metrics,
    compute_total_variation,
)

BIN_STARTS = np.tile(np.arange(6), 2) * 100 + 1
BINS = Bins(np.repeat(["1", "2"], 6), BIN_STARTS, BIN_STARTS + 99)


def parse_profile(text):
    """Return the states of `text`, which has a digit for each bin, "." for no call, and a space between contigs."""
    return np.array([-1 if character == "." else int(character) for character in text.replace(" ", "")], np.int8)


@pytest.mark.parametrize(
    ("called", "true", "margin_bins", "precision", "recall"),
    [
        ("222333 111111", "222333 222222", 0, 1, 1),  # a contig boundary is not a breakpoint
        ("223333 222222", "222333 222222", 0, 0, 0),
        ("223333 222222", "222333 222222", 1, 1, 1),
        ("224533 222222", "222333 222222", 1, 1 / 3, 1),  # a true breakpoint is matched only once
        ("222223 222222", "222222 233333", 9, 0, 0),  # no match crosses contigs
        ("22..33 22..22", "222333 222222", 0, 1, 1),  # uncalled bins neither add nor remove a breakpoint
        ("222222 222222", "222333 222222", 1, None, 0),
    ],
)
def test_breakpoint_precision_and_recall(called, true, margin_bins, precision, recall):
    metrics = compute_profile_metrics([(parse_profile(called), parse_profile(true))], BINS, margin_bins)
    assert (metrics["breakpoint_precision"], metrics["breakpoint_recall"]) == (precision, recall)


def test_total_variation_is_scale_invariant_and_skips_uncalled_bins():
    assert compute_total_variation(parse_profile("1122"), parse_profile("2244")) == 0
    assert compute_total_variation(parse_profile("22.0"), parse_profile("1390")) == 0.25


def test_consensus_and_concordance_skip_uncalled_bins():
    truth = np.array([parse_profile("22.3"), parse_profile("21.3"), parse_profile("11..")])
    calls = parse_profile("2.23")[None]
    assert list(compute_consensus_profile(truth, np.arange(3))) == [2, 1, -1, 3]
    assert compute_concordance(calls.__getitem__, np.zeros(3, int), truth, np.arange(3)) == 4 / 5


@pytest.mark.parametrize("seed", range(5))
def test_consensus_is_the_lowest_modal_state(seed):
    rng = np.random.default_rng(seed)
    truth, rows = rng.choice([-1, 0, 2, 300], (9, 40)).astype(np.int16), rng.permutation(9)[: seed + 1]
    expected = [min(multimode(column[column >= 0].tolist()), default=-1) for column in truth[rows].T]
    assert compute_consensus_profile(truth, rows).tolist() == expected
