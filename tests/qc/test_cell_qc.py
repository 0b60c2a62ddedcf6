"""Tests of each cell status on a small genome: empty, shallow, noisy, replicating, doublet, outlier and flagged."""

import numpy as np
import pytest
from cohorts import (
    BIN_WIDTH_BASES,
    DIPLOID_PROFILE,
    GC_CONTENT,
    PROFILE_A,
    PROFILE_B,
    assert_two_clones,
    get_cells,
    get_clone_states,
    get_statuses,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)

from copymix_cli import CopymixError


def test_empty_and_shallow_cells_are_reported_and_do_not_affect_clones():
    frame = simulate_two_clones(
        e=repeat_profile(0 * PROFILE_A, 2), s=repeat_profile(PROFILE_A / 50, 1), m=repeat_profile(PROFILE_A, 1)
    ).astype({"reads": float})
    frame.loc[frame.index[frame.cell_id == "e01"][:3], "reads"] = 1
    frame.loc[frame.cell_id == "m00", "reads"] = np.nan
    result = run_fit(frame)
    assert_two_clones(result)
    assert [get_statuses(result, name) for name in "esm"] == [["empty", "empty"], ["shallow"], ["empty"]]
    assert get_cells(result, "e").reads.tolist() == [0, 3]
    assert get_cells(result, "e").clone.isna().all()


def test_min_reads_above_every_cell_raises_with_threshold_and_range():
    with pytest.raises(CopymixError, match=r"20 shallow.*--min-reads is 1,000,000 .* have 2\d,\d+ to 2\d,\d+ reads"):
        run_fit(simulate_two_clones(), min_reads=10**6)


def test_overdispersed_cell_is_noisy_rather_than_polyploid():
    noisy_profile = DIPLOID_PROFILE * np.random.default_rng(0).gamma(10, 1 / 10, (1, len(DIPLOID_PROFILE)))
    result = run_fit(simulate_count_table({"n": repeat_profile(DIPLOID_PROFILE, 19), "x": noisy_profile}))
    np.testing.assert_array_equal(get_clone_states(result, "n"), DIPLOID_PROFILE)
    assert get_statuses(result, "x") == ["noisy"]
    assert get_cells(result, "x").noise.item() == pytest.approx(10**-0.5, rel=0.25)


def test_s_phase_cells_and_doublets_are_detected_and_create_no_clone():
    rng, bin_count = np.random.default_rng(0), len(GC_CONTENT)
    timing = GC_CONTENT + rng.normal(0, 0.04, bin_count)  # higher values replicate earlier
    is_replicated = timing + rng.normal(0, 0.02, (6, bin_count)) > rng.uniform(0.42, 0.48, (6, 1))
    groups = {
        "a": repeat_profile(PROFILE_A, 25),
        "b": repeat_profile(PROFILE_B, 25),
        "s": PROFILE_A * (1 + is_replicated),
        "d": repeat_profile(PROFILE_A + PROFILE_B, 6),
    }
    result = run_fit(simulate_count_table(groups))
    assert_two_clones(result)
    assert get_statuses(result, "s") == ["replicating"] * 6
    assert get_statuses(result, "d") == ["doublet"] * 6
    assert get_cells(result, "d").doublet_score.min() > 0.7


def test_intermediate_ancestor_is_not_a_doublet():
    ancestor = make_profile((0, 30, 3), (60, 90, 1))
    descendant = make_profile((0, 30, 3), (60, 90, 1), (120, 150, 3))
    groups = {"a": repeat_profile(PROFILE_A, 20), "m": repeat_profile(ancestor, 8), "z": repeat_profile(descendant, 20)}
    np.testing.assert_array_equal(get_clone_states(run_fit(simulate_count_table(groups)), "m"), ancestor)


def test_partly_intermediate_clone_with_unique_events_is_not_a_doublet():
    profile_a = make_profile((0, 30, 4), (60, 75, 1))
    profile_b = make_profile((0, 30, 2), (60, 75, 3))
    profile_c = make_profile((0, 30, 3), (120, 160, 3))
    groups = {"a": repeat_profile(profile_a, 20), "b": repeat_profile(profile_b, 20), "c": repeat_profile(profile_c, 8)}
    np.testing.assert_array_equal(get_clone_states(run_fit(simulate_count_table(groups)), "c"), profile_c)


def test_cell_that_matches_no_clone_is_an_outlier():
    outlier = make_profile((30, 60, 1), (120, 170, 4), (200, 240, 1))
    groups = {"a": repeat_profile(PROFILE_A, 20), "b": repeat_profile(PROFILE_B, 20), "x": repeat_profile(outlier, 1)}
    result = run_fit(simulate_count_table(groups))
    assert_two_clones(result)
    assert get_statuses(result, "x") == ["outlier"]


def test_aneuploid_cells_below_min_clone_size_are_outliers_among_normal_cells():
    groups = {"n": repeat_profile(DIPLOID_PROFILE, 40), "x": repeat_profile(PROFILE_A, 2)}
    assert get_statuses(run_fit(simulate_count_table(groups)), "x") == ["outlier"] * 2


def test_cell_metrics_flag_low_quality_and_s_phase_cells(tmp_path):
    metrics_path = tmp_path / "metrics.csv"
    metrics_path.write_text("cell_id,quality,is_s_phase\na00,0.2,False\na01,0.99,True\na02,0.99,False\n")
    result = run_fit(simulate_two_clones(), cell_metrics=metrics_path)
    assert get_statuses(result, "a")[:3] == ["flagged", "flagged", "assigned"]


def test_cell_segments_equal_clone_profile_except_for_private_events():
    private_profile = make_profile((0, 30, 3), (130, 150, 1))
    result = run_fit(simulate_two_clones(p=repeat_profile(private_profile, 1), q=repeat_profile(PROFILE_A, 20)))
    for cell_id, expected in {"p00": private_profile, "a03": PROFILE_A, "b03": PROFILE_B}.items():
        segments = result.table("cell_segments").query(f"cell_id == '{cell_id}'")
        bin_counts = (segments.end - segments.start + 1) // BIN_WIDTH_BASES
        np.testing.assert_array_equal(np.repeat(segments.state, bin_counts), expected)
