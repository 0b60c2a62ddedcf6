"""The data that the page and all figures of one fit share: the clone order, the genome axis and the colours.

Axes: C clones in tree order, which ends with the foreign ones; M bins.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.data import Bins, BoolArray, FloatArray
from copymix_cli.core.result import Fit
from copymix_cli.core.shared_segments import find_true_runs
from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.phylogeny.tree import Node
from copymix_cli.report import palette
from copymix_cli.report.genome_axis import GenomeAxis

MIN_AMPLIFICATION_COPY_NUMBER = 9  # a call of at least this is widened, so that it is visible however short it is
MIN_AMPLIFICATION_PLOIDY_RATIO = 3  # copies over ploidy; so that ordinary gains in a polyploid clone are not marked
SUBCLONE_TINT_STRENGTHS = (0.4, 0.85, 0.22, 0.62)  # used cyclically, so that adjacent subclones differ
SORT_KEY_DIGIT_COUNT = 20  # numbers in names are zero-padded to this width, which holds any 64-bit integer


@dataclass(frozen=True)
class ReportData:
    """A fit, with the values derived from it for display."""

    fit: Fit
    axis: GenomeAxis
    tree: Node
    cells: pd.DataFrame  # the fit's table with a `group` column: the clone, or the status of an unassigned cell
    group_colors: palette.Legend  # the colour of each `group`: the clones in tree order, then the statuses

    @classmethod
    def from_fit(cls, fit: Fit) -> ReportData:
        """Return the data of `fit`. A status that is also a clone's name gets a suffix, so that groups are unique."""
        tree = build_clone_tree(fit)
        clone_colors = palette.assign_colors(fit.clones["clone"], palette.CLONE_COLORS)
        cells = fit.cells.fillna({"clone": ""}).assign(sample=fit.samples, subclone=fit.cell_group_names)
        status_labels = cells["status"].replace({name: f"{name} (set aside)" for name in clone_colors})
        cells["group"] = cells["clone"].where(cells["clone"] != "", status_labels)
        status_colors = palette.assign_colors(sorted(set(cells["group"]) - set(clone_colors)), palette.STATUS_COLORS)
        group_colors = {name: clone_colors[name] for name in tree.clone_names + fit.foreign_clone_names} | status_colors
        return cls(fit, GenomeAxis.from_bins(fit.bin_intervals), tree, cells, group_colors)

    @property
    def bins(self) -> Bins:
        return self.fit.bin_intervals

    @cached_property
    def clone_names(self) -> list[str]:
        """[C] the clones of the tree, followed by the foreign ones."""
        return self.tree.clone_names + self.fit.foreign_clone_names

    @cached_property
    def clones(self) -> pd.DataFrame:
        """The fit's clones in tree order, indexed by name."""
        return self.fit.clones.set_index("clone").loc[self.clone_names]

    @cached_property
    def subclones(self) -> pd.DataFrame:
        """Each clone in tree order followed by its subclones, indexed by name, with `depth` and `color` columns."""
        table = self.fit.subclones.set_index("subclone")
        table = table.iloc[np.argsort(find_indices(self.clones.index, table["clone"]), kind="stable")]
        depths: dict[str, int] = {}
        for name, parent in zip(table.index, table["parent"], strict=True):
            depths[name] = depths.get(parent, -1) + 1
        table = table.assign(depth=list(depths.values()))
        tint_indices = (table.groupby("depth").cumcount() + table["depth"]) % len(SUBCLONE_TINT_STRENGTHS)
        tint_strengths = np.where(table["depth"] > 0, np.take(SUBCLONE_TINT_STRENGTHS, tint_indices), 1)
        clone_colors = table["clone"].map(self.group_colors)
        return table.assign(color=list(map(palette.tint_color, clone_colors, tint_strengths, strict=True)))

    @cached_property
    def sample_names(self) -> list[str]:
        """The distinct samples in the order of `--metadata`, followed by any others in natural order."""
        return self.fit.sort_samples(sort_unique_naturally(self.cells["sample"].unique()))

    @cached_property
    def subclone_tree(self) -> Node:
        """The clone tree with every subclone."""
        return build_clone_tree(self.fit, include_subclones=True) if self.has_subclones else self.tree

    @property
    def has_subclones(self) -> bool:
        return len(self.subclones) > len(self.clones)

    @property
    def has_cell_calls(self) -> bool:
        return "cell_segments" in self.fit.tables

    @property
    def has_snvs(self) -> bool:
        return "mutations" in self.fit.tables

    @property
    def is_paper_model(self) -> bool:
        return bool(self.fit.run["settings"]["model"] == "paper")

    @property
    def allele_column_names(self) -> tuple[str, ...]:
        """The names of the two allele-specific columns of `profiles`; empty if the fit has none."""
        if self.fit.is_phased:
            return ("a", "b")
        return ("major", "minor") if "minor" in self.fit.profiles else ()

    def get_profile_matrix(self, column: str) -> FloatArray:
        """Return one `column` of `profiles` as a [C, M] matrix."""
        return self.fit.profile_matrix(column)[find_indices(self.fit.clones["clone"], self.clones.index)]

    @cached_property
    def clone_states(self) -> FloatArray:
        """[C, M] copy numbers. A run of bins that was capped at `max_state` has its rounded mean measured copies."""
        states, copies = self.get_profile_matrix("state"), self.get_profile_matrix("copy")
        for clone, is_capped in enumerate(self.is_capped(states, copies)):
            for first, last in zip(*find_true_runs(is_capped, self.bins.is_contig_start), strict=True):
                states[clone, first : last + 1] = np.rint(copies[clone, first : last + 1].mean())
        return states

    @property
    def max_state(self) -> float:
        """The highest state that the fit can call; infinity if it measures amplifications."""
        has_state_limit = self.fit.is_from_first_release or self.is_paper_model
        return self.fit.run["settings"]["states"] - 1 if has_state_limit else np.inf

    def is_capped(self, states: FloatArray, copies: FloatArray) -> BoolArray:
        """Return the mask of `states` that equal `max_state` although the measured `copies` round to more."""
        return (states == self.max_state) & (copies > states + 0.5)

    def find_amplification_peaks(self) -> list[tuple[float, int]]:
        """Return the axis position and copy number of the peak of each run of bins that any clone has amplified."""
        ploidy = self.clones[["ploidy"]].to_numpy()
        min_copies = np.maximum(MIN_AMPLIFICATION_COPY_NUMBER, MIN_AMPLIFICATION_PLOIDY_RATIO * ploidy)
        amplified_states = np.where(self.clone_states >= min_copies, self.clone_states, 0)
        return self.axis.find_peaks(self.bins, amplified_states.max(axis=0), 0)

    def format_group_name(self, group: str) -> str:
        """Return the name of `group`, with a suffix if it is a foreign clone."""
        return f"{group}, foreign" if group in self.fit.foreign_clone_names else group

    def format_clone_caption(self, clone: str) -> str:
        """Return the heading of a clone's profile, such as "C1: 12 cells, ploidy 2.10"."""
        cell_count, ploidy = self.clones["cells"][clone], self.clones["ploidy"][clone]
        return f"{self.format_group_name(clone)}: {format_count(cell_count, 'cell')}, ploidy {ploidy:.2f}"


def sort_unique_naturally(names: Iterable[str]) -> list[str]:
    """Return the distinct `names` in natural order, in which day2 precedes day10."""

    def pad_numbers(name: str) -> str:
        return re.sub(r"\d+", lambda match: match[0].zfill(SORT_KEY_DIGIT_COUNT), name)

    return sorted(set(names), key=lambda name: (pad_numbers(name), name))


def format_count(count: int, noun: str) -> str:
    """Return `count` with thousands separators, followed by the singular or plural of `noun`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
