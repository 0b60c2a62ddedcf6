"""The history of a tumour: one tree of all its cells, whose branches hold doublings and events.

A genome is [H, U]: the copies of H = 2 haplotypes in U bins, or their total if H = 1. It is the replay of the branches
above its node, each of which first doubles the genome if it has a WGD, and then adds its events. The root's events
build the germline from nothing. Axes: V nodes, E events, R rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from copymix_cli.core.arrays import find_equal_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray

NO_NODE = -1


class Events(NamedTuple):
    """Gains and losses of intervals. Every field is [E]."""

    nodes: IntArray  # below the branch
    haplotypes: IntArray  # the row of the genome
    starts: IntArray  # bin indices
    stops: IntArray  # exclusive
    changes: IntArray  # copies

    @classmethod
    def concatenate(cls, blocks: Sequence[Events]) -> Events:
        """Return the events of all `blocks`, sorted by node."""
        joined = np.hstack([np.empty((len(cls._fields), 0), np.int32), *blocks], dtype=np.int32)
        return cls(*joined[:, np.argsort(joined[0], kind="stable")])


@dataclass(frozen=True)
class History:
    """The fields other than `events` are [V]. Node 0 is the root."""

    parent: IntArray  # NO_NODE for the root
    cell_rows: IntArray  # the row of the cell that a leaf is; -1 for any other node
    has_wgd: BoolArray
    wgd_probability: FloatArray  # that the branch has a WGD, whether or not it `has_wgd`
    support: FloatArray  # of the clade, 0 to 1; NaN for the root and for a cell
    branch_length: IntArray  # WGDs and events, without those that only change the height of an amplification
    events: Events  # sorted by node

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def children(self) -> list[list[int]]:
        """[V] the children of each node."""
        children: list[list[int]] = [[] for _ in range(len(self))]
        for node, parent in enumerate(self.parent[1:].tolist(), 1):
            children[parent].append(node)
        return children

    @cached_property
    def preorder(self) -> list[int]:
        """[V] the nodes, each followed by its subtree."""
        order, stack = [], [0]
        while stack:
            order.append(stack.pop())
            stack += reversed(self.children[order[-1]])
        return order

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`."""
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def replay_genome(self, node: int, haplotype_count: int, bin_count: int) -> IntArray:
        """Return the [H, U] genome of `node`."""
        genome = np.zeros((haplotype_count, bin_count), np.int32)
        for ancestor in self.get_path(node):
            genome <<= int(self.has_wgd[ancestor])
            first, last = np.searchsorted(self.events.nodes, [ancestor, ancestor + 1])
            for haplotype, start, stop, change in zip(*(column[first:last] for column in self.events[1:]), strict=True):
                genome[haplotype, start:stop] += change
        return genome


def decompose_changes(changes: IntArray, is_contig_start: BoolArray) -> Events:
    """Return the fewest gains and losses of intervals that sum to `changes` [R, H, U]. Their nodes are the rows.

    Gains are nested within gains, and losses within losses. Copies with the same interval are one event.
    """
    flat_changes = changes.reshape(-1, changes.shape[-1])
    rows, starts, stops = find_equal_runs(flat_changes, is_contig_start)
    values = flat_changes[rows, starts].astype(int)
    continues = ~is_contig_start[starts] & (np.sign(values) == np.sign(np.roll(values, 1)))
    rows, starts, stops, values, continues = (
        column[values != 0] for column in (rows, starts, stops, values, continues)
    )
    is_simple = ~continues & ~np.roll(continues, -1)
    nested, open_layers = [], list[tuple[int, int, int]]()  # a layer is (start, its lowest copy, its highest copy)
    complex_runs = np.array([rows, starts, stops, values, np.roll(continues, -1), np.roll(values, -1)])[:, ~is_simple]
    for row, start, stop, value, has_next, next_value in complex_runs.T.tolist():
        if abs(value) > (height := open_layers[-1][2] if open_layers else 0):
            open_layers.append((start, height, abs(value)))
        next_height = abs(next_value) * has_next
        while open_layers and open_layers[-1][2] > next_height:
            layer_start, low, high = open_layers.pop()
            nested.append((row, layer_start, stop, (high - max(low, next_height)) * (1 if value > 0 else -1)))
            if low < next_height:
                open_layers.append((layer_start, low, next_height))
    found = np.hstack([np.array([rows, starts, stops, values])[:, is_simple], np.reshape(nested, (-1, 4)).T])
    rows, starts, stops, values = found[:, np.lexsort((-found[2], found[1], found[0]))].astype(int)
    return Events(*np.divmod(rows, changes.shape[1]), starts, stops, values)


def postpone_reversed_losses(genomes: IntArray, parent: IntArray, order: Sequence[int], is_fixed: BoolArray) -> None:
    """Give each of `genomes` [V, H, U] its parent's copies in the bins where it lost a haplotype that a descendant has.

    `order` lists the nodes that have a `parent` [V], parents first. Those that are `is_fixed` [V] do not change.
    """
    is_retained = genomes > 0
    for node in reversed(order):
        is_retained[parent[node]] |= is_retained[node]
    for node in order:
        if not is_fixed[node]:
            is_reversed = is_retained[node] & (genomes[node] == 0) & (genomes[parent[node]] > 0)
            np.copyto(genomes[node], genomes[parent[node]], where=is_reversed.any(axis=0))
