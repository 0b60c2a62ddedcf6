"""S-phase cells are found at any fraction and stage, and cells with a bias or another copy number are not."""

import numpy as np
import pytest
from cohorts import get_cells, get_statuses, repeat_profile, run_fit
from human_cohorts import GENOME_1MB, GENOME_5MB, TUMOUR_EVENTS

import copymix_cli
from copymix_cli.io.stored_model import _deserialize_s_phase_model, _serialize_s_phase_model
from copymix_cli.model.event_prior import CONTIG_START
from copymix_cli.preprocess.replication import ReplicationFeatures
from copymix_cli.preprocess.s_phase_fit import fit_s_phase_model
from copymix_cli.preprocess.windows import Windows

BIN_COUNT = len(GENOME_1MB)
READS_PER_BIN = 200
GC_Z_SCORES = (GENOME_1MB.gc - GENOME_1MB.gc.mean()) / GENOME_1MB.gc.std()
TIMING = 0.6 * GC_Z_SCORES + np.random.default_rng(1).normal(0, 0.8, BIN_COUNT)  # higher values replicate earlier
PROFILE = GENOME_1MB.make_profile(TUMOUR_EVENTS)


def simulate_s_phase(thresholds, profile=PROFILE):
    """Return the copies of one cell per threshold, in which the loci with a higher timing are replicated."""
    firing_noise = np.random.default_rng(2).normal(0, 0.6, (len(thresholds), BIN_COUNT))
    return profile * (1 + (TIMING + firing_noise > np.asarray(thresholds)[:, None]))


def simulate_biased_library(cell_count):
    """Return cells with extra noise, and with varied amounts of a bias that correlates with GC and with the timing."""
    rng = np.random.default_rng(3)
    log_bias = 0.7 * TIMING + rng.normal(0, 0.7, BIN_COUNT) + rng.normal(0, 0.6, (cell_count, BIN_COUNT))
    return PROFILE * np.exp(np.linspace(0.1, 0.25, cell_count)[:, None] * log_bias)


def compute_features(*groups):
    """Return the features of Poisson counts around the copies in `groups`, and the windows, of one bin each."""
    copies = np.vstack(groups)
    counts = np.random.default_rng(4).poisson(READS_PER_BIN * copies / copies.mean(axis=1, keepdims=True))
    is_contig_start = np.append(True, GENOME_1MB.contig[1:] != GENOME_1MB.contig[:-1])
    windows = Windows(np.arange(BIN_COUNT), np.where(is_contig_start, CONTIG_START, 0), np.ones(BIN_COUNT, np.float32))
    depth, gc_basis = (counts / READS_PER_BIN).astype(np.float32), np.empty((BIN_COUNT, 0), np.float32)
    return ReplicationFeatures.from_depth(depth, np.empty((len(depth), 0)), gc_basis, windows), windows


def fit_model(*groups):
    """Return the S-phase model of the cells in `groups`, and their features."""
    features, windows = compute_features(*groups)
    poisson_variance = np.full(len(features.window_depth), 1 / READS_PER_BIN)
    return fit_s_phase_model(features, poisson_variance, GENOME_1MB.gc, windows), features


@pytest.mark.parametrize(
    ("baseline_count", "thresholds"),
    [(100, [-0.5, 0, 0.5]), (20, [0] * 20), (3, [0] * 40), (3, np.linspace(-1.5, 1.5, 60))],
    ids=["few", "half at one stage", "nearly all at one stage", "nearly all at every stage"],
)
def test_s_phase_cells_are_found_at_any_fraction_and_stage(baseline_count, thresholds):
    model, features = fit_model(repeat_profile(PROFILE, baseline_count), simulate_s_phase(thresholds))
    _, is_replicating = model.classify_cells(features)
    assert is_replicating.tolist() == [False] * baseline_count + [True] * len(thresholds)


@pytest.mark.parametrize("biased_count", [6, 30, 200])
def test_biased_library_has_no_s_phase_model(biased_count):
    model, _ = fit_model(repeat_profile(PROFILE, 30), simulate_biased_library(biased_count))
    assert model is None


def test_noisy_clones_with_a_gc_slope_have_no_s_phase_model():
    clones = np.vstack([repeat_profile(GENOME_1MB.make_profile(TUMOUR_EVENTS, {arm: 3}), 5) for arm in ("2q", "4q")])
    bias = np.exp(0.15 * GC_Z_SCORES + np.random.default_rng(5).normal(0, 0.1, clones.shape))
    model, _ = fit_model(repeat_profile(PROFILE, 30), clones * bias)
    assert model is None


def test_biased_library_beside_s_phase_cells_is_not_replicating():
    s_phase_cells = simulate_s_phase(np.linspace(-1, 1, 10))
    model, features = fit_model(repeat_profile(PROFILE, 40), simulate_biased_library(25), s_phase_cells)
    assert model.classify_cells(features)[1].tolist() == [False] * 65 + [True] * 10


def test_stored_model_without_the_optional_arrays_classifies_by_amplitude():
    model, features = fit_model(repeat_profile(PROFILE, 20), simulate_s_phase([0] * 5))
    arrays = _serialize_s_phase_model(model)
    names = ("timing_pattern", "timing_spread", "timing_lineages", "timing_resting", "timing_least")
    stored_model = _deserialize_s_phase_model({name: np.asarray(arrays[name]) for name in names})
    assert stored_model.classify_cells(features)[1].tolist() == [False] * 20 + [True] * 5


def test_assign_repeats_the_s_phase_calls_of_the_fit():
    groups = {"a": repeat_profile(PROFILE, 12), "b": simulate_biased_library(8), "s": simulate_s_phase([0] * 12)}
    table = GENOME_1MB.simulate_count_table(groups)
    result = run_fit(table)
    assert get_statuses(result, "s") == ["replicating"] * 12
    assert "replicating" not in get_statuses(result, "a") + get_statuses(result, "b")
    assigned = copymix_cli.assign(result, table, jobs=1)
    assert (assigned.status == "replicating").tolist() == (result.cells.status == "replicating").tolist()
    np.testing.assert_allclose(assigned.replication_score, result.cells.replication_score, rtol=0.01, atol=0.05)


def test_replication_score_is_empty_if_bins_average_many_domains():
    """A bin of 5 Mb averages domains with different timing, which leaves a faint pattern and no two levels."""
    rng, profile = np.random.default_rng(6), GENOME_5MB.make_profile(TUMOUR_EVENTS)
    gc_z_scores = (GENOME_5MB.gc - GENOME_5MB.gc.mean()) / GENOME_5MB.gc.std()
    timing = 0.3 * gc_z_scores[:, None] + rng.normal(size=(len(profile), 20))
    is_replicated = timing + rng.normal(0, 0.6, (10, *timing.shape)) > np.linspace(-1, 1, 10)[:, None, None]
    groups = {"a": repeat_profile(profile, 40), "s": profile * (1 + is_replicated.mean(axis=2))}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_cells(result, "[as]").replication_score.isna().tolist() == [True] * 50
