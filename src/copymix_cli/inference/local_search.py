"""Greedy local search: iterations of every move, until the tree stops changing. Axes: N cells, K nodes, W windows."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.e_step import add_snv_evidence, compute_node_posterior, decode_private_events
from copymix_cli.inference.inheritance import lift_haplotype_changes
from copymix_cli.inference.proposals import NodeProposal, propose_node_update
from copymix_cli.inference.pruning import prune_nodes
from copymix_cli.inference.topology import add_ancestors, optimize_parents
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.m_step import update_shared_parameters
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior, compute_objective
from copymix_cli.model.tree import BranchPriors, Tree
from copymix_cli.runtime.executor import Executor

type NeighbourhoodKey = tuple[int, int, int]
"""Hashes of the profiles of a node, of its parent, and of its children."""


@dataclass(frozen=True)
class SearchState:
    """A tree with its posterior, and the history of the search that led to it."""

    parameters: ModelParameters
    posterior: NodePosterior
    min_leaf_cell_count: int  # pruning removes smaller leaves
    objective_trace: tuple[float, ...]  # nats, after each iteration
    converged_node_sizes: dict[NeighbourhoodKey, int] = field(default_factory=dict)  # nodes that no proposal improved
    stop_reason: str = "round limit"

    @property
    def objective(self) -> float:
        return self.objective_trace[-1]

    @property
    def node_count(self) -> int:
        return len(self.parameters.tree)


def run_local_search(
    data: WindowData, state: SearchState, executor: Executor, update_parameters: bool = True
) -> SearchState:
    """Iterate until the objective gains at most the tolerance and the node count is stable.

    The objective may decrease, because the override rules and the parameter updates do not maximise it. The result is
    the best state visited, so its trace ends with its maximum.
    """
    best, stop_reason = state, "round limit"
    min_gain = SEARCH.tolerance_nats_per_cell * min(len(data), SEARCH.max_tolerance_cell_count)
    for iteration in range(SEARCH.max_iterations):
        previous = state
        has_m_step = update_parameters and iteration in SEARCH.parameter_update_iterations
        state = run_iteration(data, state, executor, update_parameters=has_m_step)
        best = state if state.objective >= best.objective else best
        has_grown = state.node_count > (1 + SEARCH.node_count_tolerance) * previous.node_count
        if not (has_grown or state.objective - previous.objective > min_gain):
            stop_reason = "converged"
            break
    return replace(best, stop_reason=stop_reason)


def run_iteration(
    data: WindowData, state: SearchState, executor: Executor, update_parameters: bool, allow_split: bool = True
) -> SearchState:
    """Return the state after an optional M-step, a proposal for each node, new ancestors, an E-step and pruning."""
    parameters, posterior, scale = state.parameters, state.posterior, state.posterior.scale
    if update_parameters:
        private_events = decode_private_events(data, parameters, posterior, executor, count_transitions=True)
        parameters, scale = update_shared_parameters(data, parameters, posterior, private_events)
    tree, proposals, converged = _propose_all_nodes(data, replace(state, parameters=parameters), executor, allow_split)

    parents = np.array([node for node, proposal in proposals.items() for _ in proposal.child_fractions], int)
    child_profiles = np.vstack([tree.profiles[:0], *(proposal.child_profiles for proposal in proposals.values())])
    tree = tree.add_nodes(child_profiles, parents)
    if data.alleles:
        tree = lift_haplotype_changes(tree, data.alleles, posterior.labels, parameters)
    tree = add_ancestors(tree, parameters.hmm)
    ancestor_count = len(tree) - state.node_count - len(parents)
    child_fractions = np.concatenate([[], *(proposal.child_fractions for proposal in proposals.values())])
    ancestor_weights = np.full(ancestor_count, MODEL.weight_pseudocount / len(data))
    weights = np.r_[parameters.weights, parameters.weights[parents] * child_fractions, ancestor_weights]
    offset = posterior.log_likelihood_offset
    if offset is not None:
        child_offsets = [offset[parent] + proposals[parent].initial_log_odds for parent in parents]
        offset = np.vstack([offset, *child_offsets, *[offset.min(axis=0)] * ancestor_count])

    parameters = parameters.replace_tree(tree, weights)
    result = reassign_and_prune(data, parameters, scale, state.min_leaf_cell_count, executor, offset)
    trace = state.objective_trace + result.objective_trace
    return replace(result, objective_trace=trace, converged_node_sizes=converged)


def reassign_and_prune(
    data: WindowData,
    parameters: ModelParameters,
    scale: FloatArray,
    min_leaf_cell_count: int,
    executor: Executor,
    log_likelihood_offset: FloatArray | None = None,
) -> SearchState:
    """Return the state after optimising the parents, an E-step from the cells' `scale` [N], and pruning."""
    branches = BranchPriors.from_profiles(parameters.tree.profiles, parameters.hmm)
    parameters = replace(parameters, tree=optimize_parents(parameters.tree, branches, parameters.weights))
    posterior = compute_node_posterior(
        data, parameters, scale, log_likelihood_offset, executor
    ).update_mixture_weights()
    if data.snvs:
        posterior = add_snv_evidence(data.snvs, parameters, posterior)
    parameters, posterior, branches = prune_nodes(parameters, posterior, branches, min_leaf_cell_count)
    objective = compute_objective(
        parameters, posterior, branches.compute_tree_log_prior(parameters.tree.parent), data.snvs
    )
    return SearchState(parameters, posterior, min_leaf_cell_count, (objective,))


