"""Tests of single-cell copy-number calls."""

import numpy as np
import pytest
from cohorts import (
    assert_calls_match,
    get_cell_states,
    get_cells,
    get_clone,
    get_clone_states,
    get_statuses,
    repeat_profile,
    run_fit,
    simulate_two_clones,
)
from human_cohorts import GENOME_1MB, GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

TUMOUR_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS)
POST_WGD_DELTAS = {"2": 1, "4": -1, "6": 1, "9": -1, "11": 1, "12": -1, "15": 1, "18": -1}
GROUPS = {
    "a": repeat_profile(TUMOUR_PROFILE, 30),
    "n": repeat_profile(GENOME_5MB.make_profile(), 20),
    "private": repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2:30-80": 3, "14": 1}), 1),
    "trisomic": repeat_profile(GENOME_5MB.make_profile({"21": 3}), 1),
    "triploid": repeat_profile(GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3), 1),
    "doubled": repeat_profile(2 * TUMOUR_PROFILE + GENOME_5MB.make_profile(POST_WGD_DELTAS, base=0), 1),
}


@pytest.fixture(scope="module")
def result():
    return run_fit(GENOME_5MB.simulate_count_table(GROUPS, diploid_read_count=1_000_000))


@pytest.mark.parametrize("group_name", GROUPS)
def test_cell_segments_and_ploidy_match_simulation(result, group_name):
    expected = GROUPS[group_name][0]
    assert_calls_match(get_cell_states(result, f"{group_name}00"), expected, max_mismatch_count=2)
    is_usable_autosomal = ~np.isin(GENOME_5MB.contig, ["X", "Y"]) & result.bins["mask"].isna()
    assert get_cells(result, group_name).ploidy.iloc[0] == pytest.approx(expected[is_usable_autosomal].mean(), abs=0.02)


def test_breakpoints_and_private_events_are_counted(result):
    counts = result.cells.set_index("cell_id").loc[["n00", "a00", "private00"], ["breakpoints", "private_events"]]
    assert counts.to_numpy().tolist() == [[0, 0], [6, 0], [8, 2]]


def test_cell_is_normal_only_if_its_clone_and_its_calls_are_normal(result):
    assert get_clone(result, "trisomic").normal
    assert result.cells.cell_id[result.cells.normal.astype(bool)].tolist() == get_cells(result, "n").cell_id.tolist()


def test_outlier_has_no_clone_but_cell_with_private_wgd_does(result):
    assert (get_statuses(result, "triploid"), result.clones.cells.tolist()) == (["outlier"], [32, 21])
    assert get_cells(result, "triploid").clone.isna().all()
    assert get_clone(result, "doubled").name == get_clone(result, "a").name


def test_amplicon_is_called_per_cell_without_upper_limit():
    amplicon_copies = np.geomspace(2, 150, 41).round()
    is_amplicon = GENOME_1MB.get_region_mask("7:30-33")
    profiles = np.array([GENOME_1MB.make_profile(TUMOUR_EVENTS, {"7:30-33": copies}) for copies in amplicon_copies])
    result = run_fit(GENOME_1MB.simulate_count_table({"a": profiles}, diploid_read_count=1_000_000))
    assert result.clones.cells.tolist() == [41]
    actual = [get_cell_states(result, cell_id)[is_amplicon].mean() for cell_id in result.cells.cell_id]
    np.testing.assert_allclose(actual, amplicon_copies, rtol=0.12)
    assert amplicon_copies[10] < get_clone_states(result, "a")[is_amplicon].min() < amplicon_copies[-1]
    np.testing.assert_allclose(get_clone_states(result, "a", "copy")[is_amplicon], amplicon_copies.mean(), rtol=0.15)


def test_disabling_per_cell_calls_does_not_change_clone_profiles():
    with_calls, without_calls = run_fit(simulate_two_clones()), run_fit(simulate_two_clones(), per_cell=False)
    assert with_calls.tables.keys() - without_calls.tables.keys() == {"cell_segments"}
    assert without_calls.tables["profiles"] == with_calls.tables["profiles"]
    assert without_calls.cells.private_events.isna().all()
