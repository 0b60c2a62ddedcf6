"""A bias of which each cell has its own amount splits no clone, merges none, and is not called as events."""

import numpy as np
import pytest
from cohorts import assert_calls_match, get_cells, get_clone_states, repeat_profile, run_fit
from human_cohorts import GENOME_1MB, GENOME_5MB, TUMOUR_EVENTS

from copymix_cli import api

CHILD_EVENTS = {"4": 3, "6q": 1, "11p": 3}


def simulate_two_clones(log_bias):
    """Return the counts of clones "a" and "b", with the first and second 40 rows of `log_bias`, and their profiles."""
    profiles = {"a": GENOME_5MB.make_profile(TUMOUR_EVENTS), "b": GENOME_5MB.make_profile(TUMOUR_EVENTS, CHILD_EVENTS)}
    biases = np.split(np.exp(log_bias), 2)
    groups = {name: profile * bias for (name, profile), bias in zip(profiles.items(), biases, strict=True)}
    return GENOME_5MB.simulate_count_table(groups), profiles


@pytest.mark.parametrize("factor_count", [1, 2])
def test_strong_factors_split_no_clone_in_fit_or_assign(factor_count, tmp_path):
    rng = np.random.default_rng(factor_count)
    loadings = [GENOME_5MB.simulate_correlated_noise(rng, 1, 5) for _ in range(factor_count)]
    frame, profiles = simulate_two_clones(rng.uniform(-0.25, 0.25, (80, factor_count)) @ loadings)
    result = run_fit(frame)
    assert (result.subclones.cells.tolist(), result.run["waves"]) == ([40, 40], factor_count)
    for name, profile in profiles.items():
        assert_calls_match(get_clone_states(result, name), profile)
    api.save_fit(result, tmp_path / "fit")
    assert api.assign(tmp_path / "fit", frame, jobs=1).clone.tolist() == result.cells.clone.tolist()


def test_clones_that_also_differ_in_bias_are_not_merged():
    loading = np.random.default_rng(0).normal(size=len(GENOME_5MB))
    result = run_fit(simulate_two_clones(np.outer(np.repeat([-0.05, 0.05], 40), loading))[0])
    assert result.clones.cells.tolist() == [40, 40]
    assert get_cells(result, "a").clone.nunique() == 1


def test_a_factor_that_varies_within_windows_makes_no_private_event(tmp_path):
    rng = np.random.default_rng(0)
    log_bias = np.outer(rng.uniform(-0.3, 0.3, 40), GENOME_1MB.simulate_correlated_noise(rng, 1, 2))
    copies = repeat_profile(GENOME_1MB.make_profile(TUMOUR_EVENTS), 40) * np.exp(log_bias)
    frame = GENOME_1MB.simulate_count_table({"a": copies}, diploid_read_count=1_000_000).drop(columns="gc")
    result = run_fit(frame)
    assert result.cells.private_events.mean() < 0.2
    api.save_fit(result, tmp_path / "fit")
    assert api.assign(tmp_path / "fit", frame, jobs=1).private_events.mean() < 0.2
