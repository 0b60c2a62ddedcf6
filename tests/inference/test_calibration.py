"""Tests of `calibrate_measurements` on cells of one known node."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    MAX_COPY_NUMBER,
    WINDOW_COUNT,
    make_data,
    make_parameters,
    make_phased_parameters,
    make_profile,
    make_search_state,
    run_e_step,
)

from copymix_cli.inference.initialization import calibrate_measurements
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.data import AlleleData
from copymix_cli.runtime.executor import Executor

PROFILE = make_profile((0, 60, 1), (60, 120, 3))
NO_LOADINGS = np.zeros((0, WINDOW_COUNT), np.float32)
LOADINGS = np.random.default_rng(1).standard_normal((1, WINDOW_COUNT), np.float32)


def calibrate_cells(data, parameters=None, uncorrected=None, gc_loadings=NO_LOADINGS, scale=2.0):
    """Return the calibrated data, the new parameters and the delta states. By default the one node has `PROFILE`."""
    parameters = parameters or make_parameters([PROFILE])
    state = replace(make_search_state(data, parameters), posterior=run_e_step(data, parameters, scale))
    data, state, delta_states = calibrate_measurements(data, uncorrected or data, gc_loadings, state, Executor())
    return data, state.parameters, delta_states


def make_biased_cells(score_sd):
    scores = score_sd * np.tile([[1], [-1]], (15, 1))
    return make_data(PROFILE * np.exp(scores * LOADINGS), 0.03)


def compute_rms_residual(data):
    return np.sqrt(np.mean((data.depth - PROFILE / 2) ** 2))


def test_noise_is_estimated_from_the_residuals():
    data = make_data([PROFILE] * 4, 0.1)
    overestimated = replace(data, variance_coefficients=10 * data.variance_coefficients)
    assert calibrate_cells(overestimated)[0].unit_variance == pytest.approx(data.unit_variance, rel=0.5)


def test_latent_bias_factor_is_estimated_and_removed():
    data, parameters, _ = calibrate_cells(make_biased_cells(0.06))
    assert abs(np.corrcoef(parameters.bias_factors.loadings[0], LOADINGS[0])[0, 1]) > 0.9
    assert compute_rms_residual(data) < 0.035


def test_factor_that_was_already_removed_is_estimated_again_from_the_uncorrected_depth():
    uncorrected, factors = make_biased_cells(0.3), BiasFactors.from_loadings(LOADINGS)
    parameters = replace(make_parameters([PROFILE]), bias_factors=factors)
    data, parameters, _ = calibrate_cells(
        factors.remove_strong_factors(uncorrected)[0], parameters, uncorrected, LOADINGS
    )
    assert parameters.bias_factors.score_variance == pytest.approx([0.3**2], rel=0.1)
    assert compute_rms_residual(data) < 0.035


def test_strong_factor_that_is_new_to_the_model_is_removed_in_full():
    data, _, _ = calibrate_cells(make_biased_cells(0.15), gc_loadings=LOADINGS)
    assert compute_rms_residual(data) < 0.035


def test_background_sd_does_not_depend_on_the_noise_estimate_of_the_uncorrected_data():
    data = replace(make_data([PROFILE] * 40, 0.25), background=np.zeros(40, np.float32))
    uncorrected = replace(data, variance_coefficients=data.variance_coefficients / 100)
    assert calibrate_cells(data, uncorrected=uncorrected)[1].background_sd == calibrate_cells(data)[1].background_sd


def test_background_sd_is_estimated_and_each_background_is_subtracted():
    backgrounds = np.array([0, 0, 0.1, 0.1])
    data = make_data(2 * backgrounds[:, None] + np.outer(1 - backgrounds, PROFILE), 0.03)
    data, parameters, _ = calibrate_cells(replace(data, background=np.zeros(4, np.float32)))
    assert parameters.background_sd > 0.05
    assert data.background == pytest.approx(backgrounds, abs=0.015)


@pytest.mark.parametrize(("node_copies", "cell_copies"), [(1, 2), (MAX_COPY_NUMBER, 16)], ids=["private", "amplified"])
def test_private_events_and_amplicons_are_not_background(node_copies, cell_copies):
    copies = make_profile((0, 10, cell_copies), base=PROFILE)
    data = replace(make_data([copies] * 2, 0.03), background=np.zeros(2, np.float32))
    parameters = make_parameters([make_profile((0, 10, node_copies), base=PROFILE)])
    assert calibrate_cells(data, parameters, scale=copies.mean())[1].background_sd < 0.01


def test_private_events_are_returned():
    delta_states = calibrate_cells(make_data([PROFILE, make_profile((140, 150, 3), base=PROFILE)], 0.03))[2]
    assert np.argwhere(delta_states).tolist() == [[1, window] for window in range(140, 150)]


def test_phasing_error_is_estimated_from_the_allelic_imbalance():
    parameters = make_phased_parameters(np.column_stack([PROFILE - PROFILE // 2, PROFILE // 2]))
    true_imbalance = parameters.hmm.genotypes.allelic_imbalance
    imbalance = np.float32(0.7 * true_imbalance[parameters.tree.profiles[[0, 0]]])
    data = replace(make_data([PROFILE] * 2, 0.03), alleles=AlleleData(imbalance, np.full_like(imbalance, 3)))
    uncorrected = replace(data, alleles=AlleleData(imbalance, np.full_like(imbalance, 30)))
    data, parameters, _ = calibrate_cells(data, parameters, uncorrected)
    assert parameters.allelic_imbalance == pytest.approx(0.7 * true_imbalance, abs=0.02)
    assert data.alleles.read_count.max() == 3  # an earlier discount for overdispersion is kept
