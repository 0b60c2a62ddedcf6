"""Tests of the objective F, against enumeration."""

import numpy as np
import pytest
from oracles import event_hmm, snv_likelihood
from scipy import stats
from scipy.sparse import csr_array

from copymix_cli.inference.e_step import add_snv_evidence
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.config import MODEL
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior, compute_objective
from copymix_cli.model.snvs import SnvData
from copymix_cli.model.tied_means import TiedEmissionMeans
from copymix_cli.model.tree import BranchPriors

PARENT = np.array([0, 0, 1])  # a linear tree of three nodes


@pytest.fixture
def branches(profiles, hmm):
    return BranchPriors.from_profiles(profiles, hmm)


@pytest.fixture
def parameters(hmm, emission_model, profiles, branches, rng):
    """Return the parameters of the tree `PARENT`, with random mixture weights and no bias factors."""
    weights = rng.dirichlet([3, 3, 3])
    return ModelParameters(
        branches.build_tree(profiles, PARENT),
        weights,
        hmm,
        TiedEmissionMeans.from_profiles(hmm.genotypes, profiles, weights),
        emission_model.allelic_imbalance,
        BiasFactors.from_loadings(np.empty((0, profiles.shape[1]), np.float32)),
    )


@pytest.fixture
def posterior(data, emission_model, scale, profiles, parameters):
    log_likelihood = emission_model.compute_log_likelihoods(data, np.arange(len(data)), scale, profiles)
    return NodePosterior(log_likelihood, np.tile(scale, (len(profiles), 1)), parameters.weights)


@pytest.fixture
def oracle_tree_term(oracle, profiles):
    """Return the sum over branches of log p(child | parent) less the node penalty, computed by enumeration."""
    total = 0.0
    for parent, child in zip(profiles[PARENT[1:]], profiles[1:], strict=True):
        without_wgd = oracle.compute_branch_log_probability(parent, child)
        with_wgd = oracle.compute_branch_log_probability(parent, child, has_wgd=True) - MODEL.wgd_penalty_nats
        total += max(without_wgd, with_wgd) - MODEL.node_penalty_nats
    return total


def test_objective_marginalizes_cell_assignments(
    parameters, posterior, branches, oracle_log_likelihood, oracle_tree_term
):
    expected = event_hmm.compute_mixture_log_likelihood(oracle_log_likelihood, posterior.weights) + oracle_tree_term
    actual = compute_objective(parameters, posterior, branches.compute_tree_log_prior(PARENT))
    assert actual == pytest.approx(expected, abs=3e-3)


def test_objective_counts_each_snv_read_once(
    data, parameters, posterior, branches, oracle_log_likelihood, oracle_tree_term, rng
):
    log_ratio = np.float32(rng.normal(0, 2, (len(data), 8)))
    snvs = SnvData(csr_array(log_ratio))
    posterior = add_snv_evidence(snvs, parameters, posterior)

    oracle_arguments = log_ratio, parameters.snv_carrier_sets, posterior.labels
    snv_posterior = snvs.compute_posterior(parameters.snv_carrier_sets, posterior.labels)
    prior = snv_likelihood.recover_carrier_set_prior(snv_posterior.carrier_set_probability, *oracle_arguments)
    snv_term = snv_likelihood.compute_log_evidence(*oracle_arguments, prior)
    responsibilities = np.exp(posterior.log_probability.astype(float))
    log_joint = oracle_log_likelihood + np.log(posterior.weights)[:, None]
    depth_term = (responsibilities * log_joint).sum() + stats.entropy(responsibilities).sum()

    actual = compute_objective(parameters, posterior, branches.compute_tree_log_prior(PARENT), snvs)
    assert actual == pytest.approx(depth_term + oracle_tree_term + snv_term, abs=3e-3)
