"""The colours of states and samples."""

import numpy as np

from copymix_cli.report import palette

LUMA_COEFFICIENTS = (0.2126, 0.7152, 0.0722)  # of red, green and blue, from ITU-R BT.709


def test_luma_decreases_with_copy_number_from_three_copies():
    lumas = [np.dot(list(bytes.fromhex(color[1:])), LUMA_COEFFICIENTS) for color in palette.STATE_COLORS.values()]
    assert lumas[3:] == sorted(lumas[3:], reverse=True)


def test_200_samples_get_distinct_colors():
    colors = palette.assign_colors(map(str, range(200)), palette.SAMPLE_COLORS)
    assert len(set(colors.values())) == 200
