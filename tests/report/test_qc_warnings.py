"""The warnings that clones are unstable, or confounded with depth or sample."""

import numpy as np
import pytest
from fit_factories import make_fit, make_three_clone_fit, make_uniform_bins, replace_columns

from copymix_cli.report.data import ReportData
from copymix_cli.report.qc_warnings import collect_qc_warnings


def test_low_stability_gives_a_warning():
    fit = replace_columns(make_three_clone_fit(), "clones", stability=[0.9, 0.55, np.nan])
    (warning,) = collect_qc_warnings(ReportData.from_fit(fit))
    assert warning.startswith("Low stability: C2 (0.55). ")


@pytest.mark.parametrize(
    ("fit_options", "expected_prefixes"),
    [
        ({}, []),
        ({"samples": ["a", "b"] * 15}, []),
        ({"samples": ["a"] * 12 + ["b"] * 18}, ["Clones follow the sample"]),
        ({"names": [f"S-L{cell < 12:d}-R01-C{cell:02}" for cell in range(30)]}, ["Clones follow the sample"]),
        (
            {"read_counts": [90_000] * 12 + [10_000] * 18},
            ["Clones follow depth: the median reads of a cell are 90,000 in C1"],
        ),
    ],
)
def test_confounding_with_sample_or_depth_gives_a_warning(fit_options, expected_prefixes):
    warnings = collect_qc_warnings(ReportData.from_fit(make_three_clone_fit(**fit_options)))
    assert len(warnings) == len(expected_prefixes)
    assert all(map(str.startswith, warnings, expected_prefixes, strict=True))


def test_depth_proportional_to_ploidy_gives_no_warning():
    states = np.repeat([[2.0], [4.0]], 4, axis=1)
    fit = make_fit(states, make_uniform_bins({"1": 4}), [0, 1] * 30, read_counts=[1000, 2000] * 30)
    assert collect_qc_warnings(ReportData.from_fit(fit)) == []
