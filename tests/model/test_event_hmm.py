"""Tests of Viterbi decoding in the event HMM, against enumeration."""

import numpy as np
import pytest


@pytest.mark.parametrize("log_likelihood_sd", [1, 6])
def test_viterbi_profile_matches_enumeration(oracle, hmm, profiles, rng, log_likelihood_sd):
    for reference in profiles:
        log_likelihood = np.float32(rng.normal(0, log_likelihood_sd, (len(hmm.boundary_type), len(hmm.genotypes))))
        expected = oracle.decode_viterbi_profile(log_likelihood.astype(float), reference)
        np.testing.assert_array_equal(hmm.decode_viterbi(log_likelihood, reference), expected)
