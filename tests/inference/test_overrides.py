"""Tests of every rule by which the search departs from its objective, each with cases on both sides."""

import numpy as np
import pytest
from engine_factories import DIPLOID, HMM, SUBCLONE, TUMOUR, make_data, make_parameters, make_profile

from copymix_cli.inference.overrides import (
    NodeRemoval,
    compress_snv_log_likelihood,
    compute_private_wgd_bonus,
    forbid_wgd_of_overdispersed_cells,
    is_single_cell_leaf,
    override_removal_loss,
)
from copymix_cli.model.config import MODEL
from copymix_cli.model.tree import BranchPriors

LOSS = 50.0  # nats that the objective loses without the node
CHROMOSOME_GAIN = make_profile((100, 120, 3), base=TUMOUR)


def override_loss(profile, reference=TUMOUR, weight_ratio=1.0, min_leaf_cell_count=2, snv_gain=None, **fields):
    """Return the evidence for node 2, which has `profile`. Its merge target has `reference`, or is the root."""
    parameters = make_parameters([DIPLOID, reference, profile, SUBCLONE], [0, 0, 1, 1], [1, 1, weight_ratio, 1])
    fields = {"merge_target": 1, "expected_cell_count": 10, "node_loss": LOSS, "children_loss": 0.0} | fields
    fields |= {"children": np.array(fields.get("children", []), int), "likelihood_loss": fields["node_loss"] + 30}
    removal = NodeRemoval(node=2, new_parent=parameters.tree.parent, rows=np.array([0]), **fields)
    log_prior = BranchPriors.from_profiles(parameters.tree.profiles, HMM).log_prior
    snv_log_likelihood = None if snv_gain is None else np.array([[0, 0], [0, 0], [snv_gain, -1000], [0, 0]])
    return override_removal_loss(
        removal, parameters, parameters.weights, log_prior, snv_log_likelihood, min_leaf_cell_count
    )


def compute_wgd_bonus(copies, profiles):
    """Return the [K] log-likelihood and bonus of one cell, with each node evaluated at its own ploidy."""
    data, parameters = make_data([copies], sd=0.05, seed=None), make_parameters(profiles)
    scales, model = parameters.node_means.mean(axis=1, keepdims=True), parameters.integer_emission_model
    log_likelihood = np.vstack(
        [model.compute_log_likelihoods(data, np.array([0]), scales[k], profiles[k][None]) for k in range(len(scales))]
    )
    return log_likelihood[:, 0], compute_private_wgd_bonus(data, parameters, log_likelihood, scales)[:, 0]


@pytest.mark.parametrize(
    ("poisson_fraction", "group_ploidy", "expected"),
    [(0.2, [1, 2, 2.5, 4], [0, 0, 0, 1]), (0.9, [1, 2, 2.5, 4], [0, 0, 0, 0]), (0.2, [4, 6], [0, 0])],
)
def test_wgd_is_forbidden_only_for_an_overdispersed_cell_with_a_group_at_its_scale(
    poisson_fraction, group_ploidy, expected
):
    data = make_data([DIPLOID])
    data.poisson_variance[:] = poisson_fraction * data.unit_variance
    distance = np.ones((len(group_ploidy), 1))
    result = forbid_wgd_of_overdispersed_cells(data, distance, np.array(group_ploidy), np.array([2.0]))
    assert np.isinf(result[:, 0]).tolist() == expected


def test_private_wgd_brings_a_diploid_node_within_one_wgd_penalty_of_its_double():
    copies = make_profile((100, 120, 5), (140, 160, 3), base=2 * TUMOUR)
    log_likelihood, bonus = compute_wgd_bonus(copies, [DIPLOID, TUMOUR, 2 * TUMOUR])
    assert log_likelihood[2] - log_likelihood[1] > 3 * MODEL.wgd_penalty_nats
    assert 1 < log_likelihood[2] - (log_likelihood + bonus)[1] < MODEL.wgd_penalty_nats - 1
    assert bonus[2] == 0


def test_private_wgd_bonus_is_zero_if_the_best_node_has_the_same_ploidy():
    copies = make_profile((100, 120, 5), (140, 160, 3), base=2 * TUMOUR)
    assert not compute_wgd_bonus(copies, [DIPLOID, TUMOUR])[1].any()


def test_private_wgd_bonus_is_never_negative():
    assert not compute_wgd_bonus(TUMOUR, [DIPLOID, 2 * TUMOUR])[1].any()


def test_snv_compression_keeps_small_differences_and_shrinks_large_ones():
    best, doubtful, distant, most_distant = compress_snv_log_likelihood(np.array([[70.0], [69], [-930], [-1930]]))[:, 0]
    assert (best, doubtful) == pytest.approx((0, -1), abs=0.1)
    assert -100 < most_distant < distant < -20


