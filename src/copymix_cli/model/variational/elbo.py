"""The evidence lower bound (ELBO), with every normalising constant. KL(y) is that of q(y) from the prior of y."""

import numpy as np

from copymix_cli.model.variational.state import VariationalModel, VariationalPosterior
from copymix_cli.model.variational.updates import compute_expected_squared_errors


def compute_elbo(model: VariationalModel, posterior: VariationalPosterior) -> float:
    """Return E[log p(data, latent variables)] - E[log q], in nats (Eqs. A.1 and B.20)."""
    return (
        _compute_count_term(model, posterior)
        + _compute_assignment_term(model, posterior)
        + _compute_profile_term(model, posterior)
        + _compute_snv_term(posterior)
    )


def _compute_count_term(model: VariationalModel, posterior: VariationalPosterior) -> float:
    """Return E[log p(x | Z, mu, u, tau)] (Eq. B.28), minus KL(tau)."""
    cells, precision = posterior.cells, posterior.precision
    squared_errors = compute_expected_squared_errors(model, posterior.sufficient_statistics, cells.rate)
    total_squared_error = (cells.responsibilities * squared_errors).sum()
    normaliser_term = model.observations.observed_count * (precision.expected_log - np.log(2 * np.pi))
    log_likelihood = (normaliser_term - precision.mean * total_squared_error).item() / 2
    return log_likelihood - precision.compute_kl_divergence(model.precision_prior)


def _compute_assignment_term(model: VariationalModel, posterior: VariationalPosterior) -> float:
    """Return -KL(Z, mu) - KL(pi) (Eqs. B.22 to B.27)."""
    cells, mixing = posterior.cells, posterior.mixing
    log_ratio = mixing.expected_log - cells.log_responsibilities - cells.rate.compute_elementwise_kl(model.rate_prior)
    return float((cells.responsibilities * log_ratio).sum()) - mixing.compute_kl_divergence(model.mixing_prior)


def _compute_profile_term(model: VariationalModel, posterior: VariationalPosterior) -> float:
    """Return -KL(C, u) - KL(A). Its first summand is E[log p(C | A)] (Eqs. B.29 and B.30)."""
    profiles, transitions = posterior.profiles, posterior.transitions
    path_log_prior = float((profiles.transition_counts * transitions.expected_log).sum())
    return path_log_prior + profiles.entropy - transitions.compute_kl_divergence(model.profile_prior.transitions)


def _compute_snv_term(posterior: VariationalPosterior) -> float:
    """Return E[log p(SNV reads | Z, S)] - KL(S, xi), which is zero without SNVs."""
    snv_term = posterior.snv_term
    return float((posterior.cells.responsibilities * snv_term.log_likelihood).sum()) - snv_term.kl_divergence
