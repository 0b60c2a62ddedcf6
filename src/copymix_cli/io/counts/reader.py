"""Entry points for reading bin counts or copy-number states, from files of any dialect or from a data frame."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from copymix_cli.core.data import Cohort
from copymix_cli.core.errors import UsageError
from copymix_cli.io.counts.dialects import open_count_stream, open_table_count_stream
from copymix_cli.io.counts.loader import CountFileLoader
from copymix_cli.io.counts.merging import is_majority_count_data, iter_cohort_blocks, merge_cohorts, set_default_sample
from copymix_cli.io.counts.resizable_matrix import BYTES_PER_ENTRY
from copymix_cli.io.counts.streaming import VALUES_PER_BLOCK, StreamingCountReader
from copymix_cli.io.counts.value_types import validate_depth_values
from copymix_cli.io.counts.wig import read_track_for_bins
from copymix_cli.io.file_names import get_unique_file_labels
from copymix_cli.io.tables.frames import open_frame
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.resources import require_memory

log = logging.getLogger(__name__)

MIN_STREAMING_BYTES = 1 << 26  # smaller inputs are faster to load in a single pass


def read_cohort(
    paths: Sequence[Path],
    executor: Executor,
    gc_wig: Path | None = None,
    map_wig: Path | None = None,
    allow_negative: bool = False,
    extra_bytes_per_value: int = 0,
) -> Cohort:
    """Return the merged counts of all `paths`. `gc_wig` and `map_wig` override the tables' gc and map columns.

    A file is rejected before it is parsed if its matrix, plus `extra_bytes_per_value`, would not fit in memory.
    """
    if not paths:
        raise UsageError("no table of counts was given")
    cohorts = (_read_file(path, "reads", executor, allow_negative, extra_bytes_per_value) for path in paths)
    cohort = next(cohorts) if len(paths) == 1 else merge_cohorts(cohorts, paths)
    _log_cohort_summary(cohort)
    validate_depth_values(cohort)
    wig_paths = {"gc": gc_wig, "map": map_wig}
    wig_tracks = {name: read_track_for_bins(path, cohort.bins) for name, path in wig_paths.items() if path}
    low_mapq_counts = None if map_wig else cohort.low_mapq_counts
    return replace(cohort, tracks=cohort.tracks | wig_tracks, low_mapq_counts=low_mapq_counts)


def read_state_matrix(path: Path, executor: Executor | None = None) -> Cohort:
    """Return a cohort whose `reads` are integer copy numbers, NaN where uncalled. Its `cells` may be clones."""
    cohort = _read_file(path, "state", executor or Executor(), allow_negative=False)
    _log_cohort_summary(cohort)
    return cohort


def read_cohort_from_frame(frame: Any, executor: Executor | None = None, allow_negative: bool = False) -> Cohort:
    """Return the counts in an AnnData, or in a pandas data frame or an Arrow table of any layout of a file."""
    if is_anndata(frame):
        from copymix_cli.io.counts.dialects.h5ad import read_anndata

        name = "AnnData"
        stream = read_anndata(frame, name)
    else:
        name = "data frame"
        stream = open_table_count_stream(open_frame(frame, name), "reads", "cell", executor or Executor())
    cohort = CountFileLoader(stream, name, "reads", allow_negative).load_cohort(compute_checksum=lambda: "")
    return validate_depth_values(cohort)


def is_anndata(value: object) -> bool:
    """Test whether `value` is an AnnData, without importing that library, which is slow."""
    return "anndata" in sys.modules and isinstance(value, sys.modules["anndata"].AnnData)


def stream_cohort(paths: Sequence[Path], executor: Executor, allow_negative: bool = False) -> Iterator[Cohort]:
    """Yield the counts in blocks of complete cells, each cell once. Blocks of different files may differ in bins.

    Memory is bounded if each file is grouped by cell and no cell is in two files. Any other input is loaded in full.
    """
    readers = []
    if all(path.is_file() for path in paths) and sum(path.stat().st_size for path in paths) >= MIN_STREAMING_BYTES:
        readers = [StreamingCountReader(path, executor, allow_negative) for path in paths]
    cells = [cell for reader in readers for cell in reader.last_chunk_by_cell]
    if not readers or not all(reader.is_grouped_by_cell for reader in readers) or len(set(cells)) < len(cells):
        yield from iter_cohort_blocks(read_cohort(paths, executor, allow_negative=allow_negative), VALUES_PER_BLOCK)
        return
    is_count_data = is_majority_count_data((reader.is_count_data, len(reader.last_chunk_by_cell)) for reader in readers)
    for path, label, reader in zip(paths, get_unique_file_labels(paths), readers, strict=True):
        log.info("Reading %s (%s) in blocks: %d cells", path, reader.dialect, len(reader.last_chunk_by_cell))
        for block in reader.iter_blocks(executor):
            if len(paths) > 1:
                block = set_default_sample(block, label)
            yield validate_depth_values(replace(block, has_integer_counts=is_count_data))


def _read_file(
    path: Path, value_column: str, executor: Executor, allow_negative: bool, extra_bytes_per_value: int = 0
) -> Cohort:
    """Return the cohort of one file, after checking that its estimated size fits in memory."""
    with open_input(path) as file:
        stream = open_count_stream(file, value_column, executor)
        value_count = stream.estimated_value_count
        required_bytes = (BYTES_PER_ENTRY + extra_bytes_per_value) * value_count
        require_memory(required_bytes, f"holding the {value_count:,} values of {file.name}")
        return CountFileLoader(stream, file.name, value_column, allow_negative).load_cohort(file.compute_checksum)


def _log_cohort_summary(cohort: Cohort) -> None:
    """Log the sources, dialects and dimensions of `cohort`."""
    if len(cohort.sources) == 1:
        source_text, dialect_text = cohort.sources[0].path, cohort.sources[0].dialect
    else:
        file_counts = Counter(source.dialect for source in cohort.sources)
        source_text = f"{len(cohort.sources)} files"
        dialect_text = "; ".join(f"{file_count} x {dialect}" for dialect, file_count in file_counts.items())
    log.info("Read %s (%s): %d cells x %d bins", source_text, dialect_text, len(cohort.cells), len(cohort.bins))
