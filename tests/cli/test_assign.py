"""`copymix assign` and `copymix_cli.assign`."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from cohorts import (
    GC_CONTENT,
    PROFILE_A,
    PROFILE_B,
    get_clone,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

import copymix_cli
from copymix_cli.cli.main import main


@pytest.fixture(scope="module")
def two_clone_fit():
    return run_fit(simulate_two_clones())


@pytest.fixture(scope="module")
def new_cell_counts():
    """Return the counts of two cells of each clone, a doublet, an empty cell, a noisy cell and an outlier."""
    noisy_profile = PROFILE_A * np.random.default_rng(0).gamma(2, 0.5, (1, len(PROFILE_A)))
    outlier_profile = make_profile((30, 60, 1), (120, 170, 4), (200, 240, 1))
    groups = {
        "a": repeat_profile(PROFILE_A * np.exp(3 * (GC_CONTENT - 0.45)), 2),
        "b": repeat_profile(PROFILE_B / 5, 2),
        "d": repeat_profile(PROFILE_A + PROFILE_B, 1),
        "e": repeat_profile(0 * PROFILE_A, 1),
    }
    return simulate_count_table(groups | {"n": noisy_profile, "o": repeat_profile(outlier_profile, 1)}, seed=5)


def test_new_cells_get_a_clone_or_a_qc_status(two_clone_fit, new_cell_counts, tmp_path):
    copymix_cli.save_fit(two_clone_fit, tmp_path / "fit")
    text = new_cell_counts.assign(chr="chr" + new_cell_counts.chr).drop(columns="gc").to_csv(sep="\t", index=False)
    result = CliRunner().invoke(main, ["assign", f"{tmp_path}/fit", "-"], input=text)
    cells = pd.read_csv(io.StringIO(result.stdout), sep="\t")
    assert cells.columns.tolist() == two_clone_fit.cells.columns.tolist()
    assert cells.status.tolist() == ["assigned"] * 4 + ["doublet", "empty", "noisy", "outlier"]
    assert cells.clone.dropna().tolist() == [get_clone(two_clone_fit, name).name for name in "aabb"]


def test_a_cells_result_is_independent_of_the_other_cells(two_clone_fit, new_cell_counts):
    batch_result = copymix_cli.assign(two_clone_fit, new_cell_counts)
    single_result = copymix_cli.assign(two_clone_fit, new_cell_counts[new_cell_counts.cell_id == "b01"])
    pd.testing.assert_frame_equal(
        single_result, batch_result[batch_result.cell_id == "b01"].reset_index(drop=True), atol=1e-3, check_dtype=False
    )


def test_mismatched_bins_are_rejected(two_clone_fit, new_cell_counts):
    wider_bin_counts = new_cell_counts.assign(start=2 * new_cell_counts.start - 1, end=2 * new_cell_counts.end)
    with pytest.raises(copymix_cli.CopymixError, match=r"such as 1:1-500000, .* such as 1:1-1000000"):
        copymix_cli.assign(two_clone_fit, wider_bin_counts)


def test_a_mismatched_correction_status_is_rejected(two_clone_fit, new_cell_counts):
    with pytest.raises(copymix_cli.CopymixError, match="with bias but the fit's were raw"):
        copymix_cli.assign(two_clone_fit, new_cell_counts.assign(bias=1.0))


@pytest.fixture(scope="module")
def tumour_counts_and_fit():
    """Return a count table and its fit, with a subclone, private events, a bias factor and a doublet."""
    rng, second_profile = np.random.default_rng(1), GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2": 3, "4q": 1, "11": 1})
    bias_loading = np.convolve(rng.normal(0, 0.03, len(GENOME_5MB)), np.ones(6), "same")
    groups = {
        "a": GENOME_5MB.simulate_private_events(GENOME_5MB.make_profile(TUMOUR_EVENTS), 40, 2),
        "b": repeat_profile(second_profile, 20),
        "c": repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS, {"14:40-80": 3}), 8),
        "d": repeat_profile(second_profile + GENOME_5MB.make_profile(TUMOUR_EVENTS), 1),
    }
    frame = GENOME_5MB.simulate_count_table(
        {
            name: profiles * np.exp(np.outer(rng.uniform(-1, 1, len(profiles)), bias_loading))
            for name, profiles in groups.items()
        }
    )
    return frame, run_fit(frame)


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
def test_reassigning_the_fitted_cells_reproduces_their_results(tumour_counts_and_fit, tmp_path, table_format):
    frame, result = tumour_counts_and_fit
    copymix_cli.save_fit(result, tmp_path / "fit", format=table_format)
    reassigned = copymix_cli.assign(tmp_path / "fit", frame, jobs=1)
    pd.testing.assert_frame_equal(reassigned, copymix_cli.assign(result, frame, jobs=1))
    call_columns = ["status", "clone", "subclone", "normal", "breakpoints", "private_events"]
    pd.testing.assert_frame_equal(reassigned[call_columns], result.cells[call_columns])
    assert (result.run["waves"], reassigned.subclone.nunique()) == (1, 3)


def test_normal_cells_and_cells_of_another_tumour_are_outliers(tumour_counts_and_fit):
    unrelated_profiles = {
        "n": repeat_profile(GENOME_5MB.make_profile(), 20),
        "t": repeat_profile(GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3), 20),
    }
    cells = copymix_cli.assign(
        tumour_counts_and_fit[1], GENOME_5MB.simulate_count_table(unrelated_profiles, seed=1), jobs=1
    )
    assert (set(cells.status), cells.clone.count()) == ({"outlier"}, 0)
    assert cells.ploidy.round().tolist() == [2] * 20 + [3] * 20


def test_flagged_cells_get_only_their_nearest_clone(two_clone_fit, new_cell_counts, tmp_path):
    (tmp_path / "metrics.csv").write_text("cell_id,is_s_phase\nb00,True\n")
    cells = copymix_cli.assign(two_clone_fit, new_cell_counts, cell_metrics=tmp_path / "metrics.csv", jobs=1).set_index(
        "cell_id"
    )
    assert cells.loc["b00", ["status", "nearest_clone"]].tolist() == ["flagged", cells.clone["b01"]]
    assert cells.clone.isna()["b00"]


def test_a_fit_without_its_model_file_is_rejected(two_clone_fit, new_cell_counts, tmp_path):
    copymix_cli.save_fit(two_clone_fit, tmp_path / "fit")
    (tmp_path / "fit/model.npz").unlink()
    with pytest.raises(copymix_cli.CopymixError, match=r"model\.npz is missing"):
        copymix_cli.assign(tmp_path / "fit", new_cell_counts)
