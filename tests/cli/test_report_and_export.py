"""`copymix report` and `copymix export` on fits of the example data."""

import io
import subprocess
import sys
from pathlib import Path

import anndata
import pandas as pd
import pytest
from click.testing import CliRunner

from copymix_cli.cli.main import main

READS_PATH = Path(__file__).parents[2] / "test_data" / "reads.tsv.gz"


def run_command(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def fits_directory(tmp_path_factory):
    """Return a directory with three fits of the example data: `tsv`, `parquet` and `paper`."""
    directory = tmp_path_factory.mktemp("fits")
    options_by_name = {"tsv": [], "parquet": ["--format", "parquet"], "paper": ["--model", "paper", "-K", 2]}
    for name, options in options_by_name.items():
        assert run_command("fit", READS_PATH, "--restarts", 2, "-j", 1, "-o", directory / name, *options).exit_code == 0
    return directory


@pytest.mark.parametrize("target", ["seg", "bedgraph", "medicc2", "newick", "events"])
def test_exports_do_not_depend_on_the_fits_format(fits_directory, target):
    text, parquet = (
        run_command("export", fits_directory / name, "--to", target, "-o", "-").stdout for name in ("tsv", "parquet")
    )
    assert "C2" in text
    assert text == parquet


def test_one_clone_is_exported_with_its_cells(fits_directory, tmp_path):
    cells = pd.read_csv(fits_directory / "tsv" / "cells.tsv", sep="\t").query("clone == 'C2'")["cell_id"].tolist()
    run_command("export", fits_directory / "tsv", "--to", "h5ad", "--clone", "C2", "-o", tmp_path / "C2.h5ad")
    text = run_command("export", fits_directory / "tsv", "--to", "signals", "--clone", "C2", "-o", "-").stdout
    assert anndata.read_h5ad(tmp_path / "C2.h5ad").obs_names.tolist() == cells
    assert pd.read_csv(io.StringIO(text), sep="\t", usecols=["cell_id"])["cell_id"].unique().tolist() == cells


@pytest.mark.parametrize(
    ("fit_name", "expected_text"), [("parquet", "events of its own"), ("paper", "The published CopyMix")]
)
def test_the_html_report_describes_the_fitted_model(fits_directory, tmp_path, fit_name, expected_text):
    run_command("report", fits_directory / fit_name, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert expected_text in page
    assert ('data-chart="gc"' in page) == (fit_name != "paper")


@pytest.mark.parametrize("figure", ["heatmap", "profiles", "tree", "fractions"])
def test_figures_are_drawn_for_a_format_1_fit(tmp_path, figure):
    run_command(
        "report", READS_PATH.with_name("format_1") / "fit_tsv", "--figure", figure, "-o", tmp_path / "figure.svg"
    )
    assert ">C2" in (tmp_path / "figure.svg").read_text(encoding="utf-8")


def test_gene_region_and_cell_options_are_applied_to_the_figure(fits_directory, tmp_path):
    (tmp_path / "genes.bed").write_text("chr2\t5000000\t5100000\tNEAR\nchr2\t9000000\t9100000\tOTHER\n")
    cell = pd.read_csv(fits_directory / "tsv" / "cells.tsv", sep="\t", dtype=str)["cell_id"][3]
    options = ["--genes", tmp_path / "genes.bed", "--gene", "near", "--region", "2", "--cell", cell]
    run_command("report", fits_directory / "tsv", *options, "-o", tmp_path / "cell.svg")
    svg = (tmp_path / "cell.svg").read_text(encoding="utf-8")
    assert [text in svg for text in (f">{cell}: ", ">NEAR<", "chromosome 2 (Mb)", "OTHER")] == [True] * 3 + [False]


def test_an_image_extension_selects_figure_output(fits_directory, tmp_path):
    run_command("report", fits_directory / "tsv", "--figure", "tree", "-o", tmp_path / "tree.svg")
    assert "Events from the diploid root</text>" in (tmp_path / "tree.svg").read_text(encoding="utf-8")


def test_the_html_report_imports_no_slow_library(fits_directory, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "copymix_cli", "report", fits_directory / "tsv"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split()
    assert "jinja2" in imports
    assert not {"matplotlib", "anndata", "numba"} & set(imports)


@pytest.mark.parametrize(
    ("arguments", "expected_exit_code", "message"),
    [
        ("report -o out.jpg", 2, "must end in"),
        ("report -o out.html --figure tree", 2, "--figure"),
        ("report -o out.png --figure tree --genes genes.bed", 2, "--genes applies only"),
        ("report -o out.html --region 1", 2, "--region applies only"),
        ("report -o out.png --gene MYC", 2, "--gene needs --genes"),
        ("report -o out.png --figure cell", 2, "needs --cell"),
        ("report -o out.png --cell nobody", 2, "no such cell"),
        ("report -o out.png --track site", 2, "only the columns cell_id"),
        ("report -o out.png --figure alleles", 1, "without allele counts"),
        ("report -o out.html --genes genes.bed", 1, "no gene is on a contig"),
        ("export -o out --to seg --total", 2, "--total"),
        ("export -o out --to seg --clone C99", 2, "C1, C2"),
        ("export -o out --to medicc2 --clone C1", 1, "two clones"),
        ("export -o genes.bed --to bedgraph", 2, "--force"),
    ],
)
def test_a_failed_command_writes_no_file(fits_directory, tmp_path, monkeypatch, arguments, expected_exit_code, message):
    monkeypatch.chdir(tmp_path)
    Path("genes.bed").write_text("scaffold\t0\t9\tA\n")
    result = run_command(*arguments.split(), fits_directory / "tsv")
    assert (result.exit_code, [path.name for path in tmp_path.iterdir()]) == (expected_exit_code, ["genes.bed"])
    assert message in result.stderr
