"""A brute-force oracle for the variational model: it enumerates paths and assignments, and uses SciPy's densities.

Axes: N cells, M bins, K clones, J states, L sites. The symbols are those of `model.variational.state`.
"""

from itertools import product

import numpy as np
from scipy import integrate, stats
from scipy.special import digamma, gammaln, logsumexp


def enumerate_paths(state_count, is_contig_start):
    """Yield every [M] state path with its [J + 1, J] transition counts. The last row counts initial states."""
    for path in product(range(state_count), repeat=len(is_contig_start)):
        counts = np.zeros((state_count + 1, state_count))
        for m, state in enumerate(path):
            counts[state_count if is_contig_start[m] else path[m - 1], state] += 1
        yield np.array(path), counts


def compute_hmm_posterior(log_emission, transitions, is_contig_start):
    """Return one chain's [M, J] marginals, [J + 1, J] expected transition counts, and log normaliser."""
    bin_count, state_count = log_emission.shape
    paths, counts = map(np.array, zip(*enumerate_paths(state_count, is_contig_start), strict=True))
    log_joint = log_emission[range(bin_count), paths].sum(axis=1) + (counts * np.log(transitions)).sum(axis=(1, 2))
    log_normaliser = logsumexp(log_joint)
    posterior = np.exp(log_joint - log_normaliser)
    return np.tensordot(posterior, np.eye(state_count)[paths], 1), np.tensordot(posterior, counts, 1), log_normaliser


def compute_dirichlet_expected_log(concentration):
    """Return E[log p] for p ~ Dirichlet(`concentration`), with categories on the last axis."""
    return digamma(concentration) - digamma(concentration.sum(axis=-1, keepdims=True))


def compute_negative_dirichlet_kl(posterior, prior):
    """Return -KL(`posterior` || `prior`) for two vectors of concentrations."""
    log_normaliser = gammaln(prior.sum()) - gammaln(prior).sum()
    expected_log_prior = log_normaliser + (prior - 1) @ compute_dirichlet_expected_log(posterior)
    return expected_log_prior + (stats.dirichlet(posterior).entropy() if len(posterior) > 1 else 0)


def compute_negative_gamma_kl(posterior, prior):
    """Return -KL(`posterior` || `prior`) for two `Gamma` distributions with one element."""
    expected_log = digamma(posterior.shape) - np.log(posterior.rate)
    log_normaliser = prior.shape * np.log(prior.rate) - gammaln(prior.shape)
    expected_log_prior = (
        log_normaliser + (prior.shape - 1) * expected_log - prior.rate * posterior.shape / posterior.rate
    )
    return (expected_log_prior + stats.gamma(posterior.shape, scale=1 / posterior.rate).entropy()).item()


def compute_negative_normal_kl(mean, variance, prior_mean, prior_variance):
    """Return the elementwise -KL(Normal(`mean`, `variance`) || Normal(`prior_mean`, `prior_variance`))."""
    expected_log_prior = stats.norm(prior_mean, np.sqrt(prior_variance)).logpdf(mean) - variance / (2 * prior_variance)
    return expected_log_prior + stats.norm(mean, np.sqrt(variance)).entropy()


def compute_elbo(model, previous, posterior):
    """Return the ELBO of `posterior`, which is one iteration after `previous`. The latter defines q(C, u)."""
    counts = model.observations.values[model.observations.row_indices].astype(float)
    clone_count = posterior.cells.responsibilities.shape[1]
    clone_terms = [_compute_clone_terms(model, previous, posterior, k, counts) for k in range(clone_count)]
    elbo = sum(negative_kl for negative_kl, _, _ in clone_terms)

    precision = posterior.precision.mean.item()
    log_precision = (digamma(posterior.precision.shape) - np.log(posterior.precision.rate)).item()
    log_weights = compute_dirichlet_expected_log(posterior.mixing.concentration)
    rate_prior = model.rate_prior.mean.item(), model.rate_prior.variance.item()
    for (n, k), responsibility in np.ndenumerate(posterior.cells.responsibilities):
        rate, rate_variance = posterior.cells.rate.mean[n, k], posterior.cells.rate.variance[n, k]
        _, mean, second_moment = clone_terms[k]
        squared_error = counts[n] ** 2 - 2 * counts[n] * rate * mean + (rate**2 + rate_variance) * second_moment
        elbo += responsibility * np.nansum((log_precision - np.log(2 * np.pi) - precision * squared_error) / 2)
        elbo += responsibility * compute_negative_normal_kl(rate, rate_variance, *rate_prior)
        elbo += responsibility * (log_weights[k] - np.log(max(responsibility, 1e-300)))
    elbo += compute_negative_gamma_kl(posterior.precision, model.precision_prior)
    return elbo + compute_negative_dirichlet_kl(posterior.mixing.concentration, model.mixing_prior.concentration)


