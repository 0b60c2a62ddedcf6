"""The clone tree of total copy numbers: its events, topology, WGDs and support."""

import numpy as np
import pytest
from fit_factories import make_uniform_bins
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from tree_factories import BINS, apply_events, get_nodes_by_clade, make_fit_from_genomes, replay_events

from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.phylogeny.tree import CopyNumberEvent

COPY_NUMBERS = st.sampled_from([0, 1, 1, 2, 2, 2, 3, 4, 5, 6, 13, 90])
TRUNK = apply_events(2, (5, 15, 1), (50, 60, -1), (90, 100, 1))


def build_tree(states, **fit_options):
    return build_clone_tree(make_fit_from_genomes(states, **fit_options))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(arrays(int, st.tuples(st.integers(1, 5), st.just(2), st.just(12)), elements=COPY_NUMBERS), st.booleans())
def test_replayed_events_reproduce_every_clone_without_regaining_a_lost_locus(segments, is_phased):
    haplotypes = np.repeat(segments, 10, axis=2) * np.array([[1], [is_phased]])
    tree = build_tree(haplotypes.sum(axis=1), a=haplotypes[:, 0] if is_phased else None)
    # The order of events between two WGDs on one branch is not recorded, so such a branch cannot be replayed.
    if all(node.wgd_count < 2 for node in tree.iter_preorder()):
        germline = np.array([[1], [1]] if is_phased else [[2], [0]]).repeat(len(BINS), axis=1)
        genomes = replay_events(tree, germline)
        np.testing.assert_array_equal([genomes[name] for name in sorted(genomes)], haplotypes)
    assert len(tree.clone_names) == len(haplotypes)


def test_two_short_shared_events_outweigh_a_long_one():
    short_events, long_event = [(5, 10, 1), (20, 25, -1)], (40, 80, 1)
    states = [
        apply_events(2, *short_events, long_event),
        apply_events(2, *short_events),
        apply_events(2, long_event, (90, 95, 1)),
    ]
    assert get_nodes_by_clade(build_tree(states))["AB"].events == (
        CopyNumberEvent("1", 5_000_001, 10_000_000, 1, False),
        CopyNumberEvent("1", 20_000_001, 25_000_000, -1, False),
    )


def test_breakpoints_one_bin_apart_are_merged_into_one_event():
    states = [
        apply_events(2, (10, 20, 1)),
        apply_events(2, (10, 20, 1), (50, 60, 1)),
        apply_events(2, (11, 19, 1), (90, 99, 1)),
    ]
    assert [node.branch_length for node in build_tree(states).iter_preorder()] == [0, 1, 0, 1, 1]


def test_masked_bins_do_not_split_an_event():
    tree = build_tree([apply_events(2, (10, 30, 1), (15, 20, np.nan))])
    assert get_nodes_by_clade(tree)["A"].branch_length == 1


def test_clones_without_shared_events_form_a_polytomy():
    tree = build_tree([apply_events(2, (start, start + 5, 1)) for start in (10, 50, 90)])
    assert [node.name for node in tree.children] == ["A", "B", "C"]


def test_clade_support_increases_with_the_shared_event_count():
    def compute_support(event_count):
        ancestor = apply_events(2, *[(2 + 12 * index, 8 + 12 * index, 1) for index in range(event_count)])
        tree = build_tree([ancestor, apply_events(ancestor, (100, 110, 1)), apply_events(2, (85, 95, -1))])
        return get_nodes_by_clade(tree)["AB"].support

    # A replicate supports the clade if it draws any of the clade's events, each with a Poisson(1) weight.
    assert [compute_support(1), compute_support(3)] == pytest.approx([1 - np.exp(-1), 1 - np.exp(-3)], abs=0.05)


def test_ancestor_and_root_names_do_not_collide_with_clone_names():
    tree = build_tree([TRUNK, apply_events(TRUNK, (20, 30, 1)), apply_events(2)], names=["A1", "A2", "diploid"])
    assert [node.name for node in tree.iter_preorder()] == ["diploid-root", "diploid", "A3", "A1", "A2"]


