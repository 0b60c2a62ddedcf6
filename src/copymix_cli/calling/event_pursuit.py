"""Events on the branches of a given tree, at the resolution of a bin, by matching pursuit with backfitting.

An event adds whole copies to an interval in every leaf below one branch. The event that raises the log posterior most
is added until none does, and then each is refitted given the others. A leaf is a cell or a pseudobulk.
Axes: n leaves, V nodes, U bins, L bins of one contig, J copy-number states, E events.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.core.data import ContigIndex, FloatArray, IntArray
from copymix_cli.runtime.jit import jit_fastmath

# The channels of a node's log-likelihood ratios: a bin gains or loses a copy; a step before it rises or falls by one.
GAIN, LOSS, STEP_UP, STEP_DOWN = range(4)
BACKFITTING_PASS_COUNT = CALLING.backfitting_pass_count  # numba reads plain globals only
EXTRA_COPY_COST = CALLING.extra_copy_cost_nats


class LeafData(NamedTuple):
    """A quasi-likelihood of the exponential family in each bin, with a Gaussian term for the step between two bins.

    log p(x | state j) = weight * (x * natural_parameter[j] - log_partition[j])
    """

    copies: FloatArray  # [n, U] x
    weight: FloatArray  # [n, U]; 0 in a missing bin
    step_precision: FloatArray  # [n, U] of the residual's difference from the previous bin's; 0 for independent noise
    natural_parameter: FloatArray  # [J]
    log_partition: FloatArray  # [J]
    max_log_ratio: float  # nats that one bin or step of one leaf can contribute, as it may be an artefact


@dataclass(frozen=True)
class Forest:
    """Trees whose nodes are in postorder, so that each subtree is a range of nodes that ends with its root."""

    parent: IntArray  # [V]; -1 for a root
    leaf_rows: IntArray  # [V] the node's row of the data; -1 for an internal node

    @classmethod
    def from_leaves(cls, leaf_count: int) -> Forest:
        """Return the forest in which each leaf is a tree of its own."""
        return cls(np.full(leaf_count, -1), np.arange(leaf_count))

    @classmethod
    def from_parents(cls, parent: IntArray, leaf_rows: IntArray) -> tuple[Forest, IntArray]:
        """Return the forest of nodes in any order, and the [V] original index of each of its nodes."""
        children: list[list[int]] = [[] for _ in range(len(parent) + 1)]  # the last holds the roots
        for node, node_parent in enumerate(parent.tolist()):
            children[node_parent].append(node)
        preorder, stack = [], children[-1]
        while stack:
            preorder.append(stack.pop())
            stack += children[preorder[-1]]
        order = np.array(preorder[::-1])
        return cls(np.append(np.argsort(order), -1)[parent[order]], leaf_rows[order]), order

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def leaf_nodes(self) -> IntArray:
        """[n] the node of each row of the data."""
        return np.argsort(self.leaf_rows, kind="stable")[np.count_nonzero(self.leaf_rows < 0) :]

    @property
    def subtree_starts(self) -> IntArray:
        """[V] the first node of each node's subtree."""
        starts = list(range(len(self)))
        for node, parent in enumerate(self.parent.tolist()):
            if parent >= 0:
                starts[parent] = min(starts[parent], starts[node])
        return np.array(starts)


@dataclass(frozen=True)
class EventCosts:
    """-log p(event) = the cost of each of its two boundaries + the cost of its branch, in nats."""

    boundary_cost: FloatArray  # [rows, U] of the boundary before each bin; a contig ends at the cost of its start
    boundary_rows: IntArray  # [V] each node's row of `boundary_cost`
    branch_cost: FloatArray  # [V]

    @classmethod
    def from_boundary_cost(cls, boundary_cost: FloatArray, node_count: int, branch_cost: float = 0) -> EventCosts:
        """Return the same costs, with `boundary_cost` [U], on every branch."""
        return cls(boundary_cost[None], np.zeros(node_count, int), np.full(node_count, branch_cost))


