"""The clone fraction table, on fits with known states."""

import numpy as np
import pandas as pd
from fit_factories import make_three_clone_fit
from statsmodels.stats.proportion import proportion_confint
from subclone_fits import SUBCLONE_FIT
from summary_helpers import get_rows

from copymix_cli.summaries.fractions import build_fraction_table


def test_fraction_table_has_wilson_intervals_and_s_phase_fractions():
    table = build_fraction_table(SUBCLONE_FIT)
    assert get_rows(table, "sample", "clone", "cells", "fraction", "s_phase_cells", "s_phase_share") == [
        ["p", "x", 5, 1, 1, 0.1667],
        ["p", "y.2", 0, 0, 0, None],
        ["q", "x", 5, 0.5556, 0, 0],
        ["q", "y.2", 4, 0.4444, 0, 0],
    ]
    expected = proportion_confint(table.cells.to_numpy(), np.array([5, 5, 9, 9]), method="wilson")
    np.testing.assert_allclose(table[["low", "high"]].T, expected, atol=1e-4)


def test_subclone_cell_counts_include_descendants():
    table = build_fraction_table(SUBCLONE_FIT, subclones=True).query("sample == 'p'")
    assert get_rows(table, "cells", "s_phase_cells") == [[5, 1], [3, None], [1, None], [0, 0]]


def test_samples_fall_back_to_dlp_cell_names():
    fit = make_three_clone_fit(names=[f"SA{cell % 2}-A1-R01-C{cell:02}" for cell in range(30)])
    assert build_fraction_table(fit)["sample"].unique().tolist() == ["SA0-A1", "SA1-A1"]
    assert pd.isna(build_fraction_table(make_three_clone_fit())["sample"]).all()
