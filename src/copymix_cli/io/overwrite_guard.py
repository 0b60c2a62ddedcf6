"""Prevent a command from overwriting one of its inputs, whether the user named it or the command found it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from copymix_cli.core.errors import UsageError
from copymix_cli.io.manifest import list_manifest_files

_declared_paths: ContextVar[tuple[list[Path], list[Path]]] = ContextVar("declared_paths")  # inputs and outputs


@contextmanager
def protect_inputs() -> Iterator[None]:
    """Within the block, raise UsageError if a declared output would replace a declared input, in either order."""
    token = _declared_paths.set(([], []))
    try:
        yield
    finally:
        _declared_paths.reset(token)


def declare_input(path: Path) -> Path:
    """Register `path` as an input, check it against the declared outputs, and return it."""
    input_paths, output_paths = _declared_paths.get(([], []))
    input_path = Path("/dev/stdin") if str(path) == "-" else path  # stdin may be redirected from a file
    input_paths.append(input_path)
    for output_path in output_paths:
        _check_no_overwrite(output_path, input_path)
    return path


def declare_output(path: Path) -> Path:
    """Return `path`. If it is an existing file or directory, register it and check it against the declared inputs."""
    input_paths, output_paths = _declared_paths.get(([], []))
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        output_paths.append(path)
        for input_path in input_paths:
            _check_no_overwrite(path, input_path)
    return path


def _check_no_overwrite(output_path: Path, input_path: Path) -> None:
    """Raise UsageError if the paths are one file, or if either is a result directory that lists the other."""
    if input_path.exists() and (
        output_path.samefile(input_path)
        or _is_in_manifest(input_path, output_path)
        or _is_in_manifest(output_path, input_path)
    ):
        raise UsageError(f"writing {output_path} would replace the input {input_path}; choose another name")


def _is_in_manifest(path: Path, directory: Path) -> bool:
    """Test whether `path` is one of the files that copymix wrote in `directory`."""
    path, directory = path.resolve(), directory.resolve()
    return path.is_relative_to(directory) and path.relative_to(directory) in list_manifest_files(directory)
