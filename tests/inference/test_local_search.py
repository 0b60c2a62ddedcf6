"""Tests of one iteration of the local search, and of its stopping rule."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    SUBCLONE,
    TUMOUR,
    assert_same_profiles,
    make_data,
    make_parameters,
    make_profile,
    make_search_state,
    make_snvs,
    recompute_objective,
)

from copymix_cli.inference import local_search
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.local_search import add_candidate_nodes, reassign_and_prune, run_iteration, run_local_search
from copymix_cli.inference.proposals import propose_node_update
from copymix_cli.runtime.executor import Executor


def run_scripted_search(monkeypatch, gains, node_count_step=0, cell_count=100, **options):
    """Run the search with iterations that gain `gains` in turn. Returns its state, and which had an M-step."""
    m_steps = []

    def run_scripted_iteration(data, state, executor, update_parameters):
        objective = state.objective + gains[len(m_steps)]
        m_steps.append(update_parameters)
        parameters = make_parameters([DIPLOID] * (state.node_count + node_count_step))
        return replace(state, parameters=parameters, objective_trace=(objective,))

    monkeypatch.setattr(local_search, "run_iteration", run_scripted_iteration)
    state = make_search_state(make_data([DIPLOID]), make_parameters([DIPLOID]))
    return run_local_search(range(cell_count), state, Executor(), **options), m_steps


def iterate_once(data, state, **options):
    return run_iteration(data, state, Executor(), **{"update_parameters": False} | options)


@pytest.mark.parametrize(("cell_count", "expected"), [(100, 3), (1000, 2), (100_000, 2)])
def test_search_stops_at_a_gain_per_cell_that_is_capped_in_large_cohorts(monkeypatch, cell_count, expected):
    state, m_steps = run_scripted_search(monkeypatch, [500, 50, 5, 0], cell_count=cell_count)
    assert (state.stop_reason, len(m_steps)) == ("converged", expected)


def test_search_continues_while_the_tree_grows_and_reports_the_iteration_limit(monkeypatch):
    state, m_steps = run_scripted_search(monkeypatch, [0] * SEARCH.max_iterations, node_count_step=1)
    assert (state.stop_reason, len(m_steps)) == ("round limit", SEARCH.max_iterations)


@pytest.mark.parametrize("update_parameters", [False, True])
def test_m_step_runs_only_in_early_iterations_and_on_request(monkeypatch, update_parameters):
    _, m_steps = run_scripted_search(monkeypatch, [500] * 5 + [0], update_parameters=update_parameters)
    assert (m_steps[0], m_steps[-1]) == (update_parameters, False)


def test_iteration_adds_a_subclone_and_records_the_higher_objective():
    data = make_data([TUMOUR] * 15 + [SUBCLONE] * 5)
    state = iterate_once(data, make_search_state(data, make_parameters([DIPLOID, TUMOUR])))
    np.testing.assert_array_equal(state.parameters.tree.profiles, [DIPLOID, TUMOUR, SUBCLONE])
    assert state.posterior.node_sizes.tolist() == [0, 15, 5]
    assert state.objective > state.objective_trace[0]
    assert state.objective == pytest.approx(recompute_objective(state.parameters, state.posterior))


def test_iteration_adds_an_unsampled_ancestor():
    siblings = [SUBCLONE, make_profile((145, 155, 3), (165, 175, 1), base=TUMOUR)]
    data = make_data(siblings * 8)
    state = iterate_once(data, make_search_state(data, make_parameters([DIPLOID, *siblings])))
    assert_same_profiles(state.parameters.tree.profiles, [DIPLOID, TUMOUR, *siblings])


def test_iteration_splits_a_node_by_snvs_alone():
    is_carrier = np.arange(20) < 8
    data = replace(make_data([TUMOUR] * 20), snvs=make_snvs(is_carrier[:, None] == (np.arange(60) < 30)))
    state = reassign_and_prune(data, make_parameters([DIPLOID, TUMOUR]), np.full(20, 2.0), 2, Executor())
    labels = iterate_once(data, state).posterior.labels
    np.testing.assert_array_equal(labels == labels[0], is_carrier)


def test_iteration_with_m_step_lowers_the_event_rate_of_cells_without_events():
    data = make_data([TUMOUR] * 20)
    state = make_search_state(data, make_parameters([DIPLOID, TUMOUR]))
    updated = iterate_once(data, state, update_parameters=True)
    assert updated.parameters.hmm.empty_branch_cost < state.parameters.hmm.empty_branch_cost / 2


@pytest.mark.parametrize(("cell_count", "allow_split", "node_count"), [(20, True, 2), (30, True, 3), (20, False, 3)])
def test_converged_node_is_skipped_until_its_size_changes(cell_count, allow_split, node_count):
    data, parameters = make_data([TUMOUR] * 20), make_parameters([DIPLOID, TUMOUR])
    converged = iterate_once(data, make_search_state(data, parameters), allow_split=allow_split).converged_node_sizes
    data = make_data([SUBCLONE] * 6 + [TUMOUR] * (cell_count - 6))
    state = replace(make_search_state(data, parameters), converged_node_sizes=converged)
    assert iterate_once(data, state).node_count == node_count


def test_reassignment_chooses_parents_and_removes_an_empty_leaf():
    parameters = make_parameters([DIPLOID, SUBCLONE, TUMOUR, make_profile((145, 155, 3))])
    state = reassign_and_prune(make_data([TUMOUR, SUBCLONE] * 8), parameters, np.full(16, 2.0), 2, Executor())
    assert state.parameters.tree.parent.tolist() == [0, 2, 0]


def test_distant_candidate_node_gets_its_own_tie_group():
    parameters = add_candidate_nodes(make_parameters([DIPLOID]), np.array([make_profile((5, 15, 3)), 2 * TUMOUR]), 50)
    assert parameters.tie_groups.tolist() == [0, 0, 1]
    assert parameters.weights[1:] == pytest.approx([0.02, 0.02])


def test_adjacent_nodes_are_not_refitted_at_the_same_time(monkeypatch):
    parent_profiles = {}

    def record_parent_profile(data, parameters, posterior, tree, node, allow_split):
        parent_profiles[node] = tree.profiles[tree.parent[node]]
        return propose_node_update(data, parameters, posterior, tree, node, allow_split)

    monkeypatch.setattr(local_search, "propose_node_update", record_parent_profile)
    data = make_data([SUBCLONE] * 10)
    iterate_once(data, make_search_state(data, make_parameters([DIPLOID, TUMOUR, DIPLOID], [0, 0, 1])))
    np.testing.assert_array_equal(parent_profiles[2], SUBCLONE)
