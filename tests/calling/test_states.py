"""Tests of the calls of amplified bins, and of segments."""

import numpy as np

from copymix_cli.calling.states import call_amplified_bins, concatenate_segments, find_state_segments


def call_amplified(copies, sd, contig_starts=(0,)):
    """Return the calls of one profile, whose states are capped at 10."""
    copies = np.array([copies], float)
    states, is_contig_start = np.minimum(copies, 10).astype(np.int16), np.isin(range(copies.size), contig_starts)
    return call_amplified_bins(states, copies, np.full_like(copies, sd), states == 10, is_contig_start)[0].tolist()


def test_amplicon_gets_its_mean_copy_number_and_is_divided_only_at_a_significant_step():
    assert call_amplified([2, 18, 22, 21, 60, 64, 2], sd=3) == [2, 20, 20, 20, 62, 62, 2]


def test_amplicons_are_called_separately_across_a_gap_or_a_contig_boundary():
    assert call_amplified([18, 2, 20, 22], sd=3, contig_starts=(0, 3)) == [18, 2, 20, 22]


def test_amplicon_is_capped_so_that_two_wgds_cannot_overflow_the_state_type():
    assert call_amplified([2, 8000, 2, 40_000], sd=3) == [2, 8000, 2, np.iinfo(np.int16).max // 4]


def test_segments_span_uncalled_bins_but_not_contigs_or_profiles():
    segments = find_state_segments(np.array([[2, -1, 2, 2, 3, -1], [-1, -1, -1, 3, 3, 3]]), np.arange(6) % 3 == 0)
    assert np.transpose(segments[:4]).tolist() == [[0, 0, 2, 2], [0, 3, 3, 2], [0, 4, 4, 3], [1, 3, 5, 3]]


def test_concatenated_segments_are_sorted_by_row():
    segments = find_state_segments(np.array([[2, 3]]), np.array([True, False]))
    joined = concatenate_segments([segments._replace(rows=segments.rows + 1), segments])
    assert (joined.rows.tolist(), joined.states.tolist()) == ([0, 0, 1, 1], [2, 3, 2, 3])
