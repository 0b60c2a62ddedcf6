"""Fit directories round-trip, stored formats stay readable, and corrupt directories are rejected."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from cohorts import run_fit, simulate_two_clones

from copymix_cli import CopymixError, assign, read_fit, save_fit
from copymix_cli.cli.main import main

FORMAT_1 = Path(__file__).parents[2] / "test_data" / "format_1"
FORMAT_2 = FORMAT_1.with_name("format_2")
FORMAT_3 = FORMAT_1.with_name("format_3")  # fits of the inputs in FORMAT_2


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
def test_fit_round_trips_with_names_as_strings(tmp_path, table_format):
    frame = simulate_two_clones()
    frame["cell_id"] = frame.cell_id.replace({"a00": "007", "a01": "NA", "a02": 'say "x"', "a03": "1e5"})
    frame["cell_id"] = frame.cell_id.replace({"a04": "=1+1", "a05": "'=1+1", "a06": "'a"})
    original_fit = run_fit(frame, per_cell=True)
    save_fit(original_fit, tmp_path / "fit", format=table_format)
    loaded_fit = read_fit(tmp_path / "fit")
    assert loaded_fit.tables.keys() == original_fit.tables.keys()
    for name in original_fit.tables:
        pd.testing.assert_frame_equal(loaded_fit.table(name), original_fit.table(name), check_dtype=False)
    np.testing.assert_array_equal(loaded_fit.reads, original_fit.reads)
    np.testing.assert_array_equal(loaded_fit.copy, original_fit.copy)


@pytest.mark.parametrize("name", ["fit_tsv", "fit_parquet"])
def test_format_1_fits_work_with_every_command(name, tmp_path):
    stored_fit = read_fit(FORMAT_1 / name)
    assert (stored_fit.run["format_version"], stored_fit.reads.shape) == (1, (24, 120))
    assert {path.stem for path in (FORMAT_1 / name).glob("*.[tp]*")} == set(stored_fit.tables)
    for command in ("evaluate", f"report -o {tmp_path}/r.html", f"export --to seg -o {tmp_path}/x.seg"):
        assert CliRunner().invoke(main, [*command.split(), str(FORMAT_1 / name)]).exit_code == 0
    assign_output = CliRunner().invoke(main, ["assign", str(FORMAT_1 / name), str(FORMAT_1 / "bins.parquet")]).stdout
    assert [line.split("\t")[2] for line in assign_output.splitlines()[1:]] == stored_fit.cells.clone.tolist()


@pytest.mark.parametrize("name", ["fit_tsv", "fit_parquet"])
@pytest.mark.parametrize(("parent", "format_version"), [(FORMAT_2, 2), (FORMAT_3, 3)], ids=["format_2", "format_3"])
def test_format_2_and_3_fits_work_with_every_command(parent, format_version, name, tmp_path):
    directory = parent / name
    stored_fit = read_fit(directory)
    assert (stored_fit.run["format_version"], stored_fit.reads.shape) == (format_version, (40, 150))
    assert {path.stem for path in directory.glob("*.[tp]*")} == set(stored_fit.tables)
    assert stored_fit.cells.passage.tolist() == [1, 2, 3, 4] * 10
    assert stored_fit.cells.purity.tolist() == [0.5, 0.25] * 20
    exports = [f"export --to {target} -o {tmp_path}/{target}.tsv" for target in ("events", "medicc2", "signals")]
    for command in ("evaluate", f"report -o {tmp_path}/report.html", *exports):
        assert CliRunner().invoke(main, [*command.split(), str(directory)]).exit_code == 0
    assign_output = CliRunner().invoke(main, ["assign", str(directory), str(FORMAT_2 / "bins.parquet")]).stdout
    assert [line.split("\t")[2] for line in assign_output.splitlines()[1:]] == stored_fit.cells.clone.fillna(
        ""
    ).tolist()


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
@pytest.mark.parametrize(("target", "file_name"), [("newick", "tree_{}.nwk"), ("events", "events_{}.tsv")])
def test_format_3_fits_export_the_tree_that_their_release_did(table_format, target, file_name):
    arguments = ["export", str(FORMAT_3 / f"fit_{table_format}"), "--to", target, "--subclones", "-o", "-"]
    assert CliRunner().invoke(main, arguments).stdout == (FORMAT_3 / file_name.format(table_format)).read_text()


def test_assign_reproduces_the_subclones_and_wgds_of_a_format_3_fit():
    stored_fit = read_fit(FORMAT_3 / "fit_parquet")
    cells = assign(stored_fit, FORMAT_2 / "bins.parquet")
    assert cells.subclone.fillna("").tolist() == stored_fit.cells.subclone.fillna("").tolist()
    assert cells.wgd_count.dropna().tolist() == (stored_fit.cells.ploidy.dropna() > 3).tolist()


@pytest.mark.parametrize(
    ("directory", "release", "model_description"),
    [
        (FORMAT_1, "0.1.0", "The robust model was used"),
        (FORMAT_2, "0.2.0", "a greedy search added"),
        (FORMAT_3, "0.3.0", "a greedy search added"),
    ],
)
def test_report_cites_the_fitting_release_before_and_after_saving(tmp_path, directory, release, model_description):
    save_fit(read_fit(directory / "fit_tsv"), tmp_path / "fit_tsv")
    original_page, saved_page = (
        CliRunner().invoke(main, ["report", str(parent / "fit_tsv"), "-o", "-"]).stdout
        for parent in (directory, tmp_path)
    )
    assert f"with copymix {release}." in original_page
    assert model_description in original_page
    assert saved_page.splitlines() == original_page.splitlines()


def test_format_1_inputs_reproduce_the_stored_clones():
    refit = run_fit(FORMAT_1 / "bins.parquet", snv=FORMAT_1 / "snv.parquet", alleles=FORMAT_1 / "alleles.parquet")
    assert refit.cells.clone.tolist() == read_fit(FORMAT_1 / "fit_tsv").cells.clone.tolist()


def test_format_1_names_are_not_unescaped(tmp_path):
    cells_path = shutil.copytree(FORMAT_1 / "fit_tsv", tmp_path / "fit") / "cells.tsv"
    first_id, second_id = read_fit(cells_path.parent).cells.cell_id[:2]
    cells_path.write_text(cells_path.read_text().replace(first_id, "'=a").replace(second_id, "=b"))
    save_fit(read_fit(cells_path.parent), tmp_path / "saved again")
    for directory in cells_path.parent, tmp_path / "saved again":
        assert read_fit(directory).cells.cell_id[:2].tolist() == ["'=a", "=b"]


def set_future_format_version(directory):
    run = json.loads((directory / "run.json").read_text())
    (directory / "run.json").write_text(json.dumps(run | {"format_version": 5}))


@pytest.mark.parametrize(
    ("corrupt_directory", "message"),
    [
        (set_future_format_version, "format version 5: a newer copymix is needed"),
        (lambda path: (path / "clones.tsv").unlink(), "clones.tsv is missing"),
        (lambda path: (path / "run.json").write_text("{"), "run.json is damaged"),
        (lambda path: (path / "copy.npy").write_bytes(b""), "copy.npy is damaged"),
        (lambda path: (path / "cells.tsv").write_text("cell_id\tclone\nx\tC1\n"), "disagree on the number of cells"),
    ],
)
def test_corrupt_or_unsupported_directory_is_rejected(tmp_path, corrupt_directory, message):
    corrupt_directory(shutil.copytree(FORMAT_1 / "fit_tsv", tmp_path / "fit"))
    with pytest.raises(CopymixError, match=message):
        read_fit(tmp_path / "fit")
