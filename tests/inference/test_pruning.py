"""Tests of node removal. Its loss is compared with the objective recomputed on the smaller tree."""

from dataclasses import replace

import numpy as np
import pytest
from engine_factories import (
    DIPLOID,
    HMM,
    SUBCLONE,
    TUMOUR,
    assert_same_profiles,
    make_parameters,
    make_posterior,
    make_profile,
    recompute_objective,
)

from copymix_cli.inference.pruning import PruningState, compute_node_evidence, prune_nodes
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.tree import BranchPriors

SIBLING = make_profile((145, 155, 3), (165, 175, 1), base=TUMOUR)


def run_pruning(parameters, posterior):
    return prune_nodes(parameters, posterior, BranchPriors.from_profiles(parameters.tree.profiles, HMM), 2)[:2]


def compute_removal_loss(parameters, posterior, node, new_parent):
    """Return the least fall of the objective over all merge targets. `new_parent` indexes the remaining nodes."""
    is_kept, objectives = np.arange(len(parameters.tree)) != node, []
    for extra_weight in np.eye(is_kept.sum()) * parameters.weights[node]:
        weights = parameters.weights[is_kept] + extra_weight
        remaining = NodePosterior(posterior.log_likelihood[is_kept], posterior.node_scales[is_kept], weights)
        objectives.append(
            recompute_objective(make_parameters(parameters.tree.profiles[is_kept], new_parent), remaining)
        )
    return recompute_objective(parameters, posterior) - max(objectives)


@pytest.mark.parametrize("node", [1, 2, 3])
def test_evidence_matches_the_recomputed_objective(node):
    sizes, grandchild = [10, 30, 20, 8], make_profile((145, 155, 3), (165, 175, 1), base=SUBCLONE)
    parameters = make_parameters([DIPLOID, TUMOUR, SUBCLONE, grandchild], [0, 0, 1, 2], sizes)
    posterior = make_posterior(parameters, np.repeat(range(4), sizes), margin=15)
    posterior.window_log_likelihood[...] *= np.random.default_rng(0).uniform(0.8, 2, (4, sum(sizes)))
    evidence = compute_node_evidence(parameters, posterior)
    assert evidence[0] == np.inf
    assert evidence[node] == pytest.approx(compute_removal_loss(parameters, posterior, node, [0, 0, 1]), abs=0.1)


def test_child_replaces_a_removed_ancestor_if_its_sibling_descends_from_it():
    grandchild = make_profile((145, 155, 3), base=SUBCLONE)
    parameters = make_parameters([DIPLOID, TUMOUR, SUBCLONE, grandchild], [0, 0, 1, 1], [10, 0.1, 10, 10])
    pruned, _ = run_pruning(parameters, make_posterior(parameters, np.repeat([0, 2, 3], 10)))
    assert pruned.tree.parent.tolist() == [0, 0, 1]


def test_ancestor_without_cells_is_kept_if_it_saves_its_children_the_shared_events():
    parameters = make_parameters([DIPLOID, TUMOUR, SUBCLONE, SIBLING], [0, 0, 1, 1], [10, 0.1, 10, 10])
    pruned, _ = run_pruning(parameters, make_posterior(parameters, np.repeat([0, 2, 3], 10)))
    assert pruned.tree.parent.tolist() == [0, 0, 1, 1]


def test_one_of_two_duplicate_nodes_is_kept_with_the_weight_of_both():
    parameters = make_parameters([DIPLOID, TUMOUR, TUMOUR], weights=[10, 15, 15])
    posterior = make_posterior(parameters, np.repeat([0, 1], [10, 30]))
    posterior.window_log_likelihood[2] = posterior.window_log_likelihood[1]
    pruned, posterior = run_pruning(parameters, posterior)
    assert_same_profiles(pruned.tree.profiles, [DIPLOID, TUMOUR])
    assert posterior.node_sizes.tolist() == [10, 30]
    assert pruned.weights == pytest.approx([0.25, 0.75], abs=0.01)


def test_weaker_of_two_redundant_nodes_is_removed_first():
    parameters = make_parameters([DIPLOID, SUBCLONE, TUMOUR], weights=[10, 15, 15])
    posterior = make_posterior(parameters, np.repeat([0, 1], [10, 30]))
    posterior.window_log_likelihood[2] = posterior.window_log_likelihood[1]
    assert_same_profiles(run_pruning(parameters, posterior)[0].tree.profiles, [DIPLOID, TUMOUR])


def test_leave_one_out_snv_evidence_counts_half_as_much_as_depth():
    parameters = make_parameters([DIPLOID, TUMOUR])
    labels = np.repeat([0, 1], 20)
    posterior = make_posterior(parameters, labels, margin=20)
    with_snvs = replace(posterior, log_likelihood_offset=make_posterior(parameters, labels, margin=10).log_likelihood)
    expected = compute_node_evidence(parameters, make_posterior(parameters, labels, margin=25))[1]
    assert compute_node_evidence(parameters, with_snvs)[1] == pytest.approx(expected, abs=0.01)


def test_evidence_after_a_removal_is_that_of_the_smaller_tree():
    parameters = make_parameters([DIPLOID, TUMOUR, SUBCLONE, SIBLING], [0, 0, 1, 1])
    posterior = make_posterior(parameters, np.repeat(range(4), 20), margin=3)
    state = PruningState(parameters, posterior, BranchPriors.from_profiles(parameters.tree.profiles, HMM), 0)
    state.apply_removal(state.plan_removal(3))
    smaller = make_parameters(parameters.tree.profiles[:3], [0, 0, 1], state.weights[:3])
    remaining = NodePosterior(posterior.log_likelihood[:3], posterior.node_scales[:3], smaller.weights)
    assert state.plan_removal(2).node_loss == pytest.approx(
        compute_removal_loss(smaller, remaining, 2, [0, 0]), abs=0.1
    )
