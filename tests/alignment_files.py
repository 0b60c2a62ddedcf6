"""Write small FASTA, BAM and VCF files, and run commands on them."""

import random
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pysam
from click.testing import CliRunner
from fit_factories import make_fit, make_uniform_bins

from copymix_cli.cli.main import main
from copymix_cli.io.fit_directory import write_fit

CONTIG_LENGTHS = {"1": 10_000, "2": 10_000}
CELL_IDS = ("AAA-1", "CCC-1", "GGG-1")
REFERENCE_SEQUENCE = "".join(random.Random(0).choices("ACGT", k=20_000))  # every contig is a prefix of this
ALT_BASE_BY_REF = dict(zip("ACGT", "CGTA", strict=True))


@dataclass(frozen=True)
class SamRecord:
    """One alignment. `position` and `mate_position` are 1-based, and a `mate_position` of 0 means no mate."""

    position: int
    cell: str | None = CELL_IDS[0]
    contig: str = "1"
    flag: int = 0
    mapq: int = 60
    cigar: str = "50M"
    bases: str = "A" * 50
    qualities: str = "I" * 50
    name: str | None = None
    mate_position: int = 0

    def format_sam_line(self, record_index, tag):
        """Return the SAM line, with the cell in `tag`. An unnamed record is named after `record_index`."""
        mate_fields = (
            ("=", self.mate_position, self.mate_position - self.position) if self.mate_position else ("*", 0, 0)
        )
        fields = [
            self.name or f"r{record_index}",
            self.flag,
            self.contig,
            self.position,
            self.mapq,
            self.cigar,
            *mate_fields,
        ]
        tags = [f"{tag}:{'i' if self.cell.isdigit() else 'Z'}:{self.cell}"] if tag and self.cell else []
        return "\t".join(map(str, [*fields, self.bases, self.qualities, *tags]))


def write_bam(path, reads, contig_lengths=CONTIG_LENGTHS, tag="CB", header=(), index=True, sort=True, reference=None):
    """Write `reads` as a BAM, or as a CRAM if `reference` is given, and return `path`."""
    contig_index_by_name = {name: contig_index for contig_index, name in enumerate([*contig_lengths, "*"])}
    reads = sorted(reads, key=lambda read: (contig_index_by_name[read.contig], read.position)) if sort else reads
    lines = [
        "@HD\tVN:1.6\tSO:coordinate",
        *(f"@SQ\tSN:{name}\tLN:{length}" for name, length in contig_lengths.items()),
        *header,
    ]
    alignment_header = pysam.AlignmentHeader.from_text("\n".join(lines) + "\n")
    path.parent.mkdir(exist_ok=True)
    mode = "wc" if reference else "wb"
    with pysam.AlignmentFile(
        path, mode, header=alignment_header, reference_filename=reference and str(reference)
    ) as bam:
        for record_index, read in enumerate(reads):
            bam.write(pysam.AlignedSegment.fromstring(read.format_sam_line(record_index, tag), alignment_header))
    if index and sort:
        pysam.index(str(path))
    return path


def write_input_layouts(directory, reads):
    """Write `reads` in every supported input layout, and return the command-line arguments by layout name."""
    fasta = write_fasta(directory / "genome.fa")
    tagged_reads = [read for read in reads if read.cell]
    for cell in CELL_IDS:
        write_bam(directory / "cells" / f"{cell}.bam", [read for read in tagged_reads if read.cell == cell], tag=None)
    (directory / "list.txt").write_text("".join(f"cells/{cell}.bam\r\n" for cell in CELL_IDS), encoding="utf-8-sig")
    read_group_lines = [f"@RG\tID:{cell}.{lane}\tSM:{cell}" for cell in CELL_IDS for lane in (0, 1)]
    lane_reads = [
        replace(read, cell=f"{read.cell}.{min(read.position, read.mate_position or read.position) % 2}")
        for read in tagged_reads
    ]
    csi_bam = write_bam(directory / "csi.bam", reads, index=False)
    pysam.index("-c", str(csi_bam))
    barcoded_paths = {
        "barcodes": write_bam(directory / "cb.bam", reads),
        "no index": write_bam(directory / "unindexed.bam", reads, index=False),
        "csi": csi_bam,
        "lax header": write_bam(directory / "lax.bam", reads, header=["@PG\tID:bwa\tPN:bwa\tPN:again", "@PG\tID:bwa"]),
        "cram": write_bam(directory / "cb.cram", reads, reference=fasta),
        "cram, no index": write_bam(directory / "unindexed.cram", reads, reference=fasta, index=False),
    }
    return {
        **{layout: [path, "--cell-tag", "CB"] for layout, path in barcoded_paths.items()},
        "read groups": [
            write_bam(directory / "rg.bam", lane_reads, tag="RG", header=read_group_lines),
            "--cell-tag",
            "RG",
        ],
        "directory": [directory / "cells"],
        "list": [directory / "list.txt"],
        "arguments": sorted((directory / "cells").iterdir()),
    }


