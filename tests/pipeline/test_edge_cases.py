"""Tests that degenerate inputs give a correct result or a clear error, and that names and row order do not matter."""

import numpy as np
import pandas as pd
import pytest
from cohorts import (
    PROFILE_A,
    PROFILE_B,
    assert_two_clones,
    get_clone,
    get_clone_states,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from copymix_cli import CopymixError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PAPER_OPTIONS = {"model": "paper", "reads_per_copy": 50, "restarts": 10}
MODEL_OPTIONS = [{}, PAPER_OPTIONS]


@pytest.mark.parametrize("options", MODEL_OPTIONS)
def test_single_cell_is_fitted(options):
    result = run_fit(simulate_count_table({"a": repeat_profile(PROFILE_A, 1)}), **options)
    np.testing.assert_array_equal(get_clone_states(result, "a"), PROFILE_A)


@pytest.mark.parametrize("options", [{"min_reads": 0}, PAPER_OPTIONS])
def test_single_bin_is_fitted(options):
    result = run_fit(simulate_two_clones().query("chr == '10' and start == 1"), **options)
    assert result.profiles.state.tolist() == [2]


@pytest.mark.parametrize("options", MODEL_OPTIONS)
def test_single_non_human_contig_is_fitted(options):
    frame = simulate_two_clones().assign(chr="scaffold_7", start=np.tile(np.arange(len(PROFILE_A)), 20) * 1000 + 1)
    assert_two_clones(run_fit(frame.assign(end=frame.start + 999), **options))


def test_constant_gc_and_mappability_are_accepted():
    assert_two_clones(run_fit(simulate_two_clones().assign(gc=0.4, map=1.0)))


def test_masked_bins_have_no_state_and_do_not_split_segments():
    frame = simulate_two_clones().astype({"reads": float})
    bin_index = np.tile(np.arange(len(PROFILE_A)), 20)
    frame.loc[(bin_index >= 130) & (bin_index < 133), "gc"] = np.nan
    frame.loc[(bin_index >= 133) & (bin_index < 135), "gc"] = -1
    frame.loc[bin_index == 135, "reads"] = np.nan
    result = run_fit(frame)
    assert result.bins["mask"].dropna().to_dict() == dict.fromkeys(range(130, 135), "no_gc") | {135: "no_data"}
    expected = np.where(result.bins["mask"].isna(), PROFILE_A, np.nan)
    np.testing.assert_array_equal(get_clone_states(result, "a"), expected)
    assert result.segments.query("chr == '10'").bins.tolist() == [54, 54]


def test_fully_masked_table_is_rejected():
    with pytest.raises(CopymixError, match=r"every bin is masked \(240 low_mappability\)"):
        run_fit(simulate_two_clones().assign(map=0.1))


@pytest.mark.parametrize("options", MODEL_OPTIONS)
def test_missing_values_affect_only_their_cell_and_bin(options):
    frame = simulate_two_clones().astype({"reads": float})
    frame.loc[np.random.default_rng(0).random(len(frame)) < 0.2, "reads"] = np.nan
    frame.loc[frame.cell_id.str.contains("[0-4]$") & (frame.chr == "10"), "reads"] = np.nan
    assert_two_clones(run_fit(frame, **options))


@pytest.mark.parametrize("is_depth_proportional_to_width", [True, False])
def test_variable_width_bins_are_fitted(is_depth_proportional_to_width):
    widths = np.random.default_rng(0).integers(200_000, 500_000, len(PROFILE_A))
    exposure = widths / widths.mean() if is_depth_proportional_to_width else 1
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A * exposure), "b": repeat_profile(PROFILE_B * exposure)})
    assert_two_clones(run_fit(frame.assign(end=frame.start + np.tile(widths, 20) - 1)))


def test_noiseless_counts_are_fitted():
    expected_counts = np.ravel([repeat_profile(PROFILE_A), repeat_profile(PROFILE_B)]) * 50
    assert_two_clones(run_fit(simulate_two_clones().assign(reads=expected_counts)))


@settings(derandomize=True, max_examples=4, deadline=None, phases=[Phase.generate])
@given(seed=st.integers(0, 2**16))
def test_calls_are_invariant_to_row_order_cell_ids_and_contig_names(seed):
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A), "b": repeat_profile(PROFILE_B, 7)}, seed=seed)
    original = run_fit(frame)
    shuffled = run_fit(frame.sample(frac=1, random_state=seed))
    assert shuffled.tables == original.tables

    cell_ids = original.cells.cell_id
    cell_id_map = dict(zip(cell_ids, np.random.default_rng(seed).permutation(cell_ids), strict=True))
    contig_map = {"1": "chrIV", "2": "chrI", "10": "chrII", "X": "chrX"}
    renamed = run_fit(frame.assign(cell_id=frame.cell_id.map(cell_id_map), chr=frame.chr.map(contig_map)))
    renamed_clones = renamed.cells.set_index("cell_id").clone[cell_ids.map(cell_id_map)]
    assert renamed_clones.tolist() == original.cells.clone.tolist()
    expected_profiles = original.profiles.assign(chr=original.profiles.chr.map(contig_map))
    joined = expected_profiles.merge(renamed.profiles, on=["clone", "chr", "start"])
    pd.testing.assert_series_equal(joined.state_x, joined.state_y, check_names=False)
    assert len(joined) == 2 * len(PROFILE_A)


