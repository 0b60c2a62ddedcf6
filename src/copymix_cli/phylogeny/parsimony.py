"""Wagner parsimony, extended with whole-genome doubling (WGD). Axes: K clones, C characters.

A character is an integer that changes along the branches: the jump at one breakpoint, or the presence of an SNV.
The unit of cost is a breakpoint, so a gain or a loss costs two.
"""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray

EVENT_COST = 2  # breakpoints
WGD_COST = EVENT_COST
SCORE_DECIMALS = 6  # scores are rounded, so that the order of a floating-point sum breaks no tie


class FarrisInterval(NamedTuple):
    """The range [low, high] of ancestral values at which a subtree has its minimum cost. Every field is [C]."""

    low: FloatArray
    high: FloatArray
    subtree_cost: FloatArray

    def compute_cost(self, values: FloatArray) -> FloatArray:
        """Return the subtree's cost below an ancestor with `values`: the minimum plus the distance to the interval."""
        return self.subtree_cost + np.maximum(np.maximum(self.low - values, values - self.high), 0)

    def compute_cost_before_wgd(self, jumps: FloatArray) -> FloatArray:
        """Return the subtree's cost below an ancestor that has `jumps` and then doubles."""
        return self.compute_cost(2 * jumps)


@dataclass(slots=True, eq=False)
class Clade:
    """A rooted binary tree of clones. It is never mutated, so trees share their common subtrees."""

    leaf_bitmask: int  # bit k is set if clone k is among the leaves
    wgd_count: int  # between the tree's root and the clade's most recent common ancestor (MRCA)
    subtree_wgd_count: int  # below the MRCA
    farris_interval: FarrisInterval  # of the MRCA
    children: tuple[Clade, ...] = ()
    has_independent_wgd: bool = False  # the last WGD that both children have occurred separately in each

    @property
    def clone_index(self) -> int:
        """The index of a leaf's clone."""
        return self.leaf_bitmask.bit_length() - 1

    def iter_preorder(self) -> Iterator[Clade]:
        """Yield this clade and all its subclades, parents first."""
        stack = [self]
        while stack:
            yield (clade := stack.pop())
            stack += clade.children

    def get_leaves(self) -> list[Clade]:
        return [clade for clade in self.iter_preorder() if not clade.children]

    def find_path_to_mrca(self, leaf_bitmask: int) -> list[Clade]:
        """Return the clades from this one down to the smallest that contains all clones of `leaf_bitmask`."""
        path = [self]
        while children := path[-1].children:
            child = children[0] if children[0].leaf_bitmask & leaf_bitmask else children[1]
            if child.leaf_bitmask & leaf_bitmask != leaf_bitmask:
                break
            path.append(child)
        return path


