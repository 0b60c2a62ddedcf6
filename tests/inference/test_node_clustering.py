"""Tests of which nodes are reported as clones, by the rule in docs/fit.md."""

import numpy as np
import pytest
from cohorts import assert_calls_match, get_cells, get_clone_states, get_statuses, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

TRUNK_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS)
SMALL_DIFFERENCE = {"14:30-75": 3, "16:45-85": 1}  # 3% of the genome
LARGE_DIFFERENCE = {"14": 3, "15:30-90": 1, "16": 1, "18": 3}  # 11% of the genome


@pytest.mark.parametrize(
    ("events", "cell_count", "private_event_count", "expected_clone_count"),
    [
        ({"14:40-80": 3}, 30, 0, 1),
        (SMALL_DIFFERENCE, 12, 0, 2),
        (SMALL_DIFFERENCE, 4, 0, 1),
        (LARGE_DIFFERENCE, 4, 0, 2),
        (SMALL_DIFFERENCE, 12, 4, 1),
        (LARGE_DIFFERENCE, 4, 4, 1),
        (LARGE_DIFFERENCE, 12, 4, 2),
    ],
)
def test_clone_thresholds_increase_with_private_event_rate(
    events, cell_count, private_event_count, expected_clone_count
):
    child_profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, events)
    groups = {
        "a": GENOME_5MB.simulate_private_events(TRUNK_PROFILE, 80 - cell_count, private_event_count),
        "b": GENOME_5MB.simulate_private_events(child_profile, cell_count, private_event_count, seed=1),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert result.cells.subclone.value_counts().tolist() == [80 - cell_count, cell_count]
    assert len(result.clones) == expected_clone_count


def test_cells_of_distant_node_below_min_cells_are_outliers():
    triploid_profile = GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3)
    groups = {"a": repeat_profile(TRUNK_PROFILE, 30), "t": repeat_profile(triploid_profile, 4)}
    frame = GENOME_5MB.simulate_count_table(groups)
    assert run_fit(frame).clones.cells.tolist() == [30, 4]
    assert get_statuses(run_fit(frame, min_cells=5), "t") == ["outlier"] * 4


def test_clone_state_is_the_mode_of_its_cells_not_the_mean():
    minority_profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2": 5})
    groups = {"a": repeat_profile(TRUNK_PROFILE, 20), "b": repeat_profile(minority_profile, 10)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups), max_clones=1)
    assert_calls_match(get_clone_states(result, "b"), TRUNK_PROFILE)
    mean_copies = get_clone_states(result, "b", "copy")[GENOME_5MB.get_region_mask("2")]
    assert np.nanmean(mean_copies) == pytest.approx(3, abs=0.2)


def test_diploid_cells_merged_into_tumour_clone_are_not_normal():
    groups = {"a": repeat_profile(TRUNK_PROFILE, 20), "n": repeat_profile(GENOME_5MB.make_profile(), 5)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups), max_clones=1)
    distinct_rows = get_cells(result, "n")[["clone", "ploidy", "normal"]].drop_duplicates()
    assert distinct_rows.to_numpy().tolist() == [["C1", 2, False]]
