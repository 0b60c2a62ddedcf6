"""Derive the names of cells, samples and results from file paths, and file names from cell names."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import quote, unquote

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".zst", ".lz4")


def strip_compression_suffix(path: Path) -> Path:
    """Return the last component of `path`, without any of COMPRESSED_SUFFIXES."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.name)


def get_file_label(path: Path) -> str:
    """Return the file name without its format and compression suffixes; `stdin` for `-`."""
    return "stdin" if str(path) == "-" else strip_compression_suffix(path).stem


def get_unique_file_labels(paths: Sequence[Path]) -> list[str]:
    """Return each file's label or, if two are equal, each path without the prefix and suffix common to all."""
    labels = [get_file_label(path) for path in paths]
    if len(set(labels)) == len(labels):
        return labels
    directories = [Path(os.path.normpath(path.absolute())).parent.parts for path in paths]
    if len(set(zip(directories, labels, strict=True))) < len(labels):  # two files differ only in their suffixes
        labels = [path.name for path in paths]
    split_paths = [(*directory, label) for directory, label in zip(directories, labels, strict=True)]
    prefix_length = _get_common_prefix_length(directories)
    remainders = [parts[prefix_length:] for parts in split_paths]
    suffix_length = _get_common_prefix_length([parts[::-1] for parts in remainders])
    return ["/".join(parts[: max(1, len(parts) - suffix_length)]) for parts in remainders]


def _get_common_prefix_length(split_paths: Sequence[tuple[str, ...]]) -> int:
    """Return the number of leading components that all `split_paths` have in common."""
    return len(list(takewhile(lambda components: len(set(components)) == 1, zip(*split_paths, strict=False))))


def encode_cell_file_name(cell: str) -> str:
    """Percent-encode the characters that are unsafe in a file name, and a leading dot, which would hide the file."""
    name = quote(cell, safe=" :+,=@()")
    return f"%2E{name[1:]}" if name.startswith(".") else name


def decode_cell_file_name(label: str) -> str:
    """Invert `encode_cell_file_name`. A `label` that it cannot produce, such as `50%`, is returned unchanged."""
    return unquote(label) if encode_cell_file_name(unquote(label)) == label else label
