"""The result of either model, as arrays. Axes: N input cells, M bins, U usable bins, C clones."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from copymix_cli.calling.clone_profiles import CloneProfiles
from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.pipeline.fitted_model import FittedModel

type Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class CellResults:
    """The content of the `cells` table, which docs/formats.md describes. Fields are [N], and NaN where unknown."""

    status: StrArray
    read_count: FloatArray
    nearest_clone: IntArray  # -1 for a cell that was compared with no clone
    subclone: IntArray  # -1 for a cell that has none
    log_clone_probability: FloatArray  # [N, C]
    reads_per_copy: FloatArray
    noise: FloatArray
    misfit: FloatArray
    replication_score: FloatArray
    doublet_score: FloatArray
    residual_gc: FloatArray
    background: FloatArray
    wgd_count: FloatArray  # since the germline
    wgd_probability: FloatArray  # of that count
    ploidy: FloatArray  # this and the rest summarise the cell's own calls
    is_normal: FloatArray
    fraction_altered: FloatArray
    breakpoint_count: FloatArray
    private_event_count: FloatArray

    @classmethod
    def from_screening(cls, status: StrArray, read_count: FloatArray, clone_count: int) -> CellResults:
        """Return the results of cells that have not been compared with any clone yet."""
        cell_count = len(status)
        columns: dict[str, Any] = {column.name: np.full(cell_count, np.nan) for column in fields(cls)}
        columns |= {"nearest_clone": np.full(cell_count, -1), "subclone": np.full(cell_count, -1)}
        columns["log_clone_probability"] = np.full((cell_count, clone_count), np.nan)
        columns |= {"status": status, "read_count": read_count}
        return cls(**columns)

    @property
    def clone(self) -> IntArray:
        """[N] the clone of each assigned cell; -1 for the others."""
        return np.where(self.status == "assigned", self.nearest_clone, -1)

    def update_rows(self, rows: IntArray, **values: np.ndarray) -> CellResults:
        """Return a copy in which the cells `rows` have `values`, by field name."""
        updated = {name: getattr(self, name).copy() for name in values}
        for name, column in updated.items():
            column[rows] = values[name]
        return replace(self, **updated)


@dataclass(frozen=True)
class Solution:
    """Everything that a fit directory stores."""

    cells: CellResults
    cell_copies: FloatArray  # [N, M] float16: the corrected counts, in copies
    clone_names: StrArray  # [C]
    subclone_names: StrArray
    profiles: CloneProfiles
    mask: StrArray  # [M] why each bin is excluded; empty for a usable one
    is_autosomal: BoolArray  # [U]
    run: dict[str, Any]  # the model's entries of `run.json`
    tables: dict[str, Columns] = field(default_factory=dict)  # optional tables, by name
    clone_columns: Columns = field(default_factory=dict)  # further [C] columns of `clones`
    bin_columns: Columns = field(default_factory=dict)  # further [U] columns of `bins`
    profile_columns: Columns = field(default_factory=dict)  # further [C, U] columns of `profiles`
    is_germline_diploid: BoolArray | bool = True  # [C, U]; only such a bin has heterozygosity to lose
    model: FittedModel | None = None  # the published model has none
    allele_counts: FloatArray | None = None  # [N, windows, 2], in the windows of the table `allele_windows`
