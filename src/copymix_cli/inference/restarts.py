"""Independent starts of the search, which compete in rounds of growing cost. Axes: N cells, W windows.

A start advances if it beats every earlier start of its round. That depends on no later start, so further restarts can
only add finalists, and the best final objective never falls. About log(n) of n starts advance in each round.
"""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.initialization import decode_cluster_profile
from copymix_cli.inference.k_means import embed_cells, run_k_means
from copymix_cli.inference.local_search import (
    SearchState,
    add_candidate_nodes,
    reassign_and_prune,
    run_iteration,
    run_local_search,
)
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.tree import ROOT, Tree
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class RestartResult:
    objective: float  # nats, in the first round
    node_count: int  # after that round, without the root
    final_objective: float | None = None  # nats, on all cells; only a finalist has one


@dataclass(frozen=True)
class SearchProblem:
    """What all starts share: the cells with their calibrated noise, bias and scale, and the first start."""

    data: WindowData
    scale: FloatArray  # [N]
    labels: IntArray  # the node in `parameters` of each cell but the outliers, which come last
    parameters: ModelParameters
    outlier_profiles: IntArray  # [any, W] that every finalist is offered as nodes
    min_leaf_cell_count: int


@dataclass(frozen=True)
class _Competition:
    problem: SearchProblem
    seed: int
    embedding: FloatArray  # [labelled cells, components]
    shuffled_cells: IntArray  # [N]; a round before the final takes the first of them


def run_restarts(
    problem: SearchProblem, restart_count: int, seed: int, executor: Executor
) -> tuple[SearchState, list[RestartResult]]:
    """Return the best finalist's state, and the result of each start. Every round runs in the process pool."""
    data = problem.data
    shuffled_cells = np.random.default_rng(seed).permutation(len(data))
    competition = _Competition(
        problem, seed, embed_cells(data.depth[: len(problem.labels)], data.exposure), shuffled_cells
    )
    results = list(executor.map_processes(_run_first_round, competition, range(restart_count), "Restarts"))
    # Start 0 has already had an iteration, so it sets no record in the first round.
    starts = [0, *_select_records(list(range(1, restart_count)), [result.objective for result in results[1:]])]
    if len(starts) > 1:
        starts = _select_records(
            starts, list(executor.map_processes(_run_second_round, competition, starts, "Best restarts"))
        )
    finalists = list(executor.map_processes(_run_final_round, competition, starts, "Searching"))
    for start, state in zip(starts, finalists, strict=True):
        results[start] = replace(results[start], final_objective=state.objective)
    return max(finalists, key=lambda state: state.objective), results


def _select_records(starts: list[int], objectives: list[float]) -> list[int]:
    """Return the first of `starts`, and each whose objective is above that of all before it."""
    best_before = np.maximum.accumulate([-np.inf, *objectives])[:-1] + SEARCH.min_restart_gain_nats
    return [start for start, is_record in zip(starts, objectives > best_before, strict=True) if is_record]


def _run_first_round(competition: _Competition, start: int) -> RestartResult:
    state = _evaluate_start(competition, start, SEARCH.first_round_cell_count)[1]
    return RestartResult(state.objective, state.node_count - 1)


def _run_second_round(competition: _Competition, start: int) -> float:
    sample, state = _evaluate_start(competition, start, SEARCH.second_round_cell_count)
    return run_iteration(sample, state, Executor(), update_parameters=False).objective


def _run_final_round(competition: _Competition, start: int) -> SearchState:
    problem = competition.problem
    parameters = add_candidate_nodes(_build_start(competition, start), problem.outlier_profiles, len(problem.data))
    state = reassign_and_prune(problem.data, parameters, problem.scale, problem.min_leaf_cell_count, Executor())
    return run_local_search(problem.data, state, Executor())


def _evaluate_start(competition: _Competition, start: int, cell_count: int) -> tuple[WindowData, SearchState]:
    """Return a sample of `cell_count` cells, and the state of the start on it."""
    problem, rows = competition.problem, np.sort(competition.shuffled_cells[:cell_count])
    sample, parameters = problem.data.drop_snvs()[rows], _build_start(competition, start)
    return sample, reassign_and_prune(sample, parameters, problem.scale[rows], problem.min_leaf_cell_count, Executor())


def _build_start(competition: _Competition, start: int) -> ModelParameters:
    """Return the calibrated tree for start 0. Any other has only a node for each cluster of a random k-means."""
    problem, parameters = competition.problem, competition.problem.parameters
    if not start:
        return parameters
    rng = np.random.default_rng([competition.seed, start])
    cluster_count = int(rng.integers(SEARCH.initial_cluster_count // 2, SEARCH.initial_cluster_count + 1))
    labels = run_k_means(competition.embedding, cluster_count, rng)
    profiles = [parameters.tree.profiles[ROOT]]
    for label in range(labels.max() + 1):
        node = np.bincount(problem.labels[labels == label]).argmax()  # gives the scale, which ploidy has fixed
        rows = rng.permutation(np.flatnonzero((labels == label) & (problem.labels == node)))[
            : SEARCH.restart_cluster_cell_count
        ]
        model, reference = parameters.node_emission_models[node], parameters.tree.profiles[node]
        profiles.append(decode_cluster_profile(problem.data, model, rows, problem.scale[rows], reference))
    distinct_profiles = np.array(list({profile.tobytes(): profile for profile in profiles}.values()))
    return parameters.replace_tree(
        Tree.from_profiles(distinct_profiles), np.full(len(distinct_profiles), 1 / len(distinct_profiles))
    )
