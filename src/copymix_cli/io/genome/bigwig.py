"""Average a bigWig track over bins."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from copymix_cli.core.data import Bins, FloatArray, normalize_contig_name
from copymix_cli.counting.binning import ContigLengths, get_contig_names_by_key
from copymix_cli.io.genome.htslib import translate_read_errors
from copymix_cli.io.tables.arrow_conversion import to_numpy
from copymix_cli.runtime.executor import Executor

BIGWIG_MAGIC = b"\x26\xfc\x8f\x88"
STDERR_FILENO = 2
INTERVALS_PER_BATCH = 1 << 18  # bounds memory, since a track can have one interval per base


def is_bigwig(path: Path) -> bool:
    """Test whether `path` starts with the bigWig magic number, in either byte order."""
    with translate_read_errors(path, "a track"), path.open("rb") as stream:
        return stream.read(len(BIGWIG_MAGIC)) in (BIGWIG_MAGIC, BIGWIG_MAGIC[::-1])


def read_bigwig_contig_lengths(path: Path) -> ContigLengths:
    import oxbow  # slow to import, and most runs have no bigWig

    with _translate_oxbow_errors(path):
        return dict(oxbow.from_bigwig(path).chrom_sizes)


def compute_bigwig_means(path: Path, bins: Bins, executor: Executor) -> FloatArray:
    """Return the track's mean in each bin. Bases without a value count as 0; a contig that the file lacks gives NaN."""
    if not len(bins):
        return np.zeros(0)
    contig_bins = [bins[indices] for indices in np.split(np.arange(len(bins)), bins.contigs.start_indices[1:])]
    track = path.absolute(), get_contig_names_by_key(read_bigwig_contig_lengths(path))
    means = executor.map_processes(_compute_contig_means, track, contig_bins, "Averaging mappability")
    return np.concatenate(list(means))


def _compute_contig_means(track: tuple[Path, dict[str, str]], bins: Bins) -> FloatArray:
    """Return the means in the `bins` of one contig. `track` is the file's path and its contig names by key."""
    import oxbow

    path, name_by_key = track
    contig_name = name_by_key.get(normalize_contig_name(bins.contig[0]))
    if contig_name is None:
        return np.full(len(bins), np.nan)
    sums = np.zeros(len(bins))
    with _translate_oxbow_errors(path):
        scanner = oxbow.from_bigwig(path).scanner()
        stream = scanner.scan_query(contig_name, columns=["start", "end", "value"], batch_size=INTERVALS_PER_BATCH)
        for batch in pa.RecordBatchReader.from_stream(stream):
            start, end, value = map(to_numpy, batch.columns)
            # The track's integral is piecewise linear, with a knot at both ends of each interval.
            knots = np.column_stack([start, end]).ravel()
            areas = np.nan_to_num(value) * (end - start)
            integral = np.cumsum(np.column_stack([np.zeros(len(value)), areas]))
            sums += np.interp(bins.end, knots, integral) - np.interp(bins.start - 1, knots, integral)
    return sums / bins.width


@contextmanager
def _translate_oxbow_errors(path: Path) -> Iterator[None]:
    """Re-raise oxbow's errors as a `CopymixError`, and redirect stderr to the null device meanwhile.

    A corrupt bigWig causes a Rust panic, which prints to stderr and raises a class that cannot be imported.
    """
    with (
        translate_read_errors(path, "a bigWig"),
        os.fdopen(os.dup(STDERR_FILENO)) as original_stderr,
        Path(os.devnull).open("wb") as null_device,
    ):
        try:
            os.dup2(null_device.fileno(), STDERR_FILENO)
            yield
        except BaseException as error:
            if type(error).__name__ == "PanicException":
                raise ValueError("unexpected end of file, or a block cannot be decoded") from error
            raise
        finally:
            os.dup2(original_stderr.fileno(), STDERR_FILENO)
