"""Derive cell IDs from file names and tag values, in the same way for every command."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from copymix_cli.core.data import BoolArray, IntArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.alignments.files import AlignmentFileInfo, open_alignments
from copymix_cli.io.alignments.selection import ReadSelection
from copymix_cli.io.tables.names import normalize_name
from copymix_cli.io.tables.reader import read_cell_ids

log = logging.getLogger(__name__)

UNTAGGED = ""  # the tag value, and the cell ID, of a read without the cell tag
BARCODE_TAG = "CB"
SAMPLED_READ_COUNT = 1000  # from the start of a file; enough to find two barcodes in one read group


@dataclass(frozen=True)
class CellAllowlist:
    """The cell IDs of `--cells`. Non-ASCII IDs were normalised on reading, so lookups are normalised too."""

    cell_ids: frozenset[str]

    def __contains__(self, cell_id: str) -> bool:
        return _get_lookup_key(cell_id) in self.cell_ids

    def find_missing(self, observed_ids: Iterable[str]) -> frozenset[str]:
        """Return the listed IDs that match none of `observed_ids`."""
        return self.cell_ids.difference(map(_get_lookup_key, observed_ids))


def _get_lookup_key(cell_id: str) -> str:
    """Return `cell_id` as `read_cell_ids` would spell it."""
    return cell_id if cell_id.isascii() else normalize_name(cell_id)


def get_cell_tag(selection: ReadSelection) -> str:
    """Return the tag to read. Without `--cell-tag` it is CB, to detect a file that holds more than one cell."""
    return selection.cell_tag or BARCODE_TAG


def get_tag_value(read: pysam.AlignedSegment, tag: str) -> str:
    return str(read.get_tag(tag)) if read.has_tag(tag) else UNTAGGED


def get_cell_id(file: AlignmentFileInfo, selection: ReadSelection, tag_value: str) -> str:
    """Return the cell ID of the reads in `file` whose cell tag equals `tag_value`."""
    if not selection.cell_tag:
        return selection.file_labels[file.path]
    cell_id = file.sample_by_read_group.get(tag_value, tag_value) if selection.cell_tag == "RG" else tag_value
    return f"{selection.file_labels[file.path]}:{cell_id}" if selection.prefix and cell_id != UNTAGGED else cell_id


def read_cell_allowlist(selection: ReadSelection) -> CellAllowlist | None:
    """Return the cells that `--cells` lists, or None if the option is not given."""
    return CellAllowlist(frozenset(read_cell_ids(selection.cells))) if selection.cells else None


def select_files(selection: ReadSelection, allowlist: CellAllowlist | None) -> list[Path]:
    """Return the files to read. If each file is one cell, those that `allowlist` lacks are omitted."""
    paths = selection.list_files()
    if selection.cell_tag or allowlist is None:
        return paths
    selected_paths = [path for path in paths if selection.file_labels[path] in allowlist]
    if not selected_paths:
        raise CopymixError(
            f"{selection.cells} lists none of the files' cells, such as {selection.file_labels[paths[0]]}"
        )
    log.info("Left out %d files whose cells are not in %s", len(paths) - len(selected_paths), selection.cells)
    return selected_paths


class TagCells(NamedTuple):
    """The cells of T tag values."""

    cell_index: IntArray  # [T] into `FileCellIndex.cell_ids`
    is_selected: BoolArray  # [T]


class FileCellIndex:
    """Assigns indices to the cells of one file: first to those that its header declares, then in order of occurrence.

    It raises `CopymixError` if a file or a read group that should be one cell has several samples or barcodes.
    """

    def __init__(self, file: AlignmentFileInfo, selection: ReadSelection, allowlist: CellAllowlist | None) -> None:
        self.file, self._selection, self._allowlist = file, selection, allowlist
        self._index_by_cell_id: dict[str, int] = {}
        self._observed_tag_values: set[str] = set()
        if not selection.cell_tag:
            self._require_single_cell(set(file.sample_by_read_group.values()), "samples", "RG")
        elif selection.cell_tag == "RG":
            self._require_single_cell_read_groups()
        for tag_value in self._get_declared_tag_values():
            self._register_cell(get_cell_id(file, selection, tag_value))
        self.declared_cell_count = len(self._index_by_cell_id)  # these are cells even if they have no reads

    @property
    def cell_ids(self) -> list[str]:
        return list(self._index_by_cell_id)

    def register_tag_values(self, tag_values: list[str]) -> TagCells:
        """Record `tag_values` as observed, and return their cells."""
        self._observed_tag_values.update(tag_values)
        if not self._selection.cell_tag:
            self._require_single_cell(self._observed_tag_values - {UNTAGGED}, "barcodes", BARCODE_TAG)
        cell_ids = [get_cell_id(self.file, self._selection, tag_value) for tag_value in tag_values]
        cell_indices = np.fromiter(map(self._register_cell, cell_ids), np.int64)
        return TagCells(cell_indices, np.fromiter(map(self.is_selected, cell_ids), bool))

    def is_selected(self, cell_id: str) -> bool:
        return cell_id != UNTAGGED and (self._allowlist is None or cell_id in self._allowlist)

    def require_tag(self) -> None:
        """Raise `CopymixError` if the file has reads but none has the cell tag. Call it after the last read."""
        if self._selection.cell_tag and self._observed_tag_values == {UNTAGGED}:
            raise CopymixError(f"{self.file.path}: no read has a {self._selection.cell_tag} tag")

    def _register_cell(self, cell_id: str) -> int:
        """Return the index of `cell_id`, which is the next unused one if the cell is new."""
        return self._index_by_cell_id.setdefault(cell_id, len(self._index_by_cell_id))

    def _get_declared_tag_values(self) -> Iterable[str]:
        """Return the tag values that the header declares. Without a cell tag, the file itself is one declared cell."""
        values_by_tag = {
            None: [UNTAGGED],
            "RG": list(self.file.sample_by_read_group),
            BARCODE_TAG: self.file.declared_cells,
        }
        return values_by_tag.get(self._selection.cell_tag, [])

    def _require_single_cell_read_groups(self) -> None:
        """Raise if a read group has several barcodes in the first reads. In 10x and mondrian files it is a lane."""
        barcodes_by_read_group: dict[str, set[str]] = {}
        with open_alignments(self.file.path) as alignments:
            for read in islice(alignments, SAMPLED_READ_COUNT):
                read_group, barcode = get_tag_value(read, "RG"), get_tag_value(read, BARCODE_TAG)
                barcodes_by_read_group.setdefault(read_group, set()).add(barcode)
        barcodes_by_read_group.pop(UNTAGGED, None)
        for read_group, barcodes in barcodes_by_read_group.items():
            self._require_single_cell(barcodes - {UNTAGGED}, "barcodes", BARCODE_TAG, read_group)

    def _require_single_cell(
        self, identifiers: set[str], description: str, suggested_tag: str, read_group: str | None = None
    ) -> None:
        """Raise `CopymixError` if the file, or its `read_group`, has more than one of `identifiers`."""
        if len(identifiers) > 1:
            first, second, *_ = sorted(identifiers)
            source = f"{self.file.path}: read group {read_group}" if read_group else self.file.path
            raise CopymixError(
                f"{source} is not one cell: it has several {description}, such as {first} and {second}; "
                f"pass --cell-tag {suggested_tag}"
            )


def register_unique_cells(path_by_cell_id: dict[str, Path], cell_ids: Iterable[str], path: Path) -> None:
    """Map each of `cell_ids` to `path`, and raise `CopymixError` if one is mapped already.

    Libraries reuse barcodes, so the reads of one ID in two files are never summed.
    """
    for cell_id in cell_ids:
        if cell_id in path_by_cell_id:
            raise CopymixError(
                f"cell {cell_id} is in both {path_by_cell_id[cell_id]} and {path}; "
                "pass --prefix if these are different cells, or merge the files if they are one"
            )
        path_by_cell_id[cell_id] = path
