"""The tree of clones, or of clones and subclones, as the part of the history that connects them. Axes: L loci."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from copymix_cli.core.data import IntArray
from copymix_cli.phylogeny.branches import infer_branch_events
from copymix_cli.phylogeny.haplotype_tracks import HaplotypeTracks
from copymix_cli.phylogeny.history import History
from copymix_cli.phylogeny.tree import Node


class NamedNode(NamedTuple):
    """A clone or a subclone, and its node in the history."""

    name: str
    node: int
    parent: str  # the enclosing clone or subclone; empty for a clone


class _Subtree(NamedTuple):
    root: Node
    enclosing_names: set[str]  # the parents of its groups that it does not hold itself


def project_history(
    history: History,
    groups: Sequence[NamedNode],
    tracks: HaplotypeTracks,
    get_genome: Callable[[int], IntArray],
    has_snvs: bool,
) -> tuple[Node, ...]:
    """Return the subtrees of the root. `get_genome` returns the [L] genome of a node. Ancestors are not yet named.

    A branch without events is collapsed, unless the fit `has_snvs` that may lie on it.
    """
    children: dict[int, dict[int, None]] = defaultdict(dict)
    groups_by_node: dict[int, list[NamedNode]] = defaultdict(list)
    for group in groups:
        groups_by_node[group.node].append(group)
        for node in history.get_path(group.node)[1:]:
            children[history.parent[node]][node] = None
    projection = _Projection(history, children, groups_by_node, tracks, get_genome, has_snvs)
    return tuple(subtree.root for subtree in projection.build_children(0))


@dataclass(frozen=True)
class _Projection:
    history: History
    children: dict[int, dict[int, None]]  # those of each node that lead to a group, as an ordered set
    groups_by_node: dict[int, list[NamedNode]]
    tracks: HaplotypeTracks
    get_genome: Callable[[int], IntArray]
    has_snvs: bool

    def build_children(self, node: int) -> list[_Subtree]:
        """Return the groups at `node`, on branches of length zero, and the subtrees below it that none of them holds.

        A group holds a subtree that has only its own subclones. Another clone that descends from it is its sister.
        """
        subtrees = [subtree for child in self.children[node] for subtree in self._build_branch(node, child)]
        for group in reversed(self.groups_by_node[node]):
            held = [subtree for subtree in subtrees if subtree.enclosing_names == {group.name}]
            subtrees = [subtree for subtree in subtrees if subtree.enclosing_names != {group.name}]
            tip = Node(group.name, tuple(subtree.root for subtree in held), is_subclone=bool(group.parent))
            subtrees.insert(0, _Subtree(tip, {group.parent}))
        return sorted(subtrees, key=lambda subtree: len(subtree.root.clone_names))

    def _build_branch(self, parent: int, node: int) -> list[_Subtree]:
        """Return the subtree from `parent` through its child `node`; or its parts, if its branch has no event."""
        history, path = self.history, [node]
        while len(self.children[node]) == 1 and not self.groups_by_node[node]:
            path.append(node := next(iter(self.children[node])))
        subtrees, wgd_count = self.build_children(node), int(history.has_wgd[path].sum())
        threshold = self.tracks.amplification_threshold << int(history.has_wgd[history.get_path(parent)].sum())
        events = infer_branch_events(
            self.get_genome(parent), self.get_genome(node), wgd_count, threshold, self.tracks.loci
        )
        if not (events or wgd_count or self.has_snvs):
            return subtrees
        wgd_support = float(history.wgd_probability[path][history.has_wgd[path]].min()) if wgd_count else None
        if len(subtrees) == 1:
            root = subtrees[0].root
        else:
            root = Node("", tuple(subtree.root for subtree in subtrees), is_ancestor=True)
        enclosing_names = set().union(*(subtree.enclosing_names for subtree in subtrees)) - set(root.group_names)
        return [_Subtree(replace(root, events=events, wgd_count=wgd_count, wgd_support=wgd_support), enclosing_names)]
