"""The posterior of each cell's node, and the objective. Axes: N cells, K nodes, W windows, J bias factors.

F = sum_n log sum_k pi_k p(x_n | C_k) + sum_k [log p(C_k | parent) - node penalty]
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import logsumexp
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.snvs import SnvData


@dataclass(frozen=True)
class NodePosterior:
    """p(node | cell), held as its likelihood and its prior."""

    window_log_likelihood: FloatArray  # [K, N] log p(x_n | C_k) of depth and alleles
    node_scales: FloatArray  # [K, N] the scale at which each was evaluated
    weights: FloatArray  # [K] the prior, pi
    log_likelihood_offset: FloatArray | None = None  # [K, N] from SNVs
    constraint_penalty: FloatArray | None = None  # [K, N] nats, where a node contradicts a cell's label or individual

    @cached_property
    def log_likelihood(self) -> FloatArray:
        """[K, N] of all evidence."""
        log_likelihood = self.window_log_likelihood
        if self.log_likelihood_offset is not None:
            log_likelihood = log_likelihood + self.log_likelihood_offset
        return log_likelihood if self.constraint_penalty is None else log_likelihood - self.constraint_penalty

    @cached_property
    def log_evidence(self) -> FloatArray:
        """[N] log sum_k pi_k p(x_n | C_k)."""
        return logsumexp(self.log_likelihood + np.log(self.weights)[:, None])

    @cached_property
    def log_probability(self) -> FloatArray:
        """[K, N] log p(node | cell)."""
        return self.log_likelihood + np.log(self.weights)[:, None] - self.log_evidence

    @cached_property
    def labels(self) -> IntArray:
        """[N] each cell's most probable node."""
        return self.log_probability.argmax(axis=0)

    @cached_property
    def scale(self) -> FloatArray:
        """[N] copies per unit of relative depth, in the most probable node."""
        return self.node_scales[self.labels, np.arange(len(self.labels))]

    @cached_property
    def node_sizes(self) -> IntArray:
        """[K] the number of cells with each label."""
        return np.bincount(self.labels, minlength=len(self.weights))

    @cached_property
    def node_members(self) -> list[IntArray]:
        """[K] the indices of the cells with each label."""
        return np.split(np.argsort(self.labels, kind="stable"), np.cumsum(self.node_sizes)[:-1])

    def select_cells(self, rows: IntArray | slice) -> NodePosterior:
        """Return the posterior of the cells `rows`."""
        offset, penalty = (
            None if values is None else values[:, rows]
            for values in (self.log_likelihood_offset, self.constraint_penalty)
        )
        return NodePosterior(
            self.window_log_likelihood[:, rows], self.node_scales[:, rows], self.weights, offset, penalty
        )

    def update_mixture_weights(self) -> NodePosterior:
        """Return the posterior after EM iterations on the weights, with the likelihoods fixed."""
        likelihood = np.exp(np.maximum(self.log_likelihood - self.log_likelihood.max(axis=0), -60))
        weights: FloatArray = self.weights.astype(np.float32)
        for _ in range(MODEL.weight_em_iterations):
            expected_sizes = weights * (likelihood @ (1 / (weights @ likelihood)))
            weights = expected_sizes + np.float32(MODEL.weight_pseudocount)
            weights /= weights.sum()
        return replace(self, weights=weights)


@dataclass(frozen=True, kw_only=True)
class CellPosterior(NodePosterior):
    """Each cell's node, together with its private events and its bias, given the most probable node."""

    genotypes: IntArray  # [N, W] posterior-decoded, at the node's ploidy; G in the outlier state
    private_fraction: FloatArray  # [N] fraction of the genome in which the HMM state is not neutral
    bias_scores: FloatArray  # [N, J]


def compute_objective(
    parameters: ModelParameters, posterior: NodePosterior, tree_log_prior: float, snvs: SnvData | None = None
) -> float:
    """Return F in nats, given `tree_log_prior`, the sum of log p(child | parent) over branches.

    SNVs make the cells dependent, so with them F is a variational bound, taken at each cell's most probable node.
    """
    node_penalty = MODEL.node_penalty_nats * (len(parameters.tree) - 1)
    objective = float(posterior.log_evidence.sum(dtype=float)) + tree_log_prior - node_penalty
    if snvs is None or posterior.log_likelihood_offset is None:
        return objective
    expected_offset = float((np.exp(posterior.log_probability) * posterior.log_likelihood_offset).sum())
    snv_log_evidence = snvs.compute_posterior(parameters.snv_carrier_sets, posterior.labels).log_evidence
    return objective - expected_offset + snv_log_evidence
