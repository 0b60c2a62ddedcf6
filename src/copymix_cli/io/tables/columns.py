"""Column lookup by canonical name or alias, and parsing of bin labels such as `1:1-500000`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from copymix_cli.core.errors import CopymixError

# Space-separated normalised aliases of each canonical name, in descending priority.
COLUMN_ALIASES = {
    "cell_id": "cell cellname barcode cellbarcode cb cells barcodes",
    "chr": "chrom chromosome contig seqnames seqname space",
    "start": "chromstart binstart startpos startposition locstart begin chrompos position",
    "end": "chromend binend endpos endposition locend stop",
    "reads": "readcount readcounts count counts nreads numreads rawreads bincount bincounts",
    "gc": "gccontent gcfraction gcpercent percentgc gcpct pctgc",
    "map": "mappability mapability",
    "normal": "normcount normalcount normalreads",
    "sample": "sampleid samplename libraryid library",
    "clone": "cloneid clonelabel subclone subclones label cluster clusterid",
    "state": "cn copynumber totalcn cnstate",
    "pos": "position coord",
    "ref": "reference refallele",
    "alt": "alternative alternate altallele",
    "gene": "genename genesymbol symbol name",
    "ref_count": "refcounts refreads",
    "alt_count": "altcounts altreads",
}
SCIENTIFIC_POSITION_PATTERN = r"\d(?:\.\d+)?e[+.]\d\d"  # R prints 100000 as 1e+05, and as 1e.05 in a column name
# Groups 1 to 3 match CONTIG:START[-END]. Groups 4 to 6 match CONTIG_START_END, with any of _ . - as the separator.
BIN_LABEL_PATTERN = re.compile(
    rf"(.+?):({SCIENTIFIC_POSITION_PATTERN}|\d[\d,]*)(?:[-:_]({SCIENTIFIC_POSITION_PATTERN}|\d[\d,]*))?"
    rf"|(?:X(?=\d))?(.+?)[_.-]({SCIENTIFIC_POSITION_PATTERN}|\d+)[_.-]({SCIENTIFIC_POSITION_PATTERN}|\d+)"
)
MAX_BIN_LABEL_CHARACTERS = 200  # bounds the backtracking of BIN_LABEL_PATTERN
MAX_QUOTED_CHARACTERS = 40  # of the input that an error message quotes, so that it stays readable
MAX_QUOTED_COLUMN_COUNT = 12  # likewise, as a wide header has thousands


class ColumnSpec(NamedTuple):
    """The index of a column in its table, and the type to parse it as."""

    column_index: int
    value_type: type  # str, int, float or numpy.float32


def normalize_column_name(column_name: str) -> str:
    """Return the letters and digits of `column_name` in lower case: `Cell ID` and `#CELL_ID` both give `cellid`."""
    return re.sub(r"[\W_]+", "", column_name).lower()


def get_column_aliases(name: str) -> list[str]:
    """Return the normalised spellings of the canonical `name` in descending priority, starting with `name` itself."""
    return [normalize_column_name(name), *COLUMN_ALIASES.get(name, "").split()]


def find_columns(header: Sequence[str], names: Iterable[str], source: str) -> dict[str, int]:
    """Return the column index of each of the canonical `names` that `header` has.

    Matches are assigned in order of alias priority, and each column is assigned to at most one name.
    """
    normalized_header = [normalize_column_name(column_name) for column_name in header]
    header_aliases = set(normalized_header)
    matches = [
        (rank, name, alias)
        for name in names
        for rank, alias in enumerate(get_column_aliases(name))
        if alias in header_aliases
    ]
    column_indices: dict[str, int] = {}
    for _, name, alias in sorted(matches):
        index = normalized_header.index(alias)
        if name in column_indices or index in column_indices.values():
            continue
        if normalized_header.count(alias) > 1:
            raise CopymixError(f"{source}: two columns are named {header[index]}; remove or rename one")
        column_indices[name] = index
    return column_indices


def require_columns(
    header: Sequence[str], column_indices: Mapping[str, int], names: Iterable[str], source: str
) -> None:
    """Raise an error that quotes `header` if any of `names` is missing from `column_indices`."""
    if missing_names := [name for name in names if name not in column_indices]:
        quoted_header = ", ".join(repr(name[:MAX_QUOTED_CHARACTERS]) for name in header[:MAX_QUOTED_COLUMN_COUNT])
        if len(header) > MAX_QUOTED_COLUMN_COUNT:
            quoted_header += ", ..."
        raise CopymixError(f"{source}: no column named {' or '.join(missing_names)}; the header has {quoted_header}")


def parse_bin_label(label: str) -> tuple[str, int, float] | None:
    """Return the contig, start and end (NaN if omitted) of `label`, or None if it is not a bin label.

    Accepted forms include `1:1-500000`, `1:1`, `chr1_1_500000` and R's `X1.1.500000`.
    """
    if len(label) > MAX_BIN_LABEL_CHARACTERS or not (match := BIN_LABEL_PATTERN.fullmatch(label)):
        return None
    contig, start, end = match.groups()[:3] if match[1] else match.groups()[3:]
    return contig, int(_parse_position(start)), _parse_position(end) if end else float("nan")


def _parse_position(text: str) -> float:
    """Parse a position that may have thousands separators or be in R's scientific notation."""
    return float(text.replace(",", "").replace("e.", "e+"))
