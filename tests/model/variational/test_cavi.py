"""Tests of the coordinate updates and the ELBO, against brute-force oracles."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import variational as oracle
from scipy.sparse import csr_array
from scipy.special import logsumexp

from copymix_cli.core.data import ContigIndex
from copymix_cli.model.variational import cavi, updates
from copymix_cli.model.variational.distributions import Dirichlet, Gamma, Normal
from copymix_cli.model.variational.elbo import compute_elbo
from copymix_cli.model.variational.observations import Observations
from copymix_cli.model.variational.snvs import PaperSnvModel
from copymix_cli.model.variational.state import ProfilePrior, VariationalModel

SEEDS = range(4)


def make_paper_model(rng, cell_count=3, bin_count=3, state_count=3):
    """Return a model of two clones with random profiles, in which the last bin is a separate contig."""
    profiles = rng.integers(state_count, size=(2, bin_count))
    counts = 2 * profiles[np.arange(cell_count) % 2] + rng.normal(0, 1, (cell_count, bin_count))
    transitions = Dirichlet(rng.uniform(0.5, 3, (state_count + 1, state_count)))
    contigs = ContigIndex(np.arange(bin_count) % (bin_count - 1) == 0)
    return VariationalModel(
        Observations(counts.astype(np.float32), np.arange(cell_count)),
        ProfilePrior(contigs, transitions, offset_variance=np.zeros(1)),
        rate_prior=Normal(np.array([2.0]), np.array([0.2])),
        precision_prior=Gamma(np.array([2.0]), np.array([2.0])),
        mixing_prior=Dirichlet(np.ones(2)),
    )


def make_offset_model(rng, cell_count=4, bin_count=3, state_count=3):
    """Return a model with random offset variances and one missing value."""
    model = make_paper_model(rng, cell_count, bin_count, state_count)
    model.observations.values[0, 1] = np.nan
    offset_variance = rng.uniform(0.02, 0.3, (2, bin_count, state_count))
    return replace(model, profile_prior=replace(model.profile_prior, offset_variance=offset_variance))


def add_snvs(model, rng, site_count=2):
    """Return `model` with random SNV reads, and their [cells, sites] log-likelihoods without and with the mutation."""
    has_reads = rng.random((len(model.observations.row_indices), site_count)) < 0.8
    log_ref, log_alt = -rng.exponential(2, (2, *has_reads.shape)) * has_reads
    return replace(model, snvs=PaperSnvModel(csr_array(log_alt - log_ref), log_ref.sum(axis=1))), log_ref, log_alt


def make_snv_model(rng, **sizes):
    return add_snvs(make_paper_model(rng, **sizes), rng, site_count=9)[0]


def run_from_random_labels(model, rng, tolerance=np.inf):
    """Return the result of CAVI from a random bipartition. The default `tolerance` stops after two iterations."""
    labels = rng.permutation(len(model.observations.row_indices)) % 2
    return cavi.run_cavi(model, labels, np.ones(1), tolerance)


def iter_coordinate_updates(model, posterior):
    """Yield the posterior after each single-factor update of one CAVI iteration."""
    profile_statistics = updates.compute_profile_statistics(model, posterior.cells, posterior.precision)
    profiles = updates.update_profiles(model.profile_prior, posterior.transitions, *profile_statistics)
    statistics = model.observations.sum_over_bins(profiles.emission_mean.mean, profiles.emission_mean.second_moment)
    yield (posterior := replace(posterior, profiles=profiles, sufficient_statistics=statistics))
    yield (posterior := replace(posterior, transitions=updates.update_transitions(model.profile_prior, profiles)))
    if posterior.snvs:
        snvs, snv_term = posterior.snvs.update_factors(posterior.cells.responsibilities)
        yield (posterior := replace(posterior, snvs=snvs, snv_term=snv_term))
    yield (posterior := replace(posterior, mixing=updates.update_mixing_weights(model, posterior.cells)))
    log_prior = posterior.mixing.expected_log + posterior.snv_term.log_likelihood
    cells = updates.update_assignments(model, statistics, posterior.precision, log_prior)
    yield (posterior := replace(posterior, cells=cells))
    yield replace(posterior, precision=updates.update_precision(model, cells, statistics))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make_model", [make_paper_model, make_offset_model])
def test_elbo_matches_enumeration(make_model, seed):
    rng = np.random.default_rng(seed)
    model = make_model(rng)
    previous = run_from_random_labels(model, rng).posterior
    posterior = cavi.update_all_factors(model, previous.cells, previous.precision, previous.transitions, None)
    assert compute_elbo(model, posterior) == pytest.approx(oracle.compute_elbo(model, previous, posterior), abs=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_snvs", [False, True])
def test_elbo_is_a_close_lower_bound_on_log_evidence(has_snvs, seed):
    rng = np.random.default_rng(seed)
    model, log_ref, log_alt = make_paper_model(rng), None, None
    if has_snvs:
        model, log_ref, log_alt = add_snvs(model, rng)
    max_elbo = max(run_from_random_labels(model, rng, tolerance=1e-9).elbo for _ in range(5))
    log_evidence = oracle.compute_log_evidence(model, log_ref, log_alt)
    assert log_evidence - 8 < max_elbo < log_evidence


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make_model", [make_paper_model, make_offset_model, make_snv_model])
def test_no_coordinate_update_decreases_elbo(make_model, seed):
    rng = np.random.default_rng(seed)
    model = make_model(rng, cell_count=12, bin_count=20, state_count=4)
    posteriors = [run_from_random_labels(model, rng).posterior]
    for _ in range(6):
        posteriors.extend(iter_coordinate_updates(model, posteriors[-1]))
    elbo_trace = [compute_elbo(model, posterior) for posterior in posteriors]
    assert np.diff(elbo_trace).min() > -1e-9
    assert elbo_trace[-1] > elbo_trace[0]


def test_mutation_update_matches_bayes_rule():
    rng = np.random.default_rng(0)
    model, log_ref, log_alt = add_snvs(make_paper_model(rng, cell_count=6), rng, site_count=4)
    responsibilities, concentration = rng.dirichlet([1, 1], 6), np.array([2.0, 5.0])
    snvs = replace(model.snvs, mutation_frequency=Dirichlet(concentration))
    log_prior = oracle.compute_dirichlet_expected_log(concentration)[:, None, None]
    log_joint = np.array([responsibilities.T @ log_alt, responsibilities.T @ log_ref]) + log_prior
    mutation_probability = np.exp(log_joint[0] - logsumexp(log_joint, axis=0)).T
    np.testing.assert_allclose(snvs.compute_mutation_posterior(responsibilities), mutation_probability)
    expected_log_likelihood = log_alt @ mutation_probability + log_ref @ (1 - mutation_probability)
    _, snv_term = snvs.update_factors(responsibilities)
    np.testing.assert_allclose(snv_term.log_likelihood, expected_log_likelihood)


def test_iteration_limit_is_not_reported_as_convergence(monkeypatch):
    rng = np.random.default_rng(0)
    model = make_offset_model(rng, cell_count=12, bin_count=20, state_count=4)
    assert run_from_random_labels(model, rng, tolerance=1e-4).stop_reason == "converged"
    monkeypatch.setattr(cavi, "MAX_ITERATIONS", 2)
    assert run_from_random_labels(model, rng, tolerance=1e-12).stop_reason == "sweep limit"
