"""The options that select input files, cells and reads, and the expansion of paths to alignment files."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.file_names import get_unique_file_labels
from copymix_cli.io.overwrite_guard import declare_input

log = logging.getLogger(__name__)

ALIGNMENT_SUFFIXES = (".bam", ".cram")
INDEX_SUFFIXES = (".csi", ".bai", ".crai")
ALIGNMENT_MAGIC = (b"\x1f\x8b", b"CRAM", b"@")  # BAM (gzip), CRAM and SAM
MAGIC_BYTES = max(map(len, ALIGNMENT_MAGIC))
MAX_QUOTED_PATH_CHARACTERS = 200  # in an error message; a file that is not a list can have very long lines


@dataclass(frozen=True)
class ReadSelection:
    """The command-line options that all commands on alignments have in common."""

    paths: tuple[Path, ...]  # alignment files, directories of them, or text files that list them
    cell_tag: str | None = None  # None: each file is one cell
    cells: Path | None = None  # the allowlist of cell IDs
    prefix: bool = False  # tagged cells are named FILE:TAG
    min_mapq: int = 20
    reference: Path | None = None
    shard: tuple[int, int] | None = None  # the 1-based shard number, and the shard count

    def __post_init__(self) -> None:
        if not self.paths:
            raise UsageError("give at least one BAM or CRAM file")
        if self.prefix and not self.cell_tag:
            raise UsageError("--prefix needs --cell-tag")

    @cached_property
    def file_labels(self) -> dict[Path, str]:
        """The label that names each file's cell or prefixes its barcodes, for the files of all shards."""
        files = sorted(declare_input(file).absolute() for path in self.paths for file in _expand_path(path))
        if not files:
            raise CopymixError(f"no BAM or CRAM file in {', '.join(map(str, self.paths))}")
        _reject_repeated_files(files)
        labels = _create_labels(files) if self.prefix or not self.cell_tag else [file.stem for file in files]
        if not self.cell_tag and labels != [file.stem for file in files]:
            log.warning(
                "Some files have the same name, so cells are named by path, such as %s for %s. "
                "If such files hold the same cell, merge them first",
                labels[0],
                files[0],
            )
        return dict(zip(files, labels, strict=True))

    def list_files(self) -> list[Path]:
        """Return this shard's files. They are sorted, so that shards agree, and absolute, for workers elsewhere."""
        files = list(self.file_labels)
        shard_number, shard_count = self.shard or (1, 1)
        if shard_count > len(files):
            raise UsageError(f"--shard asks for {shard_count} shards of only {len(files)} files")
        return files[shard_number - 1 :: shard_count]


def _expand_path(path: Path) -> list[Path]:
    """Return the alignment files that one argument names: the file itself, a directory's files or a list's entries."""
    if path.is_dir():
        visible_files = (file for file in path.iterdir() if not file.name.startswith("."))
        return [file for file in visible_files if file.suffix.lower() in ALIGNMENT_SUFFIXES]
    if not path.is_file():
        raise CopymixError(f"{path}: not a file; alignments cannot come from a pipe, as they are opened more than once")
    if path.suffix in INDEX_SUFFIXES:  # matched by a shell glob
        return []
    if path.suffix.lower() in ALIGNMENT_SUFFIXES:
        return [path]
    try:
        with path.open("rb") as stream:
            leading_bytes = stream.read(MAGIC_BYTES)
            if leading_bytes.startswith(ALIGNMENT_MAGIC):
                return [path]
            lines = (leading_bytes + stream.read()).decode("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise CopymixError(f"{path}: not a BAM, a CRAM or a list of them: {error}") from error
    return [
        _resolve_list_entry(path, line_number, line.strip().strip('"'))
        for line_number, line in enumerate(lines, 1)
        if line.strip()
    ]


def _resolve_list_entry(list_path: Path, line_number: int, entry: str) -> Path:
    """Return the file that `entry` names, relative to the list's directory or else to the working directory."""
    for file in (list_path.parent / entry, Path(entry)):
        if os.path.isfile(file):  # noqa: PTH113  (Path.is_file raises on a line that is too long to be a name)
            return file
    raise CopymixError(f"{list_path}: line {line_number}: there is no file {entry[:MAX_QUOTED_PATH_CHARACTERS]!r}")


def _reject_repeated_files(files: list[Path]) -> None:
    """Raise `CopymixError` if two of `files` have the same stem and resolve to the same file."""
    file_keys: set[tuple[str, Path]] = set()
    for file in files:
        if (key := (file.stem, file.resolve())) in file_keys:
            raise CopymixError(f"{file} is given twice; pass each file once")
        file_keys.add(key)


def _create_labels(files: list[Path]) -> list[str]:
    """Return the stems of `files` or, if a stem is repeated, the path components in which the files differ."""
    stems = [file.stem for file in files]
    if len(set(stems)) == len(stems):
        return stems
    file_by_base_path: dict[Path, Path] = {}
    for file in files:  # x.bam and x.cram in one directory are almost always the same reads
        if (other_file := file_by_base_path.setdefault(file.parent.resolve() / file.stem, file)) != file:
            raise CopymixError(f"{other_file} and {file} both give the name {file.stem}; rename or drop one")
    return get_unique_file_labels(files)
