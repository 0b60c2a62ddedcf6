"""The parsimony score, the tree search and the ancestral genomes, each against exhaustive enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracles import parsimony as oracle

from copymix_cli.core.data import ContigIndex
from copymix_cli.phylogeny.ancestors import infer_ancestral_genome
from copymix_cli.phylogeny.breakpoints import compute_jumps
from copymix_cli.phylogeny.parsimony import CharacterMatrix, get_sibling
from copymix_cli.phylogeny.search import find_parsimony_tree
from copymix_cli.simulation import SimulationSettings, simulate_cohort

FOUR_CLONE_TOPOLOGIES = oracle.enumerate_topologies((0, 1, 2, 3))


def make_integer_array_strategy(shape, min_value, max_value):
    return arrays(int, shape, elements=st.integers(min_value, max_value), fill=st.nothing())


def build_clade(characters, topology, wgd_counts):
    """Return the `Clade` of one of the oracle's topologies."""
    if isinstance(topology, int):
        return characters.create_leaf(topology, wgd_counts[topology])
    *children, has_independent_wgd = topology
    left, right = (build_clade(characters, child, wgd_counts) for child in children)
    return characters.join_clades(left, right, has_independent_wgd)


def simulate_characters(clone_count, doubling, seed):
    """Return the jumps of simulated clones, with the normal genome as the root."""
    simulation = simulate_cohort(
        SimulationSettings(cells=clone_count, bins=300, clones=clone_count, doubling=doubling, seed=seed)
    )
    jumps = compute_jumps(simulation.clones.states, simulation.genome.bins.is_contig_start)
    ones = np.ones(jumps.shape[1])
    return CharacterMatrix(jumps[:-1], jumps[:-1], jumps[-1], ones, 2 * ones).merge_duplicates()


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    values=make_integer_array_strategy((5, 6), -6, 6),
    range_widths=make_integer_array_strategy((4, 6), 0, 1),
    is_doubled_by_wgd=arrays(bool, 6, fill=st.nothing()),
    topology=st.sampled_from(FOUR_CLONE_TOPOLOGIES),
    wgd_counts=st.tuples(*[st.integers(0, 2)] * 4),
)
def test_score_is_the_minimum_over_all_ancestral_states(values, range_widths, is_doubled_by_wgd, topology, wgd_counts):
    low, high, root_states = values[:4], values[:4] + range_widths, values[4]
    characters = CharacterMatrix(low, high, root_states, np.ones(6), 1 + is_doubled_by_wgd)
    negated = CharacterMatrix(-high, -low, -root_states, np.ones(6), 1 + is_doubled_by_wgd)
    for matrix, repeat_count in ((characters, 1), ((characters + negated).merge_duplicates(), 2)):
        tiled_values = (np.tile(array, repeat_count) for array in (low, high, root_states))
        expected = oracle.compute_parsimony_score(
            topology, *tiled_values, wgd_counts, np.tile(is_doubled_by_wgd, repeat_count)
        )
        assert matrix.compute_score(build_clade(matrix, topology, wgd_counts)) == expected


@pytest.mark.parametrize("doubling", ["none", "trunk", "subclone"])
def test_search_finds_the_minimum_over_all_topologies_and_wgd_counts(doubling):
    characters = simulate_characters(4, doubling, seed=3)
    candidates = itertools.product(FOUR_CLONE_TOPOLOGIES, np.ndindex(2, 2, 2, 2))
    min_score = min(characters.compute_score(build_clade(characters, *candidate)) for candidate in candidates)
    assert characters.compute_score(find_parsimony_tree(characters, np.ones(4, int))) == min_score


@pytest.mark.parametrize("seed", range(5))
def test_no_spr_move_improves_the_tree_of_conflicting_characters(seed):
    values = np.random.default_rng(seed).integers(-1, 2, (9, 30))
    characters = CharacterMatrix(values, values, np.zeros(30), np.ones(30), np.full(30, 2))
    tree = find_parsimony_tree(characters, np.zeros(9, int))
    for subtree in list(tree.iter_preorder())[1:]:
        ancestors = tree.find_path_to_mrca(subtree.leaf_bitmask)[:-1]
        pruned_tree = characters.replace_subtree(ancestors, get_sibling(ancestors[-1], subtree))
        regrafted_trees = [
            characters.replace_subtree(
                pruned_tree.find_path_to_mrca(target.leaf_bitmask), characters.join_clades(target, subtree)
            )
            for target in pruned_tree.iter_preorder()
        ]
        assert min(map(characters.compute_score, regrafted_trees)) == characters.compute_score(tree)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(make_integer_array_strategy((3, 4), 0, 3))
def test_ancestral_genome_has_the_minimum_cost_under_irreversible_loss(genomes):
    is_track_start = np.array([True, False, False, True])
    parent, children = genomes[0], genomes[1:] * (genomes[0] > 0)

    def compute_subtree_cost(jumps):
        return sum(np.abs(jumps - compute_jumps(child, is_track_start)) for child in children)

    def compute_total_cost(genome):
        branch_cost = np.abs(compute_jumps(genome - parent, is_track_start))
        return (compute_subtree_cost(compute_jumps(genome, is_track_start)) + branch_cost).sum(axis=-1)

    all_genomes = np.array(list(np.ndindex(4, 4, 4, 4)))
    has_child_loci = ((all_genomes > 0) >= children.any(axis=0)).all(axis=1)
    has_only_parent_loci = ((all_genomes > 0) <= (parent > 0)).all(axis=1)
    allowed_genomes = all_genomes[has_child_loci & has_only_parent_loci]
    ancestor = infer_ancestral_genome(parent, children, compute_subtree_cost, ContigIndex(is_track_start))
    assert ancestor.tolist() in allowed_genomes.tolist()
    assert compute_total_cost(ancestor) == compute_total_cost(allowed_genomes).min()
