"""A finished fit, in memory. docs/formats.md describes every table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.data import DLP_CELL_NAME_PATTERN, Bins, BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.core.errors import UsageError
from copymix_cli.core.intervals import find_midpoint_bins
from copymix_cli.core.segment_table import SegmentTable

if TYPE_CHECKING:
    import pandas as pd

type CellSelection = str | Sequence[str] | Sequence[int] | StrArray | IntArray | BoolArray | slice  # names or rows

SEGMENT_ID_COLUMNS = {"segments": "clone", "subclone_segments": "subclone", "cell_segments": "cell_id"}
CLONE_TABLES = ("clones", "profiles", "segments", "subclones")  # those whose rows define the clones of a fit


@dataclass(frozen=True, repr=False)
class Fit:
    """The tables, matrices and provenance of one fit. Each table is converted to a data frame on first access."""

    tables: dict[str, pa.Table]
    run: dict[str, Any]  # provenance, settings and convergence
    reads: FloatArray  # [cells, bins] as they were read, in the row order of `cells` and `bins`; NaN where missing
    copy: FloatArray  # [cells, bins] corrected and scaled to copies; NaN where missing or masked
    model: dict[str, np.ndarray] = field(default_factory=dict)  # what `assign` needs; format 1 has none
    allele_counts: FloatArray | None = None  # [cells, windows, 2] effective reads of A and B in `allele_windows`

    def __repr__(self) -> str:
        """Return one line with the fit's dimensions, its build and its optional data."""
        cells, clone_count = self.tables["cells"], self.tables["clones"].num_rows
        subclone_count = self.tables["subclones"].num_rows - clone_count if "subclones" in self.tables else 0
        fields = {
            "cells": cells.num_rows,
            "assigned": cells.num_rows - cells["clone"].null_count,
            "clones": clone_count,
            "subclones": subclone_count,
            "bins": self.tables["bins"].num_rows,
            "genome": self.run.get("genome"),
            "alleles": self.is_phased or "minor" in self.tables["profiles"].column_names,
            "snvs": "mutations" in self.tables,
        }
        return f"<Fit {' '.join(f'{name}={value}' for name, value in fields.items())}>"

    def table(self, name: str) -> pd.DataFrame:
        """Return a table as a data frame. An integer column with nulls, such as `state`, becomes float with NaN."""
        frame = self.tables[name].to_pandas()
        return self.parse_numeric_metadata(frame) if name == "cells" else frame

    def parse_numeric_metadata(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Convert the metadata columns of `cells` that hold numbers as text, such as 0.50."""
        import pandas as pd

        names = self.run.get("numeric_metadata", ())
        return cells.assign(**{name: pd.to_numeric(cells[name], errors="coerce") for name in names})

    @cached_property
    def cells(self) -> pd.DataFrame:
        """One row per cell, with its status, clone and QC scores."""
        return self.table("cells")

    @cached_property
    def bins(self) -> pd.DataFrame:
        """One row per bin, with its coordinates and mask."""
        return self.table("bins")

    @cached_property
    def clones(self) -> pd.DataFrame:
        """One row per clone."""
        return self.table("clones")

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """One row per clone and bin, with its copy number."""
        return self.table("profiles")

    @cached_property
    def segments(self) -> pd.DataFrame:
        """One row per copy-number segment of a clone."""
        return self.table("segments")

    @cached_property
    def subclones(self) -> pd.DataFrame:
        """One row per clone and per subclone. A fit without subclones has only the rows of the clones."""
        if "subclones" in self.tables:
            return self.table("subclones")
        clones = self.clones.assign(subclone=self.clones["clone"], parent=None, evidence=np.nan)
        return clones[["subclone", "clone", "parent", "cells", "ploidy", "evidence", "stability"]]

    @cached_property
    def subclone_segments(self) -> pd.DataFrame:
        """One row per copy-number segment of a subclone; those of the clones, in a fit without subclones."""
        if "subclone_segments" in self.tables:
            return self.table("subclone_segments")
        return self.segments.rename(columns={"clone": "subclone"})[["subclone", "chr", "start", "end", "state"]]

    @cached_property
    def cell_segments(self) -> pd.DataFrame:
        """One row per copy-number segment of a cell. The table is absent after `--no-per-cell`."""
        return self.table("cell_segments")

    def profile_matrix(self, column: str = "state") -> FloatArray:
        """Return one column of `profiles` as a [clones, bins] matrix; NaN where there is no call."""
        return self.profiles[column].to_numpy(float).reshape(len(self.clones), len(self.bins))

    def segment_matrix(self, table: str, names: Iterable[str], column: str = "state") -> FloatArray:
        """Return the `column` "state", "a" or "b" of a segment table as a float32 [names, bins] matrix.

        `table` is "segments", "subclone_segments" or "cell_segments". The matrix is NaN in masked bins, where there is
        no call, and in the row of a name without segments.
        """
        matrix = self._get_segment_table(table).to_matrix(names, column)
        matrix[:, self.is_masked_bin] = np.nan
        return matrix

    def cell_matrix(self, cells: CellSelection = slice(None), column: str = "state") -> FloatArray:
        """Return the [cells, bins] calls of `cells`. A cell without segments gets those of its subclone."""
        cells = self._find_cell_rows(cells)
        if "cell_segments" not in self.tables:
            return self.segment_matrix("subclone_segments", self.cell_group_names[cells], column)
        cell_ids, group_names = self.cells["cell_id"].iloc[cells].tolist(), self.cell_group_names[cells]
        matrix = self.segment_matrix("cell_segments", cell_ids, column)
        cell_segments = self._get_segment_table("cell_segments")
        lacks_segments = np.array([cell_id not in cell_segments for cell_id in cell_ids], bool)
        matrix[lacks_segments] = self.segment_matrix("subclone_segments", group_names[lacks_segments], column)
        return matrix

    def get_allele_reads(self, cells: CellSelection = slice(None)) -> FloatArray:
        """Return the float32 [2, cells, bins] phased reads of haplotypes A and B; 0 in masked bins.

        A window's reads are divided equally among its bins. Raise UsageError if the fit has no `allele_counts`.
        """
        if self.allele_counts is None:
            raise UsageError("this fit has no allele counts; fit again with this release and --alleles")
        counts = np.moveaxis(self.allele_counts[self._find_cell_rows(cells)], 2, 0).astype(np.float32)
        windows = self.allele_window_indices
        bin_counts = np.bincount(windows + 1)[windows + 1]
        return counts[..., windows] * ((windows >= 0) / bin_counts).astype(np.float32)

    def compute_baf(self, cells: CellSelection = slice(None)) -> FloatArray:
        """Return the [cells, bins] measured fraction of haplotype B in each bin's window; NaN without reads."""
        return compute_b_fraction(self.get_allele_reads(cells))

    @cached_property
    def allele_window_indices(self) -> IntArray:
        """[bins] the row of `allele_windows` that holds each bin; -1 for a masked bin, and for one in no window."""
        windows = find_midpoint_bins(_read_intervals(self.tables["allele_windows"]), self.bin_intervals)
        return np.where(self.is_masked_bin, -1, windows)

    @cached_property
    def cell_group_names(self) -> StrArray:
        """[cells] each cell's subclone, or its clone in a fit without subclones; empty for an unassigned cell."""
        column = "subclone" if "subclones" in self.tables else "clone"
        return self.cells[column].to_numpy(object, na_value="").astype(str)

    @cached_property
    def samples(self) -> StrArray:
        """[cells] each cell's sample, or empty. Format 1 did not store those in DLP cell names, so they are parsed."""
        samples = self.cells["sample"]
        if samples.isna().all():
            parsed_samples = self.cells["cell_id"].str.extract(DLP_CELL_NAME_PATTERN)[0]
            if parsed_samples.notna().all():
                samples = parsed_samples
        return samples.to_numpy(object, na_value="").astype(str)

    def sort_samples(self, samples: Iterable[str]) -> list[str]:
        """Return `samples` in the order of `--metadata`, followed by any others in their given order."""
        rank_by_sample = {sample: rank for rank, sample in enumerate(self.run.get("sample_order", ()))}
        return sorted(samples, key=lambda sample: rank_by_sample.get(sample, len(rank_by_sample)))

    @property
    def is_from_first_release(self) -> bool:
        """Whether release 0.1.0, which had a different default model, made the fit. `read_fit` corrects `version`."""
        return bool(self.run["version"] == "0.1.0")

    @property
    def is_phased(self) -> bool:
        """Whether the fit has the haplotype copy numbers `a` and `b`."""
        return "a" in self.tables["segments"].column_names

    @cached_property
    def bin_intervals(self) -> Bins:
        """The coordinates of all bins, read without pandas."""
        return _read_intervals(self.tables["bins"])

    @cached_property
    def is_masked_bin(self) -> BoolArray:
        """[bins] true for a bin that the fit excluded."""
        return self.tables["bins"]["mask"].is_valid().to_numpy()

    @cached_property
    def foreign_clone_names(self) -> list[str]:
        """The clones of another individual or species. A fit without the `foreign` column has none."""
        return [row["clone"] for row in self.tables["clones"].to_pylist() if row.get("foreign")]

    @cached_property
    def normal_clone_names(self) -> list[str]:
        """The clones whose profile is that of their germline."""
        return [row["clone"] for row in self.tables["clones"].to_pylist() if row["normal"]]

    def select_clones(self, clone_names: Sequence[str]) -> Fit:
        """Return a fit with only the clones `clone_names`. The cells and bins are unchanged."""
        import pyarrow.compute as pc

        is_selected = pc.field("clone").isin(pa.array(clone_names, pa.string()))
        tables = {name: self.tables[name].filter(is_selected) for name in CLONE_TABLES if name in self.tables}
        return replace(self, tables=self.tables | tables)

    def drop_foreign_clones(self) -> Fit:
        """Return a fit with only the patient's clones, in which bins that only foreign clones cover are masked."""
        if not self.foreign_clone_names:
            return self
        fit = self.select_clones([name for name in self.clones["clone"] if name not in self.foreign_clone_names])
        is_foreign_bin = np.isnan(fit.profile_matrix()).all(axis=0) & ~self.is_masked_bin
        bins = self.tables["bins"]
        mask = pa.array(np.where(is_foreign_bin, "other_genome", bins["mask"].to_numpy()), pa.string())
        return replace(
            fit, tables=fit.tables | {"bins": bins.set_column(bins.column_names.index("mask"), "mask", mask)}
        )

    def _find_cell_rows(self, cells: CellSelection) -> IntArray | BoolArray | slice:
        """Return `cells` as an index into the rows of the cells table. Raise UsageError for an unknown name."""
        if isinstance(cells, slice):
            return cells
        selection = np.atleast_1d(cells)
        if selection.dtype.kind in "biu":
            return selection
        rows = find_indices(self.cells["cell_id"], selection)
        if (rows < 0).any():
            raise UsageError(f"the fit has no cell {selection[rows.argmin()]}; its first is {self.cells['cell_id'][0]}")
        return rows

    def _get_segment_table(self, table: str) -> SegmentTable:
        """Return the cached index of a segment table. "segments" substitutes for an absent "subclone_segments"."""
        table = "segments" if table == "subclone_segments" and table not in self.tables else table
        if table not in self._segment_table_cache:
            self._segment_table_cache[table] = SegmentTable(
                self.tables[table], SEGMENT_ID_COLUMNS[table], self.bin_intervals
            )
        return self._segment_table_cache[table]

    @cached_property
    def _segment_table_cache(self) -> dict[str, SegmentTable]:
        return {}


def compute_b_fraction(reads: FloatArray) -> FloatArray:
    """Return B / (A + B) of the phased `reads` [2, ...], clipped to [0, 1]; NaN without reads."""
    totals = reads.sum(axis=0)
    return np.clip(reads[1] / np.where(totals > 0, totals, np.nan), 0, 1)


def _read_intervals(table: pa.Table) -> Bins:
    contig, start, end = (table[name].to_numpy() for name in ("chr", "start", "end"))
    return Bins(contig.astype(str), start, end)
