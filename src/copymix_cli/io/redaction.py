"""Remove the directories of a fit's input and output paths, for results that are sent to other people."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath

import pyarrow as pa

from copymix_cli.core.result import Fit
from copymix_cli.io.file_names import get_file_label

ELLIPSIS = "..."
OPTION_VALUE_PATTERN = re.compile(r"(--[\w-]+=|-[A-Za-z]|)(.*)", re.DOTALL)  # `--snv=PATH`, `-oPATH` or `PATH`


def redact_directories(fit: Fit) -> Fit:
    """Return `fit` with each path in `run`, and each sample that is named after a path, shortened."""
    run = fit.run
    arguments = [OPTION_VALUE_PATTERN.findall(argument)[0] for argument in run["command"]]
    input_paths = [source["path"] for source in run["inputs"]]
    argument_paths = [value for _, value in arguments if "/" in value]
    short_paths = shorten_paths(filter(None, [*input_paths, *argument_paths, run.get("labels")]))
    redacted_fields = {
        "command": [option + short_paths.get(value, value) for option, value in arguments],
        "inputs": [source | {"path": short_paths[source["path"]]} for source in run["inputs"]],
        "labels": short_paths.get(run.get("labels", "")),
    }
    cells = _shorten_sample_names(fit.tables["cells"], list(map(Path, input_paths)))
    return replace(fit, run=run | redacted_fields, tables=fit.tables | {"cells": cells})


def shorten_paths(paths: Iterable[str]) -> dict[str, str]:
    """Map each path to its last component, preceded only by the directories that distinguish it from other `paths`.

    The file system is not consulted, because the paths may be those of another machine.
    """
    components = {path: PurePosixPath(path).parts or (path,) for path in paths}
    suffix_counts = Counter(parts[index:] for parts in set(components.values()) for index in range(len(parts)))

    def shorten_path(parts: tuple[str, ...]) -> str:
        # A directory is kept if fewer paths end in the suffix that includes it than in the suffix after it.
        directories = [
            directory if suffix_counts[parts[index:]] < suffix_counts[parts[index + 1 :]] else None
            for index, directory in enumerate(parts[:-1])
        ]
        short_parts: list[str] = []
        for is_omitted, consecutive in groupby(directories, lambda directory: directory is None):
            if not is_omitted:
                short_parts += filter(None, consecutive)
            elif short_parts:
                short_parts.append(ELLIPSIS)
        return str(PurePosixPath(*short_parts, parts[-1]))

    return {path: shorten_path(parts) for path, parts in components.items()}


def _shorten_sample_names(cells: pa.Table, input_paths: list[Path]) -> pa.Table:
    """Shorten the sample names that `get_unique_file_labels` derives from directories if two labels are equal."""
    labels = {get_file_label(path) for path in input_paths}
    if len(labels) == len(input_paths):
        return cells
    samples = cells["sample"].drop_null().unique().to_pylist()
    components = labels.union(*(path.parts for path in input_paths))
    if not any("/" in sample and PurePosixPath(sample).name in components for sample in samples):
        return cells
    short_names = shorten_paths(samples)
    column = pa.array(map(short_names.get, cells["sample"].to_pylist()), pa.string())
    return cells.set_column(cells.column_names.index("sample"), "sample", column)
