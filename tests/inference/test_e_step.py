"""Tests of the assignment of cells to the nodes of a fixed tree."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    GENOTYPES,
    SUBCLONE,
    TUMOUR,
    make_data,
    make_parameters,
    make_posterior,
    make_profile,
    make_snvs,
    run_e_step,
)

from copymix_cli.inference.e_step import add_snv_evidence, compute_snv_offset, decode_private_events
from copymix_cli.runtime.executor import Executor

TRIPLOID = make_profile((0, 40, 2), (100, 140, 4), base=3)


def test_cells_get_their_node_and_its_scale():
    profiles = [DIPLOID, TUMOUR, SUBCLONE, TRIPLOID]
    posterior = run_e_step(make_data(profiles), make_parameters(profiles))
    assert posterior.labels.tolist() == [0, 1, 2, 3]
    assert posterior.scale == pytest.approx([2, 2, 2, 3], rel=0.03)


def test_initial_scale_is_kept_if_the_fitted_scale_is_close():
    posterior = run_e_step(make_data([TUMOUR] * 2, seed=None), make_parameters([TUMOUR]), scale=[2.1, 2.3])
    assert posterior.scale == pytest.approx([2.1, 2], abs=0.01)


def test_distant_tie_group_is_evaluated_only_on_request():
    data, parameters = make_data([TUMOUR]), make_parameters([TUMOUR, TRIPLOID])
    skipped, evaluated = (run_e_step(data, parameters, min_group_count=count) for count in (1, 2))
    assert -np.inf < skipped.log_likelihood[1, 0] < -5000
    assert skipped.node_scales[1, 0] == pytest.approx(3)
    assert -1000 < evaluated.log_likelihood[1, 0] < evaluated.log_likelihood[0, 0]


def test_tie_group_at_a_similar_distance_is_evaluated():
    parameters = make_parameters([TUMOUR, 2 * SUBCLONE])
    posterior = run_e_step(make_data([TUMOUR], sd=0.4), parameters)
    assert posterior.log_likelihood.min() > -1000


def test_given_ploidy_decides_between_a_profile_and_its_double():
    data = replace(make_data([TUMOUR] * 2), given_ploidy=np.array([2.0, 4.0]))
    assert run_e_step(data, make_parameters([TUMOUR, 2 * TUMOUR])).labels.tolist() == [0, 1]


def test_cell_with_half_copy_steps_keeps_a_posterior_in_the_diploid_node():
    data = make_data([make_profile((100, 120, 5), (140, 160, 3), base=2 * TUMOUR)], sd=0.05)
    assert run_e_step(data, make_parameters([TUMOUR, 2 * TUMOUR])).log_probability[0, 0] > -10


def test_overdispersed_cell_is_not_evaluated_on_a_doubled_node():
    data = make_data([make_profile((100, 120, 5), (140, 160, 3), base=2 * TUMOUR)], sd=0.05)
    data.poisson_variance[:] /= 10
    assert run_e_step(data, make_parameters([TUMOUR, 2 * TUMOUR])).labels.tolist() == [0]


def test_private_events_are_relative_to_the_node_of_each_cell():
    copies = np.array([SUBCLONE, make_profile((145, 155, 1)), TUMOUR])
    parameters, labels = make_parameters([DIPLOID, TUMOUR]), [1, 0, 1]
    posterior = make_posterior(parameters, labels)
    states = decode_private_events(make_data(copies, seed=None), parameters, posterior, Executor()).delta_states
    np.testing.assert_array_equal(GENOTYPES.deltas[states, 0], copies - parameters.tree.profiles[labels])


def test_snvs_reassign_cells_whose_depth_is_ambiguous():
    parameters, labels = make_parameters([DIPLOID, TUMOUR, SUBCLONE]), np.repeat([1, 2], 10)
    snvs = make_snvs(labels[:, None] == np.repeat([1, 2], 20))
    posterior = make_posterior(parameters, [2, 2, *labels[2:]], margin=3)
    np.testing.assert_array_equal(add_snv_evidence(snvs, parameters, posterior).labels, labels)


def test_snv_offset_is_bounded_with_many_sites():
    parameters, labels = make_parameters([DIPLOID, TUMOUR, SUBCLONE]), np.repeat([1, 2], 10)
    offset = compute_snv_offset(make_snvs(labels[:, None] == np.repeat([1, 2], 500)), parameters, labels)
    np.testing.assert_array_equal(offset.argmax(axis=0), labels)
    assert np.ptp(offset) < 100
