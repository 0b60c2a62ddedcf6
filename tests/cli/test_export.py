"""`copymix export` on a constructed fit with subclones, and on a stored fit of format 1."""

from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from subclone_fits import SUBCLONE_FIT

import copymix_cli
from copymix_cli.cli.export import EXPORT_TARGETS
from copymix_cli.cli.main import main

FORMAT_1_FIT_PATH = Path(__file__).parents[2] / "test_data/format_1/fit_tsv"


@pytest.fixture
def run_export(tmp_path, monkeypatch):
    """Write a fit and a gene file to the working directory, and return a function that runs `export`."""
    monkeypatch.chdir(tmp_path)
    copymix_cli.save_fit(SUBCLONE_FIT, "fit", format="parquet")
    Path("genes.bed").write_text("chr1\t5\t500\t=FIRST\nchr1\t20000000\t20001000\tAMP\n")
    return lambda options, fit="fit": CliRunner().invoke(main, ["export", str(fit), "-j", "1", *options.split()])


@pytest.mark.parametrize("subclones", [False, True])
@pytest.mark.parametrize(
    ("target", "function_name"),
    [("genes", "gene_table"), ("arms", "arm_table"), ("focal", "focal_table"), ("fractions", "fraction_table")],
)
def test_api_tables_equal_the_exported_tables(run_export, target, function_name, subclones):
    genes = ["genes.bed"] * (target in ("genes", "focal"))
    run_export(f"--to {target} -o out.parquet {'--subclones' * subclones} {'--genes genes.bed' * len(genes)}")
    expected = getattr(copymix_cli, function_name)("fit", *genes, subclones=subclones)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").astype(expected.dtypes), expected)


def test_selecting_a_clone_does_not_change_its_fraction(run_export):
    rows = run_export("--to fractions --clone y.2 -o -").stdout.splitlines()
    assert [row.split("\t")[:4] for row in rows[1:]] == [["p", "y.2", "0", "0"], ["q", "y.2", "4", "0.4444"]]


@pytest.mark.parametrize("target", ["seg", "bedgraph", "medicc2", "newick", "events", "arms", "fractions", "focal"])
def test_subclones_option_exports_the_subclones_of_the_selected_clone(run_export, target):
    assert "inner" not in run_export(f"--to {target} -o -").stdout
    text = run_export(f"--to {target} --subclones --clone x -o -").stdout
    assert "inner" in text
    assert "y.2" not in text


def test_events_name_the_genes_that_they_overlap(run_export):
    run_export("--to events --subclones --genes genes.bed -o out.tsv")
    events = pd.read_csv("out.tsv", sep="\t").dropna(subset="genes")
    assert events[["node", "start", "genes"]].to_numpy().tolist() == [["inner", 20_000_001, "AMP"]]


def test_summary_names_fits_of_each_format_by_their_shortest_suffix(run_export):
    other_paths = f"{FORMAT_1_FIT_PATH} {FORMAT_1_FIT_PATH.parents[1] / 'format_2/fit_tsv'}"
    run_export(f"{other_paths} --to summary -o out.tsv")
    summary = pd.read_csv("out.tsv", sep="\t")
    assert summary["fit"].tolist() == ["fit", "fit", "format_1/fit_tsv", "format_2/fit_tsv", "format_2/fit_tsv"]
    assert summary["wgd_fraction"][2] == round(7 / 24, 4)  # the cells of its tetraploid clone
    assert summary["loh_fraction"][2:].between(0.1, 0.2).all()


def test_a_gene_name_is_escaped_against_formula_injection(run_export):
    assert (
        run_export("--to genes --genes genes.bed -o -").stdout.splitlines()[1].startswith("'=FIRST\t1\t6\t500\tx\t2\t")
    )


@pytest.mark.parametrize(
    "target", [target for target in EXPORT_TARGETS if target not in ("signals", "summary", "frequencies")]
)
def test_format_1_is_exported_as_clones_without_subclones(run_export, target):
    result = run_export(
        f"--to {target} --subclones -o out {'--genes genes.bed' * (target == 'genes')}", FORMAT_1_FIT_PATH
    )
    assert result.exit_code == 0, result.output
    assert (b"carriers" if target == "focal" else b"C2") in Path("out").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to genes", "needs --genes"),
        ("--to arms --genes genes.bed", "--genes applies only"),
        ("--to focal --total", "--total applies only"),
        ("--to signals --subclones", "--subclones does not apply"),
        ("--to summary --clone x", "do not apply to --to summary"),
        ("--to summary ./fit", "are the same fit"),
        (f"--to arms {FORMAT_1_FIT_PATH}", "--to arms takes one fit, but 2 were given"),
        ("--to arms --clone inner", "the clones of this fit are x, y.2"),
    ],
)
def test_invalid_options_are_usage_errors_and_write_no_file(run_export, options, message):
    result = run_export(f"{options} -o out.tsv")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("out.tsv").exists()