class BranchEvents(NamedTuple):
    """Every field is [E]."""

    nodes: IntArray  # below the branch
    starts: IntArray
    stops: IntArray  # exclusive
    changes: IntArray

    def accumulate_changes(self, forest: Forest, bin_count: int) -> IntArray:
        """Return the [V, U] sum of the changes on the path from each node's root to it."""
        changes = np.zeros((len(forest), bin_count), np.int16)
        for node, start, stop, change in zip(*(column.tolist() for column in self), strict=True):
            changes[node, start:stop] += change
        for node in np.flatnonzero(forest.parent >= 0)[::-1].tolist():
            changes[node] += changes[forest.parent[node]]
        return changes


def pursue_events(
    data: LeafData,
    initial_states: IntArray,
    forest: Forest,
    costs: EventCosts,
    contigs: ContigIndex,
    initial_events: BranchEvents | None = None,
) -> BranchEvents:
    """Return the events that best explain `data`, starting from each leaf's `initial_states` [n, U].

    Any `initial_events` are part of those states. They are refitted, and the result replaces them.
    """
    given_events = np.empty((0, 4), np.int64) if initial_events is None else np.array(initial_events, np.int64).T
    events = _pursue_all_contigs(
        data.copies,
        data.weight,
        data.step_precision,
        get_step_tables(data),
        np.float32(data.max_log_ratio),
        np.array(initial_states, np.int16, order="C"),
        np.array([forest.parent, forest.leaf_rows, forest.subtree_starts, costs.boundary_rows], np.int64),
        costs.boundary_cost.astype(np.float32),
        costs.branch_cost.astype(np.float32),
        np.append(contigs.start_indices, len(contigs.is_contig_start)),
        np.ascontiguousarray(given_events),
    )
    return BranchEvents(*events.T)


def get_step_tables(data: LeafData) -> FloatArray:
    """Return [2, J + 3] the rise of the natural parameter and of the log partition from state j - 2 to j - 1.

    They are 0 outside the states, where an event has no effect.
    """
    return np.pad(np.diff([data.natural_parameter, data.log_partition]), ((0, 0), (2, 2))).astype(np.float32)


@jit_fastmath
def fill_log_ratios(
    ratios: FloatArray,
    copies: FloatArray,
    weight: FloatArray,
    step_precision: FloatArray,
    states: IntArray,
    tables: FloatArray,
    cap: np.float32,
    start: int,
    stop: int,
) -> None:
    """Fill one leaf's `ratios` [4, L + 1] for the bins from `start` to `stop` of a contig, and for their boundaries.

    The next four arguments are [L].
    """
    max_state, half = tables.shape[1] - 4, np.float32(0.5)
    for u in range(np.uint64(start), np.uint64(stop)):
        j = np.uint64(min(max(states[u], -1), max_state + 1) + 1)
        above = j + np.uint64(1)
        ratios[GAIN, u] = min(max(weight[u] * (copies[u] * tables[0, above] - tables[1, above]), -cap), cap)
        ratios[LOSS, u] = min(max(weight[u] * (tables[1, j] - copies[u] * tables[0, j]), -cap), cap)
    for u in range(np.uint64(max(start, 1)), np.uint64(min(stop + 1, len(states)))):
        before = u - np.uint64(1)
        is_free = (min(states[u], states[before]) > 0) & (max(states[u], states[before]) < max_state)
        precision = step_precision[u] if is_free else np.float32(0)
        residual = copies[u] - copies[before] - np.float32(states[u] - states[before])
        ratios[STEP_UP, u] = min(max(precision * (residual - half), -cap), cap)
        ratios[STEP_DOWN, u] = min(max(precision * (-residual - half), -cap), cap)


