"""Tests that no artefact is called as copy number, and that no event is removed as an artefact."""

import numpy as np
import pytest
from cohorts import assert_calls_match, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import GENOME_1MB, GENOME_5MB, TUMOUR_EVENTS

TUMOUR_PROFILE = GENOME_1MB.make_profile(TUMOUR_EVENTS)
NORMAL_PROFILE = GENOME_1MB.make_profile()


def get_region_mask_reasons(result, region):
    """Return the set of mask reasons in `region`, with "" for an unmasked bin."""
    return set(result.bins["mask"][GENOME_1MB.get_region_mask(region)].fillna(""))


def test_shared_correlated_bias_is_corrected():
    bias = np.exp(GENOME_1MB.simulate_correlated_noise(np.random.default_rng(1), 0.12, 3))
    groups = {"a": repeat_profile(TUMOUR_PROFILE * bias, 20), "n": repeat_profile(NORMAL_PROFILE * bias, 20)}
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "a"), TUMOUR_PROFILE, max_mismatch_count=3)
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)
    corrected_copies = get_clone_states(result, "n", "copy")[GENOME_1MB.get_region_mask("2")]
    assert np.nanstd(corrected_copies) < 0.12  # the uncorrected bias gives 0.24


def test_non_integer_region_in_all_normal_cells_is_corrected_as_bias():
    bias = GENOME_1MB.make_profile({"2:20-40": 1.3, "6:100-125": 0.68}, base=1)
    groups = {"a": repeat_profile(TUMOUR_PROFILE * bias, 15), "n": repeat_profile(NORMAL_PROFILE * bias, 15)}
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "a"), TUMOUR_PROFILE)
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)


def test_loss_in_half_of_near_diploid_cells_is_not_corrected_as_bias():
    loss_profile = GENOME_1MB.make_profile({"6:100-125": 1})
    groups = {
        "a": repeat_profile(TUMOUR_PROFILE, 40),
        "l": repeat_profile(loss_profile, 15),
        "n": repeat_profile(NORMAL_PROFILE, 15),
    }
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert_calls_match(get_clone_states(result, "l"), loss_profile)
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)


@pytest.mark.parametrize("dropped_columns", [[], ["gc"]], ids=["with gc", "without gc"])
def test_gaps_pileups_and_repeats_are_masked_with_a_reason(dropped_columns):
    bias = GENOME_1MB.make_profile({"10:42-43": 6, "4:70-73": 0.45}, base=1)
    frame = GENOME_1MB.simulate_count_table({"n": repeat_profile(NORMAL_PROFILE * bias, 20)})
    result = run_fit(frame.drop(columns=dropped_columns))
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)
    assert get_region_mask_reasons(result, "1:125-140") == {"unreadable"}
    assert get_region_mask_reasons(result, "10:42-43") == get_region_mask_reasons(result, "4:70-73") == {"uneven"}
    assert get_clone(result, "n").normal


def test_assembly_gap_in_unknown_genome_is_not_a_homozygous_deletion():
    frame = GENOME_1MB.simulate_count_table({"n": repeat_profile(NORMAL_PROFILE, 10)}).drop(columns="gc")
    result = run_fit(frame, genome="none")
    assert get_region_mask_reasons(result, "1:125-140") == {"uneven"}
    assert get_clone(result, "n").ploidy == pytest.approx(2, abs=0.005)


def test_focal_events_of_near_diploid_founder_are_not_masked():
    focal_events = {"8:127-130": 8, "9:20-28": 0}
    founder = GENOME_1MB.make_profile(focal_events)
    child = GENOME_1MB.make_profile(TUMOUR_EVENTS | {"8q": 2}, focal_events)
    groups = {"f": repeat_profile(founder, 20), "c": repeat_profile(child, 20)}
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert get_region_mask_reasons(result, "8:127-130") == get_region_mask_reasons(result, "9:20-28") == {""}
    assert_calls_match(get_clone_states(result, "f"), founder)
    assert_calls_match(get_clone_states(result, "c"), child)
    assert not get_clone(result, "f").normal


def test_breakpoint_within_a_window_is_called_at_its_bin_and_creates_no_subclone():
    events = {f"{number}:{20 + number}-{62 + number}": 5 if number % 2 else 1 for number in range(2, 9)}
    profile = GENOME_1MB.make_profile(events, {"12": 3})
    result = run_fit(GENOME_1MB.simulate_count_table({"a": repeat_profile(profile, 80)}, diploid_read_count=1_000_000))
    assert_calls_match(get_clone_states(result, "a"), profile)
    assert result.subclones.cells.tolist() == [80]
    assert result.cells.private_events.mean() < 0.1


