"""Tests of the updates of scales, noise and emission means."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    GENOTYPES,
    MAX_COPY_NUMBER,
    TUMOUR,
    make_data,
    make_parameters,
    make_posterior,
    make_profile,
)

from copymix_cli.inference.e_step import decode_private_events
from copymix_cli.model.m_step import get_cell_genotypes, update_cell_parameters, update_shared_parameters
from copymix_cli.runtime.executor import Executor

GAIN = 1  # delta state


def update_cell(data, profile, delta_states=0 * DIPLOID):
    """Return the noise SD and the scale of the one cell of `data`, in a node with `profile`."""
    parameters = make_parameters([profile])
    updated, scale, _ = update_cell_parameters(data, parameters, make_posterior(parameters, [0]), delta_states[None])
    return np.sqrt(updated.unit_variance[0]), scale[0]


def update_shared(copies):
    data, parameters = make_data(copies, sd=0.05), make_parameters([TUMOUR])
    posterior = make_posterior(parameters, [0] * len(copies))
    events = decode_private_events(data, parameters, posterior, Executor(), count_transitions=True)
    return update_shared_parameters(data, parameters, posterior, events)


def test_cell_genotypes_are_those_of_the_node_after_the_private_events():
    delta_states = make_profile((10, 20, GAIN), (50, 51, GENOTYPES.outlier_state), base=0)
    genotypes = get_cell_genotypes(make_parameters([DIPLOID, TUMOUR]), np.array([1]), delta_states[None])
    expected = make_profile((10, 15, 4), (15, 20, 3), (50, 51, len(GENOTYPES)), base=TUMOUR)
    np.testing.assert_array_equal(genotypes[0], expected)


@pytest.mark.parametrize(
    ("copies", "node_copies", "state"), [(3, 2, GAIN), (30, 2, GENOTYPES.outlier_state), (30, MAX_COPY_NUMBER, 0)]
)
def test_private_events_and_amplicons_bias_neither_scale_nor_noise(copies, node_copies, state):
    cell, profile = (make_profile((100, 140, value), base=TUMOUR) for value in (copies, node_copies))
    sd, scale = update_cell(make_data([cell], 0.05, seed=None), profile, make_profile((100, 140, state), base=0))
    assert scale == pytest.approx(cell.mean(), rel=0.01)
    assert sd < 0.06


def test_noise_is_estimated_from_the_residuals():
    data = replace(make_data([TUMOUR], sd=0.05), depth=make_data([TUMOUR], sd=0.2).depth)
    assert update_cell(data, TUMOUR)[0] == pytest.approx(0.2, rel=0.2)


def test_cell_without_usable_windows_keeps_its_scale():
    delta_states = make_profile(base=GENOTYPES.outlier_state)
    assert update_cell(make_data([TUMOUR]), TUMOUR, delta_states)[1] == pytest.approx(2)


def test_window_that_contains_a_breakpoint_gets_a_non_integer_mean():
    copies = TUMOUR.astype(float)
    copies[15] = 2.35
    parameters, _ = update_shared([copies] * 400)
    assert parameters.node_means[0, [14, 15, 16]] == pytest.approx([3, 2.35, 2], abs=0.08)


def test_event_rates_and_scales_follow_the_private_events():
    copies = np.array([make_profile((start, start + 20, 3), base=TUMOUR) for start in range(100, 200, 20)] * 4)
    (with_events, scale), (without_events, _) = update_shared(copies), update_shared([TUMOUR] * 20)
    assert with_events.hmm.empty_branch_cost > 1.5 * without_events.hmm.empty_branch_cost
    assert scale == pytest.approx(copies.mean(axis=1), rel=0.015)
