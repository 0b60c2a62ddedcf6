"""The arm table, on fits with known states."""

from dataclasses import replace

import numpy as np
from fit_factories import make_fit, make_uniform_bins
from subclone_fits import SUBCLONE_FIT
from summary_helpers import get_rows

from copymix_cli.summaries.arms import build_arm_table


def test_arm_table_has_one_row_per_contig_if_the_build_is_unknown(caplog):
    table = build_arm_table(SUBCLONE_FIT).query("chr != 'X'")
    assert get_rows(table, "chr", "arm", "clone", "state", "gain_share", "loss_share") == [
        ["1", None, "x", 2, 0.6, 0],  # 30 of its 59 called bins
        ["1", None, "y.2", 4, 0.25, 0],
        ["2", None, "x", 1, 0, 1],
        ["2", None, "y.2", 2, 0, 1],
    ]
    assert "whole contig" in caplog.text


def test_arms_are_split_at_the_centromere():
    states = np.full((1, 146 + 107), 2.0)
    states[0, 45:146], states[0, 146 : 146 + 19] = 5, np.nan  # 8q is gained, and 14p is masked
    fit = make_fit(states, make_uniform_bins({"8": 146, "14": 107}), [0, 0])
    table = build_arm_table(replace(fit, run=fit.run | {"settings": {"genome": "hg19"}}))
    assert get_rows(table, "chr", "arm", "state", "copy") == [
        ["8", "p", 2, 2.01],
        ["8", "q", 5, 5.01],
        ["14", "q", 2, 2.01],
    ]
