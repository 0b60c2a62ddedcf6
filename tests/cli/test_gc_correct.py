"""`copymix gc-correct` with each correction method."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from oracles.modal_regression import fit_modal_curve

from copymix_cli.cli.main import main

METHOD_OPTIONS = [[], ["--method", "hmmcopy"], ["--method", "modal"]]
BIN_COUNT = 800


@pytest.fixture
def counts():
    """Return three cells with different GC slopes, a gain, a homozygous deletion and an assembly gap."""
    rng = np.random.default_rng(0)
    bin_index = np.arange(BIN_COUNT)
    bins = pd.DataFrame({"chr": np.where(bin_index < 500, "1", "2"), "start": bin_index % 500 * 1000 + 1})
    bins = bins.assign(
        end=bins.start + 999, gc=rng.uniform(0.35, 0.55, BIN_COUNT).round(4), map=rng.uniform(0.9, 1, BIN_COUNT)
    )
    bins["truth"] = np.select([bin_index < 100, (bin_index >= 300) & (bin_index < 320)], [3, 0], 2)
    cells = [
        bins.assign(cell_id=name, reads=rng.poisson(500 * bins.truth * np.exp(slope * (bins.gc - 0.45))))
        for name, slope in {"007": -3, "NA": 0, "c": 3}.items()
    ]
    table = pd.concat(cells, ignore_index=True)
    return table.assign(gc=table.gc.where(table.index % BIN_COUNT != 200, -1))


def invoke_gc_correct(table, *options):
    """Pipe `table` without its `truth` column through the command, and return Click's result."""
    text = table.drop(columns="truth").to_csv(sep="\t", index=False)
    return CliRunner().invoke(main, ["gc-correct", "-", "-o", "-", *map(str, options)], input=text)


def run_gc_correct(table, *options):
    """Assert that the command succeeds, and return the corrected table."""
    result = invoke_gc_correct(table, *options)
    assert result.exit_code == 0, result.output
    text = io.StringIO(result.stdout)
    return pd.read_csv(text, sep="\t", dtype={"cell_id": str, "chr": str}, keep_default_na=False, na_values="")


@pytest.mark.parametrize("method_options", METHOD_OPTIONS)
def test_correction_removes_gc_bias_and_preserves_copy_number(counts, method_options):
    corrected = run_gc_correct(counts, *method_options)
    assert list(corrected.cell_id) == list(counts.cell_id)
    unmasked = corrected.dropna(subset="bias")
    assert len(unmasked) > 0.96 * len(corrected)
    assert np.allclose(unmasked.reads / unmasked.bias, unmasked["copy"], rtol=1e-5)
    assert corrected["copy"][counts.gc < 0].isna().all()
    assert (corrected["copy"][counts.truth == 0] == 0).all()
    for _, cell in corrected.assign(truth=counts.truth).groupby("cell_id"):
        neutral, gained = (cell["copy"][cell.truth == state] for state in (2, 3))
        assert neutral.mean() == pytest.approx(1, abs=0.08)
        assert neutral.std() < 0.045  # 0.17 before, and 0.03 from Poisson noise alone
        assert gained.mean() / neutral.mean() == pytest.approx(1.5, abs=0.03)


def test_modal_agrees_with_statsmodels(counts):
    cell = counts[counts.cell_id == "c"].query("gc > 0")
    expected = cell.reads / fit_modal_curve(cell.reads.to_numpy(float), cell.gc.to_numpy())
    assert np.allclose(run_gc_correct(cell, "--method", "modal").cor_gc, expected, rtol=1e-3)


def test_hmmcopy_removes_mappability_after_gc(counts):
    counts["map"] = np.tile(np.random.default_rng(1).uniform(0.6, 1, BIN_COUNT), 3)
    counts["reads"] = (counts.reads * counts["map"]).round()
    neutral = run_gc_correct(counts, "--method", "hmmcopy")[counts.truth == 2]
    assert neutral.cor_gc.corr(neutral["map"]) > 0.8
    assert abs(neutral.cor_map.corr(neutral["map"])) < 0.15


@pytest.mark.parametrize("method_options", METHOD_OPTIONS)
def test_an_empty_cell_is_reported_without_failing_the_run(counts, method_options):
    counts.loc[counts.cell_id == "NA", "reads"] = 0
    assert "such as NA, have too few reads" in invoke_gc_correct(counts, *method_options).stderr
    missing_fraction = run_gc_correct(counts, *method_options)["copy"].isna().groupby(counts.cell_id).mean()
    assert missing_fraction["NA"] == 1
    assert missing_fraction["c"] < 0.04


@pytest.mark.parametrize("method_options", METHOD_OPTIONS)
def test_a_short_last_bin_is_scaled_by_its_length_under_constant_gc(counts, method_options):
    is_last_bin = (counts.chr == "2") & (counts.start == counts.start[BIN_COUNT - 1])
    counts = counts.query("cell_id == 'NA'").assign(gc=0.4, map=1, end=counts.end - 500 * is_last_bin)
    corrected = run_gc_correct(counts.assign(reads=counts.reads // (1 + is_last_bin)), *method_options)
    assert corrected["copy"].iloc[-1] == pytest.approx(corrected["copy"].median(), rel=0.15)


@pytest.mark.parametrize("method_options", METHOD_OPTIONS)
def test_correction_is_idempotent_and_independent_of_job_count(counts, method_options):
    corrected_once = run_gc_correct(counts, *method_options, "-j", 1)
    pd.testing.assert_frame_equal(
        run_gc_correct(corrected_once.assign(truth=0), *method_options, "-j", 2), corrected_once
    )


def test_wigs_are_joined_on_position(counts, tmp_path):
    cell = counts[counts.cell_id == "c"]
    for name, column, contigs in [("c", "reads", "12"), ("gc", "gc", "21"), ("map", "map", "21")]:
        lines = []
        for contig in contigs:
            lines += [
                f"fixedStep chrom={contig} start=1 step=1000 span=1000",
                *map(str, cell[column][cell.chr == contig]),
            ]
        (tmp_path / f"{name}.wig").write_text("\n".join(lines) + "\n")
    command = f"gc-correct {tmp_path}/c.wig --gc {tmp_path}/gc.wig --map {tmp_path}/map.wig --method hmmcopy -o -"
    corrected = pd.read_csv(io.StringIO(CliRunner().invoke(main, command).stdout), sep="\t")
    assert np.allclose(
        corrected["copy"], run_gc_correct(cell, "--method", "hmmcopy")["copy"], equal_nan=True, rtol=1e-4
    )


@pytest.mark.parametrize("method_options", METHOD_OPTIONS)
def test_missing_gc_and_all_zero_reads_are_rejected(counts, method_options):
    for table, message in [(counts.drop(columns=["gc", "map"]), "no GC content"), (counts.assign(reads=0), "reads")]:
        result = invoke_gc_correct(table, *method_options)
        assert (result.exit_code, result.stdout) == (1, "")
        assert message in result.stderr.splitlines()[-1]
