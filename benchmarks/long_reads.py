"""Time `copymix snv-likelihood` on short and on long reads with the same total number of bases."""

import tempfile
from pathlib import Path

import numpy as np
import pysam

from benchmarks.harness import COPYMIX, measure_interleaved, print_table

GENOME_LENGTH_BASES, COVERAGE, CELL_COUNT = 20_000_000, 10, 20
READ_LENGTHS_BASES = (1000, 100_000)
SITE_SPACINGS_BASES = (1000, 20_000)
CIGAR_UNIT, CIGAR_UNIT_BASES = "60M1I90M1D49M", 200  # with the indel rate of a nanopore read


def write_bam(path, read_length):
    """Write an indexed BAM of random barcoded reads of `read_length` bases, at COVERAGE."""
    rng = np.random.default_rng(0)
    header = pysam.AlignmentHeader.from_references(["1"], [GENOME_LENGTH_BASES])
    read_count = COVERAGE * GENOME_LENGTH_BASES // read_length
    starts = np.sort(rng.integers(1, GENOME_LENGTH_BASES - read_length, read_count))
    cigar = CIGAR_UNIT * (read_length // CIGAR_UNIT_BASES)
    with pysam.AlignmentFile(path, "wb", header=header, format_options=[b"level=1"]) as bam:
        for read_index, start in enumerate(starts):
            bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=read_length)].tobytes().decode()
            qualities = rng.integers(43, 73, read_length, np.uint8).tobytes().decode()  # Phred 10 to 39
            fields = [
                read_index,
                0,
                1,
                start,
                60,
                cigar,
                "*",
                0,
                0,
                bases,
                qualities,
                f"CB:Z:{read_index % CELL_COUNT}",
            ]
            bam.write(pysam.AlignedSegment.fromstring("\t".join(map(str, fields)), header))
    pysam.index(str(path))


def main():
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        sites_path, output_path = Path(directory, "sites.tsv"), Path(directory, "snv.parquet")
        bam_paths = [Path(directory, f"{read_length}.bam") for read_length in READ_LENGTHS_BASES]
        for bam_path, read_length in zip(bam_paths, READ_LENGTHS_BASES, strict=True):
            write_bam(bam_path, read_length)
        for spacing in SITE_SPACINGS_BASES:
            site_lines = (f"1\t{position}\tA\tC\n" for position in range(1, GENOME_LENGTH_BASES, spacing))
            sites_path.write_text("chr\tpos\tref\talt\n" + "".join(site_lines))
            options = ["--cell-tag", "CB", "--sites", sites_path, "-j", 1, "-o", output_path, "--force"]
            commands = [[COPYMIX, "snv-likelihood", bam_path, *options] for bam_path in bam_paths]
            short_seconds, long_seconds = (usage.seconds for usage in measure_interleaved(commands, repeat_count=2))
            rows.append([f"{spacing:,}", short_seconds, long_seconds, long_seconds / short_seconds])
    column_names = ["Bases between sites", "1 kb reads, s", "100 kb reads, s", "Ratio"]
    print_table(f"Piling up {COVERAGE * GENOME_LENGTH_BASES:,} bases", column_names, rows)


if __name__ == "__main__":
    main()
