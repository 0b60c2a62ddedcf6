"""Tests that shared events create a subclone, and that private events, recurrent events and bias do not."""

from itertools import combinations, product

import numpy as np
import pytest
from cohorts import (
    PROFILE_A,
    assert_calls_match,
    get_cells,
    get_clone,
    get_clone_states,
    get_subclone_states,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
)
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS
from sklearn.metrics import adjusted_rand_score

TRUNK_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS)
CHILD_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"14:40-80": 3})
GRANDCHILD_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"14:40-80": 3, "16:50-85": 1})


def fit_subclones(frame, **options):
    """Return the fit of `frame` without single-cell calls, which take time and follow the subclones."""
    return run_fit(frame, per_cell=False, **options)


def get_subclone_name(result, group_name):
    """Return the subclone of the group, whose cells must all be in one."""
    (subclone,) = get_cells(result, group_name).subclone.unique()
    return subclone


@pytest.fixture(scope="module")
def nested_table():
    """Return the counts of a trunk "t", its child "b" and its grandchild "w", with two private events per cell."""
    nodes = [("t", TRUNK_PROFILE, 60), ("b", CHILD_PROFILE, 14), ("w", GRANDCHILD_PROFILE, 8)]
    groups = {
        name: GENOME_5MB.simulate_private_events(profile, cell_count, event_count=2, seed=cell_count)
        for name, profile, cell_count in nodes
    }
    return GENOME_5MB.simulate_count_table(groups)


@pytest.fixture(scope="module")
def nested_fit(nested_table):
    return run_fit(nested_table, min_difference=0.1)


@pytest.mark.parametrize("diploid_read_count", [30_000, 500_000])
def test_private_events_create_no_subclone(diploid_read_count):
    cells = GENOME_5MB.simulate_private_events(TRUNK_PROFILE, 150, event_count=4)
    result = fit_subclones(GENOME_5MB.simulate_count_table({"a": cells}, diploid_read_count))
    assert result.subclones[["subclone", "cells"]].to_numpy().tolist() == [["C1", 150]]
    assert_calls_match(get_clone_states(result, "a"), TRUNK_PROFILE)


@pytest.mark.parametrize("is_build_known", [True, False])
def test_recurrent_chromosome_and_arm_events_create_no_subclone(is_build_known):
    rng, cell_profiles = np.random.default_rng(0), repeat_profile(TRUNK_PROFILE, 250)
    regions = [f"{number}{arm}" for number in (2, 4, 6, 7, 9, 11, 12, 16, 18, 19) for arm in ("", "", "p", "q")]
    for profile in cell_profiles:
        for region in rng.choice(regions, rng.poisson(1)):
            profile[GENOME_5MB.get_region_mask(region)] = rng.choice([1, 3])
    frame = GENOME_5MB.simulate_count_table({"a": cell_profiles})
    if not is_build_known:
        frame = frame.assign(chr="contig" + frame.chr).query("chr != 'contigY'")
    assert fit_subclones(frame).subclones.subclone.tolist() == ["C1"]


def test_nested_subclones_have_dotted_names_and_cumulative_cell_counts(nested_fit):
    assert [get_subclone_name(nested_fit, name) for name in "tbw"] == ["C1", "C1.1", "C1.1.1"]
    assert nested_fit.subclones[["subclone", "clone", "parent", "cells"]].fillna("").to_numpy().tolist() == [
        ["C1", "C1", "", 82],
        ["C1.1", "C1", "C1", 22],
        ["C1.1.1", "C1", "C1.1", 8],
    ]
    assert (nested_fit.subclones.evidence > 20).all()


def test_subclone_segments_are_recovered_and_private_events_are_relative_to_them(nested_fit):
    for subclone, profile in {"C1": TRUNK_PROFILE, "C1.1": CHILD_PROFILE, "C1.1.1": GRANDCHILD_PROFILE}.items():
        assert_calls_match(get_subclone_states(nested_fit, subclone), profile)
    assert get_cells(nested_fit, "w").private_events.median() == 2


def test_subclone_with_one_short_event_has_lower_stability_than_its_clone(nested_fit):
    assert 0.3 < nested_fit.subclones.stability[1:].min() < nested_fit.subclones.stability[0] == 1


def test_clone_thresholds_change_clones_but_not_subclones(nested_table, nested_fit):
    low_thresholds = {"min_difference": 0.005, "min_cells": 5}
    for options, expected_sizes in [({}, [60, 14, 8]), ({"min_cells": 10}, [60, 22]), ({"max_clones": 2}, [60, 22])]:
        result = fit_subclones(nested_table, **low_thresholds | options)
        assert result.clones.cells.tolist() == expected_sizes
        assert adjusted_rand_score(result.cells.subclone, nested_fit.cells.subclone) == 1


