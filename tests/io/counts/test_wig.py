"""Tests of wig parsing, and of joining a track to a cohort's bins."""

import numpy as np
import pytest

from copymix_cli.core.data import Bins
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.wig import read_track_for_bins, read_wig

WIG_TEXT = "fixedStep chrom=chr2 start=1 step=700 span=700\n0.3\nfixedStep chrom=chr1 start=1 step=1000\n0.1\n-1\n0.2\n"


def create_bins(*rows):
    """Return the `Bins` of (contig, start, end) tuples."""
    return Bins(*map(np.array, zip(*rows, strict=True)))


@pytest.fixture
def wig_path(tmp_path):
    """Return the path of a file that contains WIG_TEXT."""
    (tmp_path / "gc.wig").write_text(WIG_TEXT)
    return tmp_path / "gc.wig"


def test_sections_may_have_different_steps(wig_path):
    wig_path.write_bytes(
        ("\ufeff" + WIG_TEXT + "# note\nvariableStep chrom=X span=5\n11 NA\n").replace("\n", "\r\n").encode()
    )
    track_bins, values = read_wig(wig_path)
    assert (track_bins.start.tolist(), track_bins.end.tolist()) == ([1, 1, 1001, 2001, 11], [700, 1000, 2000, 3000, 15])
    np.testing.assert_array_equal(values, [0.3, 0.1, -1, 0.2, np.nan])


def test_track_is_joined_on_contig_and_start(wig_path, caplog):
    bins = create_bins(("1", 1, 1000), ("1", 1001, 2000), ("1", 2001, 2500), ("2", 1, 1000), ("Y", 1, 1000))
    np.testing.assert_array_equal(read_track_for_bins(wig_path, bins), [0.1, np.nan, 0.2, 0.3, np.nan])
    assert "Y:1-1000" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("1", 1, 2000), ("1", 2001, 3000)], "1,000 bp are not the bins of 2,000 bp"),
        ([("1", 1, 500), ("1", 501, 1000)], "1,000 bp are not the bins of 500 bp"),
        ([("1", 1, 1000), ("1", 9001, 10000)], "ends at 3,000, but the bins run to 10,000"),
        ([("7", 1, 1000)], "no bin in common"),
    ],
)
def test_track_with_different_bins_is_rejected(wig_path, rows, message):
    with pytest.raises(CopymixError, match=message):
        read_track_for_bins(wig_path, create_bins(*rows))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n<!DOCTYPE html>\n", "line 2: expected .*fixedStep.*DOCTYPE"),
        (WIG_TEXT + "oops\n", "line 7: 'oops' is not a number"),
        (WIG_TEXT + "fixedStep chrom=3\n1\n", "line 7: expected"),
        (WIG_TEXT + "0.1 0.2\n", "line 3: expected"),
    ],
)
def test_invalid_wig_error_names_line(wig_path, text, message):
    wig_path.write_text(text)
    with pytest.raises(CopymixError, match=f"gc.wig, {message}"):
        read_wig(wig_path)
