"""Open a BAM or CRAM, and validate its end-of-file marker, contigs and index before its records are read."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import pysam

from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import ContigLengths
from copymix_cli.io.alignments.bgzf import VIRTUAL_OFFSET_BITS
from copymix_cli.io.alignments.selection import INDEX_SUFFIXES
from copymix_cli.io.genome.fasta import read_fasta_contig_lengths, validate_same_genome
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.runtime.executor import Executor

# CRAM's FLAG, RNAME, POS, MAPQ, PNEXT and tags, which are decoded without a reference.
CRAM_NO_SEQUENCE_OPTIONS: list[Any] = [b"required_fields=0x189e", b"decode_md=0"]
CRAM_EOF_BYTES = 38  # the end-of-file container of CRAM 3
MAX_CRAM_UNINDEXED_BYTES = 1024  # after the last indexed slice: a container header and the end-of-file container
SORT_CHECK_READ_COUNT = 100  # from the start of a file; reads in an aligner's order are almost never sorted this far


@dataclass(frozen=True)
class AlignmentFileInfo:
    """The properties of a validated BAM or CRAM that are known without scanning its records."""

    path: Path
    size_bytes: int
    is_cram: bool
    index_path: Path | None
    contig_lengths: ContigLengths
    first_record_offset: int | None  # a virtual offset; None unless the file is a BGZF-compressed BAM
    is_unsorted: bool  # as the header or the first reads show; other files may be unsorted too
    sample_by_read_group: Mapping[str, str]  # SM by read group
    declared_cells: tuple[str, ...]  # from `@CO CB:name` lines


@contextmanager
def open_alignments(
    path: Path, index_path: Path | None = None, reference: Path | None = None
) -> Iterator[pysam.AlignmentFile]:
    """Open `path` with pysam, and re-raise read errors as a `CopymixError`.

    Without a `reference`, a CRAM's bases are not decoded, so htslib never searches for a reference.
    """
    with translate_read_errors(path, f"a BAM, or a CRAM written with {reference}" if reference else "a BAM or CRAM"):
        alignments = pysam.AlignmentFile(
            str(path.absolute()),
            index_filename=str(index_path.absolute()) if index_path else None,
            reference_filename=str(reference.absolute()) if reference else None,
            check_sq=False,
        )
        try:
            if not alignments.nreferences:
                raise CopymixError(
                    f"{path}: the reads are unaligned (no @SQ header line names a contig); "
                    "align them to a reference genome first, for example with `bwa mem`"
                )
            if alignments.is_cram and not reference:
                alignments.add_hts_options(CRAM_NO_SEQUENCE_OPTIONS)
            yield alignments
        finally:
            with suppress(OSError):  # close() repeats an earlier read error, with a less specific message
                alignments.close()


def inspect_files(paths: list[Path], executor: Executor) -> list[AlignmentFileInfo]:
    """Validate each file and return its properties. Files with equal contigs share one `contig_lengths` object."""
    distinct_lengths: dict[tuple[tuple[str, int], ...], ContigLengths] = {}
    return [
        replace(
            file, contig_lengths=distinct_lengths.setdefault(tuple(file.contig_lengths.items()), file.contig_lengths)
        )
        for file in executor.map_processes(_inspect_file, None, paths, "Checking files")
    ]


def require_contigs(files: list[AlignmentFileInfo], contig_lengths: ContigLengths) -> None:
    """Raise `CopymixError` unless every file has `contig_lengths`, which are some of the first file's."""
    for file in files:
        if file.contig_lengths is not files[0].contig_lengths:
            validate_same_genome(files[0].path, contig_lengths, file.path, file.contig_lengths)


def require_cram_reference(files: list[AlignmentFileInfo], reference: Path | None) -> None:
    """Raise `CopymixError` if `reference` lacks a contig of a CRAM. htslib would search for it, even on the network."""
    reference_contigs = read_fasta_contig_lengths(reference) if reference else {}
    for file in files:
        if not file.is_cram:
            continue
        for name in file.contig_lengths:
            if name not in reference_contigs:
                raise CopymixError(f"{file.path} needs the --reference that it was written with, for contig {name}")


def read_header_lines(alignments: pysam.AlignmentFile) -> list[str]:
    """Return the header split at CR and LF. `str.splitlines` would also split a comment at Unicode separators."""
    return re.findall(r"[^\r\n]+", str(alignments.header))


def parse_header_fields(line: str) -> dict[str, str]:
    """Return the TAG:VALUE fields of one SAM header line, by tag."""
    return dict(field.partition(":")[::2] for field in line.split("\t")[1:])


