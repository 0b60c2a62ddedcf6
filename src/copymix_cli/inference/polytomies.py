"""Unsampled ancestors that order the children of a node. Axes: K nodes, L SNV sites, R children.

The search keeps a node only if it repays the node penalty, which one shared event does not. That margin guards against
false groups of cells. An ancestor of groups that are established needs only to be likelier than not.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.topology import add_ancestors
from copymix_cli.model.config import MODEL
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.snvs import SnvData
from copymix_cli.model.tree import Tree


def resolve_polytomies(parameters: ModelParameters, snvs: SnvData | None, labels: IntArray) -> ModelParameters:
    """Return `parameters` with an ancestor for children that share events or SNVs. `labels` are the cells' nodes."""
    tree = parameters.tree
    for _ in range(SEARCH.max_polytomy_iterations):
        node_count = len(tree)
        tree = add_ancestors(tree, parameters.hmm, is_final=True)
        if snvs is not None and len(tree) == node_count:
            is_member = (labels[:, None] == np.arange(len(tree))).astype(np.float32)
            tree = _add_snv_ancestors(tree, (snvs.log_likelihood_ratio.T @ is_member).T)
        if len(tree) == node_count:
            break
    weights = np.pad(
        parameters.weights,
        (0, len(tree) - len(parameters.tree)),
        constant_values=MODEL.weight_pseudocount / len(labels),
    )
    return parameters.replace_tree(tree, weights / weights.sum())


def _add_snv_ancestors(tree: Tree, log_ratio: FloatArray) -> Tree:
    """Return `tree` with one ancestor below each node whose children SNVs divide. `log_ratio` [K, L] is per node."""
    clade_log_ratio = tree.is_descendant.astype(np.float32) @ log_ratio
    for node in range(len(tree)):
        children = tree.get_children(node)
        if len(children) > 1:
            is_member = _find_snv_clade(np.vstack([clade_log_ratio[children], log_ratio[node]]))
            if is_member.any():
                tree = tree.add_nodes(tree.profiles[[node]], np.array([node]))
                parent = tree.parent.copy()
                parent[children[is_member[:-1]]] = len(tree) - 1
                tree = replace(tree, parent=parent)
    return tree


def _find_snv_clade(log_ratio: FloatArray) -> BoolArray:
    """Return the mask of the rows of `log_ratio` [R + 1, L] that most SNVs unite; all false if none are enough.

    The last row, the node's own cells, cannot be among them. Deletions also make patterns, so conflicts count against.
    """
    is_present, is_absent = log_ratio > SEARCH.min_snv_call_nats, log_ratio < -SEARCH.min_snv_call_nats
    is_informative = (is_present.sum(axis=0) > 1) & is_absent.any(axis=0) & ~is_present[-1]
    is_present, is_absent = is_present[:, is_informative], is_absent[:, is_informative]
    best_margin, best = SEARCH.min_clade_snv_count - 1, np.zeros(len(log_ratio), bool)
    for pattern, _ in Counter(map(tuple, is_present.T.tolist())).most_common(SEARCH.max_snv_pattern_count):
        is_member = np.array(pattern)
        unites_members = (is_present[is_member].sum(axis=0) > 1) & ~is_absent[is_member].any(axis=0)
        crosses = is_present[is_member].any(axis=0) & is_present[~is_member].any(axis=0)
        margin = (unites_members & ~crosses).sum() - (crosses & is_absent[is_member].any(axis=0)).sum()
        best_margin, best = (margin, is_member) if margin > best_margin else (best_margin, best)
    return best
