"""SNV-CopyMix, the paper's Appendix C. Axes: N cells, L sites, K clones.

Clone k has the mutation at site l if S_kl = 1. S_kl ~ Bernoulli(xi), and all clones share xi ~ Beta(1, 1).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr, expit

from copymix_cli.core.data import FloatArray
from copymix_cli.model.variational.distributions import Dirichlet

MUTATION_FREQUENCY_PRIOR = Dirichlet(np.ones(2))


@dataclass(frozen=True)
class SnvTerm:
    """The contribution of the SNVs to the assignment update and to the ELBO."""

    log_likelihood: FloatArray  # [N, K] E[log p(SNV reads of cell n | S_k)], the first term of Eq. C.63
    kl_divergence: float = 0.0  # of q(S) q(xi) from the prior


@dataclass(frozen=True)
class PaperSnvModel:
    """The likelihoods of the SNV reads, with the current q(xi)."""

    log_likelihood_ratio: csr_array  # [N, L] log p(reads | mutated) - log p(reads | not mutated)
    unmutated_log_likelihood: FloatArray  # [N] summed over sites
    mutation_frequency: Dirichlet = MUTATION_FREQUENCY_PRIOR  # q(xi); the categories are mutated and not mutated

    def compute_mutation_posterior(self, responsibilities: FloatArray) -> FloatArray:
        """Return [L, K] q(S_kl = 1), given the cells' `responsibilities` [N, K] (Eqs. C.68 and C.69)."""
        log_prior_mutated, log_prior_unmutated = self.mutation_frequency.expected_log
        return expit(self.log_likelihood_ratio.T @ responsibilities + log_prior_mutated - log_prior_unmutated)

    def update_factors(self, responsibilities: FloatArray) -> tuple[PaperSnvModel, SnvTerm]:
        """Update q(S) and then q(xi) (Eqs. C.65 and C.66). Return the model with the new q(xi), and the SNV term."""
        mutation_probability = self.compute_mutation_posterior(responsibilities)
        mutated_count = mutation_probability.sum()
        state_counts = np.array([mutated_count, mutation_probability.size - mutated_count])
        frequency = Dirichlet(MUTATION_FREQUENCY_PRIOR.concentration + state_counts)
        entropy = (entr(mutation_probability) + entr(1 - mutation_probability)).sum()
        negative_state_kl = state_counts @ frequency.expected_log + entropy
        kl_divergence = frequency.compute_kl_divergence(MUTATION_FREQUENCY_PRIOR) - negative_state_kl
        log_likelihood = self.unmutated_log_likelihood[:, None] + self.log_likelihood_ratio @ mutation_probability
        return replace(self, mutation_frequency=frequency), SnvTerm(log_likelihood, kl_divergence)
