"""The moves on the topology: new parents, and unsampled ancestors. Axes: K nodes, W windows."""

from typing import NamedTuple

import numpy as np

from copymix_cli.core.arrays import compute_descendant_matrix
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.model.config import MODEL
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.tree import ROOT, BranchPriors, Tree, build_maximum_spanning_tree


class AncestorProposal(NamedTuple):
    """A new node between `parent` and `children`."""

    profile: IntArray
    parent: int
    children: list[int]


def get_neighbour_profiles(tree: Tree, node: int, genotypes: Genotypes) -> tuple[IntArray, list[IntArray]]:
    """Return the [W] profiles of the parent and the children of `node`, each converted across any WGD to its ploidy."""
    parent_profile = tree.profiles[tree.parent[node]]
    child_profiles = [
        genotypes.undo_wgd(tree.profiles[child], tree.profiles[node]) if tree.has_wgd[child] else tree.profiles[child]
        for child in tree.get_children(node)
    ]
    return genotypes.genotype_after_wgd[parent_profile] if tree.has_wgd[node] else parent_profile, child_profiles


def optimize_parents(tree: Tree, branches: BranchPriors, weights: FloatArray) -> Tree:
    """Return the better of two greedy subtree reattachments: from `tree`, and from the maximum spanning tree.

    Where the events leave open which of two nodes is the parent, it is the one with the higher of `weights` [K].
    """
    starts = tree.parent, build_maximum_spanning_tree(branches.log_prior, ROOT)[0]
    candidates = [_reattach_subtrees(parent, branches.log_prior) for parent in starts]
    parent = max(candidates, key=branches.compute_tree_log_prior)
    return branches.build_tree(tree.profiles, _promote_larger_children(parent, branches.log_prior, weights))


def add_ancestors(tree: Tree, hmm: EventHmm, is_final: bool = False) -> Tree:
    """Return `tree` with new internal nodes, where paying once for two branches' shared events raises the objective.

    If `is_final`, one shared event can suffice: an ancestor costs only the prior that two of its siblings are sisters.
    """
    min_breakpoint_count = 2 if is_final else SEARCH.min_shared_breakpoint_count
    proposals = [
        proposal
        for node in range(len(tree))
        for proposal in _propose_ancestors(tree, node, hmm.genotypes, min_breakpoint_count)
    ]
    proposals = [proposal for proposal in proposals if len(proposal.children) > 1 or not is_final]
    if not proposals:
        return tree
    profiles = np.vstack([tree.profiles, [proposal.profile for proposal in proposals]]).astype(np.int16)
    branches = BranchPriors.from_profiles(profiles, hmm)
    log_prior = branches.log_prior
    gains = []
    for ancestor, (_, ancestor_parent, children) in enumerate(proposals, len(tree)):
        children_gain = (log_prior[ancestor, children] - log_prior[tree.parent[children], children]).sum()
        cost = MODEL.node_penalty_nats
        if is_final:
            cost = np.log(len(tree.get_children(ancestor_parent)) + 1) - hmm.empty_branch_cost
        gains.append(log_prior[ancestor_parent, ancestor] + children_gain - cost)

    parent = np.append(tree.parent, [proposal.parent for proposal in proposals])
    is_kept, is_moved = np.arange(len(profiles)) < len(tree), np.zeros(len(tree), bool)
    for index in np.argsort(gains)[::-1]:
        children = proposals[index].children
        if gains[index] > 0 and not is_moved[children].any():
            is_kept[len(tree) + index] = True
            is_moved[children] = True
            parent[children] = len(tree) + index
    return branches.build_tree(profiles, parent).select_nodes(is_kept)


def _reattach_subtrees(parent: IntArray, log_prior: FloatArray) -> IntArray:
    """Return the [K] parents after repeating the best change of one parent that makes no cycle, while any gains."""
    parent, nodes = parent.copy(), np.arange(len(parent))
    while True:
        gains = np.where(compute_descendant_matrix(parent).T, 0, log_prior - log_prior[parent, nodes])
        new_parent, node = np.unravel_index(gains.argmax(), gains.shape)
        if gains[new_parent, node] < SEARCH.min_gain_nats:
            return parent
        parent[node] = new_parent


def _promote_larger_children(parent: IntArray, log_prior: FloatArray, weights: FloatArray) -> IntArray:
    """Return the [K] parents after exchanging a node with its parent wherever their sizes outweigh the branch priors.

    A new lineage arises from a population in proportion to its size, so the odds are the ratio of the `weights`.
    """
    parent = parent.copy()
    for node in np.argsort(-weights, kind="stable").tolist():
        above, grandparent = parent[node], parent[parent[node]]
        if above != ROOT and weights[node] > weights[above]:
            size_log_odds = min(np.log(weights[node] / weights[above]), SEARCH.max_size_log_odds_nats)
            gain = log_prior[grandparent, node] + log_prior[node, above]
            if gain + size_log_odds > log_prior[grandparent, above] + log_prior[above, node]:
                parent[node], parent[above] = grandparent, node
    return parent


def _propose_ancestors(
    tree: Tree, node: int, genotypes: Genotypes, min_breakpoint_count: int
) -> list[AncestorProposal]:
    """Propose the genome before each child's WGD, and the median of `node` with neighbours that share breakpoints."""
    profile, parent, children = tree.profiles[node], int(tree.parent[node]), tree.get_children(node).tolist()
    parent_profile, child_profiles = get_neighbour_profiles(tree, node, genotypes)
    neighbour_profiles = dict(zip(children, child_profiles, strict=True))
    proposals = [
        AncestorProposal(neighbour_profiles[child], node, [child]) for child in children if tree.has_wgd[child]
    ]
    if node != ROOT:
        neighbour_profiles[parent] = parent_profile
    if len(neighbour_profiles) < 2:
        return proposals

    neighbours, copies = list(neighbour_profiles), genotypes.haplotype_copies
    differences = copies[np.array(list(neighbour_profiles.values()))] - copies[profile]
    jumps = np.diff(differences, axis=1, prepend=0).reshape(len(neighbours), -1)
    has_breakpoint = np.hstack([jumps > 0, jumps < 0]).astype(np.float32)
    shared_counts = has_breakpoint @ has_breakpoint.T * (1 - np.eye(len(neighbours)))
    pairs = {
        tuple(sorted((index, int(counts.argmax()))))
        for index, counts in enumerate(shared_counts)
        if counts.max() >= min_breakpoint_count
    }
    for first_index, second_index in sorted(pairs):
        first, second = neighbours[first_index], neighbours[second_index]
        triple = [profile, neighbour_profiles[first], neighbour_profiles[second]]
        if second != parent and tree.has_wgd[[first, second]].all():
            triple = [genotypes.genotype_after_wgd[profile], tree.profiles[first], tree.profiles[second]]
        median = genotypes.encode(np.sort(copies[np.array(triple)], axis=0)[1])
        if second == parent:
            proposals.append(AncestorProposal(median, parent, [node, first]))
        else:
            proposals.append(AncestorProposal(median, node, [first, second]))
    return proposals
