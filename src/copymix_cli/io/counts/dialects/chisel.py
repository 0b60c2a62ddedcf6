"""The column layouts of CHISEL's headerless files."""

from copymix_cli.io.tables.header import NUMERIC_FIELD_PATTERN, HeaderlessFormat

BARCODE_FIELD_PATTERN = r"\t[ACGT]+(-\d+)?"
RDR_FIELDS_PATTERN = rf"[^\t]+{NUMERIC_FIELD_PATTERN * 2}{BARCODE_FIELD_PATTERN}{NUMERIC_FIELD_PATTERN * 2}\t[^\t]+"
RDR_FORMAT = HeaderlessFormat(
    ("chr", "start", "end", "cell_id", "normal", "reads", "RDR"), rf"{RDR_FIELDS_PATTERN}\t*$"
)
COMBO_FORMAT = HeaderlessFormat(
    (*RDR_FORMAT.column_names, "a_count", "b_count", "BAF"),
    rf"{RDR_FIELDS_PATTERN}{NUMERIC_FIELD_PATTERN * 2}\t[^\t]+\t*$",
)
BAF_FORMAT = HeaderlessFormat(
    ("chr", "pos", "cell_id", "a_count", "b_count"),
    rf"[^\t]+{NUMERIC_FIELD_PATTERN}{BARCODE_FIELD_PATTERN}{NUMERIC_FIELD_PATTERN * 2}\t*$",
)
FORMATS = (RDR_FORMAT, COMBO_FORMAT, BAF_FORMAT)


def has_rdr_column(column_names: list[str]) -> bool:
    """Return whether there is a read-depth ratio column, as in rdr.tsv, combo.tsv and calls.tsv."""
    return "rdr" in map(str.lower, column_names)