def add_candidate_nodes(parameters: ModelParameters, profiles: IntArray, cell_count: int) -> ModelParameters:
    """Return `parameters` with a child of the root for each of `profiles` [R, W], with the weight of one cell."""
    return replace(
        parameters,
        tree=parameters.tree.add_nodes(profiles, np.zeros(len(profiles), int)),
        weights=np.append(parameters.weights, np.full(len(profiles), 1 / cell_count)),
        tied_means=parameters.tied_means.add_profiles(parameters.hmm.genotypes, profiles),
    )


def _propose_all_nodes(
    data: WindowData, state: SearchState, executor: Executor, allow_split: bool
) -> tuple[Tree, dict[int, NodeProposal], dict[NeighbourhoodKey, int]]:
    """Return the tree with refitted profiles, the proposal of each visited node, and the nodes that have converged.

    A node is skipped if no proposal improved it before, and its neighbours and its size are still the same.
    """
    parameters, tree, sizes = state.parameters, state.parameters.tree, state.posterior.node_sizes.tolist()
    hashes = (tree.profiles @ parameters.hmm.hash_coefficients).tolist()
    keys = [
        (hashes[node], hashes[tree.parent[node]], sum(hashes[child] for child in tree.get_children(node)))
        for node in range(len(tree))
    ]
    previous_sizes = state.converged_node_sizes
    converged = {
        key: previous_sizes[key]
        for key, size in zip(keys, sizes, strict=True)
        if key in previous_sizes and abs(size - previous_sizes[key]) <= SEARCH.node_size_tolerance * size
    }
    depth_parity = tree.is_descendant.sum(axis=0) % 2
    heaviest_first = np.argsort(-parameters.weights, kind="stable").tolist()
    proposals: dict[int, NodeProposal] = {}
    for parity in range(2):  # so that no two nodes that change at the same time are adjacent
        nodes = [node for node in heaviest_first if keys[node] not in converged and depth_parity[node] == parity]
        propose = partial(propose_node_update, data, parameters, state.posterior, tree, allow_split=allow_split)
        profiles = tree.profiles.copy()
        for node, proposal in zip(nodes, executor.map_threads(propose, nodes), strict=True):
            if allow_split and not len(proposal.child_profiles) and (proposal.profile == profiles[node]).all():
                converged[keys[node]] = sizes[node]
            profiles[node], proposals[node] = proposal.profile, proposal
        tree = replace(tree, profiles=profiles)
    return tree, proposals, converged
