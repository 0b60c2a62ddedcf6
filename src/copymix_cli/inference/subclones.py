"""The nested subclones of each clone, named by dotted paths such as C1.2.1. Axes: V nodes of the history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from copymix_cli.core.arrays import compute_descendant_matrix
from copymix_cli.core.data import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Subclone:
    """A clone, or the cells of a clone that descend from one node."""

    name: str
    clone: str
    parent: str  # the name of the enclosing subclone; empty for a clone
    has_node: BoolArray  # its own nodes and its descendants'
    mrca: int  # the most recent common ancestor of its cells
    evidence: float  # nats


def find_last_ancestor(is_descendant: BoolArray, node_sizes: IntArray, min_cell_count: float) -> int:
    """Return the deepest node from which `min_cell_count` cells descend: over half of `node_sizes` [V]."""
    candidates = np.flatnonzero(is_descendant @ node_sizes >= min_cell_count)
    return int(candidates[is_descendant[:, candidates].sum(axis=0).argmax()])


def build_subclones(
    parent: IntArray,
    node_sizes: IntArray,
    node_evidence: FloatArray,
    node_clone: IntArray,
    clone_names: list[str],
    are_distinct: Callable[[int, int], bool],
) -> list[Subclone]:
    """Return each clone and its subclones in preorder, larger siblings first. The four arrays are [V].

    A clade is named if it has several cells and positive evidence, and if `are_distinct` holds for the enclosing
    subclone's founder and its own.
    """
    is_descendant = compute_descendant_matrix(parent)
    # A user's clone may be called C1.1, and then no subclone of C1 may be.
    split_names = [name.split(".") for name in clone_names]
    reserved_names = {".".join(parts[:end]) for parts in split_names for end in range(2, len(parts) + 1)}

    def iter_subclones(name: str, clone: str, parent_name: str, has_node: BoolArray) -> Iterator[Subclone]:
        sizes = node_sizes * has_node
        mrca, clade_sizes = find_last_ancestor(is_descendant, sizes, int(sizes.sum())), is_descendant @ sizes
        yield Subclone(name, clone, parent_name, has_node, mrca, float(node_evidence[mrca]))

        child_names = (child for number in count(1) if (child := f"{name}.{number}") not in reserved_names)
        clades, is_proper_clade = [], (clade_sizes > 1) & (clade_sizes < sizes.sum())
        pending = np.flatnonzero(is_proper_clade & (parent == mrca)).tolist()
        while pending:
            node = pending.pop()
            founder = find_last_ancestor(is_descendant, sizes * is_descendant[node], int(clade_sizes[node]))
            if node_evidence[[node, founder]].max() > 0 and are_distinct(mrca, founder):
                clades.append(node)
            else:
                pending += np.flatnonzero(is_proper_clade & (parent == node)).tolist()
        for node in sorted(clades, key=lambda node: (-clade_sizes[node], node)):
            yield from iter_subclones(next(child_names), clone, name, has_node & is_descendant[node])

    return [
        subclone
        for index, name in enumerate(clone_names)
        for subclone in iter_subclones(name, name, "", node_clone == index)
    ]
