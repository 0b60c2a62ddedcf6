"""Atomic output: a result is written to a temporary path, and moved to its target only when it is complete."""

import errno
import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.manifest import list_manifest_files, write_manifest
from copymix_cli.io.output_formats import OutputFormat, validate_extension
from copymix_cli.runtime.signals import raise_if_interrupted

STAGING_DIRECTORY_NAME = ".copymix-partial"
STDOUT_PATHS = ("-", "/dev/stdout")
NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_output(target: Path, output_format: OutputFormat, force: bool) -> Iterator[Path]:
    """Yield a temporary path at which to create a file or directory, which becomes `target` if the block succeeds.

    Enter it before any work starts, because it raises at once if `target` exists and `force` is false, or if another
    run is writing `target`. The target `-` is standard output.
    """
    validate_extension(target, output_format)
    is_stream = str(target) in STDOUT_PATHS or target.is_char_device() or target.is_fifo()
    with (
        _translate_no_space_errors(target),
        _stage_stream_output(target) if is_stream else _stage_disk_output(target, force) as temporary_path,
    ):
        yield temporary_path


@contextmanager
def lock_output_directory(directory: Path) -> Iterator[Path]:
    """Create and lock a directory of several atomic outputs, and yield a directory in it for temporary files.

    A new `directory` is removed again if the block leaves it empty.
    """
    is_new = not directory.exists()
    try:
        with (
            _translate_no_space_errors(directory),
            _lock_staging_directory(directory, directory / STAGING_DIRECTORY_NAME) as temporary_directory,
        ):
            yield temporary_directory
    finally:
        if is_new:
            with suppress(OSError):  # it is not empty
                directory.rmdir()


@contextmanager
def _translate_no_space_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_SPACE_ERRNOS:
            raise
        raise _make_write_error(target, error) from error


@contextmanager
def _stage_stream_output(target: Path) -> Iterator[Path]:
    """Yield a temporary file path, and copy the file to the stream `target` on success."""
    with tempfile.TemporaryDirectory(prefix="copymix.") as staging_directory:
        temporary_path = Path(staging_directory) / (target.name if target.suffix else "stdout.tsv")
        yield temporary_path
        raise_if_interrupted()
        if temporary_path.is_dir():
            raise UsageError(f"the result is a directory, so it cannot be written to {target}")
        with (
            temporary_path.open("rb") as source,
            nullcontext(sys.stdout.buffer) if str(target) in STDOUT_PATHS else target.open("wb") as destination,
        ):
            shutil.copyfileobj(source, destination)
            destination.flush()


@contextmanager
def _stage_disk_output(target: Path, force: bool) -> Iterator[Path]:
    """Yield a temporary path on the file system of `target`, and rename it to `target` on success."""
    real_path = Path(os.path.realpath(target))  # so that a symbolic link is followed, and not replaced
    check_replaceable(target, force)
    if real_path.is_dir():
        staging_root = real_path / STAGING_DIRECTORY_NAME
    else:
        staging_root = real_path.with_name(f".{real_path.name}{STAGING_DIRECTORY_NAME}")
    with _lock_staging_directory(target, staging_root) as staging_directory:
        temporary_path = staging_directory / "new" / (target.name or real_path.name)
        temporary_path.parent.mkdir()
        yield temporary_path
        raise_if_interrupted()
        check_replaceable(target, force)
        if real_path.exists() and real_path.is_dir() != temporary_path.is_dir():
            target_type, result_type = ("directory", "file") if real_path.is_dir() else ("file", "directory")
            raise UsageError(f"{target} is a {target_type}, and the result is a {result_type}; choose another name")
        if temporary_path.is_dir():
            write_manifest(temporary_path)
        if real_path.is_dir():
            _replace_result_files(temporary_path, real_path, staging_directory / "old")
        else:
            _inherit_permissions(temporary_path, real_path)
            temporary_path.replace(real_path)


def check_replaceable(target: Path, force: bool) -> None:
    """Raise UsageError unless `target` is absent, an empty directory, or with `force` a file or an earlier result."""
    if not target.exists():
        return
    if target.is_dir() and all(path.name == STAGING_DIRECTORY_NAME for path in target.iterdir()):
        return
    if target.is_dir() and not list_manifest_files(target):
        raise UsageError(f"{target} exists already and is not a result of copymix, so --force does not replace it")
    if not force:
        raise UsageError(f"{target} exists already; pass --force to replace it")


@contextmanager
def _lock_staging_directory(target: Path, staging_root: Path) -> Iterator[Path]:
    """Lock `staging_root`, delete what killed runs left in it, and yield a new empty directory inside it.

    Some cluster file systems have no locks. There a killed run looks like a live one, so its directory is kept.
    """
    try:
        staging_root.mkdir(parents=True, exist_ok=True)
        lock_file = (staging_root / "lock").open("w")
    except OSError as error:
        raise _make_write_error(target, error) from error
    with lock_file, ExitStack() as cleanup:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UsageError(f"{target} is being written by another run of copymix") from error
        except OSError:
            prefix = "unlocked"
        else:
            prefix = "run"
            for stale_directory in staging_root.glob("run*"):
                shutil.rmtree(stale_directory, ignore_errors=True)
        cleanup.callback(_remove_staging_root, staging_root)
        staging_directory = tempfile.mkdtemp(prefix=prefix, dir=staging_root)
        cleanup.callback(shutil.rmtree, staging_directory, ignore_errors=True)
        yield Path(staging_directory)


def _remove_staging_root(staging_root: Path) -> None:
    """Remove the lock file, and `staging_root` unless it still holds another run's directory."""
    with suppress(OSError):
        (staging_root / "lock").unlink(missing_ok=True)
        staging_root.rmdir()


def _replace_result_files(source_directory: Path, target_directory: Path, backup_directory: Path) -> None:
    """Move the old result's files to `backup_directory`, and only then the new ones in. Roll back on any exception.

    Files that are not in a manifest belong to the user, and are never moved or overwritten.
    """
    old_files, new_files = list_manifest_files(target_directory), list_manifest_files(source_directory)
    for name in set(new_files) - set(old_files):
        if os.path.lexists(target_directory / name):
            raise UsageError(f"{target_directory / name} was not written by copymix, so --force does not replace it")
    for name in new_files:
        _inherit_permissions(source_directory / name, target_directory / name)
    moves = [(target_directory / name, backup_directory / name) for name in old_files]
    moves += [(source_directory / name, target_directory / name) for name in new_files]
    started_moves = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            started_moves.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(started_moves):
            with suppress(OSError):
                destination.rename(source)
        raise
    old_subdirectories = {subdirectory for name in old_files for subdirectory in name.parents[:-1]}
    for subdirectory in sorted(old_subdirectories, reverse=True):
        with suppress(OSError):  # it is not empty
            (target_directory / subdirectory).rmdir()


def _inherit_permissions(new_path: Path, old_path: Path) -> None:
    """Give `new_path` the group and mode of `old_path`, which it will replace, as far as that is possible."""
    with suppress(OSError):  # `old_path` does not exist, or the user is not in its group
        os.chown(new_path, -1, old_path.stat().st_gid)
    with suppress(OSError):  # some network file systems have no modes
        shutil.copymode(old_path, new_path)


def _make_write_error(target: Path, error: OSError) -> CopymixError:
    """Return the user-facing error for `error`. EEXIST from `mkdir` means that a parent is not a directory."""
    error_number = errno.ENOTDIR if error.errno == errno.EEXIST else error.errno
    name = "standard output" if str(target) in STDOUT_PATHS else target
    return CopymixError(f"{name}: cannot be written: {os.strerror(error_number) if error_number else error}")
