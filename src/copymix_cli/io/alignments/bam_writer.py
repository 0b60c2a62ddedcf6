"""Write coordinate-sorted records as an indexed BAM."""

import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pysam

from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import ContigLengths
from copymix_cli.io.alignments.bgzf import compress_bgzf_blocks
from copymix_cli.runtime.executor import Executor

BAM_MAGIC = b"BAM\1"
MAX_BAI_CONTIG_BASES = 1 << 29  # a longer contig needs a CSI index
BYTES_PER_TASK = 1 << 21  # of uncompressed records, which one thread compresses at a time


def write_bam(
    path: Path,
    header_lines: Iterable[str],
    contig_lengths: ContigLengths,
    record_buffers: Iterable[pa.Buffer],
    executor: Executor,
) -> None:
    """Write and index a BAM. `record_buffers` must be sorted by coordinate, and `header_lines` must omit @HD."""
    header = _encode_header(header_lines, contig_lengths)
    payloads = chain([header], _split_buffers(record_buffers), [b""])  # the empty payload gives the EOF block
    with path.open("xb") as file:
        file.writelines(executor.imap_threads(compress_bgzf_blocks, payloads))
    index_option = "--bai" if max(contig_lengths.values(), default=0) <= MAX_BAI_CONTIG_BASES else "--csi"
    extra_thread_count = executor.job_count if executor.job_count > 1 else 0
    try:
        pysam.index(index_option, "-@", str(extra_thread_count), str(path.absolute()))
    except pysam.SamtoolsError as error:
        raise CopymixError(f"{path.name} cannot be indexed: {error.value.partition('stderr=')[2].strip()}") from error


def _split_buffers(buffers: Iterable[pa.Buffer]) -> Iterator[pa.Buffer]:
    """Yield consecutive slices of `buffers`, of at most BYTES_PER_TASK each."""
    for buffer in buffers:
        for start in range(0, len(buffer), BYTES_PER_TASK):
            yield buffer[start : start + BYTES_PER_TASK]


def _encode_header(header_lines: Iterable[str], contig_lengths: ContigLengths) -> bytes:
    """Return the binary BAM header: the magic number, the SAM header text and the list of contigs."""
    text = "\n".join(["@HD\tVN:1.6\tSO:coordinate", *header_lines, ""])
    contig_entries = (
        _add_length_prefix(name.encode() + b"\0") + struct.pack("<I", length) for name, length in contig_lengths.items()
    )
    contig_count = struct.pack("<I", len(contig_lengths))
    return b"".join([BAM_MAGIC, _add_length_prefix(text.encode()), contig_count, *contig_entries])


def _add_length_prefix(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data
