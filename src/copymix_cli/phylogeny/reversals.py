"""Move a cell that undoes an event of its node to just above that event: more probably, it never had it.

A fitted node takes the events of most of its cells, and one cell that diverged earlier is too few for a node of its
own. The move saves an event, and changes no genome. Axes: V nodes, U bins.
"""

from functools import cache

import numpy as np

from copymix_cli.core.data import BoolArray
from copymix_cli.phylogeny.history import Events, History

type Event = tuple[int, ...]  # haplotype, start, stop and change


def resolve_reversals(history: History, fitted_node_count: int, is_arm_boundary: BoolArray) -> History:
    """Return `history` with new ancestors above its fitted nodes, for the cells that lack some of their local events.

    The fitted nodes come first, and keep their indices. `is_arm_boundary` [U + 1] marks the telomeres and centromeres:
    an event between two of them is often truly undone, by another missegregation.
    """
    events, parent = history.events, history.parent.tolist()
    children, source_nodes = [list(nodes) for nodes in history.children], list(range(len(history)))
    is_movable = _find_movable_nodes(history, fitted_node_count).tolist()
    changed_events: dict[int, set[Event]] = {}

    @cache
    def load_events(node: int) -> set[Event]:
        first, last = np.searchsorted(events.nodes, [node, node + 1])
        return set(zip(*(column[first:last].tolist() for column in events[1:]), strict=True))

    def get_events(node: int) -> set[Event]:
        return changed_events[node] if node in changed_events else load_events(node)

    pending = [node for node in range(1, fitted_node_count) if not history.has_wgd[node]]
    while pending:
        node = pending.pop()
        local_events = {event for event in get_events(node) if not is_arm_boundary[[event[1], event[2]]].all()}
        reversals = {child: local_events & _negate(get_events(child)) for child in children[node] if is_movable[child]}
        late_events = max(reversals.values(), key=len, default=set())
        early_children = [child for child, reversed_events in reversals.items() if reversed_events == late_events]
        if not late_events or len(early_children) == len(children[node]):
            continue
        ancestor = len(parent)
        changed_events[ancestor], changed_events[node] = get_events(node) - late_events, late_events
        children[node] = [child for child in children[node] if child not in early_children]
        children.append([node])
        for child in early_children:
            changed_events[child] = get_events(child) - _negate(late_events)
            is_dissolved = bool(children[child]) and not changed_events[child]
            children[ancestor] += children[child] if is_dissolved else [child]
            source_nodes[child] = -1 if is_dissolved else child
        parent.append(parent[node])
        children[parent[node]][children[parent[node]].index(node)] = ancestor
        for child in children[ancestor]:
            parent[child] = ancestor
        source_nodes.append(source_nodes[node])
        is_movable.append(False)
        pending += [node, ancestor]
    return _rebuild_history(history, np.array(parent), np.array(source_nodes), changed_events)


def _negate(events: set[Event]) -> set[Event]:
    return {(*event[:-1], -event[-1]) for event in events}


def _find_movable_nodes(history: History, fitted_node_count: int) -> BoolArray:
    """Return the [V] mask of nodes with no WGD or fitted descendant, and with an interval that a fitted node has."""
    events = history.events
    intervals = events.starts.astype(np.int64) << 32 | events.stops
    is_movable = np.zeros(len(history), bool)
    is_movable[events.nodes[np.isin(intervals, intervals[(events.nodes > 0) & (events.nodes < fitted_node_count)])]] = (
        True
    )
    for node in range(fitted_node_count):
        is_movable[history.get_path(node)] = False
    return is_movable & ~history.has_wgd


def _rebuild_history(
    history: History, parent: np.ndarray, source_nodes: np.ndarray, changed_events: dict[int, set[Event]]
) -> History:
    """Return the history with `parent`, in which each node is like its `source_nodes`; -1 removes it."""
    is_kept, events = source_nodes >= 0, history.events
    new_index, sources = np.append(np.cumsum(is_kept) - 1, -1), source_nodes[is_kept]
    rows = sorted((node, *event) for node, node_events in changed_events.items() for event in node_events)
    is_unchanged = ~np.isin(events.nodes, list(changed_events))
    blocks = [Events(*(column[is_unchanged] for column in events)), Events(*np.reshape(rows, (-1, 5)).T.astype(int))]
    new_events = Events.concatenate([block._replace(nodes=new_index[block.nodes]) for block in blocks])
    removed_counts = np.bincount(events.nodes, minlength=len(history))[sources]
    removed_counts -= np.bincount(new_events.nodes, minlength=len(sources))
    return History(
        new_index[parent[is_kept]],
        history.cell_rows[sources],
        history.has_wgd[sources],
        history.wgd_probability[sources],
        history.support[sources],
        np.maximum(history.branch_length[sources] - removed_counts, 0),
        new_events,
    )
