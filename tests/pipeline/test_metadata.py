"""Tests of a fit with `--metadata`, which adds columns to the `cells` table."""

import numpy as np
import pandas as pd
import pytest
from cohorts import PROFILE_A, PROFILE_B, get_clone_states, run_fit, simulate_two_clones

from copymix_cli import CopymixError, read_fit, save_fit
from copymix_cli.report.data import ReportData
from copymix_cli.report.tracks import build_annotation_tracks

COUNT_TABLE = simulate_two_clones()
CELL_IDS = COUNT_TABLE.cell_id.unique()
TEXT_COLUMNS = {"well": ["2E10", "3E11"], "block": ["1.1", "1.10"], "offset": ["-0.50", "+1.25"]}
NUMERIC_COLUMNS = {"day": ["-3", "20000000000"], "dose": ["2.0", "1e-05"], "size": ["2", "-0.5"]}


@pytest.fixture
def fit_with_metadata(tmp_path):
    """Return a function that fits `COUNT_TABLE` with the metadata `columns` of the cells `cell_ids`."""

    def fit_table(columns, cell_ids=CELL_IDS):
        pd.DataFrame({"cell_id": cell_ids} | columns).to_csv(tmp_path / "metadata.tsv", sep="\t", index=False)
        return run_fit(COUNT_TABLE, metadata=tmp_path / "metadata.tsv")

    return fit_table


def test_columns_are_joined_by_cell_id_and_colliding_names_are_prefixed(fit_with_metadata, caplog):
    columns = {"sample": ["s2", "s1", "s3"], "day": [7, 3, 1], "clone": ["x", "y", "z"], "given_clone": ["p", "q", "r"]}
    cells = fit_with_metadata(columns, ["b01", "a00", "z99"]).cells.set_index("cell_id")
    actual = cells.loc[["a00", "b01"], ["sample", "day", "given_clone", "given_given_clone"]]
    assert actual.to_numpy().tolist() == [["s1", 3, "y", "q"], ["s2", 7, "x", "p"]]
    assert (cells.day.count(), set(cells.clone)) == (2, {"C1", "C2"})
    assert "1 of its cells, such as z99, are not in the bin table" in caplog.text


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
def test_special_characters_and_reserved_names_round_trip(fit_with_metadata, tmp_path, table_format):
    columns = {
        "barcode": ["007", "010"],
        "=SUM(A1)": ["=1+1", "'quoted"],
        'dose "µg"': [0.5, -2.0],
        "start": ["early", "late"],
        "normal": ["yes", "NA"],
        "a": [1.5, 2.0],
        "note": ["two\nlines", "a\ttab"],
    }
    save_fit(fit_with_metadata(columns, CELL_IDS[:2]), tmp_path / "fit", format=table_format)
    stored_fit = read_fit(tmp_path / "fit")
    expected = {"given_normal" if name == "normal" else name: values for name, values in columns.items()}
    assert stored_fit.cells[list(stored_fit.run["metadata"])].dropna(how="all").to_dict("list") == expected


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
def test_values_are_copied_verbatim(fit_with_metadata, tmp_path, table_format):
    save_fit(fit_with_metadata(TEXT_COLUMNS | NUMERIC_COLUMNS, CELL_IDS[:2]), tmp_path / "fit", format=table_format)
    stored_fit = read_fit(tmp_path / "fit")
    expected = TEXT_COLUMNS | {name: list(map(float, texts)) for name, texts in NUMERIC_COLUMNS.items()}
    assert stored_fit.tables["cells"].select(list(expected))[:2].to_pydict() == expected
    if table_format == "parquet":
        save_fit(stored_fit, tmp_path / "fit", force=True)
    cell_texts = pd.read_csv(tmp_path / "fit/cells.tsv", sep="\t", dtype=str)
    assert cell_texts[list(expected)][:2].to_dict("list") == TEXT_COLUMNS | NUMERIC_COLUMNS


def test_tracks_are_numeric_for_measurements_and_categorical_for_identifiers(fit_with_metadata):
    doses = [f"{index / 10:.2f}" for index in range(len(CELL_IDS) - 1)]
    columns = {"dose": [*doses, "NA"], "block": ["1.1", "1.10"] * 10, "well": ["2E10", "3E11"] * 10}
    dose, block, well = build_annotation_tracks(ReportData.from_fit(fit_with_metadata(columns)), list(columns))
    assert (next(iter(dose.legend)).split()[0], dose.codes[-1]) == ("under", -1)
    assert (np.diff(dose.codes[:-1]) >= 0).all()
    assert (set(block.legend), set(well.legend)) == ({"1.1", "1.10"}, {"2E10", "3E11"})


def test_ploidy_column_constrains_only_the_clone_of_its_cells(fit_with_metadata):
    result = fit_with_metadata({"ploidy": [4.3] * 3}, CELL_IDS[:3])
    np.testing.assert_array_equal(get_clone_states(result, "a"), 2 * PROFILE_A)
    np.testing.assert_array_equal(get_clone_states(result, "b"), PROFILE_B)
    assert result.cells.given_ploidy.dropna().tolist() == [4.3] * 3


def test_samples_are_parsed_from_dlp_cell_ids():
    dlp_ids = {cell_id: f"SA{cell_id[0]}-A1-R{cell_id[1:]}-C01" for cell_id in CELL_IDS}
    result = run_fit(COUNT_TABLE.assign(cell_id=COUNT_TABLE.cell_id.map(dlp_ids)))
    assert set(result.cells["sample"]) == {"SAa-A1", "SAb-A1"}


@pytest.mark.parametrize(
    ("columns", "cell_ids", "message"),
    [
        ({"ploidy": [2.0, 2.5] * 5}, CELL_IDS[:10], r"ploidies of 2 and 2\.5, but are both in clone C"),
        ({"ploidy": [40]}, ["a03"], "cell a03 has a ploidy of 40"),
        ({"ploidy": ["high"]}, ["a03"], "high"),
        ({"day": [1, 2]}, ["a00", "a00"], "cell a00 is listed more than once"),
        ({"day": [1]}, ["z99"], "it lists none of the bin table's cells, such as a00"),
    ],
)
def test_invalid_metadata_is_rejected(fit_with_metadata, columns, cell_ids, message):
    with pytest.raises(CopymixError, match=rf"metadata\.tsv.*{message}"):
        fit_with_metadata(columns, cell_ids)


def test_duplicate_column_names_are_rejected(tmp_path):
    (tmp_path / "metadata.tsv").write_text("cell_id\tday\tday\na00\t1\t2\n")
    with pytest.raises(CopymixError, match="two columns are called day"):
        run_fit(COUNT_TABLE, metadata=tmp_path / "metadata.tsv")
