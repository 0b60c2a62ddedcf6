"""The drawing coordinates of a clone tree: x is the event count from the root, and y is the row from the top."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray
from copymix_cli.phylogeny.tree import Node
from copymix_cli.report.data import format_count

type TreeLabel = tuple[float, float, str]  # x, y and text

LABEL_WIDTHS_PER_TREE = 14  # a branch shorter than the tree's depth over this is narrower than its label
CROWDED_LABEL_WIDTHS_PER_TREE = 6  # the same, for a label of two lines beside its parent's support value


@dataclass(frozen=True)
class Dendrogram:
    """A tree with the coordinates of each node, by name."""

    root: Node
    x: dict[str, float]
    y: dict[str, float]

    @classmethod
    def from_tree(cls, root: Node, rows: Mapping[str, float] | None = None) -> Dendrogram:
        """Lay out the tree with each clone and subclone at its y in `rows`, or by default in consecutive rows.

        Rows of subclones are too close for a label between them, so there an ancestor with support has its own row.
        """
        x = {root.name: 0.0}
        for parent, node in root.iter_branches():
            x[node.name] = x[parent.name] + node.branch_length
        row_names = root.group_names if root.group_names == root.clone_names else _iter_labelled_nodes(root)
        y = dict(rows or {name: row for row, name in enumerate(row_names)})
        for node in reversed(list(root.iter_preorder())):
            if node.name in y:
                continue
            if len(node.children) == 1:
                y[node.name] = y[node.children[0].name]
            else:  # between the subtrees of the two middle children, where the node's label overlaps no branch
                middle_index = len(node.children) // 2
                upper_child, lower_child = node.children[middle_index - 1], node.children[middle_index]
                y[node.name] = (y[upper_child.group_names[-1]] + y[lower_child.group_names[0]]) / 2
        return cls(root, x, y)

    @property
    def row_count(self) -> int:
        return int(max(self.y.values())) + 1

    @property
    def max_depth(self) -> float:
        """The largest x, and at least 1 so that a tree without events has a scale."""
        return max(1, *self.x.values())

    def get_branch_lines(self) -> FloatArray:
        """Return [2, points] x and y of each branch's vertical and horizontal line, with NaN between branches."""
        x, y = self.x, self.y
        points: list[tuple[float, float]] = []
        for parent, node in self.root.iter_branches():
            corner = (x[parent.name], y[node.name])
            points += [(x[parent.name], y[parent.name]), corner, (x[node.name], y[node.name]), (np.nan, np.nan)]
        return np.reshape(points, (-1, 2)).T

    def get_wgd_positions(self) -> FloatArray:
        """Return [2, WGDs] x and y of each whole-genome doubling, evenly spaced along its branch."""
        points = [
            (self.x[node.name] - node.branch_length * (index + 1) / (node.wgd_count + 1), self.y[node.name])
            for node in self.root.iter_preorder()
            for index in range(node.wgd_count)
        ]
        return np.reshape(points, (-1, 2)).T

    def get_wgd_support_labels(self) -> list[TreeLabel]:
        """Return a label with the support of each WGD, in the order of `get_wgd_positions`."""
        supports = [node.wgd_support or 0 for node in self.root.iter_preorder() for _ in range(node.wgd_count)]
        return [(x, y, f"{support:.0%}") for x, y, support in zip(*self.get_wgd_positions(), supports, strict=True)]

    def get_event_count_labels(self) -> list[TreeLabel]:
        """Return a label with the SNV, gain and loss counts of each branch that is long enough for one."""
        labels = []
        for parent, node in self.root.iter_branches():
            is_just_below_parent = 0 < self.y[node.name] - self.y[parent.name] < 1
            is_crowded = node.snv_count and parent.support is not None and is_just_below_parent
            min_length = self.max_depth / (CROWDED_LABEL_WIDTHS_PER_TREE if is_crowded else LABEL_WIDTHS_PER_TREE)
            if node.events and node.branch_length >= min_length:
                labels.append(self._make_branch_label(node, _format_event_counts(node)))
        return labels

    def get_branch_tooltips(self) -> list[TreeLabel]:
        """Return a multi-line description of every branch, however short."""
        return [self._make_branch_label(node, _format_branch_tooltip(node)) for _, node in self.root.iter_branches()]

    def get_clade_support_labels(self) -> list[TreeLabel]:
        """Return a label with the support of each clade."""
        clades = [node for node in self.root.iter_preorder() if node.support is not None]
        return [(self.x[node.name], self.y[node.name], f"{node.support:.0%}") for node in clades]

    def get_tip_labels(self, cell_counts: Mapping[str, int]) -> list[TreeLabel]:
        """Return a label with the name and cell count of each of `root.group_names`."""
        return [
            (self.x[name], self.y[name], f"{name} ({format_count(cell_counts[name], 'cell')})")
            for name in self.root.group_names
        ]

    def _make_branch_label(self, node: Node, text: str) -> TreeLabel:
        """Return `text` at the midpoint of the branch that leads to `node`."""
        return self.x[node.name] - node.branch_length / 2, self.y[node.name], text


def _iter_labelled_nodes(node: Node) -> Iterator[str]:
    """Yield the names of each group before its subtree, and of each ancestor with support in the middle of its own."""
    if not node.is_ancestor:
        yield node.name
    for index, child in enumerate(node.children):
        if node.is_ancestor and node.support is not None and index == len(node.children) // 2:
            yield node.name
        yield from _iter_labelled_nodes(child)


def _format_event_counts(node: Node) -> str:
    """Return the gain and loss counts of the branch to `node`, below a line with its SNV count if it has SNVs."""
    snv_line = f"{format_count(node.snv_count, 'SNV')}\n" if node.snv_count else ""
    return f"{snv_line}+{node.gain_count} \N{MINUS SIGN}{node.loss_count}"


def _format_branch_tooltip(node: Node) -> str:
    """Return lines that list the gains, losses, SNVs, WGDs and parallel losses of the branch to `node`."""
    lines = [f"Branch to {node.name}", f"Copies gained: {node.gain_count}, lost: {node.loss_count}"]
    if node.snv_count is not None:
        lines.append(format_count(node.snv_count, "SNV"))
    if node.wgd_support is not None:
        lines.append(f"{format_count(node.wgd_count, 'genome doubling')}, support {node.wgd_support:.0%}")
    if parallel_loss_contigs := dict.fromkeys(event.contig for event in node.events if event.parallel):
        lines.append(f"Parallel losses on {', '.join(parallel_loss_contigs)}")
    return "\n".join(lines)