@jit_fastmath
def _find_best_interval(ratios: FloatArray, boundary_cost: FloatArray) -> tuple[float, int, int, int]:
    """Return the gain, start, stop and sign of the best event, by Kadane's algorithm. `boundary_cost` is [L]."""
    length = np.uint64(len(boundary_cost))
    best, best_stop, best_channel = np.float32(-np.inf), 0, 0
    gain_run = loss_run = -boundary_cost[0]
    for u in range(np.uint64(1), length + np.uint64(1)):
        cost = boundary_cost[u] if u < length else boundary_cost[0]
        up, down = ratios[STEP_UP, u] - cost, ratios[STEP_DOWN, u] - cost
        gain_run += ratios[GAIN, u - np.uint64(1)]
        loss_run += ratios[LOSS, u - np.uint64(1)]
        if max(gain_run + down, loss_run + up) > best:
            best, best_stop = max(gain_run + down, loss_run + up), int(u)
            best_channel = GAIN if gain_run + down > loss_run + up else LOSS
        gain_run, loss_run = max(gain_run, up), max(loss_run, down)
    run, best_run, best_start = np.float32(0), np.float32(-np.inf), 0
    for u in range(best_stop - 1, -1, -1):
        run += ratios[best_channel, u]
        opened = run + ratios[STEP_UP + best_channel, u] - boundary_cost[u]
        if opened > best_run:
            best_run, best_start = opened, u
    return float(best), best_start, best_stop, 1 - 2 * best_channel


@jit_fastmath
def _needs_further_copy(ratios: FloatArray, boundary_cost: FloatArray, start: int, stop: int, sign: int) -> bool:
    """Test whether a larger change of the same interval gains, and by more than a new event within it would."""
    channel = GAIN if sign > 0 else LOSS
    gain = ratios[STEP_UP + channel, start] + ratios[STEP_DOWN - channel, stop] - EXTRA_COPY_COST
    for u in range(start, stop):
        gain += ratios[channel, u]
    if gain <= 0:
        return False
    best_gain, best_start, best_stop, _ = _find_best_interval(ratios, boundary_cost)
    return bool(gain >= best_gain or best_stop <= start or best_start >= stop)


@jit_fastmath
def _apply_event(
    ratios: FloatArray,
    leaves: tuple[FloatArray, FloatArray, FloatArray, FloatArray, np.float32, IntArray],
    tree: IntArray,
    contig: tuple[int, int],
    event: tuple[int, int, int, int],
) -> None:
    """Add `event` (node, start, stop, change) to the leaves' states, and update the `ratios` [V, 4, L + 1] it affects.

    An internal node's ratios are the sums over its leaves.
    """
    copies, weight, step_precision, tables, cap, states = leaves
    (low, high), (node, start, stop, change) = contig, event
    parent, leaf_rows, first = tree[0], tree[1], tree[2, node]
    _add_to_ancestors(ratios, parent, node, start, stop, -1, len(parent))
    for v in range(first, node + 1):
        for channel in range(4 if leaf_rows[v] < 0 else 0):
            for u in range(start, stop + 1):
                ratios[v, channel, u] = 0
    for v in range(first, node + 1):
        row = leaf_rows[v]
        if row >= 0:
            for u in range(low + start, low + stop):
                states[row, u] += change
            fill_log_ratios(
                ratios[v],
                copies[row, low:high],
                weight[row, low:high],
                step_precision[row, low:high],
                states[row, low:high],
                tables,
                cap,
                start,
                stop,
            )
        if v < node:
            _add_to_ancestors(ratios, parent, v, start, stop, 1, 1)
    _add_to_ancestors(ratios, parent, node, start, stop, 1, len(parent))


@jit_fastmath
def _add_to_ancestors(
    ratios: FloatArray, parent: IntArray, node: int, start: int, stop: int, sign: int, ancestor_count: int
) -> None:
    """Add `sign` times the ratios of `node`, from `start` to `stop` inclusive, to its nearest ancestors."""
    ancestor, factor = parent[node], np.float32(sign)
    for _ in range(ancestor_count):
        if ancestor < 0:
            return
        for channel in range(4):
            target, source = ratios[ancestor, channel], ratios[node, channel]
            for u in range(np.uint64(start), np.uint64(stop + 1)):
                target[u] += factor * source[u]
        ancestor = parent[ancestor]


