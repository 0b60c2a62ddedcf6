"""Tests of each reason to exclude a bin."""

from dataclasses import replace

import numpy as np
import pytest

from copymix_cli.core.data import Bins, Cohort
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.preprocess.masking import get_mask_reasons, get_usable_tracks


def get_first_reason(reads=(1, 1), bias=None, chromosome="1", blacklist_fraction=0, width=1000, **tracks):
    """Return the reason of the first of five bins, which has the given values. The other bins must be usable."""
    contig, start = np.array([chromosome, *"2222"]), 1 + 1000 * np.arange(5)
    bins = Bins(contig, start, start + np.array([width, *[1000] * 4]) - 1)
    tracks = {name: np.array([value, *[0.9] * 4]) for name, value in tracks.items()}
    reads, bias = (None if first is None else np.column_stack([first, np.ones((2, 4))]) for first in (reads, bias))
    layout = replace(annotate_bins(bins, "none"), blacklist_fraction=np.array([blacklist_fraction, 0, 0, 0, 0]))
    reasons = get_mask_reasons(Cohort(np.array(["a", "b"]), bins, reads, tracks, bias), layout)
    assert reasons[1:].tolist() == [""] * 4
    return reasons[0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"reads": (np.nan, np.nan), "map": 0}, "no_data"),
        ({"reads": (np.nan, 0)}, ""),
        ({"chromosome": "MT"}, "mitochondrial"),
        ({"gc": np.nan}, "no_gc"),
        ({"gc": -1}, "no_gc"),
        ({"gc": -1, "map": 0.8}, ""),
        ({"map": 0.4}, "low_mappability"),
        ({"map": np.nan}, "low_mappability"),
        ({"normal": 0.05}, "low_normal"),
        ({"normal": np.nan}, "low_normal"),
        ({"normal": 0.2}, ""),
        ({"bias": (np.nan, 0)}, "no_bias"),
        ({"bias": (np.nan, 1)}, ""),
        ({"blacklist_fraction": 0.6}, "unreadable"),
        ({"blacklist_fraction": 0.4}, ""),
        ({"width": 50}, "narrow"),
        ({"width": 200}, ""),
    ],
)
def test_bin_gets_its_first_mask_reason(values, expected):
    assert get_first_reason(**values) == expected


def test_missing_gc_is_interpolated_and_an_empty_track_is_dropped():
    tracks = {"gc": np.array([0.3, -1, 0.5, 0.6]), "map": np.full(4, np.nan)}
    usable_tracks = get_usable_tracks(tracks, np.array([True, True, True, False]))
    assert list(usable_tracks) == ["gc"]
    assert usable_tracks["gc"] == pytest.approx([0.3, 0.4, 0.5])
    assert tracks["gc"][1] == -1