@settings(derandomize=True, max_examples=60, deadline=None, phases=[Phase.generate])
@given(
    cell_count=st.integers(1, 12),
    bin_count=st.integers(1, 30),
    contig_count=st.integers(1, 30),
    mean_depth=st.sampled_from([0.05, 2, 1e4]),
    use_paper_model=st.booleans(),
    seed=st.integers(0, 99),
)
def test_random_small_table_gives_finite_results_or_an_error(
    cell_count, bin_count, contig_count, mean_depth, use_paper_model, seed
):
    rng = np.random.default_rng(seed)
    starts = np.arange(bin_count) * 100 + 1
    contigs = np.sort(rng.integers(contig_count, size=bin_count))
    bins = pd.DataFrame({"chr": contigs, "start": starts, "end": starts + 99, "gc": rng.uniform(0.3, 0.6, bin_count)})
    frame = pd.DataFrame({"cell_id": [f"c{n}" for n in range(cell_count)]}).merge(bins, how="cross")
    read_counts = rng.poisson(mean_depth * rng.exponential(size=len(frame))).astype(float)
    missing_fraction = seed % 3 / 5
    frame["reads"] = np.where(rng.random(len(frame)) < missing_fraction, np.nan, read_counts)
    try:
        result = run_fit(frame, **({"model": "paper", "restarts": 2} if use_paper_model else {"min_reads": 0}))
    except CopymixError:
        assert not frame.reads.sum()
        return
    assigned_cells = result.cells[result.cells.status == "assigned"]
    assert assigned_cells.probability.between(0, 1).all()
    assert result.clones.cells.sum() == len(assigned_cells) > 0
    assert result.clones.ploidy.notna().all()
    assert np.isfinite(result.run["elbo_trace"]).all()
    assert result.profiles.state.notna().equals(result.profiles["copy"].notna())


def test_paper_model_detects_wgd_from_depth_and_accepts_negative_values():
    groups = {"a": repeat_profile(PROFILE_A), "d": repeat_profile(2 * PROFILE_A)}
    frame = simulate_count_table(groups, reads_per_copy=10)
    frame.loc[0, "reads"] = -3
    result = run_fit(frame, model="paper", reads_per_copy=10, max_clones=4, restarts=4)
    np.testing.assert_array_equal([get_clone_states(result, name) for name in "ad"], [PROFILE_A, 2 * PROFILE_A])
    assert result.run["elbo_trace"][-1] == max(restart["elbo"] for restart in result.run["restarts"])


def test_contig_missing_in_one_clone_is_uncalled_and_does_not_change_ploidy():
    frame = simulate_two_clones().astype({"reads": float})
    frame.loc[frame.cell_id.str.startswith("a") & (frame.chr == "10"), "reads"] = np.nan
    result = run_fit(frame)
    np.testing.assert_array_equal(get_clone_states(result, "a"), np.where(result.bins.chr == "10", np.nan, PROFILE_A))
    np.testing.assert_array_equal(get_clone_states(result, "b"), PROFILE_B)
    assert result.segments.query("chr == '10'").clone.tolist() == [get_clone(result, "b").name]
    assert result.table("cell_segments").query("chr == '10'").cell_id.str.startswith("b").all()


def test_two_different_cells_are_two_clones():
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A, 1), "b": repeat_profile(PROFILE_B, 1)})
    assert_two_clones(run_fit(frame))


def test_ratios_in_long_table_are_not_treated_as_low_counts():
    frame = simulate_two_clones()
    assert_two_clones(run_fit(frame.assign(reads=frame.reads / 100), min_reads=0))


def test_contig_with_ten_thousand_bins_is_segmented_exactly():
    profile = np.repeat([2, 3, 2, 1], 2500)
    starts = np.arange(len(profile)) * 1000 + 1
    read_counts = np.random.default_rng(0).poisson(20 * profile, (8, len(profile)))
    cell_columns = {f"a{n}": cell_counts for n, cell_counts in enumerate(read_counts)}
    segments = run_fit(pd.DataFrame({"chr": "1", "start": starts, "end": starts + 999} | cell_columns)).segments
    assert segments[["state", "bins"]].to_numpy().tolist() == [[2, 2500], [3, 2500], [2, 2500], [1, 2500]]
