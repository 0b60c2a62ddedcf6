"""Tests of the first tree, and of the centromeres that private events reveal."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    CONSTRAINTS,
    DIPLOID,
    HMM,
    TUMOUR,
    WINDOW_COUNT,
    assert_same_profiles,
    make_data,
    make_parameters,
    make_profile,
)

from copymix_cli.inference.initialization import decode_cluster_profile, fit_initial_tree, infer_centromeres
from copymix_cli.model.event_prior import CENTROMERE
from copymix_cli.runtime.executor import Executor

GAIN, LOSS = 1, 2  # delta states


def test_initial_tree_has_one_node_per_distinct_cluster_at_its_own_ploidy():
    triploid = make_profile((0, 40, 2), (100, 140, 4), (160, 170, 1), (180, 190, 5), base=3)
    data, labels = make_data([TUMOUR] * 12 + [triploid] * 6), np.repeat([0, 1, 2], 6)
    state = fit_initial_tree(data, make_parameters([DIPLOID]), labels, CONSTRAINTS, 2, Executor())
    assert_same_profiles(state.parameters.tree.profiles, [DIPLOID, TUMOUR, triploid])
    assert state.posterior.scale == pytest.approx([2] * 12 + [3] * 6, rel=0.03)


def test_cluster_with_two_given_ploidies_gets_a_node_for_each():
    ploidy = np.repeat([2.0, 4.0], 6)
    data = replace(make_data([TUMOUR] * 12), given_ploidy=ploidy)
    constraints = replace(CONSTRAINTS, cell_bounds=np.outer(ploidy, [0.9, 1.1]))
    state = fit_initial_tree(data, make_parameters([DIPLOID]), np.zeros(12, int), constraints, 2, Executor())
    assert state.posterior.scale == pytest.approx(ploidy, rel=0.03)


def test_shared_bias_in_one_window_of_a_large_cluster_is_not_decoded_as_an_event():
    copies = TUMOUR.astype(float)
    copies[110] = 2.5
    model = make_parameters([DIPLOID]).integer_emission_model
    profile = decode_cluster_profile(make_data([copies] * 200, 0.2), model, np.arange(200), np.full(200, 2.0), DIPLOID)
    np.testing.assert_array_equal(profile, TUMOUR)


@pytest.mark.parametrize(
    ("events", "lacks_centromere", "expected"),
    [
        ([(20, 28, GAIN), (28, 40, GAIN)] * 2, True, [28]),
        ([(20, 28, GAIN), (20, 28, LOSS)] * 2 + [(33, 40, GAIN)] * 9, True, [28]),
        ([(20, 28, GAIN), (28, 40, GAIN)] * 2, False, []),
        ([(20, 28, GAIN)] * 9 + [(28, 40, GAIN)], True, []),  # a subclone, and one coincidence
        ([(23, 28, GAIN), (23, 28, LOSS)] * 3, True, []),  # no event reaches a telomere
    ],
)
def test_centromere_is_inferred_where_events_of_both_arms_or_signs_end(events, lacks_centromere, expected):
    delta_states = np.array([make_profile(event, base=0) for event in events])
    hmm = infer_centromeres(HMM, delta_states, np.full(WINDOW_COUNT, lacks_centromere))
    assert np.flatnonzero(hmm.boundary_type == CENTROMERE).tolist() == expected
