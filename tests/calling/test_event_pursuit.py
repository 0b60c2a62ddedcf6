"""Events on the branches of a given tree, against exhaustive search and planted events."""

from itertools import combinations

import numpy as np
import pytest

from copymix_cli.calling.cell_events import build_leaf_data
from copymix_cli.calling.event_pursuit import BranchEvents, EventCosts, Forest, LeafData, pursue_events
from copymix_cli.core.data import ContigIndex

BIN_COUNT, BOUNDARY_COST = 60, 5.0
CONTIGS = ContigIndex(np.arange(BIN_COUNT) % 30 == 0)
STATES = np.arange(9.0)
CHERRY_AND_OUTGROUP = Forest(np.array([2, 2, 4, 4, -1]), np.array([0, 1, -1, 2, -1]))


def make_gaussian_data(copies, weight, max_log_ratio=1e6):
    copies = np.float32(copies)
    return LeafData(copies, np.full_like(copies, weight), np.zeros_like(copies), STATES, STATES**2 / 2, max_log_ratio)


def find_events(data, forest, initial_states=2, initial_events=None):
    costs = EventCosts.from_boundary_cost(np.full(BIN_COUNT, BOUNDARY_COST), len(forest))
    states = np.broadcast_to(initial_states, data.copies.shape)
    return sorted(
        map(tuple, np.transpose(pursue_events(data, states, forest, costs, CONTIGS, initial_events)).tolist())
    )


@pytest.mark.parametrize("seed", range(10))
def test_one_weak_event_is_the_best_of_all_intervals_or_none(seed):
    copies = np.random.default_rng(seed).normal(2, 0.5, (1, BIN_COUNT))
    copies[0, 10:16] += 1
    log_ratio = 4 * (copies[0] - 2.5)
    start, stop = max(combinations(range(31), 2), key=lambda ends: log_ratio[slice(*ends)].sum())
    expected = [(0, start, stop, 1)] if log_ratio[start:stop].sum() > 2 * BOUNDARY_COST else []
    assert find_events(make_gaussian_data(copies, 4), Forest.from_leaves(1)) == expected


def test_sisters_establish_together_an_event_that_neither_shows_alone():
    copies = np.full((3, BIN_COUNT), 2.0)
    copies[:2, 40:44] = 1
    data = make_gaussian_data(copies, 4)  # 8 nats in each cell, against a cost of 10
    assert find_events(data, Forest.from_leaves(3)) == []
    assert find_events(data, CHERRY_AND_OUTGROUP) == [(2, 40, 44, -1)]


def test_nested_events_go_to_their_own_branches_with_their_sizes():
    copies = np.full((3, BIN_COUNT), 2.0)
    copies[:, 5:25] += 1
    copies[:2, 10:20] += 3
    copies[0, 28:35] -= 1
    events = find_events(make_gaussian_data(copies, 30), CHERRY_AND_OUTGROUP)
    replayed = BranchEvents(*np.transpose(events)).accumulate_changes(CHERRY_AND_OUTGROUP, BIN_COUNT)
    assert (2 + replayed[CHERRY_AND_OUTGROUP.leaf_nodes] == copies).all()
    assert {(4, 5, 25, 1), (2, 10, 20, 3), (0, 28, 30, -1), (0, 30, 35, -1)} == set(events)


def test_initial_event_is_moved_to_its_breakpoints_or_dropped_without_support():
    copies, states = np.full((2, 1, BIN_COUNT), 2)
    copies[0, 7:20], states[0, 5:20], states[0, 40:50] = 3, 3, 1
    initial_events = BranchEvents(*np.array([[0, 0], [5, 40], [20, 50], [1, -1]]))
    assert find_events(make_gaussian_data(copies, 4), Forest.from_leaves(1), states, initial_events) == [(0, 7, 20, 1)]


def test_one_bin_alone_makes_no_event_if_its_evidence_is_capped():
    copies = np.full((1, BIN_COUNT), 2.0)
    copies[0, 12] = 3
    assert find_events(make_gaussian_data(copies, 100), Forest.from_leaves(1)) == [(0, 12, 13, 1)]
    assert find_events(make_gaussian_data(copies, 100, max_log_ratio=7), Forest.from_leaves(1)) == []


def test_sharp_steps_reveal_a_short_event_in_smooth_noise():
    copies = np.float32(2 + 0.3 * np.sin(np.arange(BIN_COUNT) / 3))[None]
    copies[0, 18:21] += 1
    references, coefficients = np.full((1, BIN_COUNT), 2), np.float32([[0.5, 0, 0]])

    def find_with_poisson_fraction(fraction):
        exposure = np.ones(BIN_COUNT, np.float32)
        data = build_leaf_data(copies, references, coefficients, np.array([fraction]), exposure, references[:0], 8)
        return find_events(data, Forest.from_leaves(1))

    assert find_with_poisson_fraction(0.05) == [(0, 18, 21, 1)]
    assert find_with_poisson_fraction(1) == []  # the noise is then taken as independent
