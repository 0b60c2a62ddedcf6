"""Tests of reading tables, cell lists and metrics in every supported encoding and layout."""

import bz2
import gzip
import lzma

import pandas as pd
import pyarrow as pa
import pytest

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.cell_metrics import read_flagged_cells
from copymix_cli.io.tables import text_table
from copymix_cli.io.tables.reader import read_cell_ids, read_table

COLUMN_TYPES = {"cell_id": str, "pos": int, "gc": float}
CLEAN_TSV = "cell_id\tpos\tgc\n007\t100000\t0.5\nNA\t1200001\t\n"
EXPECTED_COLUMNS = {"cell_id": ["007", "NA"], "pos": [100000, 1200001], "gc": [0.5, None]}


@pytest.fixture
def write_input(tmp_path):
    """Return a function that writes text or bytes to a file without an extension, and returns its path."""

    def write_content(content):
        (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "table"

    return write_content


CONTENT_BY_VARIANT = {
    "clean": CLEAN_TSV,
    "gzip": gzip.compress(CLEAN_TSV.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN_TSV[:30].encode()) + bz2.compress(CLEAN_TSV[30:].encode()),
    "zstd": pa.compress(CLEAN_TSV.encode(), "zstd", asbytes=True),
    "lz4": pa.compress(CLEAN_TSV.encode(), "lz4", asbytes=True),
    "windows": "\ufeff" + CLEAN_TSV.replace("\n", "\r\n"),
    "old mac": CLEAN_TSV.replace("\n", "\r"),
    "no last line end": CLEAN_TSV[:-1],
    "preamble and empty rows": "My cell table,,\n,,\nCell ID,Position,GC content\n007,100000,.5\n,,\nNA,1200001,NA\n\n",
    "comments": "# cell counts\n#" + CLEAN_TSV + "# done\n",
    "semicolons": "cell_id;pos;gc\n007;100.000;0,5\nNA;1.200.001;\n",
    "thousands and percent": 'cell_id,pos,gc\n007,"100,000",50%\nNA,"1,200,001",#N/A\n',
    "r write.table": '"cell_id" "pos" "gc"\n"1" "007" 1e+05 0.5\n"2" "NA" 1200001 NA\n',
    "r write.csv": '"","cell_id","pos","gc"\n"1","007",1e+05,0.5\n"2","NA",1200001,NA\n',
    "aligned": "cell_id  pos      gc\n007      100000   0.5\nNA       1200001  NA\n",
    "padded": "cell_id , pos , gc\n 007 , 100000 , 0.5\nNA, 1200001, \n",
    "concatenated": CLEAN_TSV.replace("NA\t", "cell_id\tpos\tgc\nNA\t"),
    "trailing separators": "cell_id,pos,gc\n007,100000,0.5,\nNA,1200001,,\n",
    "ragged notes": 'gc,pos,cell_id,note\n0.5,100000,007,"two\nlines"\n,1200001,NA\n',
}


@pytest.mark.parametrize("variant", CONTENT_BY_VARIANT)
def test_format_variants_parse_to_same_table(write_input, variant):
    assert (
        read_table(write_input(CONTENT_BY_VARIANT[variant]), COLUMN_TYPES, {"absent": int}).to_pydict()
        == EXPECTED_COLUMNS
    )


def test_parquet_columns_are_cast_to_requested_types(tmp_path):
    pd.DataFrame({"Barcode": [7, 8], "pos": [1.0, 2.0], "gc": [1, 0]}).to_parquet(tmp_path / "table")
    assert read_table(tmp_path / "table", COLUMN_TYPES).to_pydict() == {
        "cell_id": ["7", "8"],
        "pos": [1, 2],
        "gc": [1, 0],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("cell_id\tgc\na\t1\n", "no column named pos; the header has 'cell_id', 'gc'"),
        ("cell_id\tpos\tgc\tGC\n", "two columns are named gc"),
        (CLEAN_TSV + "c\tten\t1\n", "line 4: 'ten' in column pos is not a number"),
        (CLEAN_TSV + "c\t1.5\t1\n", "line 4: '1.5' in column pos is not a whole number"),
        (CLEAN_TSV + "Total\t9\t1\n", "line 4: 'Total' looks like a row of totals"),
        (CLEAN_TSV + "c\t12", "line 4: 2 fields where the header has 3"),
        ("cell_id\tpos\tgc\na\t1\t1,234\n", "line 2: '1,234' .* thousands separator or a decimal mark"),
        ("cell_id;pos;gc\na;1;1.234\n", "line 2: '1.234' .* thousands separator or a decimal mark"),
        ('pos,gc,cell_id\n1,1,"a\n2,1,b\n', "line 2: a quote"),
        (CLEAN_TSV.encode("utf-16"), "UTF-8"),
        (CLEAN_TSV.replace("007", "é").encode("latin-1"), "UTF-8"),
        (gzip.compress(CLEAN_TSV.encode(), mtime=0)[:-9], "truncated"),
        (bz2.compress(CLEAN_TSV.encode())[:-9], "Truncated"),
        (lzma.compress(CLEAN_TSV.encode()), "compressed with xz"),
        (b"PK\3\4\x14\0\0\0", "zip archive or an Excel workbook"),
        (b"PAR1 and no more", "cannot be read"),
    ],
)
def test_invalid_table_error_names_location_and_reason(write_input, content, message):
    with pytest.raises(CopymixError, match=f"table.*{message}"):
        read_table(write_input(content), COLUMN_TYPES)


