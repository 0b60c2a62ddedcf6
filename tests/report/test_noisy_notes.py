"""The note on a noisy cell names the score that is over its limit."""

import pytest
from fit_factories import make_three_clone_fit, replace_columns, replace_run_metadata

from copymix_cli.pipeline.constants import get_constants
from copymix_cli.report.data import ReportData
from copymix_cli.report.noisy_notes import build_noisy_notes


@pytest.mark.parametrize(
    ("noise", "misfit", "constants", "expected"),
    [
        (0.5, 0.1, get_constants(), "Its noise, 0.50, is over the limit for its sample, about 0.40."),
        (0.2, 0.9, get_constants(), "Its misfit, 0.90 copies, is over the limit of about 0.60. No whole"),
        (0.3, 0.5, get_constants(), "Its misfit, 0.50 copies, is over the limit of about 0.60 only once its scatter"),
        (0.5, 0.9, None, ""),
    ],
    ids=["noise", "misfit", "both together", "earlier release"],
)
def test_note_gives_the_score_and_its_limit(noise, misfit, constants, expected):
    fit = replace_columns(make_three_clone_fit(), "cells", noise=[0.2] * 28 + [noise] * 2, misfit=misfit)
    fit = replace_run_metadata(replace_columns(fit, "clones", ploidy=2.0), constants=constants)
    notes = build_noisy_notes(ReportData.from_fit(fit))
    assert notes[-1].startswith(expected)
    assert (notes != "").sum() == (2 if expected else 0)
