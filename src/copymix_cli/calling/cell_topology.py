"""The tree of a bounded group of leaves, from the events that they may share. Axes: n leaves, V nodes, E characters.

Each event is placed on the branch whose leaves gain most by it, so a tree scores sum_e max_v sum_(leaves of v) savings.
A binary tree is built by stepwise addition and improved by subtree prune and regraft (SPR). Branches whose events do
not repay the prior of their clade are then collapsed.
"""

from math import comb, log

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.calling.event_pursuit import Forest
from copymix_cli.calling.shared_events import Characters
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.runtime.jit import jit_fastmath

MAX_SPR_PASS_COUNT = CALLING.max_spr_pass_count  # numba reads plain globals only
MIN_MOVE_GAIN = 0.05  # nats; a smaller gain is float32 rounding


def build_group_tree(characters: Characters) -> tuple[Forest, FloatArray]:
    """Return the tree of the leaves, and the [V] support of each internal branch; NaN for the root and the leaves."""
    savings, leaf_count = characters.savings, len(characters.savings)
    signal = np.maximum(savings, 0).sum(axis=1)
    carriers = np.argsort(-signal, kind="stable")[: np.count_nonzero(signal)]
    root = leaf_count + max(len(carriers) - 1, 0)
    parent = np.append(np.full(root, root), -1)
    if len(carriers) > 1:
        nodes = np.concatenate([carriers, np.arange(leaf_count, root + 1)])
        parent[nodes[:-1]] = nodes[_search_binary_tree(savings[carriers])]
    forest, _ = Forest.from_parents(parent, np.where(np.arange(root + 1) < leaf_count, np.arange(root + 1), -1))

    leaf_savings = np.where(forest.leaf_rows[:, None] >= 0, savings[forest.leaf_rows], 0)
    prefix = np.cumulative_sum(leaf_savings, axis=0, include_initial=True, dtype=float)
    clade_savings = prefix[1:] - prefix[forest.subtree_starts]
    branches = clade_savings[::-1].round(3).argmax(axis=0)  # a tie goes to the larger clade
    branches = root - branches
    net_gain = np.maximum(clade_savings[branches, np.arange(len(branches))] - characters.cost, 0)
    parent, log_odds = _collapse_weak_branches(forest, np.bincount(branches, net_gain, root + 1))

    is_kept, support = ~np.isnan(log_odds), np.full(root + 1, np.nan)
    for node in np.flatnonzero(is_kept & (forest.leaf_rows < 0))[:-1]:
        is_own = (branches == node) & (net_gain > 0)
        margin = np.minimum(clade_savings[:, is_own], characters.cost[is_own]).sum(axis=1)
        is_sibling = is_kept & (parent == parent[node]) & (np.arange(root + 1) != node)
        # The alternatives are no branch, a clade without one of its children, and one with a sibling.
        log_odds_against = np.concatenate([[-log_odds[node]], -margin[is_kept & (parent == node)], margin[is_sibling]])
        support[node] = 1 / (1 + np.exp(np.minimum(log_odds_against, 50)).sum())
    new_index = np.append(np.cumsum(is_kept) - 1, -1)
    return Forest(new_index[parent[is_kept]], forest.leaf_rows[is_kept]), support[is_kept]