def test_single_cell_leaf_has_exactly_one_cell_and_no_child():
    assert [is_single_cell_leaf(*counts) for counts in [(1, 0), (1, 1), (2, 0), (0, 0)]] == [True, False, False, False]


@pytest.mark.parametrize("node_loss", [-5, LOSS])
def test_loss_is_unchanged_if_no_rule_applies(node_loss):
    assert override_loss(SUBCLONE, node_loss=node_loss, children=[3], children_loss=2) == node_loss + 2


@pytest.mark.parametrize(("cell_count", "children", "expected"), [(1.2, [], 0), (1.8, [], LOSS), (1.2, [3], LOSS)])
def test_leaf_below_the_minimum_size_is_removed(cell_count, children, expected):
    assert override_loss(SUBCLONE, expected_cell_count=cell_count, children=children) == expected


@pytest.mark.parametrize(
    ("profile", "options", "is_kept"),
    [
        (make_profile((100, 200, 3), base=TUMOUR), {}, True),
        (make_profile((100, 200, 3), base=TUMOUR), {"min_leaf_cell_count": 2, "expected_cell_count": 2}, False),
        (make_profile((100, 200, 3), base=TUMOUR), {"expected_cell_count": 0.1, "children": [3]}, False),
        (SUBCLONE, {}, False),
        (make_profile((5, 15, 3)), {"merge_target": 0}, True),
        (make_profile((5, 7, 3)), {"merge_target": 0}, False),
    ],
)
def test_distant_single_cell_is_kept_if_leaves_may_have_one_cell(profile, options, is_kept):
    options = {"min_leaf_cell_count": 1, "expected_cell_count": 1, "node_loss": -20} | options
    assert (override_loss(profile, **options) > 0) == is_kept


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([(15, 16, 3)], 0),
        ([(15, 16, 3), (25, 26, 2)], 0),
        ([(15, 16, 4)], 0),  # not between its neighbours
        ([(110, 111, 3)], 0),  # far from any breakpoint
        ([(119, 120, 3), (120, 121, 2)], 0),  # adjacent, but on two contigs
        ([(15, 17, 3)], LOSS),  # two adjacent windows
        ([(110, 112, 3)], LOSS),  # a focal event
    ],
)
def test_node_that_differs_only_in_single_windows_is_removed(events, expected):
    reference = make_profile((120, 140, 3), base=TUMOUR)
    assert override_loss(make_profile(*events, base=reference), reference) == expected


@pytest.mark.parametrize(
    ("profile", "weight_ratio", "expected"),
    [(CHROMOSOME_GAIN, 0.2, 0), (CHROMOSOME_GAIN, 0.5, LOSS), (make_profile((105, 115, 3), base=TUMOUR), 0.2, LOSS)],
)
def test_node_is_removed_if_recurrence_of_its_events_explains_its_weight(profile, weight_ratio, expected):
    assert override_loss(profile, weight_ratio=weight_ratio) == expected


def test_recurrence_does_not_apply_if_leaves_may_have_one_cell():
    assert override_loss(CHROMOSOME_GAIN, weight_ratio=0.01, min_leaf_cell_count=1) == LOSS


@pytest.mark.parametrize(("children_loss", "is_kept"), [(20, False), (40, True)])
def test_recurrent_node_is_kept_only_if_it_repays_its_cost_as_an_ancestor(children_loss, is_kept):
    evidence = override_loss(CHROMOSOME_GAIN, weight_ratio=0.01, children=[3], children_loss=children_loss)
    assert (evidence > 0) == is_kept


def test_recurrent_node_whose_only_child_is_its_merge_target_is_removed():
    assert override_loss(CHROMOSOME_GAIN, weight_ratio=0.01, children=[1], children_loss=100) == 0


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([(110, 120, 4)], 0),
        ([(100, 110, 1)], 0),
        ([(113, 120, 4)], LOSS),  # a new breakpoint
        ([(110, 120, 5)], LOSS),  # two copies
        ([(110, 116, 4)], LOSS),  # ends before the telomere
        ([(5, 15, 4)], LOSS),  # between two breakpoints
        ([(110, 120, 4), (150, 160, 3)], LOSS),
    ],
)
def test_missegregation_of_a_derivative_chromosome_counts_as_recurrent(events, expected):
    reference = make_profile((110, 120, 3), base=TUMOUR)
    assert override_loss(make_profile(*events, base=reference), reference, weight_ratio=0.15) == expected


@pytest.mark.parametrize("profile", [CHROMOSOME_GAIN, make_profile((15, 16, 3), base=TUMOUR)])
@pytest.mark.parametrize(("snv_gain", "expected"), [(15, 0), (40, LOSS)])
def test_snv_evidence_exempts_a_node_from_the_rules_on_depth(profile, snv_gain, expected):
    assert override_loss(profile, weight_ratio=0.01, snv_gain=snv_gain) == expected
