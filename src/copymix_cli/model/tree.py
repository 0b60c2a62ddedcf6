"""The tree of copy-number profiles, and the prior of its branches. Axes: K nodes, W windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import compute_descendant_matrix
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.event_hmm import EventHmm

ROOT = 0


class TreeTopology:
    """The properties that follow from a subclass's `parent` and `has_wgd`, which are [K]."""

    parent: IntArray
    has_wgd: BoolArray

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def is_descendant(self) -> BoolArray:
        """[K, K] whether the column's node is in the subtree of the row's node, itself included."""
        return compute_descendant_matrix(self.parent)

    @cached_property
    def wgd_counts(self) -> IntArray:
        """[K] WGDs since the root."""
        return self.has_wgd.astype(int) @ self.is_descendant


@dataclass(frozen=True)
class Tree(TreeTopology):
    """The root is the germline. Every node is a mixture component, and may have cells or be only an ancestor."""

    profiles: IntArray  # [K, W] genotype indices
    parent: IntArray  # [K]; the root is its own parent
    has_wgd: BoolArray  # [K] whether the branch from the parent has a whole-genome doubling

    @classmethod
    def from_profiles(cls, profiles: IntArray) -> Tree:
        """Return the star tree whose root has the first of `profiles` [K, W]."""
        return cls(profiles, np.full(len(profiles), ROOT), np.zeros(len(profiles), bool))

    def get_children(self, node: int) -> IntArray:
        """Return the indices of the direct children of `node`."""
        return np.flatnonzero(self.parent[1:] == node) + 1

    def add_nodes(self, profiles: IntArray, parents: IntArray) -> Tree:
        """Return the tree with `profiles` [R, W] appended as leaves below `parents` [R]."""
        has_wgd = np.append(self.has_wgd, np.zeros(len(parents), bool))
        return Tree(np.vstack([self.profiles, profiles]).astype(np.int16), np.append(self.parent, parents), has_wgd)

    def select_nodes(self, is_kept: BoolArray) -> Tree:
        """Return the tree of the nodes `is_kept` [K], which must include the parent of each."""
        new_index = np.cumsum(is_kept) - 1
        return Tree(self.profiles[is_kept], new_index[self.parent[is_kept]], self.has_wgd[is_kept])


@dataclass(frozen=True)
class BranchPriors:
    """The prior of every possible branch between K profiles. Rows are parents, and columns are children."""

    log_prior: FloatArray  # [K, K] log p(child | parent), with or without a WGD, whichever is higher
    has_wgd: BoolArray  # [K, K] whether it is higher with one

    @classmethod
    def from_profiles(cls, profiles: IntArray, hmm: EventHmm) -> BranchPriors:
        """Score all pairs of `profiles` [K, W] under the event HMM."""
        without_wgd, with_wgd = _score_branches(profiles, hmm)
        return cls(np.maximum(without_wgd, with_wgd), with_wgd > without_wgd)

    def build_tree(self, profiles: IntArray, parent: IntArray) -> Tree:
        """Return the tree with `parent` [K], and a WGD on each branch where that has the higher prior."""
        return Tree(profiles, parent, self.has_wgd[parent, np.arange(len(parent))])

    def compute_tree_log_prior(self, parent: IntArray) -> float:
        """Return the sum of log p(child | parent) over the branches of the topology `parent` [K]."""
        return float(self.log_prior[parent[1:], np.arange(1, len(parent))].sum())

    def select_nodes(self, is_kept: BoolArray) -> BranchPriors:
        """Return the priors among the nodes `is_kept` [K]."""
        pairs = np.ix_(is_kept, is_kept)
        return BranchPriors(self.log_prior[pairs], self.has_wgd[pairs])


def compute_wgd_log_odds(tree: Tree, hmm: EventHmm) -> FloatArray:
    """Return the [K] log odds that each node's branch has a WGD, given the profiles at its two ends."""
    without_wgd, with_wgd = _score_branches(tree.profiles, hmm)
    return (with_wgd - without_wgd)[tree.parent, np.arange(len(tree))]


def _score_branches(profiles: IntArray, hmm: EventHmm) -> tuple[FloatArray, FloatArray]:
    """Return [K, K] log p(child | parent) for all pairs of `profiles` [K, W], without a WGD and with one."""
    slices, slice_indices = hmm.find_unique_slices(np.vstack([profiles, hmm.genotypes.genotype_after_wgd[profiles]]))
    log_prior = hmm.compute_branch_log_priors(slices, profiles)[slice_indices].sum(axis=1, dtype=float)
    without_wgd, after_wgd = np.split(log_prior, 2)
    return without_wgd, after_wgd - MODEL.wgd_penalty_nats


def build_maximum_spanning_tree(edge_weight: FloatArray, root: int) -> tuple[IntArray, list[int]]:
    """Run Prim's algorithm on `edge_weight` [parent, child]. Returns the [K] parents, and the order of insertion."""
    parent = np.full(len(edge_weight), root)
    best_weight = edge_weight[root].copy()
    order = [root]
    is_pending = np.arange(len(parent)) != root
    while is_pending.any():
        node = int(np.where(is_pending, best_weight, -np.inf).argmax())
        order.append(node)
        is_pending[node] = False
        is_improved = is_pending & (edge_weight[node] > best_weight)
        parent[is_improved], best_weight[is_improved] = node, edge_weight[node, is_improved]
    return parent, order
