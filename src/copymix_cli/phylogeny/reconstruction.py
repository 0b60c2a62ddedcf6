"""Infer the tree of the clones' genomes and SNVs, and annotate its branches. Axes: K clones, L loci."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.phylogeny.bootstrap import Bootstrap
from copymix_cli.phylogeny.branches import Branch, reconstruct_branches
from copymix_cli.phylogeny.genomes import Genomes
from copymix_cli.phylogeny.parsimony import Clade
from copymix_cli.phylogeny.search import find_parsimony_tree
from copymix_cli.phylogeny.snvs import SnvCalls
from copymix_cli.phylogeny.tree import CopyNumberEvent, Node

MIN_SNV_ONLY_SUPPORT = 0.5  # for an ancestor that has SNVs but no event, as a few false calls can match any clade


@dataclass(frozen=True)
class Phylogeny:
    """The most parsimonious binary tree found below a root genome, with its branches and bootstrap support."""

    clone_names: Sequence[str]  # [K]
    tree: Clade
    bootstrap: Bootstrap
    branches: dict[int, Branch]  # by leaf bitmask; their genomes are compressed to segments
    segment_indices: IntArray  # [L] the segment of each locus
    snvs: SnvCalls | None

    @classmethod
    def from_genomes(cls, names: Sequence[str], genomes: Genomes, snvs: SnvCalls | None = None) -> Phylogeny:
        """Search for the tree of `genomes` and `snvs`, and reconstruct its branches."""
        genomes, segment_indices = genomes.compress_to_segments()
        characters = genomes.encode_with_snvs(snvs)
        tree = find_parsimony_tree(characters, genomes.max_wgd_counts)
        bootstrap = Bootstrap(characters, tree, genomes.max_wgd_counts)
        return cls(names, tree, bootstrap, reconstruct_branches(genomes, tree), segment_indices, snvs)

    def get_clone_branch(self, clone_index: int) -> Branch:
        """Return the branch that leads to a clone, with its parent's genome expanded to [L] loci."""
        branch = self.branches[1 << clone_index]
        return replace(branch, parent_genome=branch.parent_genome[self.segment_indices])

    def build_nodes(self) -> tuple[Node, ...]:
        """Return the subtrees of the root's children. Their ancestors are not yet named."""
        return tuple(node for _, node in self._build_subtrees(self.tree))

    def _build_subtrees(self, clade: Clade) -> list[tuple[Clade, Node]]:
        """Return `clade` with its node; or its children with theirs, if its branch has no length and no SNVs."""
        node = replace(self._childless_nodes[clade], snv_count=self._snv_counts.get(clade))
        if not clade.children:
            return [(clade, node)]
        children = self._build_subtrees(clade.children[0]) + self._build_subtrees(clade.children[1])
        children.sort(key=lambda pair: _get_sort_key(pair[0]))
        if not node.branch_length and not node.snv_count:
            return [(child_clade, _prepend_events(node.events, child)) for child_clade, child in children]
        return [(clade, replace(node, children=tuple(child for _, child in children)))]

    @cached_property
    def _childless_nodes(self) -> dict[Clade, Node]:
        """The node of each clade, without children or SNV count. Children are listed before their parents."""
        nodes = {}
        for clade in reversed(list(self.tree.iter_preorder())):
            branch = self.branches[clade.leaf_bitmask]
            nodes[clade] = Node(
                "" if clade.children else self.clone_names[clade.clone_index],
                is_ancestor=bool(clade.children),
                events=branch.events,
                wgd_count=branch.wgd_count,
                support=self.bootstrap.compute_clade_support(clade.leaf_bitmask),
                wgd_support=self.bootstrap.compute_wgd_support(clade.leaf_bitmask) if branch.wgd_count else None,
            )
        return nodes

    @cached_property
    def _snv_counts(self) -> dict[Clade, int]:
        """The number of SNVs on each clade's branch. Poorly supported clades without events get none."""
        if not self.snvs:
            return {}
        clades = [
            clade
            for clade, node in self._childless_nodes.items()
            if node.branch_length or node.support is None or node.support >= MIN_SNV_ONLY_SUPPORT
        ]
        is_member = np.array(
            [[clade.leaf_bitmask >> k & 1 for k in range(len(self.clone_names))] for clade in clades], bool
        )
        return dict(zip(clades, self.snvs.count_per_branch(is_member).tolist(), strict=True))


def _get_sort_key(clade: Clade) -> tuple[int, int]:
    """Return a key that orders clades by their number of leaves, and then by their lowest clone index."""
    lowest_set_bit = clade.leaf_bitmask & -clade.leaf_bitmask
    return clade.leaf_bitmask.bit_count(), lowest_set_bit


def _prepend_events(events: tuple[CopyNumberEvent, ...], node: Node) -> Node:
    """Return `node` with the `events` of its collapsed parent: changes within amplicons, which have no length."""
    inherited_events = (replace(event, before_doubling=node.wgd_count > 0) for event in events)
    return replace(node, events=(*inherited_events, *node.events))
