"""Tests that cell QC is relative to the good cells of each library, even if low-quality cells are the majority."""

import numpy as np
import pandas as pd
import pytest
from cohorts import assert_calls_match, get_cells, get_clone, get_clone_states, get_statuses, repeat_profile, run_fit
from human_cohorts import GENOME_1MB, GENOME_5MB, TUMOUR_EVENTS

CLONE_B_EVENTS = {"2": 3, "4q": 1, "6p": 4, "11": 1, "15": 3}
PROFILE_A = GENOME_5MB.make_profile(TUMOUR_EVENTS)
PROFILE_B = GENOME_5MB.make_profile(TUMOUR_EVENTS, CLONE_B_EVENTS)
PROFILES_1MB = {
    "a": GENOME_1MB.make_profile(TUMOUR_EVENTS),
    "b": GENOME_1MB.make_profile(TUMOUR_EVENTS, CLONE_B_EVENTS),
}
GC_Z_SCORE = (GENOME_1MB.gc - GENOME_1MB.gc.mean()) / GENOME_1MB.gc.std()


def simulate_overdispersed_cells(profile, cell_count, noise_cv, run_bin_count=1):
    """Return [`cell_count`, bins] copies of `profile`, times gamma noise that is constant over `run_bin_count` bins."""
    noise = np.random.default_rng(0).gamma(noise_cv**-2, noise_cv**2, (cell_count, len(profile)))
    return profile * np.repeat(noise, run_bin_count, axis=1)[:, : len(profile)]


def simulate_replication_timing(rng, gc_weight=0.6):
    """Return the timing of each 1 Mb bin, which is partly explained by GC. Higher values replicate earlier."""
    return GC_Z_SCORE * gc_weight + rng.normal(0, 0.8, len(GENOME_1MB))


@pytest.mark.parametrize(
    "low_quality_cells",
    [
        simulate_overdispersed_cells(PROFILE_A, 70, 0.6),
        simulate_overdispersed_cells(PROFILE_A, 70, 0.6, run_bin_count=6),
        repeat_profile((PROFILE_A + PROFILE_B) / 20, 70),
    ],
    ids=["overdispersed bins", "failed amplification", "ambient DNA"],
)
def test_low_quality_majority_does_not_affect_clones(low_quality_cells):
    groups = {"a": repeat_profile(PROFILE_A, 15), "b": repeat_profile(PROFILE_B, 15), "x": low_quality_cells}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_statuses(result, "x").count("assigned") <= 1
    assert len(result.clones) == 2
    assert_calls_match(get_clone_states(result, "a"), PROFILE_A)
    assert_calls_match(get_clone_states(result, "b"), PROFILE_B)


def test_noise_threshold_is_relative_to_each_sample():
    overdispersed = simulate_overdispersed_cells(PROFILES_1MB["a"], 21, 0.3)
    groups = {"a": repeat_profile(PROFILES_1MB["a"], 30), "r": overdispersed[1:], "x": overdispersed[:1]}
    frame = GENOME_1MB.simulate_count_table(groups)
    result = run_fit(frame.assign(sample=np.where(frame.cell_id.str[0] == "r", "high_noise", "low_noise")))
    assert result.subclones.cells.tolist() == [50]
    assert get_statuses(result, "x") == ["noisy"]


def test_doublets_with_private_events_create_no_clone():
    cells_a = GENOME_5MB.simulate_private_events(PROFILE_A, 52, event_count=1)
    cells_b = GENOME_5MB.simulate_private_events(PROFILE_B, 52, event_count=1, seed=1)
    groups = {"a": cells_a[:40], "b": cells_b[:40], "d": cells_a[40:] + cells_b[40:]}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert result.clones.cells.tolist() == [40, 40]
    assert get_statuses(result, "d") == ["doublet"] * 12


@pytest.fixture(scope="module", params=[8, 40], ids=["typical", "enriched"])
def s_phase_fit(request):
    """Return the fit of clones "a" and "b", and of groups "sa" and "sb" of their cells at all stages of S phase."""
    rng, cell_count = np.random.default_rng(1), request.param
    timing = simulate_replication_timing(rng)
    timing_thresholds = np.linspace(-1.2, 1.2, cell_count)[:, None]
    groups = {name: repeat_profile(profile, 25) for name, profile in PROFILES_1MB.items()}
    for name, profile in PROFILES_1MB.items():
        is_replicated = timing + rng.normal(0, 0.4, (cell_count, len(GENOME_1MB))) > timing_thresholds
        groups[f"s{name}"] = profile * (1 + is_replicated)
    return run_fit(GENOME_1MB.simulate_count_table(groups))


@pytest.mark.parametrize("name", PROFILES_1MB)
def test_s_phase_cells_are_detected_excluded_from_profiles_and_given_a_nearest_clone(s_phase_fit, name):
    s_phase_cells, g1_cells = get_cells(s_phase_fit, f"s{name}"), get_cells(s_phase_fit, name)
    assert (s_phase_cells.status == "replicating").mean() >= 0.85
    assert set(s_phase_cells.nearest_clone) == {get_clone(s_phase_fit, name).name}
    assert s_phase_cells.replication_score.median() > 3 > g1_cells.replication_score.abs().median()
    assert_calls_match(get_clone_states(s_phase_fit, name), PROFILES_1MB[name], max_mismatch_count=2)


def test_library_specific_bias_is_not_s_phase():
    profile, rng = PROFILES_1MB["a"], np.random.default_rng(1)
    bias = np.exp(3 * (GENOME_1MB.gc - GENOME_1MB.gc.mean()) + rng.normal(0, 0.12, len(GENOME_1MB)))
    groups = {"a": repeat_profile(profile, 30), "b": repeat_profile(profile * bias, 15)}
    assert run_fit(GENOME_1MB.simulate_count_table(groups)).clones.cells.tolist() == [45]