def _collapse_weak_branches(forest: Forest, gain: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the [V] parents after collapsing, and each branch's log odds against a polytomy; NaN if it is collapsed.

    A branch that joins k of the m members of a polytomy has the `gain` [V], and the prior of such a clade in a Yule
    tree: 2 m / (k (k + 1)) / (m choose k).
    """
    parent, log_odds = forest.parent.copy(), np.full(len(forest), np.inf)
    pending = np.flatnonzero(forest.leaf_rows < 0)[:-1]
    while len(pending):
        child_counts = np.bincount(parent[~np.isnan(log_odds)][:-1], minlength=len(forest)).tolist()
        log_odds[pending] = [
            gain[node] + _compute_clade_log_prior(child_counts[node], child_counts[parent[node]] - 1)
            for node in pending
        ]
        weakest = pending[gain[pending] == 0]
        if not len(weakest):
            weakest = pending[[log_odds[pending].argmin()]]
            if log_odds[weakest[0]] > CALLING.min_branch_log_odds_nats:
                break
        for node in weakest:
            parent[parent == node], log_odds[node] = parent[node], np.nan
        pending = pending[~np.isnan(log_odds[pending])]
    return parent, log_odds


def _compute_clade_log_prior(member_count: int, sibling_count: int) -> float:
    total_count = member_count + sibling_count
    return log(2 * total_count / (member_count * (member_count + 1))) - log(comb(total_count, member_count))


@jit_fastmath
def _search_binary_tree(savings: FloatArray) -> IntArray:
    """Return the parents of the n leaves and n - 1 internal nodes. The top node's parent is 2 n - 1."""
    leaf_count, character_count = savings.shape
    anchor = 2 * leaf_count - 1  # its first child is the top node
    parent, children = np.full(anchor, anchor), np.zeros((anchor + 1, 2), np.int64)
    # For each node: the savings of its clade, and the best of a clade within it, among its ancestors, and elsewhere.
    tables = np.zeros((4, anchor, character_count), np.float32)
    for leaf in range(leaf_count):
        for e in range(character_count):
            tables[0, leaf, e] = tables[1, leaf, e] = savings[leaf, e]
    for leaf in range(1, leaf_count):
        target = _find_best_target(tables, children, leaf, -1)
        _regraft(tables, parent, children, leaf, leaf_count + leaf - 1, target)
    for _ in range(MAX_SPR_PASS_COUNT):
        has_moved = False
        for node in range(anchor):
            joint = parent[node]
            if joint == anchor:
                continue
            sibling = children[joint, 0] + children[joint, 1] - node
            _replace_child(parent, children, joint, sibling)
            _update_ancestors(tables, parent, children, sibling)
            target = _find_best_target(tables, children, node, sibling)
            _regraft(tables, parent, children, node, joint, target)
            has_moved |= target != sibling
        if not has_moved:
            break
    return parent


@jit_fastmath
def _replace_child(parent: IntArray, children: IntArray, old: int, new: int) -> None:
    """Put the node `new` in the position of `old`."""
    above = parent[new] = parent[old]
    children[above, 0 if children[above, 0] == old else 1] = new


@jit_fastmath
def _regraft(tables: FloatArray, parent: IntArray, children: IntArray, node: int, joint: int, target: int) -> None:
    """Insert `joint` above `target`, with the detached `node` as its other child."""
    _replace_child(parent, children, target, joint)
    children[joint, 0], children[joint, 1] = target, node
    parent[target] = parent[node] = joint
    _update_ancestors(tables, parent, children, node)


@jit_fastmath
def _update_ancestors(tables: FloatArray, parent: IntArray, children: IntArray, node: int) -> None:
    """Recompute the first two `tables` for the ancestors of `node`."""
    clade, inside = tables[0], tables[1]
    while parent[node] < len(parent):
        node = parent[node]
        left, right = children[node, 0], children[node, 1]
        for e in range(tables.shape[2]):
            clade[node, e] = clade[left, e] + clade[right, e]
        for e in range(tables.shape[2]):
            inside[node, e] = max(clade[node, e], max(inside[left, e], inside[right, e]))


@jit_fastmath
def _find_best_target(tables: FloatArray, children: IntArray, subtree: int, incumbent: int) -> int:
    """Return the node above which the detached `subtree` scores highest. Ties go to `incumbent`, or rootwards."""
    clade, inside, above, outside = tables[0], tables[1], tables[2], tables[3]
    top, leaf_count, character_count = children[-1, 0], len(children) // 2, tables.shape[2]
    for e in range(character_count):
        above[top, e], outside[top, e] = clade[top, e], max(inside[subtree, e], np.float32(0))
    queue, queue_length = np.full(len(children), top), 1
    best_score, best_target = np.float32(-np.inf), top
    for index in range(len(queue)):
        if index == queue_length:
            break
        node, score = queue[index], np.float32(0)
        for e in range(character_count):
            score += max(above[node, e] + clade[subtree, e], max(outside[node, e], inside[node, e]))
        if score > best_score + (-MIN_MOVE_GAIN if node == incumbent else MIN_MOVE_GAIN):
            best_score, best_target = score, node
        for side in range(2 if node >= leaf_count else 0):
            child, sibling = children[node, side], children[node, 1 - side]
            for e in range(character_count):
                above[child, e] = max(above[node, e], clade[child, e])
            for e in range(character_count):
                outside[child, e] = max(outside[node, e], inside[sibling, e])
            queue[queue_length] = child
            queue_length += 1
    return best_target