def test_bin_containing_a_breakpoint_gets_an_adjacent_state():
    profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"2:0-50": 6, "2:50-55": 4.7})
    result = run_fit(GENOME_5MB.simulate_count_table({"a": repeat_profile(profile, 30)}))
    assert result.segments.query("chr == '2'").state.tolist() == [6, 2]


@pytest.mark.parametrize("missing_contigs", [["Y"], ["X", "Y", "1", "2"]])
def test_contigs_missing_in_half_of_cells_do_not_change_assignments(missing_contigs):
    profile_a = GENOME_5MB.make_profile(TUMOUR_EVENTS)
    profile_b = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"4": 3, "6q": 1})
    groups = {
        "a": GENOME_5MB.simulate_private_events(profile_a, 30, event_count=1),
        "b": GENOME_5MB.simulate_private_events(profile_b, 20, event_count=1, seed=1),
    }
    frame = GENOME_5MB.simulate_count_table(groups)
    is_missing = frame.chr.isin(missing_contigs) & frame.cell_id.str.contains("[02468]$")
    result = run_fit(frame[~is_missing])
    assert result.subclones.cells.tolist() == [30, 20]
    assert_calls_match(get_clone_states(result, "a"), profile_a)
    assert_calls_match(get_clone_states(result, "b"), profile_b)


def test_short_integer_valued_run_is_masked_when_artefacts_are_frequent():
    artefacts = {f"{chromosome}:70-72": 1.3 for chromosome in (2, 4, 6, 7, 11)}
    bias = GENOME_1MB.make_profile(artefacts, {"12:80-81": 2}, base=1)
    result = run_fit(GENOME_1MB.simulate_count_table({"n": repeat_profile(NORMAL_PROFILE * bias, 20)}))
    assert get_region_mask_reasons(result, "12:80-81") == {"uneven"}
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)


def test_pericentromeric_amplicon_that_varies_between_cells_is_not_masked():
    profiles = [GENOME_1MB.make_profile(TUMOUR_EVENTS, {"7:55-57": copies}) for copies in [8] * 10 + [40] * 20]
    result = run_fit(GENOME_1MB.simulate_count_table({"a": np.array(profiles)}))
    assert get_region_mask_reasons(result, "7:55-57") == {""}


def test_underestimated_mappability_does_not_change_calls():
    mappability = GENOME_1MB.make_profile({f"{chromosome}:70-71": 0.55 for chromosome in (2, 4, 6, 7, 11)}, base=1)
    true_mappability = np.where(mappability < 1, 0.85, 1)
    frame = GENOME_1MB.simulate_count_table({"a": repeat_profile(TUMOUR_PROFILE * true_mappability, 30)})
    result = run_fit(frame.assign(map=np.tile(mappability * GENOME_1MB.mappable_fraction.clip(0, 1), 30)))
    assert_calls_match(get_clone_states(result, "a"), TUMOUR_PROFILE)


def test_a_gain_in_most_of_the_flat_cells_biases_no_other_part_of_its_chromosome():
    gained = GENOME_1MB.make_profile({"16q": 3})
    groups = {
        "a": repeat_profile(TUMOUR_PROFILE, 30),
        "g": repeat_profile(gained, 20),
        "n": repeat_profile(NORMAL_PROFILE, 10),
    }
    result = run_fit(GENOME_1MB.simulate_count_table(groups))
    assert result.bins["bias"][GENOME_1MB.get_region_mask("16:5-30")].median() == pytest.approx(1, abs=0.05)
    assert_calls_match(get_clone_states(result, "n"), NORMAL_PROFILE)


def test_a_pile_up_beside_an_omitted_centromere_is_masked_and_amplicons_are_kept():
    pile_up, amplicons = {"10:42-43": 10}, {"7:55-57": 20, "8:127-130": 20}
    bias, tumour = GENOME_1MB.make_profile(pile_up, base=1), GENOME_1MB.make_profile(TUMOUR_EVENTS, amplicons)
    groups = {"a": repeat_profile(tumour * bias, 10), "n": repeat_profile(NORMAL_PROFILE * bias, 10)}
    frame = GENOME_1MB.simulate_count_table(groups).drop(columns="gc")
    result = run_fit(frame[np.tile(GENOME_1MB.mappable_fraction > 0.5, 20)], genome="hg19")
    assert result.bins.query("chr == '10' and start == 42_000_001")["mask"].tolist() == ["uneven"]
    assert result.segments.query("state > 10").chr.tolist() == ["7", "8"]
