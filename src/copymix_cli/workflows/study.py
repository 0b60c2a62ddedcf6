"""Combine several fits, for `export` and `report`. Fits are read one at a time, so memory does not grow with them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

import pandas as pd

from copymix_cli.core.errors import UsageError
from copymix_cli.core.result import Fit
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.io.redaction import redact_directories
from copymix_cli.summaries.frequencies import Frequencies, compute_frequencies, find_coarsest_genome
from copymix_cli.summaries.samples import build_sample_table

type FitSource = Fit | Path  # a fit in memory, or its directory
type Study = Mapping[str, FitSource]  # by name; not empty


def name_fit_directories(paths: Sequence[Path]) -> dict[str, Path]:
    """Return `paths` by the shortest suffix that no other has. Raise UsageError if two are one directory."""
    path_by_target: dict[Path, Path] = {}
    for path in paths:
        if (target := path.resolve()) in path_by_target:
            raise UsageError(f"{path_by_target[target]} and {path} are the same fit; give each fit once")
        path_by_target[target] = path
    # Unlike `resolve`, this keeps the name of a symbolic link.
    components = [PurePath(os.path.normpath(path.absolute())).parts for path in paths]
    suffixes = [[parts[-length:] for length in range(1, len(parts) + 1)] for parts in components]
    suffix_counts = Counter(suffix for path_suffixes in suffixes for suffix in path_suffixes)
    return {
        str(PurePath(*min(path_suffixes, key=suffix_counts.__getitem__))): path
        for path, path_suffixes in zip(paths, suffixes, strict=True)
    }


def load_fit(source: FitSource) -> Fit:
    """Return the fit of `source`, without the directories in its paths and sample names."""
    return redact_directories(source if isinstance(source, Fit) else read_fit(source))


def get_only_fit(study: Study, output_description: str) -> FitSource:
    """Return the one fit of `study`. Raise UsageError, which names `output_description`, if there are several."""
    if len(study) > 1:
        raise UsageError(f"{output_description} takes one fit, but {len(study)} were given")
    return next(iter(study.values()))


def summarize_study(study: Study) -> pd.DataFrame:
    """Return one row per fit and sample."""
    tables = {name: build_sample_table(fit) for name, fit in _iter_fits(study)}
    return pd.concat(tables, names=["fit"]).reset_index("fit").reset_index(drop=True).astype({"fit": "string"})


def compute_study_frequencies(study: Study) -> tuple[Frequencies, FitSource]:
    """Return the frequencies of gains and losses, and the coarsest fit, whose bins they have."""
    genome = find_coarsest_genome(_iter_fits(study))
    return compute_frequencies(_iter_fits(study), genome), study[genome.fit_name]


def _iter_fits(study: Study) -> Iterator[tuple[str, Fit]]:
    return ((name, load_fit(source)) for name, source in study.items())
