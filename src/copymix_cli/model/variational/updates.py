"""The coordinate updates of the paper's Appendix B. Axes: N cells, M bins, K clones, J states.

Each update returns the factor that maximises the ELBO given all other factors. `state` defines the symbols.
"""

import numpy as np

from copymix_cli.core.arrays import logsumexp
from copymix_cli.core.data import FloatArray
from copymix_cli.model.variational.distributions import Dirichlet, Gamma, Normal
from copymix_cli.model.variational.hmm import run_forward_backward
from copymix_cli.model.variational.state import (
    AssignmentPosterior,
    ProfilePosterior,
    ProfilePrior,
    SufficientStatistics,
    VariationalModel,
)


def compute_profile_statistics(
    model: VariationalModel, cells: AssignmentPosterior, precision: Gamma
) -> tuple[FloatArray, FloatArray]:
    """Return the [K, M] precision-weighted sum a and the precision p of each clone's pseudobulk.

    The cells' expected log-likelihood, which is the exponent of Eq. 3, is a * u - p * u**2 / 2 plus a constant.
    """
    cell_weights = cells.responsibilities * precision.mean
    return model.observations.sum_over_cells(cell_weights * cells.rate.mean, cell_weights * cells.rate.second_moment)


def update_profiles(
    prior: ProfilePrior, transitions: Dirichlet, weighted_sum: FloatArray, precision: FloatArray
) -> ProfilePosterior:
    """Return q(C, u) by forward-backward (Eqs. 2 to 5), with the offset marginalised out of each state's emission.

    `weighted_sum` and `precision` are the [K, M] statistics of `compute_profile_statistics`.
    """
    states, offset_variance = prior.states, prior.offset_variance
    pseudobulk_mean = np.divide(weighted_sum, precision, out=np.zeros_like(weighted_sum), where=precision > 0)
    bin_precision = precision[..., None]
    shrinkage = 1 / (1 + bin_precision * offset_variance)
    mean_given_state = (states + weighted_sum[..., None] * offset_variance) * shrinkage
    # Completing the square also gives a**2 / 2p. It is omitted: all states share it, and its size would cost accuracy.
    log_emission = (np.log(shrinkage) - bin_precision * shrinkage * (pseudobulk_mean[..., None] - states) ** 2) / 2

    log_transitions = np.broadcast_to(transitions.expected_log, (len(weighted_sum), len(states) + 1, len(states)))
    hmm_posterior = run_forward_backward(log_emission, np.exp(log_transitions), prior.contigs)
    marginals, transition_counts = hmm_posterior.marginals, hmm_posterior.transition_counts

    mean = np.einsum("kmj,kmj->km", marginals, mean_given_state)
    second_moment = np.einsum("kmj,kmj->km", marginals, mean_given_state**2 + offset_variance * shrinkage)
    variance = np.maximum(second_moment - mean**2, 0)
    expected_log_emission = -(precision * ((mean - pseudobulk_mean) ** 2 + variance)).sum() / 2
    expected_log_transitions = (transition_counts * log_transitions).sum()
    entropy = hmm_posterior.log_normaliser.sum() - expected_log_emission - expected_log_transitions
    return ProfilePosterior(marginals, transition_counts, Normal(mean, variance), float(entropy))


def update_transitions(prior: ProfilePrior, profiles: ProfilePosterior) -> Dirichlet:
    """Return [K, J + 1, J] q(A): the prior plus the expected transition counts (Eq. B.18)."""
    return Dirichlet(prior.transitions.concentration + profiles.transition_counts)


def update_assignments(
    model: VariationalModel, statistics: SufficientStatistics, precision: Gamma, log_prior: FloatArray
) -> AssignmentPosterior:
    """Return q(mu | Z) (Eqs. B.14 and B.15) and q(Z) (Eq. B.13, or C.63 with SNVs).

    `log_prior` [N, K] is E[log pi] plus the SNV term. Unlike in the paper, the rate is conditional on the clone, so a
    cell can move between clones of different ploidy in one update.
    """
    product_sums, moment_sums = statistics
    rate_prior = model.rate_prior
    rate_variance = 1 / (1 / rate_prior.variance + precision.mean * moment_sums)
    rate_mean = rate_variance * (rate_prior.mean / rate_prior.variance + precision.mean * product_sums)
    rate = Normal(rate_mean, rate_variance)
    squared_errors = compute_expected_squared_errors(model, statistics, rate)
    log_likelihood = -precision.mean * squared_errors / 2 - rate.compute_elementwise_kl(rate_prior)
    log_joint = log_prior + log_likelihood
    log_responsibilities = log_joint - logsumexp(log_joint.T)[:, None]
    return AssignmentPosterior(np.exp(log_responsibilities), rate, log_responsibilities)


def update_mixing_weights(model: VariationalModel, cells: AssignmentPosterior) -> Dirichlet:
    """Return [K] q(pi): the prior plus the expected clone sizes (Eq. B.11)."""
    return Dirichlet(model.mixing_prior.concentration + cells.responsibilities.sum(axis=0))


def update_precision(model: VariationalModel, cells: AssignmentPosterior, statistics: SufficientStatistics) -> Gamma:
    """Return q(tau), from the number of observed values (Eq. B.16) and their expected squared error (Eq. B.17)."""
    prior = model.precision_prior
    squared_error = (cells.responsibilities * compute_expected_squared_errors(model, statistics, cells.rate)).sum()
    return Gamma(prior.shape + model.observations.observed_count / 2, prior.rate + squared_error / 2)


def compute_expected_squared_errors(
    model: VariationalModel, statistics: SufficientStatistics, rate: Normal
) -> FloatArray:
    """Return [N, K] E[sum_m (x_nm - mu_n * u_km)**2], given that cell n is in clone k."""
    product_sums, moment_sums = statistics
    sum_of_squares = model.observations.sum_of_squares[:, None]
    return np.maximum(sum_of_squares - 2 * rate.mean * product_sums + rate.second_moment * moment_sums, 0)
