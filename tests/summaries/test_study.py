"""The summary and the frequencies of several fits with known states."""

import subprocess
import sys
import weakref

import numpy as np
import pytest
from fit_factories import make_fit, make_uniform_bins, replace_columns, replace_run_metadata
from subclone_fits import SUBCLONE_FIT
from summary_helpers import get_rows

from copymix_cli import CopymixError, build_frequency_table, build_summary_table, save_fit
from copymix_cli.core.data import Bins
from copymix_cli.genome.baseline import compute_fraction_altered
from copymix_cli.workflows import study


def make_patient(tumour_states, cell_counts, bins):
    """Return a fit whose clones have `tumour_states`, followed by a normal clone. `cell_counts` includes that one."""
    states = np.array([*tumour_states, [2] * len(bins)], float)
    fit = make_fit(states, bins, np.repeat(range(len(states)), cell_counts))
    return replace_columns(fit, "clones", normal=np.arange(len(states)) == len(tumour_states))


FINE_PATIENT = make_patient([[3, 2, 2, 2, 1, 2], [2, 2, 2, 2, 1, np.nan]], [3, 1, 6], make_uniform_bins({"chr1": 6}))
COARSE_BINS = Bins(np.full(3, "1"), np.array([1, 1_500_001, 4_000_001]), np.array([1_500_000, 4_000_000, 6_000_000]))
COARSE_PATIENT = make_patient([[4, 5, np.nan]], [50, 1], COARSE_BINS)


@pytest.mark.parametrize(
    ("states", "clone_ploidy", "expected"),
    [
        ([2, 2, 3, 1], 2.1, 0.25),  # weighted by bases, without the sex chromosome
        ([2, -1, 3, 2], 2.1, 0.5),  # an uncalled bin is not counted
        ([4, 4, 5, 2], 2.1, 0.25),  # doubled since its clone
        ([2, 3, 3, 2], 2.4, 0.75),  # the clone's baseline, not the cell's
        ([2, 3, 3, 2], np.nan, 0.25),  # without a clone
        ([np.nan] * 4, 2.1, np.nan),
    ],
)
def test_fraction_altered(states, clone_ploidy, expected):
    fractions = compute_fraction_altered(np.array([states]), np.array([clone_ploidy]), np.array([1, 2, 1, 0]))
    np.testing.assert_equal(fractions, [expected])


def test_fraction_altered_does_not_load_pandas():
    script = "import sys, copymix_cli.genome.baseline; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_summary_averages_over_tumour_cells():
    table = build_summary_table({"patient": FINE_PATIENT})
    entropy = round(-(0.75 * np.log(0.75) + 0.25 * np.log(0.25)), 4)
    assert get_rows(table, *table.columns) == [["patient", None, 10, 0.4, 2, 1.95, 0, 0.3, None, entropy, None]]


def test_summary_follows_the_sample_order_and_uses_each_cells_calls():
    table = build_summary_table(replace_run_metadata(SUBCLONE_FIT, sample_order=["q", "p"]))
    assert get_rows(table, "sample", "cells", "clones", "wgd_fraction") == [["q", 9, 2, 0.4444], ["p", 5, 1, 0]]
    assert table["loh_fraction"][1] == round((60 * 4 + 58) / 5 / 119, 4)  # cell 0 has no copy of two of the 60 bins


def test_stored_wgd_counts_take_precedence_over_the_tree():
    fit = replace_columns(SUBCLONE_FIT, "cells", wgd_count=[2, *[0] * 10, None, None, None, None])
    assert build_summary_table(fit)["wgd_fraction"].tolist() == [0.2, 0.3333]


def test_a_sample_without_tumour_cells_has_empty_measures():
    table = build_summary_table(replace_columns(SUBCLONE_FIT, "clones", normal=True))
    assert get_rows(table, "tumour_fraction", "clones", "ploidy", "shannon_diversity") == [[0, 0, None, None]] * 2


def test_frequencies_weight_fits_equally_on_the_coarsest_bins(caplog):
    healthy = replace_columns(FINE_PATIENT, "clones", normal=True)
    table = build_frequency_table([FINE_PATIENT, COARSE_PATIENT, healthy])
    # The coarse patient's baseline is 5. The fine one's gain covers two thirds of the first coarse bin.
    assert get_rows(table, "chr", "end", "gain_fraction", "loss_fraction") == [
        ["1", 1_500_000, 0.25, 0.5],
        ["1", 4_000_000, 0, 0],
        ["1", 6_000_000, 0, 0.5],
    ]
    assert "fit3 has no tumour cells" in caplog.text


def test_only_males_count_on_y():
    patient = make_patient([[2, 2, 2, 0]], [2, 1], make_uniform_bins({"1": 3, "Y": 1}))
    table = build_frequency_table([replace_run_metadata(patient, sex=sex) for sex in ("male", "female")])
    assert table["loss_fraction"].tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("other_fit", "message"),
    [
        (replace_run_metadata(FINE_PATIENT, {"genome": "hg38"}), "fit1 is on hg19 and fit2 is on hg38"),
        (SUBCLONE_FIT, "contig 1 ends at 6,000,000 in fit1 and at 60,000,000 in fit2"),
        (make_patient([[3]], [1, 1], make_uniform_bins({"scaffold": 1})), "no contig in common"),
    ],
)
def test_frequencies_reject_mixed_builds(other_fit, message):
    with pytest.raises(CopymixError, match=message):
        build_frequency_table([replace_run_metadata(FINE_PATIENT, {"genome": "hg19"}), other_fit])


@pytest.mark.parametrize("build_table", [build_summary_table, build_frequency_table])
def test_fits_are_released_as_they_are_read(tmp_path, monkeypatch, build_table):
    save_fit(FINE_PATIENT, tmp_path / "fit", format="parquet")
    load_fit, references, live_counts = study.load_fit, [], []

    def load_and_count(source):
        live_counts.append(sum(reference() is not None for reference in references))
        references.append(weakref.ref(fit := load_fit(source)))
        return fit

    monkeypatch.setattr(study, "load_fit", load_and_count)
    build_table(dict.fromkeys("abcd", tmp_path / "fit"))
    assert max(live_counts) == 1
