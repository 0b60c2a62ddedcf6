"""Tests of a fit with `--alleles`: haplotype copy numbers, LOH, and clones that differ only in their alleles."""

import numpy as np
import pandas as pd
import pytest
from cohorts import (
    PROFILE_A,
    PROFILE_B,
    assert_calls_match,
    assert_two_clones,
    get_cell_states,
    get_cells,
    get_clone,
    get_clone_states,
    get_subclone_states,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from human_cohorts import GENOME_1MB, GENOME_5MB, TUMOUR_EVENTS
from variant_files import expand_by_cell_prefix, write_allele_table

from copymix_cli import CopymixError


def make_haplotypes(a_events, b_events, genome=GENOME_5MB):
    """Return the [2, bins] copy numbers of haplotypes A and B, which are 1 outside their events."""
    return np.array([genome.make_profile(a_events, base=1), genome.make_profile(b_events, base=1)])


def fit_haplotypes(directory, groups, allele_depth=20, genome=GENOME_5MB, **allele_options):
    """Simulate counts and alleles, and return their fit. `groups` maps each name to (haplotypes, cell count)."""
    frame = genome.simulate_count_table(
        {name: repeat_profile(haplotypes.sum(axis=0), cell_count) for name, (haplotypes, cell_count) in groups.items()}
    )
    cell_haplotypes = np.array([haplotypes for haplotypes, cell_count in groups.values() for _ in range(cell_count)])
    a_fractions = (cell_haplotypes[:, 0] + 1e-9) / (cell_haplotypes.sum(axis=1) + 2e-9)  # 0.5 at zero copies
    depth = allele_depth * genome.mappable_fraction.clip(0)
    path = write_allele_table(directory / "alleles.parquet", frame, a_fractions, depth=depth, **allele_options)
    return run_fit(frame, alleles=path)


A_EVENTS = {"1q": 2, "3p": 0, "8q": 3, "17": 2}
B_EVENTS = {"10": 0, "13": 0, "17": 0, "20": 2}
LEFT_A_EVENTS = A_EVENTS | {"4p": 0, "6": 2}
GROUPS = {
    "left": (make_haplotypes(LEFT_A_EVENTS, B_EVENTS), 30),
    "right": (make_haplotypes(A_EVENTS | {"9": 2}, B_EVENTS | {"4p": 0}), 20),
    "neutral": (make_haplotypes(LEFT_A_EVENTS | {"18q": 2}, B_EVENTS | {"18q": 0}), 8),
    "private": (make_haplotypes(LEFT_A_EVENTS | {"2:100-200": 2, "1q": 1}, B_EVENTS | {"2:100-200": 0, "1q": 2}), 1),
}


@pytest.fixture(scope="module")
def phased_fit(tmp_path_factory):
    return fit_haplotypes(tmp_path_factory.mktemp("alleles"), GROUPS)


@pytest.fixture
def write_alleles(tmp_path):
    """Return a function that writes an allele table from each group's haplotype A fractions, and returns its path."""

    def write_table(frame, group_a_fractions, **options):
        a_fractions = expand_by_cell_prefix(frame, group_a_fractions)
        return write_allele_table(tmp_path / "alleles.parquet", frame, a_fractions, **options)

    return write_table


@pytest.mark.parametrize(("blocks_per_bin", "error_rate"), [(1, 0.01), (10, 0.01), (1, 0.12)])
def test_minor_copy_number_and_loh_are_recovered(write_alleles, blocks_per_bin, error_rate):
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A, 30)})
    minor = make_profile((120, 160, 0), base=1)
    path = write_alleles(frame, {"a": minor / PROFILE_A}, blocks_per_bin=blocks_per_bin, phasing_error_rate=error_rate)
    result = run_fit(frame, alleles=path)
    np.testing.assert_array_equal(get_clone_states(result, "a", "minor"), minor)
    np.testing.assert_array_equal(get_clone_states(result, "a", "major"), PROFILE_A - minor)
    np.testing.assert_array_equal(get_clone_states(result, "a", "loh"), minor == 0)


def test_single_three_to_one_segment_leaves_wgd_undecided(write_alleles):
    frame = simulate_count_table({"a": repeat_profile(2 * PROFILE_A, 30)})
    minor = make_profile((120, 150, 1), base=2)
    result = run_fit(frame, alleles=write_alleles(frame, {"a": minor / (2 * PROFILE_A)}))
    assert get_clone(result, "a").doubling_undecided


@pytest.mark.parametrize("blocks_per_bin", [1, 10])
def test_clones_with_mirrored_loh_are_separated(write_alleles, blocks_per_bin):
    profile = make_profile((60, 90, 1))
    frame = simulate_count_table({"l": repeat_profile(profile, 30), "r": repeat_profile(profile, 20)})
    a_fractions = {"l": make_profile((60, 90, 0), base=0.5), "r": make_profile((60, 90, 1), base=0.5)}
    result = run_fit(frame, alleles=write_alleles(frame, a_fractions, blocks_per_bin=blocks_per_bin))
    assert [get_clone(result, name).cells for name in "lr"] == [30, 20]


def test_clones_with_mirrored_loh_are_separated_at_low_allele_depth(tmp_path):
    losses = dict.fromkeys(["2", "5", "9"], 0)
    groups = {
        "l": (make_haplotypes(A_EVENTS | losses, B_EVENTS), 30),
        "r": (make_haplotypes(A_EVENTS, B_EVENTS | losses), 20),
    }
    result = fit_haplotypes(tmp_path, groups, allele_depth=0.7)
    assert [get_clone(result, name).cells for name in "lr"] == [30, 20]


