"""Tests of the branch priors, against enumeration."""

import numpy as np
from oracles.event_hmm import BruteForceEventHmm

from copymix_cli.model.config import MODEL
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.tree import BranchPriors


def enumerate_branch_log_priors(oracle, profiles, has_wgd):
    """Return [K, K] log p(child | parent) for all pairs of `profiles`, with parents as rows."""
    return np.array(
        [[oracle.compute_branch_log_probability(parent, child, has_wgd) for child in profiles] for parent in profiles]
    )


def test_branch_prior_is_maximum_with_and_without_wgd(genome):
    genotypes, boundary_type = genome
    hmm = EventHmm.from_event_count(genotypes, boundary_type, event_count=0.001)
    haplotype_copies = np.array(
        [[(1, 1), (2, 1), (1, 0), (1, 1)], [(2, 2), (4, 2), (2, 0), (2, 2)], [(1, 1), (3, 1), (0, 0), (1, 1)]]
    )
    profiles = genotypes.encode(haplotype_copies[:, : len(boundary_type)])
    oracle = BruteForceEventHmm.from_hmm(hmm)
    without_wgd = enumerate_branch_log_priors(oracle, profiles, has_wgd=False)
    with_wgd = enumerate_branch_log_priors(oracle, profiles, has_wgd=True) - MODEL.wgd_penalty_nats

    branches = BranchPriors.from_profiles(profiles, hmm)
    np.testing.assert_allclose(branches.log_prior, np.maximum(without_wgd, with_wgd), atol=0.02)
    np.testing.assert_array_equal(branches.has_wgd, with_wgd > without_wgd)
    assert branches.has_wgd[0].tolist() == [False, True, False]
