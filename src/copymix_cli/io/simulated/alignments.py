"""Write a simulation as raw data: a FASTA reference, a mappability track, VCFs and BAMs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pysam
from pyarrow import csv

from copymix_cli.core.data import Bins, IntArray
from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import Simulation
from copymix_cli.simulation.sequencing import READ_LENGTH_BASES, ReadSimulator, SimulatedReads, draw_reference
from copymix_cli.simulation.variants import SimulatedVariants

FASTA_LINE_BASES = 80
BASE_QUALITY = "?"  # Phred 30
UNIQUE_MAPQ = 60  # what BWA gives a uniquely mapped read
READ_NAME_STRIDE = 10**9  # read names are integers; this exceeds the reads of any cell, so that they are unique
SORT_MEMORY_MIB = 512  # in total, for all threads of `samtools sort`
SAM_WRITE_OPTIONS = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")


def write_alignments(simulation: Simulation, variants: SimulatedVariants, directory: Path, executor: Executor) -> None:
    """Write the reference, the VCFs that the settings ask for, and one barcoded BAM or a BAM for each cell."""
    reference = draw_reference(simulation, variants)
    _write_reference_and_mappability(simulation, reference, directory)
    if simulation.settings.snvs:
        _write_vcf(simulation, variants, directory / "snvs.vcf", is_somatic=True)
    if simulation.settings.alleles:
        _write_vcf(simulation, variants, directory / "phased_snps.vcf", is_somatic=False)

    header = "".join(f"@SQ\tSN:{name}\tLN:{length}\n" for name, length in _iter_contig_lengths(simulation.genome.bins))
    cell_records = _iter_cell_records(simulation, ReadSimulator(simulation, variants, reference), executor)
    if simulation.settings.bams == "barcoded":
        (directory / "cells.txt").write_text("".join(f"{name}\n" for name in simulation.cells.names))
        _write_bam(header, (records for _, records in cell_records), directory / "cells.bam", executor.job_count)
        return
    (directory / "bams").mkdir()
    for name, records in cell_records:
        _write_bam(f"{header}@RG\tID:{name}\tSM:{name}\n", [records], directory / "bams" / f"{name}.bam", job_count=1)


def _iter_contig_lengths(bins: Bins) -> Iterator[tuple[str, int]]:
    """Yield the name of each contig, and its length in bases."""
    is_contig_end = np.roll(bins.is_contig_start, -1)
    return zip(bins.contig[is_contig_end], bins.end[is_contig_end], strict=True)


def _write_reference_and_mappability(simulation: Simulation, reference: IntArray, directory: Path) -> None:
    """Write the ASCII codes `reference` [bins, bin size] to an indexed reference.fa, and write map.wig."""
    genome, bin_size = simulation.genome, reference.shape[1]
    with (directory / "reference.fa").open("wb") as fasta, (directory / "map.wig").open("w") as wig:
        for start, stop in zip(genome.contig_offsets[:-1], genome.contig_offsets[1:], strict=True):
            contig, bases = genome.bins.contig[start], reference[start:stop].tobytes()
            fasta.write(f">{contig}\n".encode())
            line_offsets = range(0, len(bases), FASTA_LINE_BASES)
            fasta.writelines(bases[offset : offset + FASTA_LINE_BASES] + b"\n" for offset in line_offsets)
            wig.write(f"fixedStep chrom={contig} start=1 step={bin_size} span={bin_size}\n")
            wig.writelines(f"{value}\n" for value in genome.mappability[start:stop])
    pysam.faidx(str(directory / "reference.fa"))


def _write_vcf(simulation: Simulation, variants: SimulatedVariants, path: Path, is_somatic: bool) -> None:
    """Write the somatic SNVs if `is_somatic`, and otherwise the heterozygous SNPs with phased genotypes."""
    sites, contig_lengths = variants.sites, _iter_contig_lengths(simulation.genome.bins)
    is_heterozygous_snp = ~variants.is_somatic & simulation.is_heterozygous[variants.bin_index]
    with path.open("w") as vcf:
        vcf.write('##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n')
        vcf.writelines(f"##contig=<ID={name},length={length}>\n" for name, length in contig_lengths)
        vcf.write("#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tpatient\n")
        for index in np.flatnonzero(variants.is_somatic if is_somatic else is_heterozygous_snp):
            genotype = "0/1" if is_somatic else ("1|0", "0|1")[variants.haplotype[index]]
            site = f"{sites.contig[index]}\t{sites.position[index]}\t.\t{sites.ref[index]}\t{sites.alt[index]}"
            vcf.write(f"{site}\t.\tPASS\t.\tGT\t{genotype}\n")


def _iter_cell_records(
    simulation: Simulation, read_simulator: ReadSimulator, executor: Executor
) -> Iterator[tuple[str, pa.Table]]:
    """Yield the name of each cell and the table of its SAM records, and report progress."""
    cell_tag = "CB" if simulation.settings.bams == "barcoded" else "RG"
    for block in simulation.cell_blocks:
        haplotypes = simulation.draw_haplotypes(block)
        bin_counts = simulation.draw_read_counts(block, haplotypes).astype(int)
        for row, cell_index in enumerate(range(block.start, block.start + len(haplotypes))):
            name = simulation.cells.names[cell_index]
            reads = read_simulator.draw_reads(cell_index, bin_counts[row], haplotypes[row])
            yield name, _build_sam_table(reads, simulation.genome.bins, name, cell_tag)
            executor.report_progress("Sequencing cells", cell_index + 1, simulation.settings.cells)


def _build_sam_table(reads: SimulatedReads, bins: Bins, cell_name: str, cell_tag: str) -> pa.Table:
    """Return the eleven mandatory SAM columns of `reads`, and a twelfth that gives `cell_name` under `cell_tag`."""
    read_count = len(reads.bin_index)
    sequences = pa.Array.from_buffers(pa.binary(READ_LENGTH_BASES), read_count, [None, pa.py_buffer(reads.sequence)])
    columns = {
        "name": to_arrow(np.arange(read_count) + int(cell_name.removeprefix("cell")) * READ_NAME_STRIDE),
        "flag": to_arrow(pysam.FREVERSE * reads.is_reverse + pysam.FDUP * reads.is_duplicate),
        "contig": to_arrow(bins.contig[reads.bin_index]),
        "position": to_arrow(bins.start[reads.bin_index] + reads.offset),
        "mapq": to_arrow(np.where(reads.is_multimapped, 0, UNIQUE_MAPQ)),
        "cigar": pa.repeat(f"{READ_LENGTH_BASES}M", read_count),
        "mate contig": pa.repeat("*", read_count),
        "mate position": pa.repeat(0, read_count),
        "insert size": pa.repeat(0, read_count),
        "sequence": sequences.cast(pa.string()),
        "qualities": pa.repeat(BASE_QUALITY * READ_LENGTH_BASES, read_count),
        "tag": pa.repeat(f"{cell_tag}:Z:{cell_name}", read_count),
    }
    return pa.table(columns)


def _write_bam(header: str, sam_tables: Iterable[pa.Table], path: Path, job_count: int) -> None:
    """Write the records to a temporary SAM file, and sort that into an indexed BAM at `path`."""
    sam_path = path.with_suffix(".sam")
    with pa.OSFile(str(sam_path), "wb") as sam_file:
        sam_file.write(header.encode())
        for records in sam_tables:
            csv.write_csv(records, sam_file, SAM_WRITE_OPTIONS)
    resource_options = ["-@", str(job_count - 1), "-m", f"{SORT_MEMORY_MIB // job_count + 1}M"]
    pysam.sort("--no-PG", "-l", "1", *resource_options, "-o", str(path), str(sam_path))
    sam_path.unlink()
    pysam.index(str(path))