def _inspect_file(_: None, path: Path) -> AlignmentFileInfo:
    """Return the properties of `path`. Raise `CopymixError` for a truncated file or a stale index."""
    with open_alignments(path) as alignments:
        first_record_offset = alignments.tell() if alignments.is_bam and alignments.compression == "BGZF" else None
        size_bytes = path.stat().st_size
        if alignments.is_cram and not _has_cram_eof_marker(path, size_bytes):
            raise CopymixError(f"{path}: no end-of-file marker; the file is truncated")
        index_path = _find_index(path, alignments.is_cram)
        if index_path and not _is_index_consistent(alignments, index_path, size_bytes):
            raise CopymixError(
                f"{index_path} is not the index of {path} as it is now; rebuild it with `samtools index`"
            )
        lines = [line for line in read_header_lines(alignments) if not line.startswith("@SQ")]
        split_lines = [line.split("\t") for line in lines]
        read_groups = [parse_header_fields(line) for line in lines if line.startswith("@RG")]
        comments = [fields[-1] for fields in split_lines if fields[0] == "@CO"]
        is_name_sorted = any(fields[0] == "@HD" and "SO:queryname" in fields for fields in split_lines)
        return AlignmentFileInfo(
            path,
            size_bytes,
            alignments.is_cram,
            index_path,
            dict(zip(alignments.references, alignments.lengths, strict=True)),
            first_record_offset,
            is_unsorted=is_name_sorted or not (index_path or _are_first_reads_sorted(alignments)),
            sample_by_read_group={
                fields["ID"]: fields["SM"] for fields in read_groups if "ID" in fields and fields.get("SM")
            },
            declared_cells=tuple(comment.removeprefix("CB:") for comment in comments if comment.startswith("CB:")),
        )


def _are_first_reads_sorted(alignments: pysam.AlignmentFile) -> bool:
    reads = islice(alignments, SORT_CHECK_READ_COUNT)
    keys = ((read.reference_id < 0, read.reference_id, read.reference_start) for read in reads)
    return all(first <= second for first, second in pairwise(keys))


def _has_cram_eof_marker(path: Path, size_bytes: int) -> bool:
    with path.open("rb") as stream:
        stream.seek(max(0, size_bytes - CRAM_EOF_BYTES))
        return b"EOF" in stream.read()


def _find_index(path: Path, is_cram: bool) -> Path | None:
    """Return the index file that htslib would load for `path`, or None."""
    suffixes = [suffix for suffix in INDEX_SUFFIXES if (suffix == ".crai") == is_cram]
    candidates = (path.with_name(name + suffix) for suffix in suffixes for name in (path.name, path.stem))
    return next((candidate for candidate in candidates if candidate.exists()), None)


def _is_index_consistent(alignments: pysam.AlignmentFile, index_path: Path, size_bytes: int) -> bool:
    """Test whether the index has the offset at which the records end. The index of another file almost never has."""
    try:
        if alignments.is_cram:
            return _is_cram_index_consistent(alignments, index_path, size_bytes)
        return _is_bam_index_consistent(alignments, size_bytes)
    except OSError, ValueError, EOFError, zlib.error:
        return False


def _is_cram_index_consistent(alignments: pysam.AlignmentFile, index_path: Path, size_bytes: int) -> bool:
    """Test whether the last slice in the .crai ends just before the end-of-file container."""
    slice_rows = [line.split() for line in gzip.decompress(index_path.read_bytes()).splitlines()]
    if not slice_rows:
        return next(alignments, None) is None
    # Fields 3 to 5 are the container's offset, the slice's offset in the container, and the slice's size.
    indexed_bytes = max(sum(map(int, fields[3:6])) for fields in slice_rows)
    return CRAM_EOF_BYTES <= size_bytes - indexed_bytes <= MAX_CRAM_UNINDEXED_BYTES


def _is_bam_index_consistent(alignments: pysam.AlignmentFile, size_bytes: int) -> bool:
    """Test whether the last indexed read is followed by an unplaced read or by the end of the file."""
    if alignments.mapped or alignments.unmapped:
        next_read = next(alignments.fetch("*"), None) or next(alignments, None)
    else:  # the read totals, and with them the end offset of the placed reads, are optional; bamtools omits them
        _seek_past_last_indexed_read(alignments)
        next_read = next(alignments, None)
    is_within_file = alignments.tell() >> VIRTUAL_OFFSET_BITS <= size_bytes
    return is_within_file and (next_read is None or next_read.reference_id < 0)


def _seek_past_last_indexed_read(alignments: pysam.AlignmentFile) -> None:
    """Advance the file past its last placed read, by exponential search from the end of the last non-empty contig."""
    contig_ids = reversed(range(alignments.nreferences))
    last_contig_id = next((contig_id for contig_id in contig_ids if next(alignments.fetch(tid=contig_id), None)), None)
    if last_contig_id is None:
        return
    length = alignments.lengths[last_contig_id]
    for exponent in range(length.bit_length() + 1):
        read_count = sum(1 for _ in alignments.fetch(tid=last_contig_id, start=max(0, length - 2**exponent)))
        if read_count:
            return