def test_cells_ancestral_to_the_majority_keep_the_name_of_their_clone():
    groups = {"t": repeat_profile(TRUNK_PROFILE, 8), "b": repeat_profile(CHILD_PROFILE, 40)}
    result = fit_subclones(GENOME_5MB.simulate_count_table(groups))
    assert [get_subclone_name(result, name) for name in "bt"] == ["C1.1", "C1"]
    assert_calls_match(get_clone_states(result, "t"), CHILD_PROFILE)


def test_subclone_is_detected_below_the_single_cell_detection_limit():
    subclone_profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2:30-130": 3, "6:70-170": 1, "12:40-130": 3})
    groups = {"a": repeat_profile(TRUNK_PROFILE, 200), "b": repeat_profile(subclone_profile, 30)}
    cells = fit_subclones(GENOME_5MB.simulate_count_table(groups, diploid_read_count=3000)).cells
    assert adjusted_rand_score(cells.cell_id.str[0], cells.subclone.fillna("")) > 0.7


def test_cells_with_small_shared_loss_are_not_in_the_normal_clone():
    loss_profile = GENOME_5MB.make_profile({"4:60-80": 1})
    groups = {"n": repeat_profile(GENOME_5MB.make_profile(), 80), "c": repeat_profile(loss_profile, 6)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert (get_clone(result, "n").cells, get_clone(result, "n").normal) == (80, True)
    assert_calls_match(get_clone_states(result, "c"), loss_profile)


def test_normal_minority_is_separated_in_mosaic_trisomic_embryo():
    groups = {
        "a": repeat_profile(GENOME_5MB.make_profile({"21": 3}), 60),
        "n": repeat_profile(GENOME_5MB.make_profile(), 4),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert [get_clone(result, name).normal for name in "an"] == [False, True]
    assert result.cells.normal.sum() == 4


def test_forty_clones_are_recovered():
    rng, profiles = np.random.default_rng(0), [TRUNK_PROFILE]
    for index in range(1, 40):
        parent_profile = profiles[rng.integers(index)]
        profiles.extend(GENOME_5MB.simulate_private_events(parent_profile, 1, event_count=5, seed=index))
    names = map("".join, combinations("abcdefghij", 2))
    groups = {name: repeat_profile(profile, 6) for name, profile in zip(names, profiles, strict=False)}
    cells = fit_subclones(GENOME_5MB.simulate_count_table(groups)).cells
    assert adjusted_rand_score(cells.cell_id.str[:2], cells.clone.fillna("")) == 1


def test_bias_factor_creates_no_subclone_or_private_event():
    rng = np.random.default_rng(0)
    loadings = GENOME_5MB.simulate_correlated_noise(rng, 1, 6)
    bias = np.exp(np.outer(rng.uniform(-0.1, 0.1, 120), loadings))
    result = run_fit(GENOME_5MB.simulate_count_table({"a": TRUNK_PROFILE * bias}))
    assert (result.subclones.cells.tolist(), result.run["waves"]) == ([120], 1)
    assert result.cells.private_events.mean() < 0.2
    assert_calls_match(get_clone_states(result, "a"), TRUNK_PROFILE)


def test_chromosome_with_elevated_missegregation_rate_creates_no_subclone():
    cell_profiles = repeat_profile(TRUNK_PROFILE, 400)
    chromosomes = ["2", "4", "6", "7", "9", "11", "12", "14", "15", "16", "18", "19"]
    missegregations = [*product(chromosomes, [1, 3])] * 8 + [("7", 3)] * 24
    for profile, (chromosome, copies) in zip(cell_profiles, missegregations, strict=False):
        profile[GENOME_5MB.get_region_mask(chromosome)] = copies
    assert fit_subclones(GENOME_5MB.simulate_count_table({"a": cell_profiles})).subclones.cells.tolist() == [400]


def test_missegregation_of_derivative_chromosome_creates_no_subclone():
    rng = np.random.default_rng(0)
    cell_profiles = repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS, {"6:0-100": 3}), 300)
    for profile in cell_profiles[10:]:
        chromosome = str(rng.choice([2, 4, 7, 9, 11, 12, 14, 15, 16, 18]))
        profile[GENOME_5MB.get_region_mask(chromosome)] += rng.choice([-1, 1])
    cell_profiles[:10, GENOME_5MB.get_region_mask("6:0-100")] += 1
    assert fit_subclones(GENOME_5MB.simulate_count_table({"a": cell_profiles})).subclones.cells.tolist() == [300]


