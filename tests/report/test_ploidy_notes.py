"""The note on whether a clone's ploidy could be double or half the reported value."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from fit_factories import make_fit, make_uniform_bins, replace_columns, replace_run_metadata

from copymix_cli.report.data import ReportData
from copymix_cli.report.ploidy_notes import build_ploidy_notes


def build_note(states, score_by_ploidy, is_undecided=False, **settings):
    """Return the note of a fit with one clone of `states`, whose ploidy candidates are `score_by_ploidy`."""
    fit = make_fit(np.array([states], float), make_uniform_bins({"1": len(states)}), [0])
    candidates = pa.table(
        {"clone": ["C1"] * len(score_by_ploidy), "ploidy": [*score_by_ploidy], "score": [*score_by_ploidy.values()]}
    )
    fit = replace_columns(fit, "clones", doubling_undecided=is_undecided)
    fit = replace(fit, tables=fit.tables | {"ploidy_candidates": candidates})
    return build_ploidy_notes(ReportData.from_fit(replace_run_metadata(fit, settings, version="0.2.0")))["C1"]


def test_decisive_score_rules_out_the_double():
    assert build_note([1, 2, 2, 3], {2: 0, 4.1: -80}) == "No. Twice the ploidy (4.0) scores 80.0 log units worse."


def test_inconclusive_score_is_compared_with_the_threshold():
    note = build_note([1, 2, 2, 3], {2: 0, 4: -5}, is_undecided=True)
    assert note.endswith("worse, short of the 12 that would settle it.")


def test_flat_profile_is_diploid_by_assumption():
    assert build_note([2, 2, 2, 2], {2: 0, 4: -5}, is_undecided=True).endswith("diploid by assumption.")


def test_undecided_ploidy_with_decisive_scores_is_attributed_to_related_clones():
    assert build_note([2, 4, 4, 6], {4: 0, 2: -20}, is_undecided=True).endswith("only its relatives do.")


def test_given_ploidy_is_reported_as_not_tested():
    assert build_note([1, 2, 2, 3], {2: 0}, ploidy=[2, 2]).startswith("Not tested.")


def test_candidate_at_the_grid_limit_is_not_reported_as_the_double():
    note = build_note([4, 4, 4, 5], {4.25: 0, 8: -100, 2.1: -60})
    assert "(8.5) was never scored" in note
    assert "(2.1) scores 60.0" in note
    assert "25% of its autosomes" in note
