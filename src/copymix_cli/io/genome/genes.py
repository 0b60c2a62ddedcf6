"""Read genes from a BED file, a table, or a GTF or GFF3 file."""

import re
from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.genes import Genes
from copymix_cli.core.limits import MAX_POSITION
from copymix_cli.genome.assemblies import resolve_chromosome_name
from copymix_cli.io.genome.annotation_header import parse_assembly
from copymix_cli.io.genome.bed import BED_COLUMN_TYPES, read_intervals
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.io.tables.arrow_readers import InMemoryTableReader
from copymix_cli.io.tables.frames import TableSource
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.io.tables.reader import BYTES_PER_FIELD, read_columns, select_columns

MAX_INTRON_BASES = 1_200_000  # in the human genome; intervals further apart are different loci with one name
GTF_COLUMN_COUNT = 9
GTF_PATTERN = re.compile(rb"^##gff-version|^([^\t\n]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t", re.MULTILINE)
FASTA_SECTION_PREFIXES = (b"##FASTA", b">")  # in GFF3, either ends the features
GENE_NAME_PATTERNS = [re.compile(rf'(?:^|;) *{key}[ =]"?([^";]+)') for key in ("gene_name", "gene", "Name", "gene_id")]


def read_genes(source: TableSource) -> Genes:
    """Return the genes of `source` in its order, with the transcripts or exons of each merged into one interval."""
    assembly = None
    if isinstance(source, InMemoryTableReader):
        intervals, names = _read_gene_frame(source)
    elif _is_gtf(source):
        intervals, names, assembly = _read_gtf(source)
    else:
        intervals, names = read_intervals(source, with_names=True)
    contig_names, contig_index = np.unique(intervals.contig, return_inverse=True)
    chromosome_names = np.array([resolve_chromosome_name(name) for name in contig_names.tolist()])
    genes = _merge_gene_intervals(Bins(chromosome_names[contig_index], intervals.start, intervals.end), names)
    return replace(genes, assembly=assembly, path=source if isinstance(source, Path) else None)


def _read_gene_frame(table: InMemoryTableReader) -> tuple[Bins, StrArray]:
    """Return the intervals and names of a table in memory, whose starts count from 0, as in a BED file."""
    rows = read_columns(table, select_columns(table, BED_COLUMN_TYPES, {}, BYTES_PER_FIELD))
    if not rows.num_rows:
        raise CopymixError(f"{table.name}: the table has no rows")
    contig, start, end, names = (to_numpy(rows[name]) for name in BED_COLUMN_TYPES)
    if not (is_valid := (start >= 0) & (start <= end)).all():
        index = is_valid.argmin()
        raise CopymixError(
            f"{table.name}: {names[index]} needs a start and a larger end, not {start[index]:.0f}-{end[index]:.0f}"
        )
    return Bins(contig, start + 1, end), names


def _is_gtf(path: Path) -> bool:
    """Test whether `path` is a regular file whose first bytes are GTF or GFF3."""
    if not path.is_file():  # a pipe cannot be read twice
        return False
    with open_input(path) as file:
        return bool(GTF_PATTERN.search(file.leading_bytes.removeprefix(BOM_UTF8)))


def _read_gtf(path: Path) -> tuple[Bins, StrArray, str | None]:
    """Return the intervals and names of the `gene` rows, and the assembly that the header declares.

    If there is no `gene` row, as in UCSC's files, every row that names a gene is used.
    """
    header_lines: list[bytes] = []
    gene_rows: list[tuple[str, int, int, str]] = []
    other_rows: list[tuple[str, int, int, str]] = []
    with open_input(path) as file:
        for line_number, line in enumerate(file.stream, 1):
            if line_number == 1:
                line = line.removeprefix(BOM_UTF8)
            if line.startswith((b"#", b">")):
                if line.startswith(FASTA_SECTION_PREFIXES):
                    break
                if not (gene_rows or other_rows):
                    header_lines.append(line)
                continue
            if (gene_rows and b"gene\t" not in line) or line.isspace():
                continue
            fields = line.decode().rstrip("\r\n").split("\t")
            if len(fields) < GTF_COLUMN_COUNT or not (fields[3].isdecimal() and fields[4].isdecimal()):
                raise CopymixError(f"{path}, line {line_number}: expected the nine columns of a GTF file")
            contig, feature, start, end, attributes = fields[0], fields[2], int(fields[3]), int(fields[4]), fields[8]
            if not 0 < start <= end <= MAX_POSITION:
                raise CopymixError(f"{path}, line {line_number}: expected a start and a larger end, not {start}-{end}")
            candidate_names = (match[1] for pattern in GENE_NAME_PATTERNS if (match := pattern.search(attributes)))
            if name := next(candidate_names, None):
                (gene_rows if feature.endswith("gene") else other_rows).append((contig, start, end, name))
    if not (gene_rows or other_rows):
        raise CopymixError(f"{path}: no row has a gene_name or a gene_id")
    contigs, starts, ends, names = map(np.array, zip(*(gene_rows or other_rows), strict=True))
    return Bins(contigs, starts, ends), names, parse_assembly(b"".join(header_lines).decode(errors="replace"))


def _merge_gene_intervals(intervals: Bins, names: StrArray) -> Genes:
    """Merge intervals with the same name and contig, across gaps of up to MAX_INTRON_BASES. File order is kept."""
    order = np.lexsort((intervals.start, intervals.contig, names))
    intervals, names = intervals[order], names[order]
    is_group_start = intervals.is_contig_start | np.append(True, names[1:] != names[:-1])
    group_offset = np.cumsum(is_group_start) * (MAX_POSITION + 1)  # restarts the running maximum in each group
    running_max_end = np.maximum.accumulate(group_offset + intervals.end) - group_offset
    gap_bases = intervals.start - np.roll(running_max_end, 1)
    first_rows = np.flatnonzero(is_group_start | (gap_bases > MAX_INTRON_BASES))
    merged_ends = np.maximum.reduceat(intervals.end, first_rows)
    merged_intervals = Bins(intervals.contig[first_rows], intervals.start[first_rows], merged_ends)
    file_order = np.argsort(np.minimum.reduceat(order, first_rows))
    return Genes(merged_intervals[file_order], names[first_rows][file_order])