def _compute_clone_terms(model, previous, posterior, k, counts):
    """Return -KL of clone k's chain, offsets and transitions, and the [M] first and second moments of its u."""
    prior, cells = model.profile_prior, previous.cells
    cell_weights = (cells.responsibilities[:, k] * previous.precision.mean)[:, None] * ~np.isnan(counts)
    linear = (cell_weights * np.nan_to_num(counts) * cells.rate.mean[:, [k]]).sum(axis=0)
    quadratic = (cell_weights * cells.rate.second_moment[:, [k]]).sum(axis=0)
    offset_variances = np.broadcast_to(prior.offset_variance, posterior.profiles.marginals.shape)[k]
    previous_log_transitions = compute_dirichlet_expected_log(previous.transitions.concentration[k])
    log_transitions = compute_dirichlet_expected_log(posterior.transitions.concentration[k])

    log_weights, path_terms = [], []
    for path, transition_counts in enumerate_paths(len(prior.states), prior.contigs.is_contig_start):
        offset_variance = offset_variances[range(len(path)), path]
        mean, variance, offset_term = path, offset_variance, 0.0
        if offset_variance.any():
            variance = 1 / (1 / offset_variance + quadratic)
            mean = variance * (path / offset_variance + linear)
            offset_term = compute_negative_normal_kl(mean, variance, path, offset_variance).sum()
        second_moment = mean**2 + variance
        log_likelihood = linear @ mean - quadratic @ second_moment / 2
        log_weights.append(log_likelihood + offset_term + (transition_counts * previous_log_transitions).sum())
        path_terms.append((offset_term + (transition_counts * log_transitions).sum(), mean, second_moment))

    path_posterior = np.exp(log_weights - logsumexp(log_weights))
    prior_term, mean, second_moment = (
        np.tensordot(path_posterior, np.array(values), 1) for values in zip(*path_terms, strict=True)
    )
    row_pairs = zip(posterior.transitions.concentration[k], prior.transitions.concentration, strict=True)
    transition_term = sum(compute_negative_dirichlet_kl(row, prior_row) for row, prior_row in row_pairs)
    return prior_term + stats.entropy(path_posterior) + transition_term, mean, second_moment


def compute_log_evidence(model, log_ref=None, log_alt=None):
    """Return log p(counts, SNV reads) under the paper's model. tau is integrated numerically, and the rest exactly.

    `log_ref` and `log_alt` are the [N, L] log-likelihoods of the SNV reads without and with the mutation.
    """
    counts, prior = model.observations.values.astype(float), model.profile_prior
    clone_count = len(model.mixing_prior.concentration)
    paths, transition_counts = zip(*enumerate_paths(len(prior.states), prior.contigs.is_contig_start), strict=True)
    path_log_prior = np.array(
        [_compute_log_marginal(path_counts, prior.transitions.concentration) for path_counts in transition_counts]
    )
    precisions = np.geomspace(1e-3, 1e3, 400)
    cell_log_likelihood = np.array(  # [N, paths, precisions]
        [[_compute_cell_log_likelihood(row, path, model.rate_prior, precisions) for path in paths] for row in counts]
    )

    assignment_log_joint = []
    for labels in map(np.array, product(range(clone_count), repeat=len(counts))):
        log_joint = _compute_log_marginal(np.bincount(labels, minlength=clone_count), model.mixing_prior.concentration)
        for k in range(clone_count):
            log_joint += logsumexp(path_log_prior[:, None] + cell_log_likelihood[labels == k].sum(axis=0), axis=0)
        if log_ref is not None:
            log_joint += _compute_snv_log_evidence(labels, clone_count, log_ref, log_alt)
        assignment_log_joint.append(log_joint)

    precision_prior = stats.gamma(model.precision_prior.shape, scale=1 / model.precision_prior.rate)
    log_density = logsumexp(assignment_log_joint, axis=0) + precision_prior.logpdf(precisions)
    integral = integrate.simpson(np.exp(log_density - log_density.max()) * precisions, x=np.log(precisions))
    return np.log(integral) + log_density.max()


def _compute_cell_log_likelihood(counts, path, rate_prior, precisions):
    """Return log p(a cell's `counts` [M] | `path`, tau) for each tau in `precisions`, with mu marginalised."""
    covariance = np.eye(len(counts)) / precisions[:, None, None] + rate_prior.variance.item() * np.outer(path, path)
    residual = counts - rate_prior.mean.item() * path
    return -(np.linalg.slogdet(2 * np.pi * covariance)[1] + np.linalg.inv(covariance) @ residual @ residual) / 2


def _compute_log_marginal(counts, concentration):
    """Return the Dirichlet-categorical log probability of a sequence with category `counts`, summed over rows."""
    category_terms = gammaln(concentration + counts) - gammaln(concentration)
    total_terms = gammaln(concentration.sum(axis=-1)) - gammaln((concentration + counts).sum(axis=-1))
    return category_terms.sum() + total_terms.sum()


def _compute_snv_log_evidence(labels, clone_count, log_ref, log_alt):
    """Return log p(SNV reads | `labels`), summed over every [K, L] matrix of mutations."""
    log_joint = []
    for mutations in product([False, True], repeat=clone_count * log_ref.shape[1]):
        is_mutated = np.reshape(mutations, (clone_count, -1))
        log_prior = _compute_log_marginal(np.array([is_mutated.sum(), (~is_mutated).sum()]), np.ones(2))
        log_joint.append(log_prior + np.where(is_mutated[labels], log_alt, log_ref).sum())
    return logsumexp(log_joint)
