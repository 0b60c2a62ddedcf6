"""The segment matrices of a Fit."""

import numpy as np
from subclone_fits import GROUP_STATES, SUBCLONE_FIT, make_fit_without_table


def test_segment_matrix_is_nan_for_masked_bins_and_unknown_names():
    actual = SUBCLONE_FIT.segment_matrix("subclone_segments", ["inner", "unknown"])
    np.testing.assert_array_equal(actual, [GROUP_STATES[2], GROUP_STATES[2] * np.nan])
    assert SUBCLONE_FIT.segment_matrix("segments", []).shape == (0, 140)


def test_segment_matrix_falls_back_to_clones_without_subclone_segments():
    actual = make_fit_without_table("subclone_segments").segment_matrix("subclone_segments", ["y.2"])
    np.testing.assert_array_equal(actual[0], GROUP_STATES[3])
