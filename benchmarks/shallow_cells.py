"""Generate a BAM for each of many shallow cells, with their reference, dense SNPs and sparse somatic sites."""

import subprocess

import numpy as np

from benchmarks.harness import run_command

CONTIGS, CONTIG_LENGTH_BASES = ("chr1", "chr2", "chr3", "chr4"), 150_000_000
REPEAT_LENGTH_BASES = 1_000_000  # every contig repeats one random sequence
PAIRS_PER_CONTIG, READ_LENGTH_BASES, MAX_MATE_OFFSET_BASES = 50_000, 150, 200  # 0.1x; most mates overlap
SNP_SPACING_BASES, SITE_SPACING_BASES = 1500, 200_000  # as in a person's germline, and in a tumour's genome
VCF_HEADER = (
    '##fileformat=VCFv4.2\n##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tnormal\n"
)


def write_shallow_cells(directory, cell_count):
    """Write reference.fa, snps.vcf and sites.vcf. Return `cell_count` indexed BAMs, which are links to one file."""
    rng = np.random.default_rng(0)
    repeat = "".join(rng.choice(list("ACGT"), REPEAT_LENGTH_BASES))
    with (directory / "reference.fa").open("w") as fasta:
        for contig in CONTIGS:
            fasta.writelines([f">{contig}\n", *[f"{repeat}\n"] * (CONTIG_LENGTH_BASES // REPEAT_LENGTH_BASES)])
    run_command("samtools", "faidx", directory / "reference.fa")
    for name, spacing in (("snps.vcf", SNP_SPACING_BASES), ("sites.vcf", SITE_SPACING_BASES)):
        (directory / name).write_text(VCF_HEADER + "".join(_iter_vcf_lines(rng, repeat, spacing)))

    bam_paths = [directory / f"cell{index}.bam" for index in range(cell_count)]
    sam_text = "".join(_iter_sam_lines(rng, repeat))
    subprocess.run(["samtools", "view", "-b", "-o", bam_paths[0]], input=sam_text, text=True, check=True)
    run_command("samtools", "index", bam_paths[0])
    for path in bam_paths[1:]:
        for suffix in (".bam", ".bam.bai"):
            path.with_suffix(suffix).hardlink_to(bam_paths[0].with_suffix(suffix))
    return bam_paths


def _iter_vcf_lines(rng, repeat, spacing):
    """Yield an unphased heterozygous SNV for each `spacing` bases, at random positions."""
    for contig in CONTIGS:
        for offset in np.unique(rng.integers(CONTIG_LENGTH_BASES, size=CONTIG_LENGTH_BASES // spacing)).tolist():
            ref = repeat[offset % REPEAT_LENGTH_BASES]
            yield f"{contig}\t{offset + 1}\t.\t{ref}\t{'G' if ref == 'T' else 'T'}\t.\t.\t.\tGT\t0/1\n"


def _iter_sam_lines(rng, repeat):
    """Yield the header and the sorted proper pairs of one cell. They match the reference, and have binned qualities."""
    yield from (f"@SQ\tSN:{contig}\tLN:{CONTIG_LENGTH_BASES}\n" for contig in CONTIGS)
    bases, qualities = repeat * 2, "".join(rng.choice(list("F:,"), 2 * REPEAT_LENGTH_BASES, p=[0.86, 0.07, 0.07]))
    for contig in CONTIGS:
        left = rng.integers(CONTIG_LENGTH_BASES - MAX_MATE_OFFSET_BASES - READ_LENGTH_BASES, size=PAIRS_PER_CONTIG)
        right = left + rng.integers(1, MAX_MATE_OFFSET_BASES, PAIRS_PER_CONTIG)
        starts, mate_starts = np.r_[left, right], np.r_[right, left]
        for index in np.argsort(starts, kind="stable").tolist():
            is_right, pair_index = divmod(index, PAIRS_PER_CONTIG)
            start, mate_start = int(starts[index]), int(mate_starts[index])
            length = mate_start - start + (-READ_LENGTH_BASES if is_right else READ_LENGTH_BASES)
            offset, quality_offset = start % REPEAT_LENGTH_BASES, rng.integers(REPEAT_LENGTH_BASES)
            yield (
                f"{contig}:{pair_index}\t{147 if is_right else 99}\t{contig}\t{start + 1}\t60\t{READ_LENGTH_BASES}M\t"
                f"=\t{mate_start + 1}\t{length}\t{bases[offset : offset + READ_LENGTH_BASES]}\t"
                f"{qualities[quality_offset : quality_offset + READ_LENGTH_BASES]}\n"
            )
