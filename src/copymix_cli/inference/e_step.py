"""The posterior of each cell's node and private events, with the parameters fixed.

Axes: N cells, W windows, K nodes, and F tie groups: sets of similar nodes that share emission means.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.overrides import (
    compress_snv_log_likelihood,
    compute_private_wgd_bonus,
    forbid_wgd_of_overdispersed_cells,
)
from copymix_cli.model.data import WindowData
from copymix_cli.model.emissions import PrivateEventPosterior, split_into_tasks
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.scale import compute_scale_free_distances, fit_robust_scales
from copymix_cli.model.snvs import SnvData
from copymix_cli.ploidy.constraints import compute_given_ploidy_log_likelihood
from copymix_cli.runtime.executor import Executor


def compute_node_posterior(
    data: WindowData,
    parameters: ModelParameters,
    initial_scale: FloatArray,
    log_likelihood_offset: FloatArray | None,
    executor: Executor,
    min_group_count: int = 1,
) -> NodePosterior:
    """Evaluate each cell on the nodes of the tie groups near it, and of at least `min_group_count` groups.

    A cell has one scale per group. It keeps its `initial_scale` [N] where that suits the group's nearest node.
    """
    profiles, means = parameters.tree.profiles, parameters.node_means
    distance, ploidy = compute_scale_free_distances(data, means), data.average_windows(means)
    groups = [np.flatnonzero(parameters.tie_groups == group) for group in np.unique(parameters.tie_groups)]
    is_evaluated = _select_nearby_groups(data, groups, distance, ploidy, initial_scale, min_group_count)
    log_likelihood, node_scales = np.full((2, len(profiles), len(data)), -np.inf, np.float32)
    models, max_copy_number = parameters.node_emission_models, parameters.hmm.genotypes.max_copy_number

    def evaluate_task(task: tuple[IntArray, IntArray]) -> None:
        nodes, rows = task
        scale = initial_scale[rows].astype(np.float32)
        nearest_node = nodes[distance[np.ix_(rows, nodes)].argmin(axis=1)]
        needs_fit = np.abs(np.log(ploidy[nearest_node] / scale)) > SEARCH.scale_tolerance / 2
        if needs_fit.any():
            fitted = fit_robust_scales(data, rows[needs_fit], means[nearest_node[needs_fit]], max_copy_number)
            is_unchanged = np.abs(np.log(fitted / scale[needs_fit])) < SEARCH.scale_tolerance
            scale[needs_fit] = np.where(is_unchanged, scale[needs_fit], fitted)
        log_likelihood[np.ix_(nodes, rows)] = models[nodes[0]].compute_log_likelihoods(
            data, rows, scale, profiles[nodes]
        )
        node_scales[np.ix_(nodes, rows)] = scale

    tasks = [
        (nodes, rows)
        for nodes, is_selected in zip(groups, is_evaluated, strict=True)
        for rows in split_into_tasks(np.flatnonzero(is_selected))
    ]
    executor.map_threads(evaluate_task, tasks)
    log_likelihood += compute_private_wgd_bonus(data, parameters, log_likelihood, node_scales)
    if data.given_ploidy is not None:
        log_likelihood += compute_given_ploidy_log_likelihood(data.given_ploidy, ploidy)
    is_skipped = np.isinf(log_likelihood)
    skipped_log_likelihood = log_likelihood.max(axis=0) - np.float32(SEARCH.unevaluated_penalty_nats)
    return NodePosterior(
        np.where(is_skipped, skipped_log_likelihood, log_likelihood),
        np.where(is_skipped, ploidy[:, None], node_scales),
        parameters.weights,
        log_likelihood_offset,
    )


def decode_private_events(
    data: WindowData,
    parameters: ModelParameters,
    posterior: NodePosterior,
    executor: Executor,
    count_transitions: bool = False,
) -> PrivateEventPosterior:
    """Run forward-backward on every cell, relative to its most probable node."""
    delta_states = np.empty(data.depth.shape, np.int8)
    models, profiles, scale = parameters.node_emission_models, parameters.tree.profiles, posterior.scale

    def decode_task(task: tuple[int, IntArray]) -> FloatArray:
        node, rows = task
        events = models[node].decode_private_events(data, rows, scale[rows], profiles[node], count_transitions)
        delta_states[rows] = events.delta_states
        return events.transition_counts

    tasks = [(node, rows) for node, members in enumerate(posterior.node_members) for rows in split_into_tasks(members)]
    return PrivateEventPosterior(delta_states, np.sum(executor.map_threads(decode_task, tasks), axis=0))


def compute_snv_offset(snvs: SnvData, parameters: ModelParameters, labels: IntArray) -> FloatArray:
    """Return the [K, N] log-likelihood that SNVs add, with mutations inferred from the cells' `labels` [N]."""
    snv_posterior = snvs.compute_posterior(parameters.snv_carrier_sets, labels)
    return compress_snv_log_likelihood(snv_posterior.compute_leave_one_out_log_likelihood())


def add_snv_evidence(snvs: SnvData, parameters: ModelParameters, posterior: NodePosterior) -> NodePosterior:
    """Return the posterior after alternating updates of the mutations, the cells' nodes and the weights."""
    for _ in range(SEARCH.snv_iterations):
        labels = posterior.labels
        offset = compute_snv_offset(snvs, parameters, labels)
        posterior = replace(posterior, log_likelihood_offset=offset).update_mixture_weights()
        if (posterior.labels == labels).all():
            break
    return posterior


def _select_nearby_groups(
    data: WindowData,
    groups: Sequence[IntArray],
    distance: FloatArray,
    ploidy: FloatArray,
    scale: FloatArray,
    min_group_count: int,
) -> BoolArray:
    """Return the [F, N] mask of tie groups to evaluate, from each node's `distance` [N, K] and `ploidy` [K]."""
    group_distance = np.array([distance[:, nodes].min(axis=1) for nodes in groups])
    group_ploidy = np.array([ploidy[nodes].mean() for nodes in groups])
    group_distance = forbid_wgd_of_overdispersed_cells(data, group_distance, group_ploidy, scale)
    ascending = np.sort(group_distance, axis=0)
    max_distance = np.maximum(SEARCH.max_distance_ratio * np.abs(ascending[0]), ascending[:min_group_count][-1])
    return (group_distance <= max_distance) & np.isfinite(group_distance)
