"""The bounded groups in which cells are called, and resolved into a tree. Axes: N cells, V nodes, W windows."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import BoolArray, IntArray

MAX_GROUP_ELEMENT_COUNT = 2**23  # cells x bins; bounds the memory of a group in a table with many bins
MIN_TASK_ELEMENT_COUNT = 2**18  # cells x bins that repay the overhead of a task


@dataclass(frozen=True)
class CellGroup:
    """Cells of one node, and children of that node."""

    reference: int  # the node
    has_wgd: bool  # whether each member has doubled since
    cells: IntArray
    child_nodes: IntArray
    may_share_events: bool


def group_cells(
    references: IntArray,
    has_wgd: BoolArray,
    sort_keys: IntArray,
    node_parents: IntArray,
    node_has_wgd: BoolArray,
    bin_count: int,
) -> list[list[CellGroup]]:
    """Return tasks of groups that cover the cells whose `references` [N] are not -1, and every node but the root.

    The cells of a large node are divided in the order of `sort_keys` [N], and its children join the first part.
    Only the cells of the V nodes may share events, and only if they have not doubled.
    """
    max_size = int(np.clip(MAX_GROUP_ELEMENT_COUNT // bin_count, 1, CALLING.max_group_cell_count))
    cells = np.flatnonzero(references >= 0)
    cells = cells[np.lexsort((sort_keys[cells], has_wgd[cells], references[cells]))]
    cell_keys, child_keys = (2 * references + has_wgd)[cells], (2 * node_parents + node_has_wgd)[1:]
    tasks: list[list[CellGroup]] = []
    element_count = MIN_TASK_ELEMENT_COUNT
    for key in np.union1d(cell_keys, child_keys).tolist():
        reference, is_doubled = divmod(key, 2)
        members = cells[slice(*np.searchsorted(cell_keys, [key, key + 1]))]
        children = 1 + np.flatnonzero(child_keys == key)
        for part in np.array_split(members, max(-(-len(members) // max_size), 1)):
            if element_count >= MIN_TASK_ELEMENT_COUNT:
                tasks.append([])
                element_count = 0
            may_share_events = reference < len(node_parents) and not is_doubled
            tasks[-1].append(CellGroup(reference, bool(is_doubled), part, children, may_share_events))
            element_count += (len(part) + len(children)) * bin_count
            children = children[:0]
    return tasks


def get_event_sort_keys(changes: IntArray, is_contig_start: BoolArray) -> IntArray:
    """Return [N] keys that are equal for cells whose most widely shared private event is the same; 0 without one.

    `changes` [N, W] are the signs of the private events. Local events come first, as arm events recur by chance.
    """
    rows, starts, stops = find_nonzero_runs(changes, is_contig_start)
    radix = changes.shape[1] + 1
    event_keys = 2 * (starts * radix + stops) + (changes[rows, starts] > 0)
    _, inverse, carrier_counts = np.unique(event_keys, return_inverse=True, return_counts=True)
    is_telomere = np.append(is_contig_start, True)
    is_shared_locally = (carrier_counts[inverse] > 1) & ~is_telomere[starts] & ~is_telomere[stops]
    best_last = np.lexsort((carrier_counts[inverse], is_shared_locally))
    keys = np.zeros(len(changes), int)
    keys[rows[best_last]] = event_keys[best_last]
    return keys
