"""Tests of the batched forward-backward algorithm."""

import numpy as np
import pytest
from oracles.variational import compute_hmm_posterior

from copymix_cli.core.data import ContigIndex
from copymix_cli.model.variational.hmm import run_forward_backward


def make_contig_index(contig_lengths):
    return ContigIndex(np.isin(np.arange(sum(contig_lengths)), np.cumsum([0, *contig_lengths])))


@pytest.mark.parametrize(
    ("contig_lengths", "state_count"), [([1], 3), ([5], 3), ([1, 3, 2], 3), ([2, 1, 1, 2], 3), ([10, 1], 2)]
)
def test_forward_backward_matches_enumeration(contig_lengths, state_count):
    rng, contigs = np.random.default_rng(len(contig_lengths)), make_contig_index(contig_lengths)
    log_emission = rng.normal(0, 3, (2, sum(contig_lengths), state_count))
    transitions = rng.uniform(0.01, 1, (2, state_count + 1, state_count))
    posterior = run_forward_backward(log_emission, transitions, contigs)
    for k in range(2):
        marginals, transition_counts, log_normaliser = compute_hmm_posterior(
            log_emission[k], transitions[k], contigs.is_contig_start
        )
        np.testing.assert_allclose(posterior.marginals[k], marginals, atol=1e-12)
        np.testing.assert_allclose(posterior.transition_counts[k], transition_counts, atol=1e-11)
        assert posterior.log_normaliser[k] == pytest.approx(log_normaliser, abs=1e-10)


def test_long_chain_of_improbable_transitions_does_not_underflow():
    states = np.random.default_rng(0).integers(4, size=5000)
    log_emission = np.where(np.eye(4)[states], 0, -1e6)[None]
    posterior = run_forward_backward(log_emission, (np.eye(5, 4) + 1e-9)[None], make_contig_index([5000]))
    assert (posterior.marginals.argmax(axis=2) == states).all()
    assert posterior.transition_counts.sum() == pytest.approx(5000)
    assert np.isfinite(posterior.log_normaliser).all()