@jit_fastmath
def _pursue_all_contigs(
    copies: FloatArray,
    weight: FloatArray,
    step_precision: FloatArray,
    tables: FloatArray,
    cap: np.float32,
    states: IntArray,
    tree: IntArray,
    boundary_cost: FloatArray,
    branch_cost: FloatArray,
    contig_bounds: IntArray,
    initial_events: IntArray,
) -> IntArray:
    """Return [E, 4] (node, start, stop, change). `tree` is [4, V]: parent, leaf row, subtree start and cost row."""
    leaves, parent, node_count = (copies, weight, step_precision, tables, cap, states), tree[0], tree.shape[1]
    best_gain, is_stale = np.empty(node_count, np.float32), np.empty(node_count, np.bool_)
    best_event = np.empty((node_count, 3), np.int64)
    found = [(0, 0, 0, 0)][:0]
    for c in range(len(contig_bounds) - 1):
        contig = low, high = contig_bounds[c], contig_bounds[c + 1]
        ratios = np.zeros((node_count, 4, high - low + 1), np.float32)
        for v in range(node_count):
            best_gain[v], is_stale[v] = np.inf, True
            if parent[v] < 0:
                _apply_event(ratios, leaves, tree, contig, (v, 0, high - low, 0))
        events, max_event_count = found[:0], 2 * (high - low) * node_count  # the capped ratios could cycle
        for node, start, stop, change in initial_events:
            if low <= start < high:
                events.append((node, start - low, stop - low, change))
        for backfitting_pass in range(BACKFITTING_PASS_COUNT + 1):
            pending, events = events, found[:0]
            for index in range(len(pending) + 1):
                if index < len(pending):
                    node, start, stop, change = pending[index]
                    _apply_event(ratios, leaves, tree, contig, (node, start, stop, -change))
                    for v in range(node_count):
                        if v == node or v == parent[node] or parent[v] == node:
                            best_gain[v], is_stale[v] = np.inf, True
                elif backfitting_pass == BACKFITTING_PASS_COUNT:
                    for v in range(node_count):
                        best_gain[v] = np.inf if is_stale[v] else best_gain[v]
                # Lazy greedy selection: a stale gain is recomputed only when it is the highest.
                while len(events) < max_event_count:
                    node = 0
                    for v in range(node_count):
                        node = v if best_gain[v] > best_gain[node] else node
                    if best_gain[node] <= 0:
                        break
                    if is_stale[node]:
                        gain, start, stop, sign = _find_best_interval(
                            ratios[node], boundary_cost[tree[3, node], low:high]
                        )
                        best_gain[node], is_stale[node] = gain - branch_cost[node], False
                        best_event[node, 0], best_event[node, 1], best_event[node, 2] = start, stop, sign
                        continue
                    start, stop, sign = best_event[node, 0], best_event[node, 1], best_event[node, 2]
                    change, node_boundary_cost = 0, boundary_cost[tree[3, node], low:high]
                    while abs(change) < tables.shape[1]:
                        _apply_event(ratios, leaves, tree, contig, (node, start, stop, sign))
                        change += sign
                        if not _needs_further_copy(ratios[node], node_boundary_cost, start, stop, sign):
                            break
                    events.append((node, start, stop, change))
                    for v in range(node_count):
                        is_stale[v] |= tree[2, node] <= v <= node or tree[2, v] <= node <= v
        for node, start, stop, change in events:
            found.append((node, low + start, low + stop, change))
    result = np.empty((len(found), 4), np.int64)
    for index in range(len(found)):
        result[index, 0], result[index, 1], result[index, 2], result[index, 3] = found[index]
    return result
