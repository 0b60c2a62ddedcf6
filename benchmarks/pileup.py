"""Time the pileup against samtools: at sparse sites in a barcoded BAM, and at dense SNPs in shallow cells."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

from benchmarks.barcoded_bam import CELL_COUNT, CONTIG_LENGTHS, READ_COUNT, write_barcoded_bam
from benchmarks.binning import measure_cpu_seconds
from benchmarks.harness import COPYMIX, measure_command, measure_interleaved, print_table, run_command
from benchmarks.shallow_cells import SNP_SPACING_BASES, write_shallow_cells

SITE_COUNT = 15_000
SHALLOW_CELL_COUNT = 48
MEMORY_CELL_COUNTS = (100, 400)  # both have more rows than are sorted at once
CPU_REPEAT_COUNT = 3
ALT_COUNT_RELATIVE_TOLERANCE = 0.01  # not zero, as samtools 1.16 can count both mates at the base after a deletion


def write_sites(vcf_path, positions_path):
    """Write SITE_COUNT random A>C sites as a VCF for copymix, and as a list of positions for samtools."""
    rng = np.random.default_rng(1)
    lengths = np.array(list(CONTIG_LENGTHS.values()))
    site_counts = rng.multinomial(SITE_COUNT, lengths / lengths.sum())
    sites = [
        f"{contig}\t{position + 1}"
        for contig, site_count in zip(CONTIG_LENGTHS, site_counts, strict=True)
        for position in np.sort(rng.choice(CONTIG_LENGTHS[contig], site_count, replace=False))
    ]
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    vcf_path.write_text(header + "".join(f"{site}\t.\tA\tC\t.\t.\t.\n" for site in sites))
    positions_path.write_text("".join(f"{site}\n" for site in sites))


def check_alt_counts(table_path, mpileup_command):
    """Exit unless the table has about as many ALT bases as the output of `mpileup_command`."""
    lines = run_command(*mpileup_command, "--no-output-ends").splitlines()
    expected_count = sum(line.split("\t")[4].upper().count("C") for line in lines)
    alt_count = pd.read_parquet(table_path).alt_count.sum()
    if not np.isclose(alt_count, expected_count, rtol=ALT_COUNT_RELATIVE_TOLERANCE):
        raise SystemExit(f"copymix counted {alt_count} ALT bases, and samtools {expected_count}")


def measure_sparse_sites():
    with tempfile.TemporaryDirectory() as directory:
        bam_path, vcf_path, positions_path, table_path = (
            Path(directory, name) for name in ("x.bam", "x.vcf", "x.txt", "x.parquet")
        )
        write_barcoded_bam(bam_path)
        write_sites(vcf_path, positions_path)
        mpileup_command = [
            "samtools",
            "mpileup",
            "-B",
            "-q",
            20,
            "-l",
            positions_path,
            "--output-extra",
            "CB",
            bam_path,
        ]
        options = ["--cell-tag", "CB", "--sites", vcf_path, "-o", table_path, "--force"]
        commands = {
            "samtools mpileup -B -l": mpileup_command,
            "copymix snv-likelihood -j 1": [COPYMIX, "snv-likelihood", bam_path, *options, "-j", 1],
            "copymix snv-likelihood -j 2": [COPYMIX, "snv-likelihood", bam_path, *options, "-j", 2],
        }
        usages = measure_interleaved(commands.values(), repeat_count=2)
        check_alt_counts(table_path, mpileup_command)
    samtools_seconds = usages[0].seconds
    rows = [
        [name, usage.seconds, samtools_seconds / usage.seconds, usage.peak_mib]
        for name, usage in zip(commands, usages, strict=True)
    ]
    heading = f"Piling up {READ_COUNT:,} reads of {CELL_COUNT} cells at {SITE_COUNT:,} sites"
    print_table(heading, ["Command", "Seconds", "Times as fast", "MiB"], rows)


def measure_dense_snps():
    """Print the CPU time of `allele-counts` and `run` on one core, and the memory of `allele-counts` by cell count."""
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        all_paths = write_shallow_cells(directory, max(MEMORY_CELL_COUNTS))
        bam_paths, table_path = all_paths[:SHALLOW_CELL_COUNT], directory / "alleles.parquet"
        options = ["--snps", directory / "snps.vcf", "-j", 1, "--force"]
        run_options = ["--sites", directory / "sites.vcf", "--reference", directory / "reference.fa", *options]
        run = [COPYMIX, "run", *bam_paths, *run_options, "-o", directory / "run"]
        mpileup = ["samtools", "mpileup", "-B", "-q", 20, "-l", directory / "snps.vcf"]
        commands_by_name = {
            "samtools view -c": [["samtools", "view", "-c", "-q", 20, path] for path in bam_paths],
            "samtools mpileup -B -l": [[*mpileup, "-o", "/dev/null", path] for path in bam_paths],
            "copymix allele-counts": [[COPYMIX, "allele-counts", *bam_paths, *options, "-o", table_path]],
            "copymix run --snps --sites": [["rm", "-rf", directory / "run"], run],
            "The same again: only the fit and the report": [run],
        }
        seconds_by_repeat = [
            [sum(measure_cpu_seconds(*command) for command in commands) for commands in commands_by_name.values()]
            for _ in range(CPU_REPEAT_COUNT)
        ]
        seconds = np.min(seconds_by_repeat, axis=0)
        rows = [[name, value, value / seconds[0]] for name, value in zip(commands_by_name, seconds, strict=True)]
        heading = f"{SHALLOW_CELL_COUNT} cells at 0.1x, with an unphased SNP in {SNP_SPACING_BASES:,} bases"
        print_table(heading, ["Command", "CPU seconds", "Over samtools view -c"], rows)

        rows = []
        for cell_count in MEMORY_CELL_COUNTS:
            command = [COPYMIX, "allele-counts", *all_paths[:cell_count], *options, "-o", table_path]
            peak_mib = measure_command(*command, repeat_count=0).peak_mib
            rows.append([cell_count, f"{parquet.read_metadata(table_path).num_rows:,}", peak_mib])
        print_table("The memory of allele-counts", ["Cells", "Rows", "MiB"], rows)


def main():
    measure_sparse_sites()
    measure_dense_snps()


if __name__ == "__main__":
    main()
