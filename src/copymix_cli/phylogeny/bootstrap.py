"""Poisson-bootstrap support of clades and WGDs against neighbouring trees. Axes: K clones, C characters."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.phylogeny.genomes import Genomes
from copymix_cli.phylogeny.parsimony import EVENT_COST, WGD_COST, CharacterMatrix, Clade, get_sibling
from copymix_cli.phylogeny.search import iter_wgd_moves
from copymix_cli.phylogeny.snvs import SnvCalls
from copymix_cli.phylogeny.tree import Node

REPLICATE_COUNT = 1000


@dataclass(frozen=True)
class Bootstrap:
    """Support for `tree`: the fraction of replicates in which it scores strictly better than every alternative."""

    characters: CharacterMatrix
    tree: Clade
    max_wgd_counts: IntArray  # [K]

    def compute_clade_support(self, leaf_bitmask: int) -> float | None:
        """Return a clade's support against its nearest-neighbour interchanges. A leaf and the trunk have none."""
        *ancestors, clade = self.tree.find_path_to_mrca(leaf_bitmask)
        if not ancestors or not clade.children:
            return None
        parent = ancestors[-1]
        sibling = get_sibling(parent, clade)
        alternatives = []
        for inner_child, outer_child in (clade.children, clade.children[::-1]):
            for has_independent_wgd in (False, True):
                new_clade = self.characters.join_clades(inner_child, sibling, has_independent_wgd)
                new_parent = self.characters.join_clades(
                    new_clade, outer_child, parent.has_independent_wgd and not has_independent_wgd
                )
                alternatives.append(self.characters.replace_subtree(ancestors, new_parent))
        return self._compute_support(alternatives)

    def compute_wgd_support(self, leaf_bitmask: int) -> float:
        """Return the support of the WGD on a clade's branch, against trees that drop it or move it by one branch."""
        path = self.tree.find_path_to_mrca(leaf_bitmask)
        neighbours = [path[-1], *path[-1].children]
        if len(path) > 1:
            neighbours += [path[-2], get_sibling(path[-2], path[-1])]
        candidates = [
            self.characters.replace_subtree(self.tree.find_path_to_mrca(clade.leaf_bitmask), replacement)
            for clade in neighbours
            for replacement in iter_wgd_moves(self.characters, clade, self.max_wgd_counts)
        ]
        wgd_count = _count_last_branch_wgds(path)
        return self._compute_support(
            [tree for tree in candidates if _count_last_branch_wgds(tree.find_path_to_mrca(leaf_bitmask)) < wgd_count]
        )

    @cached_property
    def _replicate_weights(self) -> FloatArray:
        """The [C + 1, replicates] resampled weight of each character and, in the last row, of a WGD."""
        # The unit of resampling is an event, so its two breakpoints are drawn together.
        event_counts = np.append(self.characters.weight, WGD_COST) / EVENT_COST
        shape = len(event_counts), REPLICATE_COUNT
        return np.random.default_rng(0).poisson(event_counts[:, None], shape).astype(np.float32)

    def _count_changes_and_wgds(self, tree: Clade) -> FloatArray:
        """Return [C + 1] the number of changes of each character on `tree`, and then its number of WGDs."""
        return np.append(self.characters.count_changes(tree), np.float32(tree.subtree_wgd_count + tree.wgd_count))

    def _compute_support(self, alternatives: list[Clade]) -> float:
        """Return the fraction of replicates in which each of `alternatives` costs more than `tree`."""
        alternative_changes = np.array([self._count_changes_and_wgds(tree) for tree in alternatives])
        extra_changes = alternative_changes - self._count_changes_and_wgds(self.tree)
        is_informative = extra_changes.any(axis=0)
        extra_cost = extra_changes[:, is_informative] @ self._replicate_weights[is_informative]
        return float((extra_cost > 0).all(axis=0).mean())


def add_clade_support(
    nodes: tuple[Node, ...], clone_names: list[str], genomes: Genomes, snvs: SnvCalls | None
) -> tuple[Node, ...]:
    """Return the subtrees `nodes` of a given tree, with the support of each ancestor that unites several clones.

    `genomes` are those of `clone_names`, and their `max_wgd_counts` are the WGDs that the tree gives them.
    """
    characters = genomes.compress_to_segments()[0].encode_with_snvs(snvs)

    def build_clade(siblings: tuple[Node, ...], wgd_count: int) -> Clade:
        def join(left: Clade, right: Clade) -> Clade:
            return characters.join_clades(left, right, wgd_count < min(left.wgd_count, right.wgd_count))

        clades = [
            build_clade(node.children, wgd_count + node.wgd_count)
            if node.is_ancestor
            else characters.create_leaf(clone_names.index(node.name), wgd_count + node.wgd_count)
            for node in siblings
            if node.clone_names
        ]
        return reduce(join, clades)

    bootstrap = Bootstrap(characters, build_clade(nodes, 0), genomes.max_wgd_counts)

    def add_support(node: Node) -> Node:
        if not (node.is_ancestor and node.clone_names):
            return node
        support = bootstrap.compute_clade_support(sum(1 << clone_names.index(name) for name in node.clone_names))
        return replace(node, support=support, children=tuple(map(add_support, node.children)))

    return tuple(map(add_support, nodes))


def _count_last_branch_wgds(path: list[Clade]) -> int:
    """Return the number of WGDs on the branch that leads to `path[-1]`."""
    return path[-1].wgd_count - (path[-2].wgd_count if len(path) > 1 else 0)
