"""Exports and summaries measure changes from the individual's germline."""

import numpy as np
import pandas as pd
import pytest
from fit_factories import make_fit, make_uniform_bins, replace_columns, replace_run_metadata
from human_cohorts import GENOME_1MB

from copymix_cli import arm_table, save_fit
from copymix_cli.core.data import Bins
from copymix_cli.workflows.export import ExportOptions, export_fit

BINS = Bins(GENOME_1MB.contig, GENOME_1MB.bins.start.to_numpy(), GENOME_1MB.bins.end.to_numpy())
# Both copies of the pseudoautosomal regions are counted on X.
MALE_GERMLINE = {"X": 1, "X:0-3": 2, "X:155-156": 2, "Y": 1, "Y:0-3": 0, "Y:59-60": 0}


def make_fit_with_sex(profiles, sex, **options):
    """Return a fit with one cell for each of `profiles`, and with `sex` in its run metadata."""
    return replace_run_metadata(make_fit(np.array(profiles), BINS, range(len(profiles)), **options), sex=sex)


@pytest.fixture
def export_table(tmp_path):
    """A function that saves a fit, runs `export` on it, and returns the output as a data frame."""

    def run_export(fit, target, **options):
        save_fit(fit, tmp_path / "fit", force=True)
        export_fit(tmp_path / "fit", ExportOptions(target, **options), tmp_path / "out.tsv", force=True)
        return pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype={"chrom": str})

    return run_export


@pytest.mark.parametrize("changes", [{}, {"7": 3}])
def test_seg_without_losses_has_one_negative_value_that_igv_draws_white(export_table, changes):
    table = export_table(make_fit_with_sex([GENOME_1MB.make_profile(changes)], "female"), "seg")
    assert table[table["seg.mean"] < 0][["chrom", "seg.mean"]].to_numpy().tolist() == [["1", -0.0001]]
    np.testing.assert_allclose(table["seg.mean"], np.log2(table["state"] / 2), atol=0.00015)
    assert set(table["chrom"]) == {*map(str, range(1, 23)), "X"}


@pytest.mark.parametrize("recorded_sex", ["male", None])
def test_seg_log_ratios_are_relative_to_the_male_germline(export_table, recorded_sex):
    profiles = [
        GENOME_1MB.make_profile(MALE_GERMLINE),
        2 * GENOME_1MB.make_profile(MALE_GERMLINE),
        GENOME_1MB.make_profile(MALE_GERMLINE, {"X": 2, "Y": 0}),
    ]
    table = export_table(make_fit_with_sex(profiles, recorded_sex), "seg")
    assert (table.query("ID != 'C3'")["seg.mean"] == 0).all()
    rows = table.query("ID == 'C3' and chrom in ['X', 'Y']")[["chrom", "loc.end", "seg.mean"]].to_numpy().tolist()
    assert rows[:2] == [["X", 3_000_000, 0], ["X", 155_000_000, 1]]
    assert rows[-1][::2] == ["Y", -4]


def test_sex_is_inferred_before_clones_are_selected(export_table):
    fit = make_fit_with_sex(
        [GENOME_1MB.make_profile(MALE_GERMLINE), GENOME_1MB.make_profile(MALE_GERMLINE, {"Y": 0})], None
    )
    table = export_table(fit, "seg", clones=["C2"])
    assert table[table["seg.mean"] != 0]["chrom"].tolist() == ["Y"]


@pytest.mark.parametrize("target", ["seg", "medicc2"])
def test_sex_chromosomes_are_omitted_if_the_sex_is_ambiguous(export_table, caplog, target):
    fit = make_fit_with_sex([GENOME_1MB.make_profile({"X": 1}), GENOME_1MB.make_profile({"X": 1, "7": 3})], None)
    assert set(export_table(fit, target)["chrom"]) == set(map(str, range(1, 23)))
    assert "--sex" in caplog.text


def test_medicc2_root_is_the_male_germline(export_table):
    table = export_table(
        make_fit_with_sex(
            [GENOME_1MB.make_profile(MALE_GERMLINE), GENOME_1MB.make_profile(MALE_GERMLINE, {"7": 3})], "male"
        ),
        "medicc2",
    )
    profiles = table.pivot(index=["chrom", "start"], columns="sample_id", values="cn")
    assert profiles["diploid"].equals(profiles["C1"])
    assert profiles["diploid"].loc[[("7", 0), ("X", 0), ("X", 3_000_000)]].tolist() == [2, 2, 1]


@pytest.mark.parametrize("haploid_b_copies", [np.nan, 1])
def test_medicc2_has_a_haploid_chromosome_on_the_root_haplotype(export_table, haploid_b_copies):
    profiles = np.array([GENOME_1MB.make_profile(MALE_GERMLINE), 2 * GENOME_1MB.make_profile(MALE_GERMLINE)])
    minor = np.where(profiles[0] == 1, haploid_b_copies, profiles / 2)
    table = export_table(make_fit_with_sex(profiles, "male", minor=minor), "medicc2").set_index(
        ["chrom", "start", "sample_id"]
    )
    alleles = table[["cn_a", "cn_b"]].sort_index()
    assert alleles.loc["X", 0].to_numpy().tolist() == [[1, 1], [2, 2], [1, 1]]
    assert alleles.loc["X", 3_000_000].to_numpy().tolist() == [[1, 0], [2, 0], [1, 0]]


def test_medicc2_total_omits_haploid_bins_if_a_clone_is_doubled(export_table, caplog):
    table = export_table(
        make_fit_with_sex([GENOME_1MB.make_profile(MALE_GERMLINE), 2 * GENOME_1MB.make_profile(MALE_GERMLINE)], "male"),
        "medicc2",
    )
    assert set(map(tuple, table[["sample_id", "cn"]].to_numpy())) == {("C1", 2), ("C2", 4)}
    assert "one germline copy" in caplog.text


def test_medicc2_omits_the_y_and_the_root_of_a_female(export_table):
    table = export_table(
        make_fit_with_sex([GENOME_1MB.make_profile(), GENOME_1MB.make_profile({"7": 3})], "female"), "medicc2"
    )
    assert set(table["sample_id"]) == {"C1", "C2"}
    assert table["cn"].min() == 2


def test_medicc2_root_name_differs_from_every_clone_name(export_table, caplog):
    names = ["diploid", "other"]
    fit = make_fit(np.array([[3.0, 2], [2, 1]]), make_uniform_bins({"1": 2}), [0, 1])
    fit = replace_columns(replace_columns(fit, "clones", clone=names), "cells", clone=names)
    table = export_table(fit, "medicc2")
    assert table.groupby("sample_id")["cn"].sum().to_dict() == {"diploid": 5, "other": 3, "diploid-root": 4}
    assert "--normal-name diploid-root" in caplog.text


def test_arm_baseline_is_not_that_of_the_pseudoautosomal_region():
    table = arm_table(make_fit_with_sex([GENOME_1MB.make_profile(MALE_GERMLINE)], "male"))
    assert table["baseline"].tolist() == table["state"].tolist()
    assert table.query("chr == 'X'")["baseline"].tolist() == [1, 1]