@dataclass(frozen=True)
class CharacterMatrix:
    """The clones' character values, with the operations that build and score clades on them."""

    low: FloatArray  # [K, C] lower bound of each clone's value
    high: FloatArray  # [K, C] upper bound; above `low` where the value is uncertain
    root_states: FloatArray  # [C]
    weight: FloatArray  # [C] the cost of a change by one
    wgd_multiplier: FloatArray  # [C] the factor by which a WGD multiplies the value: 2 for a jump, 1 for an SNV

    def __add__(self, other: CharacterMatrix) -> CharacterMatrix:
        """Concatenate the characters of two matrices of the same clones."""
        return CharacterMatrix(
            *(np.concatenate(pair, axis=-1) for pair in zip(astuple(self), astuple(other), strict=True))
        )

    def merge_duplicates(self) -> CharacterMatrix:
        """Merge characters that are equal up to sign, as the two breakpoints of an event are, and sum their weights."""
        centres = np.vstack([self.low + self.high, self.root_states])
        first_nonzero = np.take_along_axis(centres, (centres != 0).argmax(axis=0)[None], axis=0)[0]
        sign = np.where(first_nonzero < 0, -1, 1)
        low, high = np.where(sign < 0, (-self.high, -self.low), (self.low, self.high))
        stacked = np.vstack([low, high, sign * self.root_states, self.wgd_multiplier])
        first_indices, inverse_indices = find_unique_columns(stacked)
        unique = np.ascontiguousarray(stacked[:, first_indices], np.float32)
        weight = np.bincount(inverse_indices, self.weight).astype(float)
        clone_count = len(low)
        return CharacterMatrix(unique[:clone_count], unique[clone_count:-2], unique[-2], weight, unique[-1])

    def create_leaf(self, clone_index: int, wgd_count: int) -> Clade:
        """Return the leaf of a clone that has `wgd_count` WGDs since the root."""
        interval = FarrisInterval(self.low[clone_index], self.high[clone_index], np.zeros_like(self.root_states))
        return Clade(1 << clone_index, wgd_count, 0, interval)

    def get_farris_interval(self, clade: Clade, wgd_count: int) -> FarrisInterval:
        """Return the interval of `clade` for an ancestor that has only `wgd_count` WGDs since the root."""
        interval = clade.farris_interval
        for _ in range(wgd_count, clade.wgd_count):
            # Where the interval contains no doubled value, the bounds cross, and one change must follow the WGD.
            interval = _create_farris_interval(
                np.ceil(interval.low / self.wgd_multiplier),
                np.floor(interval.high / self.wgd_multiplier),
                interval.subtree_cost,
            )
        return interval

    def join_clades(self, left: Clade, right: Clade, has_independent_wgd: bool = False) -> Clade:
        """Return the parent of `left` and `right`. With `has_independent_wgd`, it precedes their last common WGD."""
        common_wgd_count = min(left.wgd_count, right.wgd_count)
        has_independent_wgd = has_independent_wgd and common_wgd_count > 0
        wgd_count = common_wgd_count - has_independent_wgd
        left_interval = self.get_farris_interval(left, wgd_count)
        right_interval = self.get_farris_interval(right, wgd_count)
        interval = _create_farris_interval(
            np.maximum(left_interval.low, right_interval.low),
            np.minimum(left_interval.high, right_interval.high),
            left_interval.subtree_cost + right_interval.subtree_cost,
        )
        branch_wgd_count = left.wgd_count + right.wgd_count - 2 * wgd_count
        subtree_wgd_count = left.subtree_wgd_count + right.subtree_wgd_count + branch_wgd_count
        leaf_bitmask = left.leaf_bitmask | right.leaf_bitmask
        return Clade(leaf_bitmask, wgd_count, subtree_wgd_count, interval, (left, right), has_independent_wgd)

    def count_changes(self, tree: Clade) -> FloatArray:
        """Return [C] the minimum total change of each character on `tree`, from the root."""
        return self.get_farris_interval(tree, 0).compute_cost(self.root_states)

    def compute_score(self, tree: Clade) -> float:
        """Return the parsimony score of `tree`: its weighted changes plus the cost of its WGDs. Lower is better."""
        wgd_cost = WGD_COST * (tree.subtree_wgd_count + tree.wgd_count)
        return round(float(self.count_changes(tree) @ self.weight) + wgd_cost, SCORE_DECIMALS)

    def replace_subtree(self, path: list[Clade], replacement: Clade) -> Clade:
        """Return the tree `path[0]` with `replacement` substituted for its descendant `path[-1]`."""
        clade = replacement
        for parent, child in zip(path[-2::-1], path[:0:-1], strict=True):
            clade = self.join_clades(clade, get_sibling(parent, child), parent.has_independent_wgd)
        return clade

    def rebuild_clade(self, clade: Clade, wgd_count_change: int = 0) -> Clade:
        """Return the topology of `clade` on these characters, with `wgd_count_change` added to every leaf's WGDs."""
        if not clade.children:
            return self.create_leaf(clade.clone_index, clade.wgd_count + wgd_count_change)
        left, right = clade.children
        return self.join_clades(
            self.rebuild_clade(left, wgd_count_change),
            self.rebuild_clade(right, wgd_count_change),
            clade.has_independent_wgd,
        )


def find_unique_columns(values: FloatArray | IntArray) -> tuple[IntArray, IntArray]:
    """Return the first index of each distinct column of integer `values`, and the inverse indices, as `np.unique`."""
    columns = np.ascontiguousarray(values.T, np.int32)
    column_bytes = columns.view(f"V{len(values) * columns.itemsize}")[:, 0]  # far faster to sort than along an axis
    _, first_indices, inverse_indices = np.unique(column_bytes, return_index=True, return_inverse=True)
    return first_indices, inverse_indices


def get_sibling(parent: Clade, child: Clade) -> Clade:
    return parent.children[parent.children[0] is child]


def _create_farris_interval(low: FloatArray, high: FloatArray, subtree_cost: FloatArray) -> FarrisInterval:
    """Return the interval between the bounds. Where `low` > `high`, they swap and the gap is added to the cost."""
    sorted_low = np.minimum(low, high)
    return FarrisInterval(sorted_low, np.maximum(low, high), subtree_cost + (low - sorted_low))