def test_sibling_subclones_are_joined_under_an_unsampled_ancestor():
    ancestor_events = TUMOUR_EVENTS | {"2:30-80": 3, "4:60-110": 1, "6:80-120": 3}
    groups = {
        "t": repeat_profile(TRUNK_PROFILE, 40),
        "l": repeat_profile(GENOME_5MB.make_profile(ancestor_events, {"7:70-110": 3, "9:80-120": 1}), 12),
        "r": repeat_profile(GENOME_5MB.make_profile(ancestor_events, {"11:60-100": 3, "12:50-90": 1}), 8),
    }
    result = fit_subclones(GENOME_5MB.simulate_count_table(groups), max_clones=1)
    assert [get_subclone_name(result, name) for name in "tlr"] == ["C1", "C1.1.1", "C1.1.2"]
    assert_calls_match(get_subclone_states(result, "C1.1"), GENOME_5MB.make_profile(ancestor_events))


def test_subclones_of_many_clones_are_detected_at_low_depth():
    subclone_deltas = GENOME_5MB.make_profile({"14": 1, "18": 1, "16": -1}, base=0)
    groups = {}
    for seed, name in enumerate("abcdefghijkl"):
        (ancestor_profile,) = GENOME_5MB.simulate_private_events(TRUNK_PROFILE, 1, event_count=12, seed=seed)
        (clone_profile,) = GENOME_5MB.simulate_private_events(ancestor_profile, 1, event_count=12, seed=100 + seed)
        groups[name] = repeat_profile(clone_profile, 20)
        groups[f"{name}x"] = repeat_profile(clone_profile + subclone_deltas, 12)
    cells = fit_subclones(GENOME_5MB.simulate_count_table(groups, diploid_read_count=6000)).cells
    assert adjusted_rand_score(cells.cell_id.str.rstrip("0123456789"), cells.subclone.fillna("")) > 0.9


def test_rare_subclone_and_rare_unrelated_clone_outside_the_search_sample_are_detected():
    """With 3,999 cells the search samples the even indices, so the rare cells are given odd ones."""
    cell_profiles = repeat_profile(PROFILE_A, 3999)
    cell_profiles[1:13:2] = make_profile((0, 30, 3), (130, 160, 1))
    cell_profiles[21:33:2] = make_profile((30, 60, 1), (120, 170, 4), (200, 240, 1))
    sortable_ids = [f"a{index:04}" for index in range(len(cell_profiles))]
    frame = simulate_count_table({"a": cell_profiles}).assign(cell_id=np.repeat(sortable_ids, len(PROFILE_A)))
    assert fit_subclones(frame).cells.subclone.value_counts().tolist() == [3987, 6, 6]


def test_autocorrelated_noise_is_not_called_as_private_events():
    rng = np.random.default_rng(0)
    noise = np.exp([GENOME_5MB.simulate_correlated_noise(rng, 0.12, 5) for _ in range(40)])
    result = run_fit(GENOME_5MB.simulate_count_table({"a": TRUNK_PROFILE * noise}))
    assert result.subclones.cells.tolist() == [40]
    assert result.cells.private_events.mean() < 1


def test_non_integer_windows_in_every_cell_create_no_subclone_or_private_event():
    events = {}
    for chromosome in 2, 4, 6, 7, 11:
        events |= {f"{chromosome}:30-35": 2.5, f"{chromosome}:35-80": 3, f"{chromosome}:80-85": 2.5}
    profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, events)
    result = run_fit(GENOME_5MB.simulate_count_table({"a": repeat_profile(profile, 200)}, diploid_read_count=1_000_000))
    assert result.subclones.cells.tolist() == [200]
    assert result.cells.private_events.mean() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_mid_window_breakpoints_do_not_split_clones(seed):
    profile_a, profile_b = TRUNK_PROFILE.copy(), GENOME_5MB.make_profile(TUMOUR_EVENTS, {"4": 1, "11": 3})
    for profile, region in (profile_a, "2:0-100"), (profile_a, "7:0-60"), (profile_b, "6:0-80"), (profile_b, "12:0-60"):
        bin_indices = np.flatnonzero(GENOME_5MB.get_region_mask(region))
        profile[bin_indices] = 3
        profile[bin_indices[-1]] = 2.5
    groups = {"a": repeat_profile(profile_a, 120), "b": repeat_profile(profile_b, 120)}
    result = fit_subclones(GENOME_5MB.simulate_count_table(groups, diploid_read_count=100_000, seed=seed))
    assert result.subclones.cells.tolist() == [120, 120]
