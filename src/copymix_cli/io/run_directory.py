"""The directory of `copymix run`: its outputs, and the records that tell whether a table of counts is up to date."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from copymix_cli import __version__
from copymix_cli.core.errors import UsageError
from copymix_cli.io.atomic import atomic_output, check_replaceable
from copymix_cli.io.output_formats import TABLE_FORMAT
from copymix_cli.io.overwrite_guard import declare_output

BIN_TABLE, ALLELE_TABLE, SNV_TABLE = "bins.parquet", "alleles.parquet", "snv.parquet"
STATE_DIRECTORY_NAME = ".copymix-run"


def compute_fingerprint(*values: object) -> str:
    """Return a digest of this version of copymix and of `values`: JSON values, and the paths of input files."""
    return hashlib.sha256(json.dumps([__version__, *values], default=_identify_file).encode()).hexdigest()


def _identify_file(path: Path) -> object:
    """Return a JSON value that changes whenever the content of `path` does. For a pipe, it is always new.

    The status change time is included, because copying and unpacking can restore the modification time.
    """
    if str(path) == "-" or not path.is_file():
        return secrets.token_hex()
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


class RunDirectory:
    """Each table has a record of its fingerprint and its checksum. A table that differs from its record is stale.

    So neither a kill between writing the two, nor a table that something else wrote, can cause reuse.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.fit_path, self.report_path = path, path / "fit", path / "report.html"
        self._state_directory = path / STATE_DIRECTORY_NAME
        self._unfinished_marker = self._state_directory / "unfinished"

    def check_outputs(self, table_names: list[str], force: bool) -> None:
        """Raise UsageError if an output would replace an input or, without `force`, a finished result."""
        for path in (self.report_path, self.fit_path, *(self.path / name for name in table_names)):
            check_replaceable(declare_output(path), force or self._unfinished_marker.exists())
            if path.exists() and path.is_dir() != (path == self.fit_path):
                raise UsageError(f"{path} is {'a' if path.is_dir() else 'not a'} directory; move it away")

    @contextmanager
    def mark_unfinished(self) -> Iterator[None]:
        """Let a later run replace the outputs without `force`, unless the block succeeds.

        A finished result stays protected, because the block may fail before it replaces any of it.
        """
        self._state_directory.mkdir(exist_ok=True)
        if not self.report_path.exists():
            self._unfinished_marker.touch()
        yield
        self._unfinished_marker.unlink(missing_ok=True)

    def is_table_current(self, name: str, fingerprint: str) -> bool:
        """Test whether the table `name` is exactly what `write_table` wrote with `fingerprint`."""
        try:
            recorded_fingerprint, checksum = (self._state_directory / name).with_suffix(".txt").read_text().split()
            return recorded_fingerprint == fingerprint and checksum == _compute_checksum(self.path / name)
        except OSError, ValueError:
            return False

    @contextmanager
    def write_table(self, name: str, fingerprint: str) -> Iterator[Path]:
        """Yield the temporary path at which to write the table `name`, and record it."""
        with atomic_output(self.path / name, TABLE_FORMAT, force=True) as temporary_path:
            yield temporary_path
            record = f"{fingerprint}\n{_compute_checksum(temporary_path)}\n"
            (self._state_directory / name).with_suffix(".txt").write_text(record)


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
