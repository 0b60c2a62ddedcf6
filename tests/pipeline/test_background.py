"""Reads that ignore copy number must be measured, and must add no copy."""

import numpy as np
import pytest
from cohorts import assert_calls_match, get_cell_states, get_cells, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

import copymix_cli

DIPLOID = GENOME_5MB.make_profile(TUMOUR_EVENTS)
TRIPLOID = GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3)


def add_background(profile, fractions):
    """Return [cells, bins] expected copies, of which `fractions` [cells] are spread evenly over a woman's genome."""
    fractions, is_present = np.asarray(fractions)[:, None], profile > 0
    return (1 - fractions) * profile + fractions * profile[is_present].mean() * is_present


@pytest.mark.parametrize("background", [0, 0.08, 0.15])
@pytest.mark.parametrize("profile", [DIPLOID, TRIPLOID], ids=["diploid", "triploid"])
def test_background_is_measured_and_changes_no_call(profile, background):
    result = run_fit(GENOME_5MB.simulate_count_table({"a": add_background(profile, [background] * 20)}))
    assert_calls_match(get_clone_states(result, "a"), profile)
    assert_calls_match(get_cell_states(result, "a00"), profile)
    assert result.cells.background.median() == pytest.approx(background, abs=0.02)
    is_single_copy = get_clone_states(result, "a") == 1
    assert np.nanmean(result.copy[:, is_single_copy].astype(float)) == pytest.approx(1, abs=0.05)


def test_cells_with_different_backgrounds_are_one_clone():
    fractions = np.linspace(0.03, 0.2, 40)
    result = run_fit(GENOME_5MB.simulate_count_table({"a": add_background(DIPLOID, fractions)}, 2_000_000))
    assert len(result.subclones) == 1
    assert (result.cells.status == "assigned").all()
    np.testing.assert_allclose(result.cells.background, fractions, atol=0.035)


def test_each_library_has_its_own_background():
    groups = {"a": add_background(DIPLOID, [0] * 40), "b": add_background(DIPLOID, [0.2] * 4)}
    frame = GENOME_5MB.simulate_count_table(groups)
    result = run_fit(frame.assign(sample=frame.cell_id.str[0]))
    assert get_clone(result, "a").name == get_clone(result, "b").name
    assert get_cells(result, "a").background.max() < 0.03
    assert get_cells(result, "b").background.min() > 0.16


def test_a_flat_cohort_reports_no_background():
    result = run_fit(GENOME_5MB.simulate_count_table({"n": repeat_profile(GENOME_5MB.make_profile())}))
    assert result.cells.background.isna().all()


def test_further_cells_get_the_background_of_a_stored_fit(tmp_path):
    groups = {"a": add_background(DIPLOID, [0.15] * 20)}
    copymix_cli.save_fit(run_fit(GENOME_5MB.simulate_count_table(groups)), tmp_path / "fit")
    cells = copymix_cli.assign(copymix_cli.read_fit(tmp_path / "fit"), GENOME_5MB.simulate_count_table(groups, seed=1))
    assert (cells.clone == "C1").all()
    assert cells.private_events.sum() == 0
    np.testing.assert_allclose(cells.background, 0.15, atol=0.03)
