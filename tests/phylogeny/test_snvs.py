"""The clone tree of fits with SNVs."""

import numpy as np
import pytest
from tree_factories import apply_events, get_nodes_by_clade, make_fit_from_genomes

from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from copymix_cli.simulation.variants import draw_variants, get_somatic_carrier_mask

DIPLOID = apply_events(2)
GENOME_WIDE_BINS = [5, 25, 45, 65, 85, 105]  # two on each contig


def build_nodes(states, *site_groups):
    """Return the tree's nodes by clade. Each site group is (bin indices, each clone's probability of those SNVs)."""
    site_bins = np.concatenate([bin_indices for bin_indices, _ in site_groups])
    probability = np.transpose([probabilities for bin_indices, probabilities in site_groups for _ in bin_indices])
    return get_nodes_by_clade(build_clone_tree(make_fit_from_genomes(states, snvs=(site_bins, probability))))


def test_snvs_resolve_clones_with_equal_profiles_and_are_counted_per_branch():
    nodes = build_nodes(
        [DIPLOID] * 3,
        ([1, 2], [1, 1, 1]),
        (GENOME_WIDE_BINS, [0.99, 0.02, 0.95]),
        ([3], [0, 0.8, 0.1]),
        ([4], [0.2, 0.3, 0.1]),
    )
    assert {clade: node.snv_count for clade, node in nodes.items()} == {"ABC": 2, "B": 1, "AC": 6, "A": 0, "C": 0}
    assert nodes["AC"].support > 0.9


def test_a_clone_with_uncertain_snv_calls_is_attached_by_its_copy_number():
    with_gain = apply_events(2, (10, 20, 1))
    assert "AB" in build_nodes([with_gain, with_gain, DIPLOID], (GENOME_WIDE_BINS, [1, 0.3, 1]))


def test_snvs_absent_from_deleted_regions_are_not_evidence_against_a_clade():
    with_gain = apply_events(2, (30, 35, 1))
    with_deletions = apply_events(with_gain, (0, 28, -1), (40, 120, -1))
    nodes = build_nodes([with_gain, with_deletions, DIPLOID], (GENOME_WIDE_BINS, [1, 0, 1]))
    assert nodes["AB"].snv_count == 0
    assert nodes["ABC"].snv_count == len(GENOME_WIDE_BINS)


def test_snvs_with_the_same_carriers_and_contig_cost_at_most_one_event():
    with_gains = apply_events(2, (50, 55, 1), (90, 95, 1))
    states = [with_gains, with_gains, DIPLOID]
    bins_on_one_contig, bins_on_all_contigs = range(40), range(0, 120, 3)
    assert "AB" in build_nodes(states, (bins_on_one_contig, [1, 0, 1]))
    assert "AC" in build_nodes(states, (bins_on_all_contigs, [1, 0, 1]))


def test_an_empty_mutations_table_gives_zero_snv_counts():
    tree = build_clone_tree(make_fit_from_genomes([DIPLOID] * 2, snvs=([], [])))
    assert [node.snv_count for node in tree.children] == [0, 0]


@pytest.mark.parametrize("doubling", ["none", "trunk", "subclone"])
def test_true_alleles_and_snvs_reduce_the_robinson_foulds_distance(doubling):
    distances = []
    for seed in range(6):
        simulation = simulate_cohort(
            SimulationSettings(cells=10, bins=600, clones=10, doubling=doubling, snvs=150, seed=seed)
        )
        clones, variants = simulation.clones, draw_variants(simulation)
        true_clades = {"".join(sorted(node.get_leaf_names())) for node in clones.trunk.iter_preorder()}
        alleles = {"a": clones.haplotypes[:-1, 0]}
        snvs = {"snvs": (variants.bin_index, get_somatic_carrier_mask(simulation, variants)[:-1])}
        trees = [
            build_clone_tree(make_fit_from_genomes(clones.states[:-1], bins=simulation.genome.bins, **evidence))
            for evidence in ({}, alleles, snvs, alleles | snvs)
        ]
        assert {sum(node.wgd_count for node in tree.iter_preorder()) for tree in trees} == {doubling != "none"}
        distances.append([len(true_clades ^ set(get_nodes_by_clade(tree))) for tree in trees])
    depth_only, with_alleles, with_snvs, with_both = np.mean(distances, axis=0)
    assert with_both <= min(with_alleles, with_snvs)
    assert max(with_alleles, with_snvs) <= depth_only < 1.5
