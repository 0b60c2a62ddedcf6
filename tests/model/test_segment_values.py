"""Tests of the special cases of `model.segmentation`, beyond the optimality that test_segmentation.py checks."""

import numpy as np
import pytest

from copymix_cli.model.segmentation import segment_values

IS_FIRST = np.arange(40) == 0


@pytest.mark.parametrize(("z_score", "expected"), [(3.5, [0]), (4.5, [0, 20])])
def test_step_is_a_breakpoint_from_four_standard_errors(z_score, expected):
    values = np.repeat([0, z_score * np.sqrt(2 / 20)], 20)
    assert segment_values(values, np.ones(40), IS_FIRST)[0].tolist() == expected


def test_contig_without_precision_is_a_segment_with_a_finite_mean():
    starts, mean, precision = segment_values(np.ones(40), np.repeat([1.0, 0.0], 20), np.arange(40) % 20 == 0)
    assert (starts.tolist(), precision.tolist()) == ([0, 20], [20, 0])
    assert np.isfinite(mean).all()
