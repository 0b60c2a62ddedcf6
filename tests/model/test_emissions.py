"""Tests of a cell's likelihood and private events, against enumeration and SciPy's distributions."""

from dataclasses import replace

import numpy as np
import pytest
from oracles.event_hmm import compute_heavy_tailed_likelihood
from scipy import stats

from copymix_cli.core.data import ContigIndex
from copymix_cli.model.data import AlleleData, WindowData
from copymix_cli.model.emissions import EmissionModel, get_integer_means
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.event_prior import CONTIG_START, INTERIOR, EventPrior
from copymix_cli.model.genotypes import Genotypes

MAX_COPY_NUMBER = 6


def build_integer_emission_model(hmm):
    """Return the emission model with integer means and no phasing errors."""
    means = get_integer_means(len(hmm.boundary_type), hmm.genotypes)
    return EmissionModel(hmm, means, np.float32(hmm.genotypes.allelic_imbalance))


def compute_single_window_log_likelihoods(genotypes, profiles, depth, poisson_variance, scale, alleles=None):
    """Return the [K, N] log emissions of cells with one window of `depth` [N], through an HMM that allows no event."""
    transition_counts = np.zeros((3, 3, len(genotypes.deltas)))
    transition_counts[[0, 2], :, 0] = 1  # only the neutral state persists or is entered
    model = build_integer_emission_model(EventHmm(genotypes, np.array([CONTIG_START]), EventPrior(transition_counts)))
    coefficients = np.float32([[0, poisson_variance, 0]] * len(depth))
    contigs, exposure = ContigIndex(np.array([True])), np.float32([1])
    data = WindowData(contigs, exposure, np.float32(depth[:, None]), coefficients, coefficients[:, 1], alleles)
    return model.compute_log_likelihoods(data, np.arange(len(data)), np.full(len(data), scale, np.float32), profiles)


def test_log_likelihood_marginalizes_private_events(
    oracle, data, emission_model, scale, profiles, oracle_log_likelihood
):
    assert oracle.path_prior.sum() == pytest.approx(1)
    actual = emission_model.compute_log_likelihoods(data, np.arange(len(data)), scale, profiles)
    np.testing.assert_allclose(actual, oracle_log_likelihood, atol=1e-3)


def test_log_likelihood_is_independent_of_batch_size(data, emission_model, scale, profiles, rng):
    rows = rng.integers(len(data), size=150)
    expected = emission_model.compute_log_likelihoods(data, np.arange(len(data)), scale, profiles)[:, rows]
    actual = emission_model.compute_log_likelihoods(data, rows, scale[rows], profiles)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_decoded_deltas_and_transition_counts_match_enumeration(
    oracle, data, emission_model, scale, profiles, oracle_emissions
):
    deltas, rows = [*oracle.deltas[:-1], None], np.arange(len(data))
    for profile in profiles[1:]:
        posterior = emission_model.decode_private_events(data, rows, scale, profile, count_transitions=True)
        for states, emission in zip(posterior.delta_states, oracle_emissions, strict=True):
            assert [deltas[state] for state in states] == oracle.decode_posterior_deltas(emission, profile)
        counts = posterior.transition_counts.copy()
        counts[1, CONTIG_START] = 0  # the oracle counts no exits at the start of a contig
        expected = sum(oracle.compute_expected_counts(emission, profile) for emission in oracle_emissions)
        np.testing.assert_allclose(counts, expected, atol=1e-3)


def test_depth_emission_is_heavy_tailed_poisson_without_overdispersion():
    reads_per_copy, read_counts = 20, np.arange(5, 120, 5)
    copies = np.arange(1, MAX_COPY_NUMBER + 1, dtype=np.int16)[:, None]
    mean_read_count = 2 * reads_per_copy
    actual = compute_single_window_log_likelihoods(
        Genotypes(MAX_COPY_NUMBER), copies, read_counts / mean_read_count, 1 / mean_read_count, scale=2
    )
    saturated = stats.poisson.logpmf(read_counts, read_counts)
    deviance = saturated - stats.poisson.logpmf(read_counts, reads_per_copy * copies)
    expected = np.log(compute_heavy_tailed_likelihood(deviance, mean_read_count**-0.5))
    np.testing.assert_allclose(actual, expected, atol=2e-3)


def test_allele_emission_is_heavy_tailed_binomial():
    genotypes = Genotypes(MAX_COPY_NUMBER, is_phased=True)
    read_count, a_counts = 40, np.arange(4, 37)
    imbalance = np.float32(2 * a_counts[:, None] / read_count - 1)
    alleles = AlleleData(imbalance, np.full_like(imbalance, read_count))
    haplotype_copies = np.array([[(3, 1)], [(2, 2)], [(1, 3)]])
    actual = compute_single_window_log_likelihoods(
        genotypes, genotypes.encode(haplotype_copies), np.ones(len(a_counts)), 0.01, scale=4, alleles=alleles
    )
    saturated = stats.binom.logpmf(a_counts, read_count, a_counts / read_count)
    deviance = saturated - stats.binom.logpmf(a_counts, read_count, haplotype_copies[..., 0] / 4)
    # The engine's deviance is exact to third order, which leaves a few per cent at five standard deviations.
    np.testing.assert_allclose(actual, np.log(compute_heavy_tailed_likelihood(deviance, 0.1)), rtol=0.05, atol=1e-3)


def test_forward_pass_does_not_underflow_on_long_mismatched_genome():
    window_count, variance = 3000, 1e-3
    hmm = EventHmm.from_event_count(Genotypes(11), np.where(np.arange(window_count) == 0, CONTIG_START, INTERIOR))
    depth = np.float32(np.tile([0, 2], (1, window_count // 2)))
    data = WindowData.from_depth(hmm.contigs, np.ones(window_count, np.float32), depth, np.float32([0]))
    data = replace(data, variance_coefficients=np.float32([[variance, 0, 0]]))
    profiles = np.full((1, window_count), 6, np.int16)
    actual = build_integer_emission_model(hmm).compute_log_likelihoods(data, np.arange(1), np.float32([1]), profiles)
    # The best path stays in the outlier state, whose emission is the noise SD.
    assert actual.item() == pytest.approx(window_count * np.log(variance) / 2, rel=0.1)
