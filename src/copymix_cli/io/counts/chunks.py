"""The intermediate form of every dialect: a stream of chunks of a cells x bins matrix, in any order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray

TRACK_NAMES = ("gc", "map", "normal", "included_share")
VALUES_PER_CHUNK = 1 << 20  # of a matrix that is read by rows; its indices take 8 MiB
DLP_MISSING_STATE = -1  # in every bin of a cell that the DLP pipeline failed to segment
SINGLE_CELL_DIALECT_SUFFIX = " of one cell"  # ends the dialect of a file that is named after its cell


@dataclass(frozen=True)
class BinCoordinates:
    """Bins in the file's coordinate convention. They may be unsorted and contain duplicates."""

    contig_names: Sequence[str]
    contig_index: IntArray  # [bins] index into `contig_names`
    start: IntArray  # [bins]
    attributes: dict[str, FloatArray]  # [bins] each; keys are any of "end" and TRACK_NAMES

    @classmethod
    def from_bins(cls, bins: Bins, tracks: dict[str, FloatArray]) -> BinCoordinates:
        """Return the coordinates of `bins`, with their ends and `tracks` as attributes."""
        contig_names = bins.contig[bins.is_contig_start].tolist()
        return cls(contig_names, bins.contigs.contig_indices, bins.start, {"end": bins.end.astype(float), **tracks})

    def format_bin(self, index: int) -> str:
        """Return the bin at `index` as CONTIG:START."""
        return f"{self.contig_names[self.contig_index[index]]}:{self.start[index]}"


@dataclass(frozen=True)
class CountChunk:
    """Matrix entries in coordinate form. `cell_index` and `bin_index` broadcast to the shape of each of `values`."""

    cells: Sequence[str]
    coordinates: BinCoordinates
    cell_index: IntArray  # index into `cells`
    bin_index: IntArray  # index into `coordinates`
    values: dict[str, FloatArray]  # "reads" (which also holds states), and optionally "bias" and "low_mapq"
    samples: Sequence[str] | None = None  # one for each of `cells`

    @classmethod
    def from_dense(
        cls,
        cells: Sequence[str],
        coordinates: BinCoordinates,
        values: dict[str, FloatArray],
        samples: Sequence[str] | None = None,
    ) -> CountChunk:
        """Return a chunk whose `values` are dense [cells, bins] matrices."""
        cell_index, bin_index = np.arange(len(cells))[:, None], np.arange(len(coordinates.start))
        return cls(cells, coordinates, cell_index, bin_index, values, samples)

    def select_cells(self, is_selected: BoolArray) -> CountChunk:
        """Return the entries of the cells where the [cells] mask `is_selected` is true."""
        if is_selected.all():
            return self
        cell_index, bin_index = np.broadcast_arrays(self.cell_index, self.bin_index)
        is_entry_selected = is_selected[cell_index]
        selected_indices = np.flatnonzero(is_selected).tolist()
        return replace(
            self,
            cells=[self.cells[index] for index in selected_indices],
            cell_index=(np.cumsum(is_selected) - 1)[cell_index[is_entry_selected]],
            bin_index=bin_index[is_entry_selected],
            values={name: values[is_entry_selected] for name, values in self.values.items()},
            samples=self.samples and [self.samples[index] for index in selected_indices],
        )


class CountStream(NamedTuple):
    """A file's detected dialect, a lazy iterator over its chunks, and the rules for interpreting its values."""

    dialect: str
    chunks: Iterator[CountChunk]
    are_non_integers_corrected: bool = False  # a non-integer matrix in this dialect is already bias-corrected
    estimated_value_count: int = 0
    has_cell_columns: bool = False  # cells are columns, so a numeric annotation column can be mistaken for one
    is_always_count_data: bool = False  # even if the values are not integers
    missing_value: float | None = None  # a sentinel that is read as NaN
