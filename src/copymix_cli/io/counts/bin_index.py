"""The mapping from bin coordinates to matrix columns, built incrementally while a file is read."""

import logging
import re

import numpy as np

from copymix_cli.core.data import Bins, FloatArray, IntArray, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.limits import MAX_BIN_COUNT, MAX_POSITION
from copymix_cli.io.counts.chunks import TRACK_NAMES, BinCoordinates
from copymix_cli.io.counts.coordinates import (
    convert_to_fraction,
    get_contig_sort_key,
    normalize_bin_coordinates,
    validate_bins,
)

log = logging.getLogger(__name__)

POSITION_BITS = MAX_POSITION.bit_length()
MIN_TRACK_AGREEMENT_RATIO = 0.98  # of two values for one bin; closer values may differ only by rounding


class BinIndex:
    """Assigns a column to each new bin, and records the bin's end and tracks.

    A bin's key is `contig_index << POSITION_BITS | start`. `source` names the input in messages.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self._contig_index_by_name: dict[str, int] = {}  # keyed by normalised name
        self._contig_names: list[str] = []
        self._keys = np.empty(0, np.int64)  # by column
        self._sorted_keys = self._column_by_rank = np.empty(0, np.int64)
        self._attributes: dict[str, FloatArray] = {}  # by column; NaN where unknown
        self._conflicting_tracks: set[str] = set()  # those already warned about

    def __len__(self) -> int:
        return len(self._keys)

    def format_bin(self, column: int) -> str:
        """Return the bin of `column` as CONTIG:START."""
        key = self._keys[column]
        return f"{self._contig_names[key >> POSITION_BITS]}:{key & MAX_POSITION}"

    def register_bins(self, coordinates: BinCoordinates) -> IntArray:
        """Return the column of each bin of `coordinates`, adding new bins and recording their attributes."""
        if len(invalid_indices := np.flatnonzero((coordinates.start < 0) | (coordinates.start > MAX_POSITION))):
            raise CopymixError(f"{self.source}: a bin cannot start at {coordinates.format_bin(invalid_indices[0])}")
        contig_indices = np.array([self._register_contig(name) for name in coordinates.contig_names], np.int64)
        keys = contig_indices[coordinates.contig_index] << POSITION_BITS | coordinates.start
        if not len(self):
            self._append_keys(np.unique(keys))
        # Rows usually cycle through the known bins in order, so only the exceptions need a binary search.
        rank = (np.searchsorted(self._sorted_keys, keys[:1]) + np.arange(len(keys))) % len(self)
        if (is_out_of_order := self._sorted_keys[rank] != keys).any():
            rank[is_out_of_order] = np.searchsorted(self._sorted_keys, keys[is_out_of_order])
            if len(new_keys := keys[self._sorted_keys.take(rank, mode="clip") != keys]):
                self._append_keys(np.unique(new_keys))
                rank = np.searchsorted(self._sorted_keys, keys)
        columns = self._column_by_rank[rank]
        for name, values in coordinates.attributes.items():
            self._record_attribute(name, columns, values)
        return columns

    def finalize(self, is_normalized: bool = False) -> tuple[IntArray, Bins, dict[str, FloatArray]]:
        """Return the permutation that sorts the columns into genomic order, and the sorted bins and tracks.

        If `is_normalized`, the coordinates are known to be 1-based and inclusive, and no convention is inferred.
        """
        names = self._contig_names
        contig_index, start = self._keys >> POSITION_BITS, self._keys & MAX_POSITION
        contig_rank = np.argsort(sorted(range(len(names)), key=lambda index: get_contig_sort_key(names[index])))
        order = np.lexsort((start, contig_rank[contig_index]))
        contig = np.array(names)[contig_index[order]]
        end = self._attributes.get("end", np.full(len(self), np.nan))[order]
        if is_normalized:
            bins = validate_bins(Bins(contig, start[order], end.astype(np.int64)), self.source)
        else:
            bins = normalize_bin_coordinates(contig, start[order], end, self.source)
        tracks = {name: self._normalize_track(name)[order] for name in TRACK_NAMES if name in self._attributes}
        return order, bins, tracks

    def _register_contig(self, name: str) -> int:
        """Return the index of contig `name`, adding it if it is new. Spellings such as 1 and chr1 share an index."""
        name = re.sub(r"^(\d+)\.0$", r"\1", name)  # a column of contig numbers that was saved as floats
        index = self._contig_index_by_name.setdefault(normalize_contig_name(name), len(self._contig_names))
        if index == len(self._contig_names):
            self._contig_names.append(name)
        self._contig_names[index] = max(name, self._contig_names[index])  # prefers chr1 to 1, in any row order
        return index

    def _append_keys(self, keys: IntArray) -> None:
        """Add a column for each of `keys`, which must be distinct and new."""
        if len(self) + len(keys) > MAX_BIN_COUNT:
            raise CopymixError(f"{self.source}: more than the limit of {MAX_BIN_COUNT:,} bins; use wider bins")
        self._keys = np.concatenate([self._keys, keys])
        self._column_by_rank = np.argsort(self._keys, kind="stable")
        self._sorted_keys = self._keys[self._column_by_rank]
        self._attributes = {
            name: np.append(values, np.full(len(keys), np.nan)) for name, values in self._attributes.items()
        }

    def _record_attribute(self, name: str, columns: IntArray, values: FloatArray) -> None:
        """Store `values` for `columns`. Conflicts resolve to the maximum, which is independent of row order."""
        if name not in self._attributes:
            self._attributes[name] = np.full(len(self), np.nan)
        stored_values = self._attributes[name]
        previous_values = stored_values[columns]
        if ((previous_values == values) | np.isnan(values)).all():
            return
        np.fmax.at(stored_values, columns, values)
        min_values = np.fmin(previous_values, values)
        has_conflict = (min_values >= 0) & (MIN_TRACK_AGREEMENT_RATIO * stored_values[columns] > min_values)
        if name != "end" and name not in self._conflicting_tracks and has_conflict.any():
            self._conflicting_tracks.add(name)
            bin_label = self.format_bin(columns[has_conflict.argmax()])
            log.warning(
                "%s: %s differs between rows of one bin, such as %s; the largest is used", self.source, name, bin_label
            )

    def _normalize_track(self, name: str) -> FloatArray:
        """Return track `name` by column, with NaN where unknown. All tracks but `normal` are fractions."""
        values = self._attributes[name]
        if name == "normal":
            return np.where((values < 0) | np.isinf(values), np.nan, values)
        return convert_to_fraction(values, f"{self.source}, column {name}")