def write_fasta(path, contig_lengths=CONTIG_LENGTHS, sequence=REFERENCE_SEQUENCE):
    """Write a FASTA in which every contig is a prefix of `sequence`, and return `path`."""
    path.write_text("".join(f">{name}\n{sequence[:length]}\n" for name, length in contig_lengths.items()))
    return path


def create_snv_record(position, contig="1"):
    """Return (contig, position, REF, ALT), with the REF of REFERENCE_SEQUENCE."""
    return contig, position, REFERENCE_SEQUENCE[position - 1], ALT_BASE_BY_REF[REFERENCE_SEQUENCE[position - 1]]


def write_vcf(path, records, samples=()):
    """Write a VCF and return `path`. A record is (contig, position, REF, ALT), followed by GT:PS for each sample."""
    format_lines = [
        f'##FORMAT=<ID={key},Number=1,Type={value_type},Description="">'
        for key, value_type in [("GT", "String"), ("PS", "Integer")]
    ]
    column_names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"] + (
        ["FORMAT", *samples] if samples else []
    )
    rows = [
        [contig, position, ".", ref, alt, ".", ".", ".", *(["GT:PS", *calls] if calls else [])]
        for contig, position, ref, alt, *calls in records
    ]
    lines = ["##fileformat=VCFv4.2", *format_lines, *("\t".join(map(str, row)) for row in [column_names, *rows])]
    path.write_text("\n".join(lines) + "\n")
    return path


def write_fit_with_clones(path, clone_by_cell, subclones=None):
    """Write a fit directory that assigns each cell its clone in `clone_by_cell`, and return `path`."""
    fit = make_fit(
        np.full((1, 2), 2.0), make_uniform_bins({"1": 2}), [0] * len(clone_by_cell), names=list(clone_by_cell)
    )
    columns = {"clone": list(clone_by_cell.values())} | ({"subclone": subclones} if subclones else {})
    fit.tables["cells"] = pa.table({"cell_id": list(clone_by_cell)} | columns)
    write_fit(fit, path, "parquet")
    return path


def invoke_command(command, output_path, *arguments):
    """Run a command in this process, with one job unless `arguments` has -j, and return Click's result."""
    job_options = [] if "-j" in arguments else ["-j", "1"]
    return CliRunner().invoke(
        main, [command, *map(str, arguments), *job_options, "-o", str(output_path)], catch_exceptions=False
    )


def read_tsv(path):
    return pd.read_csv(path, sep="\t", dtype={"cell_id": str, "chr": str})


def run_expecting_success(command, directory, *arguments):
    """Assert that the command succeeds, and return its output table and its standard error."""
    result = invoke_command(command, directory / "out.tsv", *arguments, "--force")
    assert result.exit_code == 0, result.stderr
    return read_tsv(directory / "out.tsv"), result.stderr


def run_expecting_failure(command, directory, *arguments, expected_exit_code=1):
    """Assert that the command fails without writing any output, and return its error message."""
    result = invoke_command(command, directory / "rejected", *arguments)
    assert result.exit_code == expected_exit_code, result.stderr
    assert not list(directory.glob("*rejected*"))
    return result.stderr.rpartition("Error: ")[2]
