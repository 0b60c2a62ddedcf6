"""Read and write BGZF, BAM's blocked gzip format, with libdeflate, which is over twice as fast as pysam's zlib."""

import struct
from collections.abc import Iterator
from typing import IO

import deflate
import pyarrow as pa

BLOCK_HEADER = struct.Struct("<16sH")  # BLOCK_HEADER_PREFIX, and the block's size minus 1
BLOCK_FOOTER = struct.Struct("<II")  # the CRC-32 and the size of the uncompressed payload
BLOCK_HEADER_PREFIX = bytes.fromhex("1f8b 0804 00000000 00ff 0600 4243 0200")
BLOCK_MAGIC = BLOCK_HEADER_PREFIX[:4]  # the gzip ID, method and flags; the timestamp and OS after them may vary
EMPTY_DEFLATE_STREAM = b"\3\0"
MAX_BLOCK_BYTES = 1 << 16  # compressed or uncompressed
MAX_PAYLOAD_BYTES = 0xFF00  # uncompressed, so that even an incompressible payload fits in a block
COMPRESSION_LEVEL = 4  # files are about 4% larger than at samtools' level, and are written in half the time
VIRTUAL_OFFSET_BITS = 16  # virtual offset = the block's file offset << 16 | the offset in its uncompressed payload


def read_bgzf_blocks(file: IO[bytes], start: int, stop: int) -> Iterator[bytearray]:
    """Yield the uncompressed bytes from virtual offset `start` up to `stop`, one block at a time.

    Raise `ValueError` for a truncated or corrupt block.
    """
    first_block_offset, payload_start = divmod(start, 1 << VIRTUAL_OFFSET_BITS)
    last_block_offset, payload_stop = divmod(stop, 1 << VIRTUAL_OFFSET_BITS)
    block_offset = file.seek(first_block_offset)
    while block_offset < last_block_offset + (payload_stop > 0):
        header = file.read(BLOCK_HEADER.size)
        try:
            block_size = BLOCK_HEADER.unpack(header)[1] + 1
            body = memoryview(file.read(max(0, block_size - BLOCK_HEADER.size)))
            payload = deflate.deflate_decompress(body[: -BLOCK_FOOTER.size], MAX_BLOCK_BYTES)
            if not header.startswith(BLOCK_MAGIC) or body[-BLOCK_FOOTER.size :] != _encode_footer(payload):
                raise deflate.DeflateError
        except (struct.error, deflate.DeflateError) as error:
            raise ValueError(f"the block at byte {block_offset:,} cannot be decompressed") from error
        if block_offset == last_block_offset:
            del payload[payload_stop:]
        if block_offset == first_block_offset:
            del payload[:payload_start]
        block_offset += BLOCK_HEADER.size + len(body)
        yield payload


def compress_bgzf_blocks(data: bytes | pa.Buffer) -> bytes:
    """Return `data` as concatenated BGZF blocks. Empty `data` gives the end-of-file marker block."""
    if not data:
        return _encode_block(EMPTY_DEFLATE_STREAM, b"")
    view = memoryview(data)
    payloads = (view[start : start + MAX_PAYLOAD_BYTES] for start in range(0, len(data), MAX_PAYLOAD_BYTES))
    return b"".join(
        _encode_block(deflate.deflate_compress(payload, COMPRESSION_LEVEL), payload) for payload in payloads
    )


def _encode_block(compressed_payload: bytes | bytearray, payload: bytes | memoryview) -> bytes:
    """Return one BGZF block: the header, `compressed_payload` and the footer for `payload`."""
    block_size = BLOCK_HEADER.size + len(compressed_payload) + BLOCK_FOOTER.size
    return BLOCK_HEADER.pack(BLOCK_HEADER_PREFIX, block_size - 1) + compressed_payload + _encode_footer(payload)


def _encode_footer(payload: bytes | bytearray | memoryview) -> bytes:
    return BLOCK_FOOTER.pack(deflate.crc32(payload), len(payload))