@pytest.mark.parametrize("row_filter", ["chr == '2'", "cell_id < 'b'", "index % 100 == 0"])
def test_sparse_allele_counts_cause_no_wgd(write_alleles, row_filter):
    frame = simulate_two_clones()
    path = write_alleles(frame, {"a": 1 / PROFILE_A, "b": (PROFILE_B - 1) / PROFILE_B})
    pd.read_parquet(path).query(row_filter).to_parquet(path, index=False)
    assert_two_clones(run_fit(frame, alleles=path))


def test_haplotype_labels_are_consistent_across_clones_subclones_and_cells(phased_fit):
    subclone = get_cells(phased_fit, "neutral").subclone.iloc[0]
    actual = np.array(
        [
            [get_clone_states(phased_fit, "left", haplotype) for haplotype in "ab"],
            [get_clone_states(phased_fit, "right", haplotype) for haplotype in "ab"],
            [get_subclone_states(phased_fit, subclone, haplotype) for haplotype in "ab"],
            [get_cell_states(phased_fit, "private00", haplotype) for haplotype in "ab"],
        ]
    )
    expected = np.array([haplotypes for haplotypes, _ in GROUPS.values()])
    # The labels A and B are not identifiable, so they may be swapped in a bin, but then in all four profiles.
    is_consistent = (actual == expected).all(axis=(0, 1)) | (actual == expected[:, ::-1]).all(axis=(0, 1))
    assert np.count_nonzero(~is_consistent & phased_fit.bins["mask"].isna()) <= 2


def test_subclone_with_only_copy_neutral_loh_is_detected(phased_fit):
    assert get_cells(phased_fit, "neutral").subclone.nunique() == 1
    assert phased_fit.cells.subclone.value_counts().tolist() == [31, 20, 8]


def test_clone_with_uniparental_disomy_is_not_normal(tmp_path):
    groups = {"n": (make_haplotypes({}, {}), 20), "u": (make_haplotypes({"7": 2}, {"7": 0}), 10)}
    result = fit_haplotypes(tmp_path, groups)
    assert [get_clone(result, name).normal for name in "nu"] == [True, False]


@pytest.mark.parametrize("error_rate", [0.01, 0.1])
def test_alleles_distinguish_three_to_one_after_wgd_from_misphased_loh(tmp_path, error_rate):
    undoubled = make_haplotypes(A_EVENTS | {"2": 2, "4": 2, "6q": 2}, B_EVENTS | {"2": 0, "4": 0, "6q": 0})
    doubled = 2 * undoubled
    for region in "5", "7q", "9", "11", "14":
        doubled[:, GENOME_5MB.get_region_mask(region)] = [[3], [1]]
    for haplotypes in undoubled, doubled:
        result = fit_haplotypes(tmp_path, {"a": (haplotypes, 15)}, phasing_error_rate=error_rate)
        assert_calls_match(get_clone_states(result, "a"), haplotypes.sum(axis=0))
        assert_calls_match(get_clone_states(result, "a", "minor"), haplotypes.min(axis=0), max_mismatch_count=5)


def test_contig_without_allele_counts_has_no_haplotype_calls(write_alleles):
    frame = simulate_two_clones()
    path = write_alleles(frame.query("chr != 'X'"), {"a": 1 / PROFILE_A[:180], "b": 1 / PROFILE_B[:180]})
    result = run_fit(frame, alleles=path)
    for table_name in "profiles", "segments", "subclone_segments", "cell_segments":
        table = result.table(table_name)
        assert table.a.isna().equals(table.chr == "X"), table_name
        assert (table.a + table.b).dropna().eq(table.state[table.chr != "X"]).all(), table_name


def test_alleles_of_other_cells_or_another_build_are_rejected(write_alleles):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS), 3)})
    a_fractions = {"a": np.full(len(GENOME_5MB), 0.5)}
    with pytest.raises(CopymixError, match=r"alleles\.parquet: none of its cells, such as a00x"):
        run_fit(frame, alleles=write_alleles(frame.assign(cell_id=frame.cell_id + "x"), a_fractions))
    with pytest.raises(CopymixError, match=r"alleles\.parquet: .* lie where hg19 has no sequence to read"):
        run_fit(frame, alleles=write_alleles(frame, a_fractions, blocks_per_bin=10))


def test_overdispersed_allele_counts_create_no_private_events(tmp_path):
    haplotypes = make_haplotypes(A_EVENTS, B_EVENTS)
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(haplotypes.sum(axis=0), 30)})
    a_fractions = np.random.default_rng(0).beta(*(0.01 + repeat_profile(copies, 30) for copies in haplotypes))
    depth = 30 * GENOME_5MB.mappable_fraction.clip(0)
    result = run_fit(frame, alleles=write_allele_table(tmp_path / "alleles.parquet", frame, a_fractions, depth=depth))
    assert result.subclones.cells.tolist() == [30]
    assert_calls_match(get_clone_states(result, "a", "minor"), haplotypes.min(axis=0), max_mismatch_count=5)
    clone_a_copies = get_clone_states(result, "a", "a")
    cell_errors = [np.nanmean(np.abs(get_cell_states(result, f"a0{n}", "a") - clone_a_copies)) for n in range(5)]
    assert np.mean(cell_errors) < 0.02


def test_haplotype_breakpoints_coincide_with_total_copy_number_breakpoints(tmp_path):
    regions = [f"{chromosome}:{21 + chromosome}-{83 + chromosome}" for chromosome in (2, 4, 6, 7)]
    haplotypes = make_haplotypes(dict.fromkeys(regions, 3), dict.fromkeys(regions, 0), GENOME_1MB)
    result = fit_haplotypes(tmp_path, {"a": (haplotypes, 10)}, allele_depth=5, genome=GENOME_1MB)
    assert_calls_match(get_clone_states(result, "a", "minor"), haplotypes[1])
