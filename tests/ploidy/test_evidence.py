"""Tests of each source of evidence on ploidy, in cohorts where the other sources are uninformative."""

import numpy as np
import pytest
from cohorts import assert_calls_match, get_cells, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

TRUNK_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS)
TRIPLOID_PROFILE = GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3)
POST_WGD_EVENTS = {"2": 5, "4q": 3, "6p": 5, "9": 3, "11p": 3, "12q": 5, "15": 3, "18": 3}
TETRAPLOID_PROFILE = GENOME_5MB.make_profile(
    {region: 2 * copies for region, copies in TUMOUR_EVENTS.items()}, POST_WGD_EVENTS, base=4
)


def simulate_correlated_bias(cell_count, log_bias_sd):
    """Return [`cell_count`, bins] multiplicative bias that differs between cells and is correlated over 8 bins."""
    rng = np.random.default_rng(0)
    return np.exp([GENOME_5MB.simulate_correlated_noise(rng, log_bias_sd, 8) for _ in range(cell_count)])


@pytest.mark.parametrize("cell_count", [1, 20])
@pytest.mark.parametrize(
    "profile", [TRUNK_PROFILE, TRIPLOID_PROFILE, TETRAPLOID_PROFILE], ids=["diploid", "triploid", "tetraploid"]
)
def test_integer_fit_determines_ploidy_even_of_a_single_cell(profile, cell_count):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(profile, cell_count)}, diploid_read_count=500_000)
    assert_calls_match(get_clone_states(run_fit(frame), "a"), profile, max_mismatch_count=2)


@pytest.mark.parametrize("profile", [TRUNK_PROFILE, 2 * TRUNK_PROFILE], ids=["diploid", "doubled"])
def test_private_event_sizes_determine_wgd(profile):
    cells = GENOME_5MB.simulate_private_events(profile, 40, event_count=2)
    result = run_fit(GENOME_5MB.simulate_count_table({"a": cells}))
    assert_calls_match(get_clone_states(result, "a"), profile)
    assert not get_clone(result, "a").doubling_undecided


def test_wgd_is_undecided_if_only_the_prior_opposes_it():
    trisomic_table = GENOME_5MB.simulate_count_table({"a": repeat_profile(GENOME_5MB.make_profile({"7": 3}), 20)})
    trisomic_clone = get_clone(run_fit(trisomic_table), "a")
    assert trisomic_clone.doubling_undecided
    assert trisomic_clone.runner_up_ploidy == pytest.approx(2 * trisomic_clone.ploidy, rel=0.03)
    tetraploid_table = GENOME_5MB.simulate_count_table({"a": repeat_profile(TETRAPLOID_PROFILE, 20)})
    assert not get_clone(run_fit(tetraploid_table), "a").doubling_undecided


def test_clone_with_only_even_states_takes_ploidy_of_relative_with_odd_states():
    even_profile = 2 * GENOME_5MB.make_profile(TUMOUR_EVENTS, {"16": 1, "19": 3})
    odd_profile = np.where(TETRAPLOID_PROFILE % 2, TETRAPLOID_PROFILE, even_profile)
    groups = {"e": repeat_profile(even_profile, 15)}
    assert get_clone(run_fit(GENOME_5MB.simulate_count_table(groups)), "e").ploidy < 2.5
    groups["o"] = GENOME_5MB.simulate_private_events(odd_profile, 30, event_count=2)
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "o"), odd_profile)
    assert_calls_match(get_clone_states(result, "e"), even_profile)


def test_wgd_does_not_propagate_to_relative_with_diploid_event_sizes():
    groups = {
        "a": GENOME_5MB.simulate_private_events(TRUNK_PROFILE, 30, event_count=2),
        "d": GENOME_5MB.simulate_private_events(TETRAPLOID_PROFILE, 30, event_count=2, seed=1),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "a"), TRUNK_PROFILE)
    assert_calls_match(get_clone_states(result, "d"), TETRAPLOID_PROFILE)


def test_polyploid_tumour_with_many_private_events_is_separated_from_normal_cells():
    tumour_profile = GENOME_5MB.make_profile({"4": 3, "9p": 2, "15": 5}, base=4)
    groups = {
        "t": GENOME_5MB.simulate_private_events(tumour_profile, 60, event_count=8),
        "n": repeat_profile(GENOME_5MB.make_profile(), 30),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "t"), tumour_profile)
    assert (get_clone(result, "n").normal, get_clone(result, "n").cells) == (True, 30)


@pytest.mark.parametrize("ploidy_range", [None, (1, 6), (1.9, 3.2)])
def test_flat_genome_is_diploid_in_any_range_that_includes_two(ploidy_range):
    frame = GENOME_5MB.simulate_count_table({"n": GENOME_5MB.make_profile() * simulate_correlated_bias(30, 0.1)})
    assert run_fit(frame, ploidy=ploidy_range).clones[["ploidy", "normal"]].to_numpy().tolist() == [[2, True]]


def test_cells_with_correlated_bias_are_not_assigned_to_doubled_relative():
    """The states of a doubled profile are closer in relative depth, so they can fit bias as events."""
    doubled_profile = 2 * TRUNK_PROFILE + GENOME_5MB.make_profile({"9": -1}, base=0)
    groups = {
        "a": GENOME_5MB.simulate_private_events(TRUNK_PROFILE, 30, event_count=2),
        "d": GENOME_5MB.simulate_private_events(doubled_profile, 30, event_count=2, seed=1),
        "w": TRUNK_PROFILE * simulate_correlated_bias(20, 0.12),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_clone(result, "d").ploidy > 3.5
    assert set(get_cells(result, "w").nearest_clone) == {get_clone(result, "a").name}


def test_event_sizes_between_two_clones_determine_wgd():
    deltas = {"2:30-100": 1, "4:60-130": -1, "6:70-140": 1, "11:60-130": -1}
    parent_profile = 2 * TRUNK_PROFILE
    child_profile = parent_profile + GENOME_5MB.make_profile(deltas, base=0)
    groups = {"a": repeat_profile(parent_profile, 30), "b": repeat_profile(child_profile, 10)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "a"), parent_profile)
    assert_calls_match(get_clone_states(result, "b"), child_profile)


def test_events_of_diploid_clone_count_as_two_copies_relative_to_doubled_sibling():
    diploid_deltas = {"18:25-65": 1, "2:150-190": -1, "3:120-160": 1, "4:140-180": -1}
    post_wgd_deltas = {"2:30-70": 1, "4:60-100": -1, "6:70-110": 1, "11:60-100": -1, "9:80-120": 1, "12:50-90": -1}
    diploid_profile = TRUNK_PROFILE + GENOME_5MB.make_profile(diploid_deltas, base=0)
    doubled_profile = 2 * TRUNK_PROFILE + GENOME_5MB.make_profile(post_wgd_deltas, base=0)
    groups = {"a": repeat_profile(diploid_profile, 20), "d": repeat_profile(doubled_profile, 20)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "a"), diploid_profile)
    assert_calls_match(get_clone_states(result, "d"), doubled_profile)
