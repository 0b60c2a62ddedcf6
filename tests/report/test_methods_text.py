"""The methods paragraph describes the steps that a fit ran, and no others."""

from dataclasses import replace

import pyarrow as pa
import pytest
from fit_factories import make_three_clone_fit, replace_columns, replace_run_metadata
from subclone_fits import SUBCLONE_FIT

from copymix_cli.report.data import ReportData
from copymix_cli.report.methods_text import build_methods_text


@pytest.fixture(scope="module")
def gc_corrected_fit():
    fit = replace_run_metadata(make_three_clone_fit(), version="0.2.0", counts="raw")
    return replace(fit, tables=fit.tables | {"gc_curves": pa.table({})})


@pytest.mark.parametrize(
    ("settings", "run_metadata", "expected_phrases", "absent_phrases"),
    [
        ({}, {}, ["at least 500 reads", "GC curve", "events of its own", "default rule", "2 noisy"], ["wave", "allel"]),
        ({}, {"counts": "corrected"}, ["corrected values"], ["500 reads", "GC curve"]),
        ({}, {"counts": "with bias", "waves": 2}, ["the input gave", "2 waves"], ["GC curve"]),
        ({"min_cells": 7, "max_clones": 3}, {}, ["at least 7 cells in a clone and at most 3"], ["default rule"]),
        ({}, {"labels": "clones.tsv"}, ["members were given"], ["agglomerative", "most probable"]),
        ({"sex": "male"}, {"sex": "male", "genome": "hg38"}, ["given as male", "from the bins as hg38"], []),
        ({"ploidy": [3, 4]}, {"metadata": {"given_ploidy": ""}}, ["between 3 and 4", "for single cells"], []),
        ({"min_cells": 7}, {"version": "0.1.0"}, ["robust model", "7 cells", "500 reads"], ["its own", "subclone"]),
        ({"model": "paper"}, {}, ["published", "seed 11"], ["500 reads", "GC curve", "its own"]),
    ],
)
def test_text_depends_on_settings_and_run_metadata(
    gc_corrected_fit, settings, run_metadata, expected_phrases, absent_phrases
):
    text = build_methods_text(ReportData.from_fit(replace_run_metadata(gc_corrected_fit, settings, **run_metadata)))
    assert [phrase for phrase in expected_phrases + absent_phrases if phrase in text] == expected_phrases


def test_text_mentions_allele_counts_and_subclones():
    text = build_methods_text(ReportData.from_fit(replace_run_metadata(SUBCLONE_FIT, version="0.2.0")))
    assert "likelihood of read depth and allele counts" in text
    assert "2 clones with 2 subclones" in text


def test_text_reports_override_rules_and_clustering_of_groups(gc_corrected_fit):
    text = build_methods_text(ReportData.from_fit(gc_corrected_fit))
    assert "Heuristic rules could override this likelihood" in text
    assert "merged into clones by agglomerative clustering" in text
    assert "was called as changes" not in text  # the fit has neither subclones nor cell calls


@pytest.mark.parametrize("unassigned_status", ["replicating", "outlier"])
def test_text_names_the_reference_profile_of_cell_calls(unassigned_status):
    fit = replace_columns(SUBCLONE_FIT, "cells", status=["assigned"] * 14 + [unassigned_status])
    text = build_methods_text(ReportData.from_fit(replace_run_metadata(fit, version="0.2.0")))
    assert "Each assigned cell was called as changes from the profile of its clone or subclone" in text
    assert ("changes from the germline" in text) == (unassigned_status == "outlier")


@pytest.mark.parametrize(("fraction", "is_described"), [(0.08, True), (float("nan"), False)])
def test_background_is_described_only_if_it_was_estimated(gc_corrected_fit, fraction, is_described):
    cells = gc_corrected_fit.tables["cells"]
    tables = {"cells": cells.append_column("background", pa.array([fraction] * len(cells)))}
    text = build_methods_text(ReportData.from_fit(replace(gc_corrected_fit, tables=gc_corrected_fit.tables | tables)))
    assert ("subtracted (median 8% of a cell's reads)" in text) == is_described
