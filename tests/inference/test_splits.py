"""Tests of the proposals that divide a node's cells."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    GENOTYPES,
    HMM,
    WINDOW_COUNT,
    assert_same_profiles,
    make_data,
    make_profile,
    make_snvs,
)

from copymix_cli.inference.edits import ProfileEdits
from copymix_cli.inference.splits import (
    find_shared_events,
    propose_children,
    propose_pca_splits,
    propose_snv_split,
    split_two_means,
)
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import AlleleData

EVENTS = [(5, 15, 3), (25, 35, 3), (45, 55, 3)]


def propose_from_gains(cell_gains, branch_cost=8.0, sides=()):
    """Return the children for [events, n] `cell_gains` of the first `EVENTS`."""
    event_count, cell_count = cell_gains.shape
    profiles = np.array([make_profile(event) for event in EVENTS[:event_count]])
    edits = ProfileEdits(DIPLOID, profiles, np.arange(event_count), HMM)
    sides = np.array(sides, bool).reshape(-1, cell_count)
    return propose_children(edits, np.float32(cell_gains), np.full(event_count, branch_cost), sides)


def make_delta_states(events):
    """Return [n, W] states in which each cell has one (start, end, state) of `events`."""
    return np.array([make_profile(event, base=0) for event in events], np.int8)


def propose_depth_sides(data):
    return propose_pca_splits(data, np.arange(len(data)), np.full(len(data), 2.0), np.full(WINDOW_COUNT, 2.0))


def test_events_of_the_same_cells_form_one_child_and_other_cells_form_another():
    cell_gains = np.full((3, 40), -10.0)
    cell_gains[:2, :10] = cell_gains[2, 10:30] = 10
    profiles, fractions = propose_from_gains(cell_gains)
    expected_profiles = [make_profile(*EVENTS[:2]), make_profile(EVENTS[2])]
    np.testing.assert_array_equal(profiles[fractions.argsort()], expected_profiles)
    np.testing.assert_allclose(sorted(fractions), [0.25, 0.5], atol=0.01)


@pytest.mark.parametrize(("surplus", "child_count"), [(-0.5, 0), (0.5, 1)])
def test_child_is_proposed_only_if_it_repays_its_branch_and_the_node_penalty(surplus, child_count):
    mixture_cost = 10 * np.log(2)  # of 5 carriers among 10 cells
    cost = 8 + HMM.empty_branch_cost + MODEL.node_penalty_nats + mixture_cost
    profiles, _ = propose_from_gains(np.repeat([[(cost + surplus) / 5, -20]], 5, axis=1))
    assert len(profiles) == child_count


def test_extreme_gains_do_not_overflow():
    with np.errstate(over="raise", invalid="raise"):
        profiles, fractions = propose_from_gains(np.repeat([[500, -500]], 5, axis=1))
    assert_same_profiles(profiles, [make_profile(EVENTS[0])])
    assert fractions == pytest.approx([0.5], abs=0.01)


def test_side_seeds_a_child_whose_events_are_too_weak_to_seed_it():
    is_carrier = np.arange(400) < 40
    cell_gains = np.tile(np.where(is_carrier, 2.0, -2.0), (3, 1))
    assert len(propose_from_gains(cell_gains, branch_cost=20)[0]) == 0
    profiles, _ = propose_from_gains(cell_gains, branch_cost=20, sides=[is_carrier])
    assert_same_profiles(profiles, [make_profile(*EVENTS)])


def test_shared_events_exclude_singletons_and_the_outlier_state():
    states = make_delta_states([(5, 15, 1)] * 2 + [(25, 35, 1)] + [(45, 55, GENOTYPES.outlier_state)] * 3)
    assert find_shared_events(states, HMM).T.tolist() == [[1, 5, 15]]


def test_events_whose_breakpoints_are_one_window_apart_are_shared():
    states = make_delta_states([(5, 15, 1), (6, 15, 1), (25, 35, 1), (27, 35, 1)])
    assert sorted(find_shared_events(states, HMM).T.tolist()) == [[1, 5, 15], [1, 6, 15]]


def test_rare_local_event_ranks_above_recurrent_chromosome_events():
    chromosome_events = [(start, start + 20, 1) for start in range(0, 200, 20)] * 8
    singletons = [(start + 3, start + 9, 2) for start in range(0, 200, 20)]
    states = make_delta_states(chromosome_events + singletons + [(5, 15, 1)] * 3)
    assert find_shared_events(states, HMM)[:, 0].tolist() == [1, 5, 15]


def test_depth_pca_separates_noisy_cells_despite_one_extreme_cell():
    is_carrier = np.arange(40) < 15
    data = make_data(np.where(is_carrier[:, None], make_profile((0, 40, 3), (40, 80, 1)), DIPLOID), sd=0.3)
    data.depth[-1, 100:110] = data.depth[-2, 150:160] = 30
    agreement = (propose_depth_sides(data) == is_carrier)[:, :-2].all(axis=1)
    complement_agreement = (propose_depth_sides(data) != is_carrier)[:, :-2].all(axis=1)
    assert agreement.any()
    assert complement_agreement.any()


@pytest.mark.parametrize(("cell_count", "sd"), [(5, 0.3), (20, 0.1)])
def test_depth_pca_is_skipped_for_few_cells_or_low_noise(cell_count, sd):
    assert propose_depth_sides(make_data([DIPLOID] * cell_count, sd)).shape == (0, cell_count)


def test_allele_pca_separates_mirrored_imbalance_at_equal_depth():
    is_carrier = np.arange(20) < 8
    imbalance = np.random.default_rng(0).normal(0, 0.2, (20, WINDOW_COUNT))
    imbalance[:, :20] += np.where(is_carrier, 0.8, -0.8)[:, None]
    data = replace(make_data([DIPLOID] * 20), alleles=AlleleData(imbalance, np.full_like(imbalance, 10)))
    assert (propose_depth_sides(data) == is_carrier).all(axis=1).any()


@pytest.mark.parametrize("first_carrier", [0, 7, 14])
def test_snv_split_returns_the_minority_that_shares_mutations(first_carrier):
    is_mutant = np.random.default_rng(0).random((24, 60)) < 0.05
    carriers = np.arange(6) + first_carrier + 2
    is_mutant[carriers, :15] = is_mutant[:, 40:] = True
    cells, fraction = propose_snv_split(make_snvs(is_mutant), np.arange(2, 24))
    np.testing.assert_array_equal(cells, carriers)
    assert fraction == pytest.approx(6 / 22, abs=0.01)


def test_snv_split_needs_several_cells_with_reads():
    assert propose_snv_split(make_snvs(np.eye(5, dtype=bool)), np.arange(5)) is None


@pytest.mark.parametrize("seed", range(3))
def test_two_means_split_matches_enumeration(seed):
    values = np.random.default_rng(seed).exponential(size=10) ** 2
    values -= values.mean()
    masks = (np.arange(1, 2**10 - 1)[:, None] >> np.arange(10) & 1).astype(bool)
    best = min(masks, key=lambda mask: sum(side.var() * len(side) for side in (values[mask], values[~mask])))
    np.testing.assert_array_equal(split_two_means(values), best == best[values.argmax()])


def test_fraction_of_a_child_is_estimated_from_weak_evidence():
    _, fractions = propose_from_gains(np.repeat([[2.0, -2.0]], 100, axis=1))
    assert fractions == pytest.approx([0.5], abs=0.03)


def test_snv_split_does_not_isolate_a_cell_with_many_private_mutations():
    is_mutant = np.zeros((20, 205), bool)
    is_mutant[:6, :5] = is_mutant[19, 5:] = True
    assert propose_snv_split(make_snvs(is_mutant), np.arange(20))[0].tolist() == list(range(6))


def test_number_of_shared_events_is_bounded():
    events = [(start, start + 5, state) for start in range(0, 200, 5) for state in range(1, 7)]
    assert find_shared_events(make_delta_states(events * 2), HMM).shape[1] < len(events)
