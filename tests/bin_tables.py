"""Small count tables as pandas frames, and a pandas oracle for the readers."""

import numpy as np
import pandas as pd

from copymix_cli.io.counts.reader import read_cohort
from copymix_cli.runtime.executor import Executor

CONTIGS = ["1", "2", "10", "X"]
BIN_WIDTH_BASES = 500_000
AMBIGUOUS_CELL_IDS = ["007", "NA", "SA1-R01-C02", "s_1_20"]  # could be misread as a number, a null or a bin label


def create_long_frame(cells=("c1", "c2", "c3"), bins_per_contig=4, seed=0):
    """Return a long table of random positive read counts, with `gc` and `map` tracks, on the bins of CONTIGS."""
    rng = np.random.default_rng(seed)
    bins = pd.DataFrame(
        [(contig, index * BIN_WIDTH_BASES + 1) for contig in CONTIGS for index in range(bins_per_contig)],
        columns=["chr", "start"],
    )
    bins["end"] = bins["start"] + BIN_WIDTH_BASES - 1
    bins["gc"], bins["map"] = rng.uniform([[0.35], [0.8]], [[0.55], [1]], (2, len(bins))).round(4)
    frame = pd.DataFrame({"cell_id": list(cells)}).merge(bins, how="cross")
    frame.insert(4, "reads", rng.integers(1, 10 ** rng.integers(1, 6, len(frame))))
    return frame


def pivot_to_wide_frame(frame, value_column="reads"):
    """Return the long `frame` as a bins x cells matrix with chr, start and end columns."""
    return frame.pivot(index=["chr", "start", "end"], columns="cell_id", values=value_column).reset_index()


def pivot_to_labelled_matrix(frame, label_format="{chr}:{start}-{end}"):
    """Return the reads of the long `frame` as a cells x bins matrix, with columns named by `label_format`."""
    labelled_frame = frame.assign(bin=[label_format.format(**row) for row in frame.to_dict("records")])
    return labelled_frame.pivot(index="cell_id", columns="bin", values="reads").rename_axis(index=None, columns=None)


def write_frame(frame, path, **options):
    """Write `frame` with pandas as Parquet, CSV or TSV, according to the extension, and return `path`."""
    if path.suffix == ".parquet":
        frame.to_parquet(path, **options)
    else:
        frame.to_csv(path, **{"sep": "," if ".csv" in path.suffixes else "\t", "index": False} | options)
    return path


def read_test_cohort(*paths, job_count=1, **options):
    """Return `read_cohort` of `paths`, run with `job_count` jobs."""
    return read_cohort(paths, Executor(job_count), **options)


def assert_cohort_matches_frame(cohort, frame, tracks=("gc", "map"), value_column="reads"):
    """Assert that the cells, bins, reads and `tracks` of `cohort` equal a pandas pivot of the long `frame`."""
    ranked_frame = frame.assign(rank=frame["chr"].map(CONTIGS.index))
    bins = ranked_frame.drop_duplicates(["rank", "start"]).sort_values(["rank", "start"])
    matrix = ranked_frame.pivot(index="cell_id", columns=["rank", "start"], values=value_column)
    matrix = matrix.sort_index().sort_index(axis=1)
    assert cohort.cells.tolist() == matrix.index.tolist()
    assert [name.removeprefix("chr") for name in cohort.bins.contig] == bins["chr"].tolist()
    assert (cohort.bins.start.tolist(), cohort.bins.end.tolist()) == (bins["start"].tolist(), bins["end"].tolist())
    np.testing.assert_array_equal(cohort.reads, matrix.to_numpy(np.float32), strict=True)
    assert list(cohort.tracks) == list(tracks)
    for name in tracks:
        np.testing.assert_array_equal(cohort.tracks[name], bins[name])


def format_wig(frame, column):
    """Return the text of a fixedStep wig with the first value of `column` in each bin of `frame`."""
    return "".join(
        f"fixedStep chrom={contig} start=1 step={BIN_WIDTH_BASES} span={BIN_WIDTH_BASES}\n"
        + "".join(f"{value}\n" for value in rows[column])
        for contig, rows in frame.drop_duplicates(["chr", "start"]).groupby("chr")
    )
