"""Tests that the default fit recovers the simulated clones, and no others."""

import numpy as np
import pytest
from cohorts import (
    DIPLOID_PROFILE,
    GC_CONTENT,
    PROFILE_A,
    PROFILE_B,
    assert_two_clones,
    get_clone,
    get_clone_states,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from sklearn.metrics import adjusted_rand_score, v_measure_score

from copymix_cli.pipeline.default_fit import fit_default_model
from copymix_cli.pipeline.model_inputs import FitInputs
from copymix_cli.pipeline.settings import Settings
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import SimulationSettings, simulate_cohort


def fit_clone_labels(simulation, **settings):
    """Fit the default model to `simulation`, and return each cell's clone index; -1 for an unassigned cell."""
    cohort = simulation.draw_cohort()
    inputs = FitInputs(np.full(len(cohort.cells), "assigned"))
    return fit_default_model(cohort, inputs, Settings(restarts=2, per_cell=False, **settings), Executor()).cells.clone


def test_two_clones_are_recovered_with_segment_coordinates():
    result = run_fit(simulate_two_clones())
    assert_two_clones(result)
    assert result.clones.stability.min() > 0.95
    assert result.cells.probability.min() > 0.99
    segments = result.segments[result.segments.clone == get_clone(result, "a").name]
    assert segments[["chr", "start", "end", "state", "bins"]].to_numpy().tolist()[:3] == [
        ["1", 1, 15_000_000, 3, 30],
        ["1", 15_000_001, 30_000_000, 2, 30],
        ["2", 1, 30_000_000, 2, 60],
    ]


def test_opposite_gc_slopes_and_unequal_depths_create_no_clone():
    bias = np.exp(np.outer(np.tile([4, -4], 10), GC_CONTENT - 0.45)) * np.geomspace(0.2, 20, 20)[:, None]
    result = run_fit(simulate_count_table({"a": PROFILE_A * bias, "b": PROFILE_B * bias}))
    assert_two_clones(result)
    assert result.cells.residual_gc.abs().max() < 0.15


def test_max_clones_is_an_upper_bound():
    assert len(run_fit(simulate_two_clones(), max_clones=1).clones) == 1
    assert_two_clones(run_fit(simulate_two_clones(), max_clones=100))


def test_min_difference_and_min_cells_set_clone_thresholds():
    similar_profile = make_profile((0, 30, 3), (200, 204, 3))
    groups = {"a": repeat_profile(PROFILE_A, 30), "b": repeat_profile(similar_profile, 30)}
    similar_clones = simulate_count_table(groups, reads_per_copy=200)
    assert [len(run_fit(similar_clones, min_difference=fraction).clones) for fraction in (0.02, 0.005)] == [1, 2]
    unequal_clones = simulate_count_table({"a": repeat_profile(PROFILE_A, 60), "b": repeat_profile(PROFILE_B, 4)})
    assert [len(run_fit(unequal_clones, min_cells=cell_count).clones) for cell_count in (None, 5)] == [2, 1]


def test_truncal_focal_event_is_not_corrected_as_bias_given_normal_cells():
    bias = make_profile((100, 101, 0.75), (170, 171, 1.25), base=1)
    profile_a, profile_b = PROFILE_A.copy(), PROFILE_B.copy()
    profile_a[140] = profile_b[140] = 4
    profiles = {"a": profile_a, "b": profile_b, "n": DIPLOID_PROFILE}
    groups = {name: repeat_profile(profile * bias, 20) for name, profile in profiles.items()}
    result = run_fit(simulate_count_table(groups))
    np.testing.assert_array_equal(get_clone_states(result, "a"), profile_a)
    np.testing.assert_array_equal(get_clone_states(result, "n"), DIPLOID_PROFILE)


def test_one_percent_clone_is_recovered_and_seeds_agree():
    simulation = simulate_cohort(SimulationSettings(cells=1000, bins=600, fractions=(0.01,), seed=11))
    labels, other_seed_labels = (fit_clone_labels(simulation, seed=seed) for seed in (0, 1))
    is_rare = simulation.labels == "A"
    assert (is_rare == (labels == labels[is_rare][0])).all()
    assert v_measure_score(simulation.labels, labels) > 0.97
    assert adjusted_rand_score(labels, other_seed_labels) > 0.95


@pytest.mark.parametrize("settings", [{"reads_per_cell": 9000}, {"batches": 3, "gc_bias": 2}, {"private_events": 3}])
def test_noise_does_not_split_a_single_clone(settings):
    labels = fit_clone_labels(simulate_cohort(SimulationSettings(clones=1, seed=13, **settings)))
    assert labels.max() == 0
    assert (labels < 0).mean() < 0.02
