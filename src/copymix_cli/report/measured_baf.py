"""The measured B allele fraction (BAF) of cells, pooled for display. Axes: n cells, M bins, W windows, C columns."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import subsample_indices, sum_runs
from copymix_cli.core.data import ContigIndex, FloatArray, IntArray
from copymix_cli.core.result import Fit, compute_b_fraction

MIN_COLUMN_READ_COUNT = 10  # of a typical cell; the BAF of a balanced region then has an SD of 0.16
MIN_COLUMN_COUNT = 100  # limits pooling, so that chromosome arms stay resolved
DEPTH_SAMPLE_CELL_COUNT = 200  # enough for a median


@dataclass(frozen=True)
class MeasuredBaf:
    """A column is a run of the fit's allele windows within one contig."""

    values: FloatArray  # [n, C] from 0 to 1; NaN without reads
    bin_columns: IntArray  # [M] -1 for a bin in no window

    @classmethod
    def from_fit(cls, fit: Fit, cell_indices: IntArray) -> MeasuredBaf | None:
        """Return the BAF of `cell_indices`, or None if the fit stores no allele counts."""
        if (counts := fit.allele_counts) is None:
            return None
        sample = counts[subsample_indices(len(counts), DEPTH_SAMPLE_CELL_COUNT)]
        depths = sample.sum(axis=2, dtype=np.float32).mean(axis=1)
        typical_depth = np.median(depths[depths > 0]) if depths.any() else MIN_COLUMN_READ_COUNT
        window_count = min(np.ceil(MIN_COLUMN_READ_COUNT / typical_depth), max(counts.shape[1] // MIN_COLUMN_COUNT, 1))
        contigs = fit.tables["allele_windows"]["chr"].to_numpy()
        is_column_start = ContigIndex(np.append(True, contigs[1:] != contigs[:-1])).offsets % window_count == 0
        reads = np.moveaxis(counts[cell_indices], 2, 0).astype(np.float32)
        values = compute_b_fraction(sum_runs(reads, np.flatnonzero(is_column_start)))
        return cls(values, np.append(np.cumsum(is_column_start) - 1, -1)[fit.allele_window_indices])

    def get_bin_values(self, bin_indices: IntArray) -> FloatArray:
        """Return the [n, `bin_indices`] BAF; NaN at the index -1."""
        columns = np.append(self.bin_columns, -1)[bin_indices]
        return np.where(columns >= 0, self.values[:, columns], np.nan)