@pytest.mark.parametrize("row", ["4,787\t0.5", "4.787\t0,5"])
def test_ambiguous_decimal_mark_is_inferred_from_other_column(write_input, row):
    assert read_table(write_input(f"a\tb\n{row}\n"), {"a": float, "b": float}).to_pydict() == {"a": [4787], "b": [0.5]}


def test_error_line_number_counts_previous_blocks(write_input, monkeypatch):
    monkeypatch.setattr(text_table, "BLOCK_BYTES", 1)
    with pytest.raises(CopymixError, match="line 2004:"):
        read_table(write_input("preamble\n" + CLEAN_TSV + "\na\t1\t1\n" * 999 + "\nb\tx\t1\n"), COLUMN_TYPES)


@pytest.mark.parametrize(
    "content",
    [
        "007\nNA\nmy cell\n",
        "\ufeff007\r\n\r\n NA \r\nmy cell",
        '"007";\n"NA";\n"my cell";\n',
        "007\tA\nNA\tB\nmy cell\tA\n",
        "Kept after QC\n\nCell ID\n007\nNA\nmy cell\n",
        '"","x"\n"1","007"\n"2","NA"\n"3","my cell"\n',
        "barcode,cell_id,total_num_reads\n007,0,5\nNA,1,5\nmy cell,2,5\n",
    ],
)
def test_cell_list_header_is_optional(write_input, content):
    assert read_cell_ids(write_input(content)) == ["007", "NA", "my cell"]


def test_cell_id_containing_word_cell_is_not_header(write_input):
    assert read_cell_ids(write_input("cell 1\ncell 2\n")) == ["cell 1", "cell 2"]


@pytest.mark.parametrize("call_column", ["cell_call", "pick_met"])
def test_dlp_metrics_flag_cells(write_input, call_column):
    text = f"cell_id,quality,is_s_phase,{call_column}\na,0.9,FALSE,C1\nb,0.1,True,C1\nc,0.2,false,C1\nd,,,C2\ne,,,\n"
    assert read_flagged_cells(write_input(text)) == {"b": "S phase", "c": "low quality", "d": "dead"}


def test_cell_ranger_metrics_are_keyed_by_barcode(write_input):
    text = "barcode,cell_id,total_num_reads,is_high_dimapd,is_noisy\nAC-1,0,9,0,0\nGT-1,1,9,0,1\n"
    assert read_flagged_cells(write_input(text)) == {"GT-1": "noisy"}


@pytest.mark.parametrize("text", ["cell_id,reads\na,1\n", "cell_id,is_noisy\na,maybe\n"])
def test_metrics_without_valid_flag_column_are_rejected(write_input, text):
    with pytest.raises(CopymixError, match="is_noisy"):
        read_flagged_cells(write_input(text))
