"""Generate a large barcoded BAM on a genome of human size, for the benchmarks that read alignments."""

import subprocess

import numpy as np

CONTIG_LENGTHS = {f"chr{number}": 250_000_000 - 10_000_000 * number for number in range(1, 23)}
READ_COUNT, CELL_COUNT, READ_LENGTH_BASES, BARCODE_LENGTH_BASES = 6_000_000, 100, 100, 16
FORWARD_MATE_FLAG, REVERSE_MATE_FLAG, DUPLICATE_FLAG = 99, 147, 1024  # the first two are those of a proper pair
DUPLICATE_FRACTION = 0.1


def write_barcoded_bam(path):
    """Write sorted and indexed proper pairs of random bases, with binned qualities, duplicates and some low MAPQ."""
    rng = np.random.default_rng(0)
    barcodes = [barcode + "-1" for barcode in _draw_strings(rng, b"ACGT", CELL_COUNT, BARCODE_LENGTH_BASES)]
    genome_length = sum(CONTIG_LENGTHS.values())
    command = ["samtools", "view", "-b", "-@", "1", "--write-index", "-o", f"{path}##idx##{path}.bai"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as samtools:
        samtools.stdin.write("@HD\tVN:1.6\tSO:coordinate\n@RG\tID:lane1\tSM:tumour\n")
        samtools.stdin.writelines(f"@SQ\tSN:{contig}\tLN:{length}\n" for contig, length in CONTIG_LENGTHS.items())
        for contig, length in CONTIG_LENGTHS.items():
            pair_count = -(-READ_COUNT * length // (2 * genome_length))  # rounded up
            samtools.stdin.writelines(_iter_sam_lines(rng, contig, pair_count, barcodes))
    if samtools.returncode:
        raise subprocess.CalledProcessError(samtools.returncode, command)


def _iter_sam_lines(rng, contig, pair_count, barcodes):
    """Yield the SAM lines of `pair_count` random read pairs on `contig`, sorted by position."""
    read_count = 2 * pair_count
    left_starts = rng.integers(1, CONTIG_LENGTHS[contig] - 1000, pair_count)
    right_starts = left_starts + rng.integers(20, 300, pair_count)
    starts, insert_sizes = np.r_[left_starts, right_starts], right_starts - left_starts + READ_LENGTH_BASES
    duplicate_flags = np.tile(DUPLICATE_FLAG * (rng.random(pair_count) < DUPLICATE_FRACTION), 2)
    columns = [
        np.tile(np.arange(pair_count), 2),
        np.repeat([FORWARD_MATE_FLAG, REVERSE_MATE_FLAG], pair_count) + duplicate_flags,
        starts,
        rng.choice([0, 60], read_count, p=[0.1, 0.9]),
        rng.choice(["100M", "20S80M", "60M2D40M"], read_count, p=[0.92, 0.06, 0.02]),
        np.r_[right_starts, left_starts],
        np.r_[insert_sizes, -insert_sizes],
        np.tile(rng.choice(barcodes, pair_count), 2),
    ]
    order = np.argsort(starts, kind="stable")
    sequences = _draw_strings(rng, b"ACGT", read_count, READ_LENGTH_BASES)
    qualities = _draw_strings(rng, b"F" * 29 + b"::,", read_count, READ_LENGTH_BASES)
    for pair_index, flag, start, mapq, cigar, mate_start, insert_size, barcode, sequence, quality in zip(
        *(column[order].tolist() for column in columns), sequences, qualities, strict=True
    ):
        yield (
            f"A00228:250:{contig}:{pair_index}\t{flag}\t{contig}\t{start}\t{mapq}\t{cigar}\t=\t{mate_start}\t"
            f"{insert_size}\t{sequence}\t{quality}\tNM:i:0\tAS:i:100\tRG:Z:lane1\tCB:Z:{barcode}\n"
        )


def _draw_strings(rng, alphabet, string_count, length):
    """Return `string_count` strings of `length` characters, each drawn uniformly from the bytes of `alphabet`."""
    indices = rng.integers(len(alphabet), size=string_count * length, dtype=np.uint8)
    text = np.frombuffer(alphabet, np.uint8)[indices].tobytes().decode()
    return [text[start : start + length] for start in range(0, len(text), length)]
