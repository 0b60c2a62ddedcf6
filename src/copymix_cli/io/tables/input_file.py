"""Input from a file, a pipe or standard input, which is decompressed and checksummed as it is read."""

import gzip
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import xxhash
from isal import igzip, isal_zlib

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.overwrite_guard import declare_input

PARQUET_MAGIC, HDF5_MAGIC = b"PAR1", b"\x89HDF"
CODEC_BY_MAGIC = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd", rb'\x04"M\x18': "lz4"}
UNSUPPORTED_FORMAT_MESSAGES = {
    b"\xfd7zXZ": "is compressed with xz; unpack it, or use gzip, bzip2 or zstd",
    b"PK\3\4": "is a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "is an Excel workbook; save the sheet as CSV",
}
MIN_COMPRESSION_RATIO = 2  # a lower bound for tables, so that `estimated_bytes` is not an overestimate
GZIP_ERRORS: Any = (EOFError, gzip.BadGzipFile, isal_zlib.error)
BUFFER_BYTES = 1 << 16  # the capacity of a Linux pipe
PEEK_BYTES = 1 << 13  # requested for format detection; covers the comments before a wig's first declaration
CHECKSUM_READ_BYTES = 1 << 20  # per read of the remainder that no parser consumed


class _HashingReader(io.RawIOBase):
    """A raw stream that updates an XXH3 hash with every byte read from `file`."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.hash = xxhash.xxh3_64()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        byte_count = self.file.readinto(buffer)
        self.hash.update(memoryview(buffer)[:byte_count])
        return byte_count


class InputFile:
    """An open input whose `stream` yields decompressed bytes. Magic bytes, not the extension, determine the codec."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.name = "standard input" if str(path) == "-" else str(path)
        self._hashing_reader = _HashingReader(file)
        self._stored_stream = io.BufferedReader(self._hashing_reader, BUFFER_BYTES)
        self.codec = _detect_codec(self._stored_stream.peek())
        self.stream: Any = self._stored_stream
        if self.codec == "gzip":  # the commonest codec, which ISA-L decompresses faster than Arrow
            self.stream = igzip.open(self._stored_stream)
        elif self.codec:
            self.stream = io.BufferedReader(pa.CompressedInputStream(self._stored_stream, self.codec))
        stored_bytes = path.stat().st_size if path.is_file() else 0
        self.estimated_bytes = stored_bytes * (MIN_COMPRESSION_RATIO if self.codec else 1)
        self.leading_bytes: bytes = self.stream.peek(PEEK_BYTES)
        if not self.leading_bytes:
            raise CopymixError(f"{self.name}: the file is empty")
        for magic, message in UNSUPPORTED_FORMAT_MESSAGES.items():
            if self.leading_bytes.startswith(magic):
                raise CopymixError(f"{self.name}: the file {message}")

    @property
    def is_regular_file(self) -> bool:
        """Whether the input can be reopened by its path, unlike a pipe."""
        return str(self.path) != "-" and self.path.is_file()

    def get_seekable_source(self) -> Any:
        """Return the path of an uncompressed regular file, or else the whole decompressed content as bytes."""
        return str(self.path) if self.is_regular_file and not self.codec else self.stream.read()

    def compute_checksum(self) -> str:
        """Read to the end of the input and return the hash of its stored bytes, which matches `xxhsum -H3`."""
        while self._stored_stream.read(CHECKSUM_READ_BYTES):
            pass
        return f"xxh3:{self._hashing_reader.hash.hexdigest()}"


def _detect_codec(leading_bytes: bytes) -> str | None:
    """Return the compression codec whose magic number starts `leading_bytes`, if any."""
    return next((codec for magic, codec in CODEC_BY_MAGIC.items() if re.match(magic, leading_bytes)), None)


@contextmanager
def open_input(path: Path) -> Iterator[InputFile]:
    """Open `path` ("-" for standard input). Read errors, also in the `with` body, become a CopymixError naming it."""
    declare_input(path)
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield InputFile(path, file)
    except GZIP_ERRORS as error:
        raise CopymixError(f"{path}: the gzip data are truncated or damaged ({error})") from error
    except UnicodeDecodeError as error:
        raise CopymixError(f"{path}: the text is not UTF-8; save it as UTF-8") from error
    except MemoryError:  # ArrowMemoryError is also an ArrowException, but is not a read error
        raise
    except (OSError, pa.ArrowException) as error:
        raise CopymixError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
