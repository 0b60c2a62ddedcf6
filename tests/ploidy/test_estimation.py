"""Tests of the ploidy that a fit reports, and of the options that constrain it."""

import numpy as np
import pytest
from cohorts import (
    DIPLOID_PROFILE,
    PROFILE_A,
    PROFILE_B,
    get_clone,
    get_clone_states,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS

from copymix_cli import CopymixError, read_fit, save_fit

TRIPLOID_PROFILE = make_profile((0, 30, 4), (60, 90, 2), (120, 150, 5), (150, 165, 1), base=3)


@pytest.mark.parametrize("x_copies", [1, 2])
def test_flat_genome_is_normal_diploid_with_wgd_undecided(x_copies):
    normal_profile = make_profile((180, 240, x_copies))
    result = run_fit(simulate_count_table({"n": repeat_profile(normal_profile, 20)}))
    np.testing.assert_array_equal(get_clone_states(result, "n"), normal_profile)
    clone = get_clone(result, "n")
    assert (clone.ploidy, clone.normal, clone.doubling_undecided) == (2, True, True)
    assert clone.runner_up_ploidy > 2.5
    assert clone.ploidy_margin > 0


def test_small_clones_get_separate_ploidies():
    profiles = {"a": PROFILE_A, "t": TRIPLOID_PROFILE, "n": DIPLOID_PROFILE}
    result = run_fit(simulate_count_table({name: repeat_profile(profile, 4) for name, profile in profiles.items()}))
    for name, profile in profiles.items():
        np.testing.assert_array_equal(get_clone_states(result, name), profile)
        assert get_clone(result, name).normal == (name == "n")


@pytest.mark.parametrize("odd_events", [[], [(60, 120, 5)]], ids=["exact", "one odd contig"])
def test_doubled_cells_with_few_odd_states_are_merged_with_wgd_undecided(odd_events):
    undoubled, doubled = make_profile((120, 180, 3)), make_profile((120, 180, 6), *odd_events, base=4)
    result = run_fit(simulate_count_table({"s": repeat_profile(undoubled), "d": repeat_profile(doubled)}))
    np.testing.assert_array_equal(get_clone_states(result, "s"), undoubled)
    assert result.clones.doubling_undecided.tolist() == [True]


@pytest.mark.parametrize("options", [{"ploidy": 4}, {"ploidy": (3, 5)}, {"reads_per_copy": 25}])
def test_ploidy_and_reads_per_copy_options_set_the_scale(options):
    result = run_fit(simulate_count_table({"a": repeat_profile(PROFILE_A)}), **options)
    np.testing.assert_array_equal(get_clone_states(result, "a"), 2 * PROFILE_A)


def test_ploidy_option_does_not_apply_to_normal_cells():
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A), "n": repeat_profile(DIPLOID_PROFILE)})
    result = run_fit(frame, ploidy=4.3)
    np.testing.assert_array_equal(get_clone_states(result, "a"), 2 * PROFILE_A)
    np.testing.assert_array_equal(get_clone_states(result, "n"), DIPLOID_PROFILE)
    assert sorted(result.table("ploidy_candidates").query("chosen").ploidy.round()) == [2, 4]


def test_homozygous_deletion_in_every_cell_is_called_zero():
    profile_a, profile_b = PROFILE_A.copy(), PROFILE_B.copy()
    profile_a[130:134] = profile_b[130:134] = 0
    result = run_fit(simulate_count_table({"a": repeat_profile(profile_a), "b": repeat_profile(profile_b)}))
    np.testing.assert_array_equal(get_clone_states(result, "a"), profile_a)


def test_amplification_above_max_copy_number_is_called_without_changing_the_scale():
    amplified = make_profile((0, 30, 3), (150, 151, 40))
    result = run_fit(simulate_count_table({"a": repeat_profile(amplified), "b": repeat_profile(PROFILE_B)}))
    np.testing.assert_allclose(get_clone_states(result, "a"), amplified, rtol=0.03)
    assert np.flatnonzero(get_clone_states(result, "a", "above_top")).tolist() == [150]
    assert get_clone_states(result, "a", "copy")[150] == pytest.approx(40, rel=0.05)


def test_matched_normal_corrects_bias_without_doubling_male_x():
    bias = np.random.default_rng(0).uniform(0.5, 1.5, len(PROFILE_A))
    male_profile, tumour_profile = make_profile((180, 240, 1)), make_profile((0, 30, 3), (180, 240, 1))
    frame = simulate_count_table({"a": repeat_profile(tumour_profile * bias)}).drop(columns="gc")
    result = run_fit(frame.assign(normal=np.tile(male_profile * bias * 1e5, 10)))
    np.testing.assert_array_equal(get_clone_states(result, "a"), tumour_profile)


def test_chosen_candidate_matches_reported_ploidy():
    result = run_fit(simulate_two_clones())
    chosen = result.table("ploidy_candidates").query("chosen")
    np.testing.assert_allclose(chosen.ploidy, result.clones.ploidy, atol=0.05)


def test_clone_with_one_small_monosomy_is_not_normal():
    frame = simulate_count_table({"a": repeat_profile(make_profile((0, 3, 1)))})
    frame.loc[(frame.chr == "1") & (frame.end <= 1_500_000), "chr"] = "21"
    assert not get_clone(run_fit(frame), "a").normal


def test_ploidy_range_that_the_called_profile_leaves_is_an_error():
    with pytest.raises(CopymixError, match=r"--ploidy 1\.5-2 conflicts with the depth of clone C1"):
        run_fit(simulate_count_table({"a": repeat_profile(TRIPLOID_PROFILE)}), ploidy=(1.5, 2))


def test_a_clone_that_mixes_two_profiles_logs_a_warning(caplog):
    profiles = [make_profile((0, 60, first), (60, 120, 4 - first)) for first in (1, 2)]
    run_fit(simulate_count_table({"a": repeat_profile(profiles[0]), "b": repeat_profile(profiles[1])}), max_clones=1)
    assert "C1 lies between whole copies" in caplog.text


def test_options_accept_numpy_scalars(tmp_path):
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A)})
    save_fit(run_fit(frame, max_clones=np.int64(2), ploidy=np.float32(2)), tmp_path / "fit")
    assert read_fit(tmp_path / "fit").run["settings"]["ploidy"] == [2, 2]


def test_wgd_supported_only_by_a_related_clone_is_undecided():
    trunk = GENOME_5MB.make_profile(TUMOUR_EVENTS)
    gains = GENOME_5MB.make_profile(dict.fromkeys(["14", "15", "16", "18", "19", "22"], 1), base=0)
    groups = {"even": repeat_profile(trunk, 20), "odd": repeat_profile(2 * trunk + gains, 20)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_clone(result, "odd").ploidy > 4
    assert get_clone(result, "even").doubling_undecided