@pytest.mark.parametrize(
    ("cell_noise_sd", "gc_weight", "amplitude_range"),
    [(0, 0.6, (0.05, 0.25)), (0.6, 0, (0.05, 0.25)), (0.6, 0.6, (0.2, 0.2))],
    ids=["no cell-specific noise", "no GC correlation", "constant amplitude"],
)
def test_bias_that_lacks_one_feature_of_s_phase_is_not_s_phase(cell_noise_sd, gc_weight, amplitude_range):
    profile, rng = PROFILES_1MB["a"], np.random.default_rng(1)
    pattern = simulate_replication_timing(rng, gc_weight)
    cell_noise = rng.normal(0, cell_noise_sd, (20, len(GENOME_1MB)))
    bias = np.exp(np.linspace(*amplitude_range, 20)[:, None] * (pattern + cell_noise))
    result = run_fit(GENOME_1MB.simulate_count_table({"a": repeat_profile(profile, 20), "x": profile * bias}))
    assert "replicating" not in get_statuses(result, "x")


def test_flagged_cells_are_excluded_from_profiles_and_given_a_nearest_clone(tmp_path):
    flagged_profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, CLONE_B_EVENTS, {"12": 4})
    groups = {"a": repeat_profile(PROFILE_A), "b": repeat_profile(PROFILE_B), "f": repeat_profile(flagged_profile, 20)}
    frame = GENOME_5MB.simulate_count_table(groups)
    cell_ids, metrics_path = frame.cell_id.drop_duplicates(), tmp_path / "metrics.csv"
    pd.DataFrame({"cell_id": cell_ids, "is_s_phase": cell_ids.str[0] == "f"}).to_csv(metrics_path, index=False)
    result = run_fit(frame, cell_metrics=metrics_path)
    assert result.clones.cells.tolist() == [10, 10]
    assert_calls_match(get_clone_states(result, "b"), PROFILE_B)
    assert set(get_statuses(result, "f")) == {"flagged"}
    assert set(get_cells(result, "f").nearest_clone) == {get_clone(result, "b").name}


def test_doublets_with_integer_mean_copy_numbers_are_detected():
    profile_a = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2": 1, "6": 1, "11": 1, "4": 3, "7": 3})
    profile_b = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2": 3, "6": 3, "11": 3, "4": 1, "7": 1})
    groups = {
        "a": repeat_profile(profile_a, 30),
        "b": repeat_profile(profile_b, 30),
        "d": repeat_profile(profile_a + profile_b, 10),
    }
    assert get_statuses(run_fit(GENOME_5MB.simulate_count_table(groups)), "d") == ["doublet"] * 10


def test_cell_intermediate_on_one_chromosome_is_not_a_doublet():
    groups = {
        name: repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2": copies}), cell_count)
        for name, copies, cell_count in [("a", 2, 20), ("b", 4, 20), ("m", 3, 1)]
    }
    assert get_statuses(run_fit(GENOME_5MB.simulate_count_table(groups)), "m") == ["assigned"]


def test_single_tumour_cell_among_normal_cells_is_an_outlier():
    groups = {"n": repeat_profile(GENOME_5MB.make_profile(), 30), "x": repeat_profile(PROFILE_A, 1)}
    assert get_statuses(run_fit(GENOME_5MB.simulate_count_table(groups)), "x") == ["outlier"]


def test_majority_with_overdispersed_bins_is_noisy_though_windows_average_the_noise():
    profile = PROFILES_1MB["a"]
    groups = {"a": repeat_profile(profile, 15), "x": simulate_overdispersed_cells(profile, 30, 0.35)}
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert (set(get_statuses(result, "a")), set(get_statuses(result, "x"))) == ({"assigned"}, {"noisy"})


def test_noise_threshold_increases_with_baseline_dispersion():
    profile = PROFILES_1MB["a"]
    groups = {"a": simulate_overdispersed_cells(profile, 20, 0.25), "r": simulate_overdispersed_cells(profile, 5, 0.38)}
    assert run_fit(GENOME_1MB.simulate_count_table(groups)).clones.cells.tolist() == [25]


def test_noisy_cells_create_no_clone():
    groups = {
        "a": repeat_profile(PROFILE_A, 20),
        "x": simulate_overdispersed_cells(PROFILE_B, 10, 0.3),
        "y": repeat_profile(PROFILE_B, 1),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert set(get_statuses(result, "x")) == {"noisy"}
    assert result.subclones.cells.tolist() == [21]


def test_normal_cells_with_correlated_noise_are_excluded_unless_all_cells_have_it():
    normal_profile = GENOME_5MB.make_profile()
    noisy_cells = simulate_overdispersed_cells(normal_profile, 30, 0.22, run_bin_count=10)
    mixed_table = GENOME_5MB.simulate_count_table({"n": repeat_profile(normal_profile, 30), "x": noisy_cells[:3]})
    assert get_statuses(run_fit(mixed_table), "x").count("assigned") <= 1
    noisy_table = GENOME_5MB.simulate_count_table({"x": noisy_cells})
    assert get_statuses(run_fit(noisy_table), "x").count("assigned") >= 27


def test_uniformly_overdispersed_library_is_fitted():
    groups = {"a": repeat_profile(PROFILE_A, 40), "b": repeat_profile(PROFILE_B, 40)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups, noise_cv=0.45))
    assert result.clones.cells.sum() >= 72
    assert len(result.clones) == 2
