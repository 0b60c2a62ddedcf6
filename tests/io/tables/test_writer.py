"""Tests of the table writer, with pandas as the oracle."""

import numpy as np
import pandas as pd
import pytest

from copymix_cli.io.tables.reader import read_cell_ids
from copymix_cli.io.tables.writer import build_arrow_table, write_table

FILE_NAMES = ["t.tsv", "t.csv", "t.tsv.gz", "t.csv.gz", "t.parquet"]


@pytest.mark.parametrize("file_name", FILE_NAMES)
def test_written_table_is_readable_by_pandas(tmp_path, file_name):
    columns = {
        "name": np.array(['a,"b"', "", "é"]),
        "n": np.ma.masked_equal([1, 2, 3], 2),
        "x": np.array([0.5, 1, np.nan]),
    }
    write_table(build_arrow_table(columns), tmp_path / file_name)
    separator = "," if "csv" in file_name else "\t"
    frame = (
        pd.read_parquet(tmp_path / file_name)
        if "parquet" in file_name
        else pd.read_csv(tmp_path / file_name, sep=separator)
    )
    assert frame.astype(object).fillna(-9).to_numpy().tolist() == [['a,"b"', 1, 0.5], [-9, -9, 1], ["é", 3, -9]]


def test_formulas_are_escaped_on_write_and_unescaped_on_read(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "'=a", "'a", "a=b"]
    write_table(build_arrow_table({"cell_id": np.array(names), "=x": np.arange(-7, 0)}), tmp_path / "t.csv")
    written = pd.read_csv(tmp_path / "t.csv")
    assert written.to_dict("list") == {
        "cell_id": [f"'{name}" for name in names[:5]] + names[5:],
        "'=x": [*range(-7, 0)],
    }
    assert read_cell_ids(tmp_path / "t.csv") == names
