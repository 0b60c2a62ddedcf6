"""Read a reference FASTA: measure GC content, and validate contig lengths and REF alleles against it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from copymix_cli.core.data import Bins, FloatArray, IntArray, SnvSites, StrArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import MAX_N_FRACTION, ContigLengths, get_contig_names_by_key
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.runtime.executor import Executor

BASES_PER_TASK = 20_000_000  # about 150 tasks for a human genome, so that the load is balanced
SITE_WINDOW_BASES = 1 << 17  # the sites in one window share a fetch, which is faster than one each for dense SNPs
ASCII_LOWER_CASE_BIT = 0x20


class BaseComposition(NamedTuple):
    """The base composition of M bins."""

    gc: FloatArray  # [M] (G + C) / (A + C + G + T); NaN where over MAX_N_FRACTION of the bases are unknown
    known_base_count: IntArray  # [M] A + C + G + T


def validate_same_genome(
    path: Path, contig_lengths: ContigLengths, other_path: Path, other_contig_lengths: ContigLengths
) -> None:
    """Raise `CopymixError` unless the other file has each of `contig_lengths`, with or without a `chr` prefix."""
    other_length_by_key = {normalize_contig_name(name): length for name, length in other_contig_lengths.items()}
    for name, length in contig_lengths.items():
        other_length = other_length_by_key.get(normalize_contig_name(name))
        if other_length != length:
            mismatch = "is absent from" if other_length is None else f"{other_length:,} in"
            raise CopymixError(
                f"contig {name} has {length:,} bases in {path} but {mismatch} {other_path}: "
                "are they of different builds?"
            )


def read_fasta_contig_lengths(path: Path) -> ContigLengths:
    with _open_fasta(path) as fasta:
        return dict(zip(fasta.references, fasta.lengths, strict=True))


def compute_base_composition(path: Path, bins: Bins, executor: Executor) -> BaseComposition:
    """Return the base composition of `bins` in the FASTA. Positions past the end of a contig count as unknown."""
    is_task_start = bins.is_contig_start[1:] | (np.diff(bins.start // BASES_PER_TASK) != 0)
    task_bins = [bins[indices] for indices in np.split(np.arange(len(bins)), np.flatnonzero(is_task_start) + 1)]
    reference = path.absolute(), get_contig_names_by_key(read_fasta_contig_lengths(path))
    task_counts = executor.map_processes(_count_bases, reference, task_bins, "Measuring GC")
    gc_count, known_base_count = np.concatenate(list(task_counts)).T
    has_enough_bases = known_base_count >= (1 - MAX_N_FRACTION) * bins.width
    gc = np.divide(gc_count, known_base_count, out=np.full(len(bins), np.nan), where=has_enough_bases)
    return BaseComposition(gc, known_base_count)


def validate_ref_alleles(path: Path, sites: SnvSites, sites_path: Path) -> None:
    """Raise `CopymixError` if a site's REF differs from the FASTA. N bases and absent contigs are skipped."""
    bases = _read_bases(path, sites)
    is_mismatch = (bases != sites.ref) & np.isin(bases, ["A", "C", "G", "T", ""])
    if is_mismatch.any():
        index = is_mismatch.argmax()
        raise CopymixError(
            f"{sites_path}: REF at {sites.contig[index]}:{sites.position[index]} is {sites.ref[index]}, but {path} has "
            f"{bases[index] or 'no base'} there: are they of different builds, or the positions 0-based?"
        )


def _read_bases(path: Path, sites: SnvSites) -> StrArray:
    """Return the upper-case base at each site: N on a contig that the FASTA lacks, and "" past the end of a contig."""
    name_by_key = get_contig_names_by_key(read_fasta_contig_lengths(path))
    window_index = sites.position // SITE_WINDOW_BASES
    is_window_start = (sites.contig[1:] != sites.contig[:-1]) | (np.diff(window_index) != 0)
    bases = np.full(len(sites), b"N")
    with _open_fasta(path) as fasta:
        for start, stop in pairwise([0, *(np.flatnonzero(is_window_start) + 1).tolist(), len(sites)]):
            if name := name_by_key.get(normalize_contig_name(sites.contig[start])):
                offsets = sites.position[start:stop] - 1
                first, last = int(offsets.min()), int(offsets.max())
                sequence = fasta.fetch(name, first, last + 1).encode().upper().ljust(last + 1 - first, b"\0")
                bases[start:stop] = np.frombuffer(sequence, "S1")[offsets - first]
    return bases.astype("U1")


@contextmanager
def _open_fasta(path: Path) -> Iterator[pysam.FastaFile]:
    """Open `path`, and re-raise read errors as a `CopymixError`. htslib creates the .fai index if it is missing."""
    format_description = "a plain or bgzip FASTA that has, or can be given, a .fai index"
    with translate_read_errors(path, format_description), pysam.FastaFile(str(path.absolute())) as fasta:
        yield fasta


def _count_bases(reference: tuple[Path, dict[str, str]], bins: Bins) -> IntArray:
    """Return [bins, 2] counts of G + C and of A + C + G + T, for `bins` of one contig.

    `reference` is the FASTA's path and its contig names by key.
    """
    path, name_by_key = reference
    contig_name = name_by_key[normalize_contig_name(bins.contig[0])]
    counts = []
    with _open_fasta(path) as fasta:
        for start, end in zip(bins.start.tolist(), bins.end.tolist(), strict=True):
            sequence = np.frombuffer(fasta.fetch(contig_name, start - 1, end).encode(), np.uint8)
            lower_case_sequence = sequence | ASCII_LOWER_CASE_BIT
            a, c, g, t = (np.count_nonzero(lower_case_sequence == base) for base in b"acgt")
            counts.append((c + g, a + c + g + t))
    return np.array(counts)
