"""A fit's clones, or its clones and subclones, under one interface. Axes: G groups, N cells, M bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import compute_descendant_matrix, find_indices
from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.core.result import Fit


@dataclass(frozen=True)
class CloneGroups:
    """The groups of a fit: its clones or, with `includes_subclones`, every row of its subclone table."""

    fit: Fit
    includes_subclones: bool = False

    def __len__(self) -> int:
        return len(self.table)

    @property
    def table(self) -> pd.DataFrame:
        """The fit's table with one row per group."""
        return self.fit.subclones if self.includes_subclones else self.fit.clones

    @property
    def label_columns(self) -> pd.DataFrame:
        """The columns that name each group in a table."""
        return self.table[["clone", "subclone"] if self.includes_subclones else ["clone"]]

    @cached_property
    def names(self) -> StrArray:
        """[G] the name of each group."""
        return self.table["subclone" if self.includes_subclones else "clone"].to_numpy(str)

    def find_group_indices(self, names: StrArray | pd.Series) -> IntArray:
        """Return the group index of each of `names`; -1 for an unknown name."""
        return find_indices(self.names, names)

    @cached_property
    def cell_group_indices(self) -> IntArray:
        """[N] each cell's smallest group; -1 if it is in none."""
        group_names = self.fit.cell_group_names if self.includes_subclones else self.fit.cells["clone"]
        return self.find_group_indices(group_names)

    @cached_property
    def descendant_matrix(self) -> BoolArray:
        """[G, G] entry (i, j) is true if group j is i or a descendant of i."""
        groups = np.arange(len(self))
        parents = self.find_group_indices(self.table["parent"]) if self.includes_subclones else groups
        return compute_descendant_matrix(np.where(parents < 0, groups, parents))

    def count_direct_cells(self, categories: IntArray, category_count: int) -> IntArray:
        """Return the [G, `category_count`] contingency table of the cells' smallest groups and `categories` [N].

        A cell whose category is -1 is not counted.
        """
        is_counted = (self.cell_group_indices >= 0) & (categories >= 0)
        flat_indices = self.cell_group_indices[is_counted] * category_count + categories[is_counted]
        return np.bincount(flat_indices, minlength=len(self) * category_count).reshape(-1, category_count)

    def count_subtree_cells(self, categories: IntArray, category_count: int) -> IntArray:
        """Return `count_direct_cells`, summed over each group and its descendants."""
        return self.descendant_matrix @ self.count_direct_cells(categories, category_count)

    def get_profile_matrix(self, column: str = "state") -> FloatArray:
        """Return the [G, M] values of `column` in each group's profile; NaN where there is no call."""
        if self.includes_subclones and "subclone_segments" in self.fit.tables:
            return self.fit.segment_matrix("subclone_segments", self.names, column).astype(float)
        return self.fit.profile_matrix(column)
