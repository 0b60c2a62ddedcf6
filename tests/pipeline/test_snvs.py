"""Tests of a fit with `--snv`: clones that SNVs separate, and the mutations of each clone."""

import numpy as np
import pytest
from cohorts import (
    PROFILE_A,
    get_clone,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
    simulate_two_clones,
)
from human_cohorts import GENOME_5MB, MEGABASE, TUMOUR_EVENTS
from sklearn.metrics import adjusted_rand_score
from variant_files import expand_by_cell_prefix, write_snv_table

from copymix_cli import CopymixError

SITE_COUNT = 600
SITE_SPACING_BASES = 100  # the default of `write_snv_table`
IS_TRUNK_SITE, IS_LEFT_SITE, IS_RIGHT_SITE = (np.arange(SITE_COUNT) % 3 == branch for branch in range(3))
SIBLING_MUTATIONS = {"l": IS_TRUNK_SITE | IS_LEFT_SITE, "r": IS_TRUNK_SITE | IS_RIGHT_SITE}
SHARED_MUTATIONS = {"a": IS_TRUNK_SITE, "b": IS_TRUNK_SITE}
TUMOUR_PROFILE = GENOME_5MB.make_profile(TUMOUR_EVENTS)


@pytest.fixture
def write_snvs(tmp_path):
    """Return a function that writes an SNV table from each group's mask of mutated sites, and returns its path."""

    def write_table(frame, group_mutations, **options):
        is_mutated = expand_by_cell_prefix(frame, group_mutations)
        return write_snv_table(tmp_path / "snv.parquet", frame, is_mutated, **options)

    return write_table


def compute_mutation_accuracy(mutations, is_mutated):
    """Return the fraction of the rows of `mutations` whose call equals `is_mutated` [sites]."""
    return ((mutations.probability > 0.5) == is_mutated[mutations.pos // SITE_SPACING_BASES]).mean()


def test_snvs_separate_clones_with_identical_profiles(write_snvs):
    frame = simulate_count_table({"l": repeat_profile(PROFILE_A, 40), "r": repeat_profile(PROFILE_A, 25)})
    result = run_fit(frame, snv=write_snvs(frame, SIBLING_MUTATIONS))
    assert [get_clone(result, name).cells for name in "lr"] == [40, 25]
    assert result.run["cells_moved_by_snvs"] == 25
    mutations = result.table("mutations").query(f"clone == '{get_clone(result, 'l').name}'")
    assert compute_mutation_accuracy(mutations, SIBLING_MUTATIONS["l"]) > 0.97


def test_uninformative_snvs_do_not_change_assignments(write_snvs):
    frame = simulate_two_clones()
    result = run_fit(frame, snv=write_snvs(frame, SHARED_MUTATIONS))
    assert result.cells.clone.tolist() == run_fit(frame).cells.clone.tolist()
    assert result.run["cells_moved_by_snvs"] == 0


@pytest.mark.parametrize("options", [{"min_reads": 1}, {"model": "paper", "reads_per_copy": 0.6, "max_clones": 2}])
def test_snvs_resolve_assignments_at_low_depth(write_snvs, options):
    groups = {"l": repeat_profile(PROFILE_A, 60), "r": repeat_profile(make_profile((0, 30, 3), (120, 180, 3)), 60)}
    frame = simulate_count_table(groups, reads_per_copy=0.6)
    depth_cells = run_fit(frame, **options).cells
    joint_cells = run_fit(frame, snv=write_snvs(frame, SIBLING_MUTATIONS, depth=0.2), **options).cells
    depth_score = adjusted_rand_score(depth_cells.cell_id.str[0], depth_cells.clone)
    joint_score = adjusted_rand_score(joint_cells.cell_id.str[0], joint_cells.clone)
    assert depth_score < joint_score == 1


def test_snvs_of_other_cells_are_rejected(write_snvs):
    path = write_snvs(simulate_count_table({"z": repeat_profile(PROFILE_A, 3)}), {"z": IS_TRUNK_SITE})
    with pytest.raises(CopymixError, match=r"snv\.parquet: none of its cells, such as z00, .* such as a00"):
        run_fit(simulate_two_clones(), snv=path)


def test_sites_of_another_build_are_rejected_unless_genome_is_none(write_snvs):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR_PROFILE)})
    positions = np.linspace(MEGABASE, 240 * MEGABASE, SITE_COUNT).astype(int)
    path = write_snvs(frame, {"a": IS_TRUNK_SITE}, positions=positions)
    message = r"snv\.parquet: \d+ of its loci, such as chr1:12\d+, lie where hg19 has no"
    with pytest.raises(CopymixError, match=message):
        run_fit(frame, snv=path)
    assert len(run_fit(frame, snv=path, genome="none").clones) == 1


def test_sites_on_other_contigs_are_rejected(write_snvs):
    frame = simulate_two_clones()
    with pytest.raises(CopymixError, match="none of its contigs, such as chr1, is in the bin table"):
        run_fit(frame.query("chr != '1'"), snv=write_snvs(frame, SHARED_MUTATIONS))


def test_singleton_mutations_create_no_subclone_and_belong_to_no_clone(tmp_path):
    frame = simulate_count_table({"a": repeat_profile(PROFILE_A, 30)})
    is_singleton = np.arange(SITE_COUNT) // 3 % 30 == np.arange(30)[:, None]
    path = write_snv_table(tmp_path / "snv.parquet", frame, IS_TRUNK_SITE | is_singleton, depth=1)
    result = run_fit(frame, snv=path)
    assert result.subclones.cells.tolist() == [30]
    assert compute_mutation_accuracy(result.table("mutations"), IS_TRUNK_SITE) > 0.99


def test_snvs_alone_separate_three_lineages_in_a_whole_genome(write_snvs):
    cell_counts = {"a": 30, "b": 20, "c": 12}
    groups = {name: repeat_profile(TUMOUR_PROFILE, cell_count) for name, cell_count in cell_counts.items()}
    frame = GENOME_5MB.simulate_count_table(groups)
    result = run_fit(frame, snv=write_snvs(frame, {"a": IS_TRUNK_SITE, "b": IS_LEFT_SITE, "c": IS_RIGHT_SITE}))
    assert {name: get_clone(result, name).cells for name in "abc"} == cell_counts


def test_mutations_on_one_copy_of_four_do_not_split_a_clone(write_snvs):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR_PROFILE, 60)})
    path = write_snvs(frame, {"a": IS_TRUNK_SITE | IS_LEFT_SITE}, variant_allele_fraction=0.25, depth=1)
    result = run_fit(frame, snv=path)
    assert result.subclones.cells.tolist() == [60]
    assert (result.table("mutations").probability > 0.5).mean() == pytest.approx(2 / 3, abs=0.05)
