"""The move that removes a node: its weight goes to another, and its children get new parents.

Axes: K nodes, N cells.
"""

import numpy as np

from copymix_cli.core.arrays import logsumexp
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.overrides import NodeRemoval, override_removal_loss
from copymix_cli.model.config import MODEL
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.tree import BranchPriors


def prune_nodes(
    parameters: ModelParameters, posterior: NodePosterior, branches: BranchPriors, min_leaf_cell_count: int
) -> tuple[ModelParameters, NodePosterior, BranchPriors]:
    """Return the three arguments without the nodes whose evidence is not positive, removed weakest first."""
    state = PruningState(parameters, posterior, branches, min_leaf_cell_count)
    evidence = state.compute_all_evidence()
    for node in np.argsort(evidence, kind="stable")[: (evidence <= 0).sum()]:
        removal = state.plan_removal(node)
        if state.compute_evidence(removal) <= 0:
            state.apply_removal(removal)
    is_kept, offset = state.is_kept, posterior.log_likelihood_offset
    tree = branches.build_tree(parameters.tree.profiles, state.parent).select_nodes(is_kept)
    posterior = NodePosterior(
        posterior.window_log_likelihood[is_kept],
        posterior.node_scales[is_kept],
        state.weights[is_kept],
        None if offset is None else offset[is_kept],
    ).update_mixture_weights()
    return parameters.replace_tree(tree, posterior.weights), posterior, branches.select_nodes(is_kept)


def compute_node_evidence(parameters: ModelParameters, posterior: NodePosterior) -> FloatArray:
    """Return the [K] nats that the objective would lose without each node; infinity for the root."""
    branches = BranchPriors.from_profiles(parameters.tree.profiles, parameters.hmm)
    return PruningState(parameters, posterior, branches, min_leaf_cell_count=0).compute_all_evidence()


class PruningState:
    """The mutable weights, topology and marginal likelihoods of a mixture from which nodes are being removed."""

    def __init__(
        self, parameters: ModelParameters, posterior: NodePosterior, branches: BranchPriors, min_leaf_cell_count: int
    ) -> None:
        self._parameters, self._log_prior, self._min_leaf_cell_count = (
            parameters,
            branches.log_prior,
            min_leaf_cell_count,
        )
        self._log_likelihood, self._offset = posterior.log_likelihood, posterior.log_likelihood_offset
        self._log_evidence = posterior.log_evidence.astype(float)
        self.weights = posterior.weights.astype(float)
        self.parent = parameters.tree.parent.copy()
        self.is_kept = np.ones(len(self.weights), bool)

    def compute_all_evidence(self) -> FloatArray:
        """Return the [K] evidence of every node, each with all others present."""
        evidence = [self.compute_evidence(self.plan_removal(node)) for node in range(1, len(self.is_kept))]
        return np.array([np.inf, *evidence])

    def compute_evidence(self, removal: NodeRemoval) -> float:
        """Return the nats that `removal` loses, after the rules that override the objective."""
        return override_removal_loss(
            removal, self._parameters, self.weights, self._log_prior, self._offset, self._min_leaf_cell_count
        )

    def plan_removal(self, node: int) -> NodeRemoval:
        """Return the removal of `node` that loses least. Its children go to its parent, or one replaces it."""
        rows, log_prior = self._find_cells(node), self._log_prior
        likelihood_loss, merge_target, cell_count = self._find_merge_target(node, rows)
        node_loss = likelihood_loss + log_prior[self.parent[node], node] - MODEL.node_penalty_nats
        children = np.flatnonzero((self.parent == node) & self.is_kept)
        new_parent, children_loss = self.parent.copy(), 0.0
        if len(children):
            grandparent = self.parent[node]
            prefers_sibling = log_prior[children[:, None], children] > log_prior[grandparent, children]
            promotions = np.where(prefers_sibling, children[:, None], grandparent)  # a row for each promoted child
            np.fill_diagonal(promotions, grandparent)
            options = np.vstack([np.full(len(children), grandparent), promotions])
            new_parent[children] = options[log_prior[options, children].sum(axis=1).argmax()]
            children_loss = (log_prior[node, children] - log_prior[new_parent[children], children]).sum()
        return NodeRemoval(
            node, merge_target, children, new_parent, rows, cell_count, likelihood_loss, node_loss, children_loss
        )

    def apply_removal(self, removal: NodeRemoval) -> None:
        """Remove the node, and update the marginal likelihood of the cells that this affects."""
        rows = np.union1d(removal.rows, self._find_cells(removal.merge_target))
        self.weights[removal.merge_target] += self.weights[removal.node]
        self.is_kept[removal.node], self.parent = False, removal.new_parent
        log_joint = self._log_likelihood[:, rows][self.is_kept] + np.log(self.weights[self.is_kept, None])
        self._log_evidence[rows] = logsumexp(log_joint)

    def _find_cells(self, node: int) -> IntArray:
        """Return the cells whose posterior in `node` is not negligible."""
        min_log_ratio = SEARCH.min_log_posterior - np.log(self.weights[node])
        return np.flatnonzero(self._log_likelihood[node] - self._log_evidence > min_log_ratio)

    def _find_merge_target(self, node: int, rows: IntArray) -> tuple[float, int, float]:
        """Return the least loss of log-likelihood without `node`, the node that then has its weight, and its size."""
        targets, weight = np.flatnonzero(self.is_kept), self.weights[node]
        targets = targets[targets != node]
        target_weights = self.weights[targets]
        log_ratio = self._log_likelihood[:, rows] - self._log_evidence[rows]
        log_target_posterior = log_ratio[targets] + np.log(target_weights[:, None])
        node_posterior = weight * np.exp(log_ratio[node])
        log_remaining = logsumexp(log_target_posterior)
        transferred = np.exp(log_target_posterior - log_remaining) * (weight / target_weights[:, None])
        gains = (log_remaining + np.log1p(transferred)).sum(axis=1)
        # The target's other cells each gain a little, as its weight grows.
        other_cell_count = np.maximum(
            target_weights * len(self._log_evidence) - np.exp(log_target_posterior).sum(axis=1), 0
        )
        gains += other_cell_count * np.log1p(weight / target_weights)
        if self._offset is not None:
            # Leave-one-out SNV likelihoods count every pair of cells twice, so half of their loss is returned.
            runners_up = targets[log_target_posterior.argmax(axis=0)]
            gains += (self._offset[node, rows] - self._offset[runners_up, rows]) @ node_posterior / 2
        return -float(gains.max()), int(targets[gains.argmax()]), float(node_posterior.sum())