@pytest.mark.parametrize(
    ("copy_number_by_contig", "fit_options"),
    [
        ({"X": 2, "Y": 0}, {}),
        ({"X": 1, "Y": 1}, {}),
        ({"chrX": 1}, {"normal": "A"}),
        ({"chrX": 2}, {"normal": "A"}),
        ({"chrX": 1}, {"sex": "male"}),
    ],
)
def test_normal_genomes_of_either_sex_have_no_events(copy_number_by_contig, fit_options):
    bins = make_uniform_bins(dict.fromkeys(["1", *copy_number_by_contig], 10))
    tree = build_tree([np.repeat([2, *copy_number_by_contig.values()], 10)], bins=bins, **fit_options)
    assert get_nodes_by_clade(tree)["A"].branch_length == 0


@pytest.mark.parametrize(("sex", "lost_contig"), [("male", "Y"), ("female", "X")])
def test_recorded_sex_determines_the_lost_chromosome(sex, lost_contig):
    tree = build_tree([np.repeat([2, 1, 0], 10)], bins=make_uniform_bins({"1": 10, "X": 10, "Y": 10}), sex=sex)
    assert [(event.contig, event.change) for event in get_nodes_by_clade(tree)["A"].events] == [(lost_contig, -1)]


def test_a_doubled_clone_is_the_sibling_of_its_undoubled_relative():
    nodes = get_nodes_by_clade(build_tree([TRUNK, apply_events(2 * TRUNK, (25, 35, -1)), apply_events(2, (65, 75, 1))]))
    assert (nodes["AB"].wgd_count, nodes["AB"].wgd_support) == (0, None)
    assert (nodes["B"].wgd_count, nodes["B"].events) == (1, (CopyNumberEvent("1", 25_000_001, 35_000_000, -1, False),))
    assert nodes["B"].wgd_support > 0.95


def test_siblings_with_private_pre_wgd_events_have_independent_wgds():
    pre_wgd_a = apply_events(TRUNK, (20, 25, 1), (30, 35, -1), (65, 70, 1))
    pre_wgd_b = apply_events(TRUNK, (42, 47, 1), (82, 87, -1), (105, 110, 1))
    nodes = get_nodes_by_clade(build_tree([2 * pre_wgd_a, 2 * pre_wgd_b, apply_events(2, (5, 15, 1))]))
    assert [nodes[clade].wgd_count for clade in ("AB", "A", "B")] == [0, 1, 1]


def test_shared_wgd_support_increases_with_the_shared_post_wgd_losses():
    def compute_support(loss_count):
        ancestor = apply_events(2 * TRUNK, *[(start, start + 3, -1) for start in (20, 30, 65, 75)[:loss_count]])
        return get_nodes_by_clade(build_tree([ancestor, apply_events(ancestor, (105, 115, -1))]))["AB"].wgd_support

    assert 0.5 < compute_support(0) < 0.7 < 0.95 < compute_support(4)


def test_no_wgd_is_inferred_above_a_clone_without_evidence_of_it():
    # A WGD would halve the cost of these two-copy events, which outweighs it and the loss of every chromosome after it.
    genome = apply_events(2, *[(start, start + 3, 2 if start % 20 < 10 else -2) for start in range(3, 120, 10)])
    tree = build_tree([genome, apply_events(genome, (0, 120, 2))])
    assert [node.clone_names for node in tree.iter_preorder() if node.wgd_count] in ([], [["B"]])


def test_an_amplicon_keeps_its_full_change_and_has_branch_length_one():
    clone = get_nodes_by_clade(build_tree([apply_events(2, (10, 14, 88))]))["A"]
    assert ([event.change for event in clone.events], clone.branch_length, clone.wgd_count) == ([88], 1, 0)


@pytest.mark.parametrize("wgd_factor", [1, 2])
def test_two_single_copy_events_outweigh_an_amplicon(wgd_factor):
    ancestor = apply_events(wgd_factor * TRUNK, (20, 25, 1), (65, 70, -1))
    states = np.array([ancestor, ancestor, wgd_factor * TRUNK])
    states[1:, 105:111] = np.repeat([[90, 60, 85], [70, 72, 95]], 2, axis=1)
    tree = build_tree(states)
    assert "AB" in get_nodes_by_clade(tree)
    # Three trunk events, any WGD, two events of clade AB, and two amplifications.
    assert sum(node.branch_length for node in tree.iter_preorder()) == 3 + (wgd_factor - 1) + 2 + 2
