"""Tests of the SNV posterior, against enumeration."""

import numpy as np
import pytest
from oracles import snv_likelihood
from scipy.sparse import csr_array

from copymix_cli.inference.overrides import compress_snv_log_likelihood
from copymix_cli.model.snvs import SnvData

CARRIER_SETS = np.array([[1, 1, 1], [0, 1, 1], [0, 1, 0], [0, 0, 1]], bool)  # [sets, nodes]


def compute_snv_posterior(log_ratio, labels):
    return SnvData(csr_array(log_ratio.astype(np.float32))).compute_posterior(CARRIER_SETS, labels)


@pytest.mark.parametrize("seed", range(4))
def test_evidence_mutations_and_leave_one_out_likelihood_match_enumeration(seed):
    rng, labels = np.random.default_rng(seed), np.array([0, 0, 1, 1, 1, 2, 2, -1])
    shape = len(labels), 12
    log_ratio = (rng.uniform(-2, 3.9, shape) * (rng.random(shape) < 0.5)).astype(np.float32)
    log_ratio[seed] = 0  # a cell without reads
    posterior = compute_snv_posterior(log_ratio, labels)

    oracle_arguments = log_ratio.astype(float), CARRIER_SETS, labels
    prior = snv_likelihood.recover_carrier_set_prior(posterior.carrier_set_probability, *oracle_arguments)
    expected_evidence = snv_likelihood.compute_log_evidence(*oracle_arguments, prior)
    expected_mutations = snv_likelihood.compute_mutation_posterior(*oracle_arguments, prior)
    expected_likelihood = snv_likelihood.compute_leave_one_out_log_likelihood(*oracle_arguments, prior)
    assert posterior.log_evidence == pytest.approx(expected_evidence, abs=1e-3)
    np.testing.assert_allclose(posterior.mutation_probability, expected_mutations, atol=1e-4)
    np.testing.assert_allclose(posterior.compute_leave_one_out_log_likelihood(), expected_likelihood, atol=1e-3)


def test_carrier_set_prior_is_estimated_from_all_sites():
    labels, site_carrier_set = np.repeat([0, 1, 2], 8), np.repeat([0, 1, 2], [120, 20, 60])
    log_ratio = np.where(CARRIER_SETS[site_carrier_set].T[labels], 1.0, -1.0)
    set_probability = compute_snv_posterior(log_ratio, labels).carrier_set_probability
    prior = snv_likelihood.recover_carrier_set_prior(set_probability, log_ratio, CARRIER_SETS, labels)
    np.testing.assert_allclose(prior, [0.6, 0.1, 0.3, 0, 0, 0], atol=0.005)


def test_compression_preserves_node_ranking_and_limits_log_likelihood_range():
    rng, labels = np.random.default_rng(0), np.arange(30) % CARRIER_SETS.shape[1]
    is_mutated = CARRIER_SETS[rng.integers(len(CARRIER_SETS), size=3000)][:, labels].T
    posterior = compute_snv_posterior(np.where(is_mutated, 2.0, -0.7), labels)
    log_likelihood = posterior.compute_leave_one_out_log_likelihood()
    compressed = compress_snv_log_likelihood(log_likelihood)
    np.testing.assert_array_equal(compressed.argsort(axis=0), log_likelihood.argsort(axis=0))
    assert np.ptp(log_likelihood, axis=0).max() > 500 > 70 > np.ptp(compressed, axis=0).max()
