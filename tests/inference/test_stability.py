"""Tests of the bootstrap over contigs."""

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    TUMOUR,
    make_data,
    make_parameters,
    make_posterior,
    make_profile,
    make_search_state,
)

from copymix_cli.inference.stability import compute_stability


def compute_node_stability(profile, seed=0):
    """Return the stability of a diploid node, of a node with `profile`, and of their union."""
    data = make_data([DIPLOID, profile] * 20, seed=None)
    state = make_search_state(data, make_parameters([DIPLOID, profile]))
    return compute_stability(data, state.parameters, state.posterior, np.array([[1, 0], [0, 1], [1, 1]], bool), seed)


def test_node_with_events_on_many_contigs_is_more_stable_than_one_with_a_single_event():
    assert compute_node_stability(TUMOUR).min() > 0.99
    single_event_stability = compute_node_stability(make_profile((5, 15, 3)))
    assert 0.5 < single_event_stability[1] < 0.95
    assert single_event_stability[2] == pytest.approx(1)


def test_stability_depends_only_on_the_seed():
    first, repeated, other = (compute_node_stability(make_profile((5, 15, 3)), seed)[1] for seed in (0, 0, 1))
    assert first == repeated != other


def test_stability_is_the_expected_jaccard_index_though_large_nodes_are_subsampled():
    parameters = make_parameters([DIPLOID, 2 * TUMOUR])  # two tie groups, so contig weights have no effect
    posterior = make_posterior(parameters, np.repeat([0, 1], [500, 50]), margin=np.log(4))  # p(own node) = 0.8
    stability = compute_stability(make_data([DIPLOID] * 550), parameters, posterior, np.eye(2, dtype=bool), seed=0)
    assert stability == pytest.approx([400 / (500 + 10), 40 / (50 + 100)], abs=0.05)
