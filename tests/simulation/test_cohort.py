"""The simulated clones, cells and read counts have the properties that the settings ask for."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copymix_cli.core.errors import UsageError
from copymix_cli.simulation import SimulationSettings, simulate_cohort


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    bin_count=st.integers(60, 700),
    clone_count=st.integers(2, 8),
    doubling=st.sampled_from(["none", "random", "trunk", "subclone", "even"]),
)
def test_clones_differ_pairwise_and_are_the_leaves_of_the_tree(seed, bin_count, clone_count, doubling):
    simulation = simulate_cohort(
        SimulationSettings(cells=20, bins=bin_count, clones=clone_count, seed=seed, doubling=doubling)
    )
    tumour_states = simulation.clones.states[:-1]
    assert len(simulation.genome.bins) == bin_count
    assert simulation.clones.haplotypes.min() >= 0
    assert min(np.mean(first != second) for first, second in combinations(tumour_states, 2)) >= 0.08
    assert sorted(simulation.clones.trunk.get_leaf_names()) == sorted(set(simulation.labels))


def test_read_counts_are_determined_by_the_seed():
    reads, same_seed_reads, other_seed_reads = (
        simulate_cohort(SimulationSettings(cells=10, bins=100, seed=seed)).draw_cohort().reads for seed in (1, 1, 2)
    )
    assert np.array_equal(reads, same_seed_reads)
    assert not np.array_equal(reads, other_seed_reads)


def test_clone_sizes_equal_the_requested_fractions():
    labels = simulate_cohort(SimulationSettings(cells=5000, bins=100, fractions=(0.002, 0.5))).labels
    assert (Counter(labels)["A"], Counter(labels)["B"]) == (10, 2500)


def test_read_counts_are_proportional_to_copy_number_with_the_requested_overdispersion():
    simulation = simulate_cohort(
        SimulationSettings(cells=200, bins=400, gc_bias=0, overdispersion=0.2, reads_per_cell=400_000)
    )
    reads, states = simulation.draw_cohort().reads, simulation.draw_cell_states()
    expected = states * simulation.genome.mappability
    expected *= reads.sum(axis=1, keepdims=True) / expected.sum(axis=1, keepdims=True)
    ratio = reads[expected > 100] / expected[expected > 100]
    assert np.median(reads.sum(axis=1)) == pytest.approx(400_000, rel=0.01)
    assert ratio.mean() == pytest.approx(1, abs=0.01)
    assert ratio.std() == pytest.approx(0.21, abs=0.015)


def test_two_batches_have_gc_bias_of_opposite_sign():
    simulation = simulate_cohort(SimulationSettings(cells=100, bins=500, normal_cells=1, batches=2))
    cohort = simulation.draw_cohort()
    is_usable = ~np.isin(cohort.bins.contig, ["X", "Y"]) & (cohort.tracks["map"] > 0.9)
    batch1_correlation, batch2_correlation = (
        np.corrcoef(cohort.reads[cohort.samples == batch].sum(axis=0)[is_usable], cohort.tracks["gc"][is_usable])[0, 1]
        for batch in ("batch1", "batch2")
    )
    assert batch1_correlation > 0.5 > -0.5 > batch2_correlation


@pytest.mark.parametrize(("sex", "x_copy_number", "y_copy_number"), [("female", 2, 0), ("male", 1, 1)])
def test_normal_cells_have_the_germline_copy_number(sex, x_copy_number, y_copy_number):
    simulation = simulate_cohort(SimulationSettings(cells=20, bins=200, normal_cells=0.5, sex=sex))
    contig = simulation.genome.bins.contig
    normal_states = simulation.draw_cell_states()[simulation.labels == "normal"]
    assert len(normal_states) == 10
    assert (normal_states == np.select([contig == "X", contig == "Y"], [x_copy_number, y_copy_number], 2)).all()


def test_cells_differ_from_their_clone_only_by_private_events():
    without_events, with_events = (
        simulate_cohort(SimulationSettings(cells=50, bins=500, private_events=mean)) for mean in (0, 2)
    )
    assert np.array_equal(
        without_events.draw_cell_states(), without_events.clones.states[without_events.cells.clone_index]
    )
    assert 0.005 < np.mean(with_events.draw_cell_states() != without_events.draw_cell_states()) < 0.06


def test_bad_cells_are_off_by_default_and_have_the_defect_of_their_kind():
    assert set(simulate_cohort(SimulationSettings()).cells.kind) == {"good"}
    simulation = simulate_cohort(SimulationSettings(cells=100, bins=400, bad_cells=0.5, private_events=0, gc_bias=0))
    cell_kind = simulation.cells.kind
    reads, states = simulation.draw_cohort().reads, simulation.draw_cell_states()
    bad_kinds = ["empty", "shallow", "noisy", "replicating", "doublet"]
    assert Counter(cell_kind) == {"good": 50} | dict.fromkeys(bad_kinds, 10)
    assert np.array_equal(simulation.labels == "", cell_kind != "good")
    assert reads[cell_kind == "empty"].sum(axis=1).max() < 50 < reads[cell_kind == "shallow"].sum(axis=1).min()
    pair_sums = [first + second for first, second in combinations(simulation.clones.states, 2)]
    assert all(any((doublet == pair_sum).all() for pair_sum in pair_sums) for doublet in states[cell_kind == "doublet"])

    is_usable = (states > 0).all(axis=0) & (simulation.genome.mappability > 0.9)
    log_reads_per_copy = np.log((reads[:, is_usable] + 1) / states[:, is_usable])
    noise_sd = log_reads_per_copy.std(axis=1)
    assert noise_sd[cell_kind == "noisy"].min() > 2 * noise_sd[cell_kind == "good"].max()
    is_early = simulation.genome.replication_timing[is_usable] < 0.5
    early_log_ratio = log_reads_per_copy[:, is_early].mean(axis=1) - log_reads_per_copy[:, ~is_early].mean(axis=1)
    assert early_log_ratio[cell_kind == "replicating"].min() > 0.1 > early_log_ratio[cell_kind == "good"].max()


def test_twins_and_even_wgd_leave_relative_depth_unchanged():
    doubled = simulate_cohort(SimulationSettings(clones=2, twin="double")).clones.states
    assert np.array_equal(doubled[2], 2 * doubled[1])
    mirrored = simulate_cohort(SimulationSettings(clones=2, twin="mirrored")).clones
    assert np.array_equal(mirrored.states[1], mirrored.states[2])
    assert np.mean(mirrored.haplotypes[1] != mirrored.haplotypes[2]) >= 0.15
    even = simulate_cohort(SimulationSettings(clones=1, doubling="even")).clones
    assert not (even.states[0] % 2).any()
    assert np.mean((np.sort(even.haplotypes[0], axis=0).T == [1, 3]).all(axis=1)) >= 0.15


def test_paper_model_has_the_published_patterns_and_gaussian_noise():
    patterns = ("single", "doubled", "oscillating", "inertial", "altered", "scaled")
    simulation = simulate_cohort(SimulationSettings(model="paper", cells=150, bins=200, clones=6, patterns=patterns))
    single, doubled, oscillating, inertial = simulation.clones.states[:4]
    assert np.bincount(single).max() > 170
    assert np.array_equal(doubled, 2 * single)
    assert len(set(oscillating)) == 2
    assert np.count_nonzero(np.diff(oscillating)) > 3 * np.count_nonzero(np.diff(inertial))
    reads, states = simulation.draw_cohort().reads, simulation.draw_cell_states().astype(float)
    rates = (reads * states).sum(axis=1) / (states**2).sum(axis=1)
    assert (rates.mean(), rates.std()) == pytest.approx((10, 1), abs=0.25)
    assert (reads - rates[:, None] * states).std() == pytest.approx(1.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": 3}, "cannot make 4 clones"),
        ({"bins": 1, "clones": 30}, "more bins"),
        ({"fractions": (0.7, 0.6)}, "add up to 1.3"),
        ({"clones": 1, "fractions": (0.5, 0.5)}, "2 times for 1 clones"),
        ({"normal_cells": 0.6, "bad_cells": 0.6}, "more than 1"),
        ({"model": "paper", "bad_cells": 0.1}, "--bad-cells does not apply"),
        ({"model": "paper", "patterns": ("scaled",)}, "cannot come first"),
        ({"model": "paper", "clones": 9, "patterns": ("single", *["doubled"] * 8)}, "beyond 64 copies"),
        ({"overdispersion": np.nan}, "not a number"),
        ({"patterns": ("single",)}, "needs --model paper"),
        ({"bams": "barcoded", "bin_size": 10**7}, "at most"),
    ],
)
def test_invalid_settings_raise_usage_error(options, message):
    with pytest.raises(UsageError, match=message):
        simulate_cohort(SimulationSettings(**options))
