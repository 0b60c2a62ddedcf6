"""Tests of the independent starts of the search, and of the rounds in which they compete."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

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
)

from copymix_cli.inference import restarts
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.restarts import RestartResult, SearchProblem, run_restarts
from copymix_cli.runtime.executor import Executor

SIBLINGS = [make_profile((start, start + 14, 4), base=TUMOUR) for start in range(83, 200, 20)]


def make_problem(copies):
    """Return the problem of cells with `copies` [N, W], whose first start has one node for them all."""
    data = make_data(copies)
    state = make_search_state(data, make_parameters([DIPLOID, TUMOUR]))
    no_profiles = np.empty((0, len(TUMOUR)), np.int16)
    return SearchProblem(data, state.posterior.scale, state.posterior.labels, state.parameters, no_profiles, 2)


@cache
def run_on_siblings(restart_count, job_count=1):
    return run_restarts(make_problem(np.repeat(SIBLINGS, 6, axis=0)), restart_count, 0, Executor(job_count))


def run_scripted_rounds(monkeypatch, first_objectives, second_objectives, final_objectives):
    """Run starts whose objective in each round is given by start. One that has none there must not advance to it."""
    gain = SEARCH.min_restart_gain_nats
    monkeypatch.setattr(restarts, "_run_first_round", lambda _, start: RestartResult(gain * first_objectives[start], 1))
    monkeypatch.setattr(restarts, "_run_second_round", lambda _, start: gain * second_objectives[start])
    monkeypatch.setattr(
        restarts, "_run_final_round", lambda _, start: SimpleNamespace(objective=final_objectives[start])
    )
    state, results = run_restarts(make_problem([TUMOUR] * 4), len(first_objectives), 0, Executor())
    return state.objective, [result.final_objective for result in results]


def test_start_advances_if_it_beats_all_earlier_starts_by_the_minimum_gain(monkeypatch):
    first_objectives = [99, 0, 5, 3, 5.5, 8, 7, 20]  # in minimum gains; start 0 sets no record in this round
    second_objectives = {0: 10, 1: 2, 2: 12, 5: 12.5, 7: 14}
    outcome = run_scripted_rounds(monkeypatch, first_objectives, second_objectives, {0: -30, 2: -10, 7: -20})
    assert outcome == (-10, [-30, None, -10, None, None, None, None, -20])


def test_single_start_goes_straight_to_the_final_round(monkeypatch):
    assert run_scripted_rounds(monkeypatch, [0], {}, {0: -30}) == (-30, [-30])


def test_random_start_finds_the_node_that_the_first_start_lacks():
    state, results = run_restarts(make_problem([TUMOUR, SUBCLONE] * 10), 3, 0, Executor())
    assert [result.node_count for result in results] == [1, 2, 2]
    assert min(result.objective for result in results[1:]) > results[0].objective
    assert_same_profiles(state.parameters.tree.profiles, [DIPLOID, TUMOUR, SUBCLONE])


def test_restarts_add_nothing_to_a_complete_tree():
    state, results = run_restarts(make_problem([TUMOUR] * 20), 3, 0, Executor())
    assert [(result.node_count, result.final_objective) for result in results] == [
        (1, state.objective),
        *[(1, None)] * 2,
    ]
    np.testing.assert_array_equal(state.parameters.tree.profiles, [DIPLOID, TUMOUR])


def test_finalist_is_offered_the_profiles_of_outliers(monkeypatch):
    monkeypatch.setattr(restarts, "run_local_search", lambda data, state, executor: state)
    problem = replace(make_problem([TUMOUR, SUBCLONE] * 10), outlier_profiles=SUBCLONE[None])
    state, _ = run_restarts(problem, 1, 0, Executor())
    assert_same_profiles(state.parameters.tree.profiles, [DIPLOID, TUMOUR, SUBCLONE])


def test_starts_are_scored_on_one_sample_that_depends_only_on_the_seed():
    problem = make_problem([TUMOUR] * 100)
    objectives = [[result.objective for result in run_restarts(problem, 2, seed, Executor())[1]] for seed in (0, 0, 1)]
    assert objectives[0] == objectives[1]
    assert np.ptp(objectives[0]) < 0.1 < abs(objectives[0][0] - objectives[2][0])


def test_random_starts_differ_from_each_other():
    assert len({result.objective for result in run_on_siblings(8)[1][1:]}) > 1


@pytest.mark.parametrize(("restart_count", "larger_count"), [(1, 3), (3, 8)])
def test_further_restarts_keep_the_earlier_results_and_never_lower_the_objective(restart_count, larger_count):
    (state, results), (later_state, later_results) = run_on_siblings(restart_count), run_on_siblings(larger_count)
    assert later_results[:restart_count] == results
    assert later_state.objective >= state.objective
    final_objectives = [result.final_objective for result in later_results if result.final_objective is not None]
    assert later_state.objective == max(final_objectives)


def test_results_do_not_depend_on_the_number_of_workers():
    (state, results), (parallel_state, parallel_results) = run_on_siblings(8), run_on_siblings(8, job_count=2)
    assert parallel_results == results
    np.testing.assert_array_equal(parallel_state.parameters.tree.profiles, state.parameters.tree.profiles)
    np.testing.assert_array_equal(parallel_state.posterior.log_likelihood, state.posterior.log_likelihood)
