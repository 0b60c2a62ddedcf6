"""The clone tree with subclones attached, and its dendrogram."""

from dataclasses import replace

import numpy as np
from tree_factories import apply_events, get_nodes_by_clade, make_fit_from_genomes, replay_events

from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.report.dendrogram import Dendrogram

TRUNK = apply_events(2, (5, 15, 1), (50, 60, -1))
FOUNDER_A, CLONE_B = apply_events(TRUNK, (90, 100, 1)), apply_events(TRUNK, (65, 75, 1))
MAJORITY_A = apply_events(FOUNDER_A, (20, 30, -1))
SUBCLONES = {
    "A": ("A", None, FOUNDER_A),
    "A.1": ("A", "A", MAJORITY_A),
    "odd name": ("A", "A.1", apply_events(MAJORITY_A, (105, 110, 1))),
    "A.2": ("A", "A", apply_events(FOUNDER_A, (42, 47, 2))),
    "B": ("B", None, CLONE_B),
}
FIT = make_fit_from_genomes([MAJORITY_A, CLONE_B], subclones=SUBCLONES)


def list_branches(tree):
    """Return (parent name, child name, length) for each branch, in preorder."""
    return [(parent.name, node.name, node.branch_length) for parent, node in tree.iter_branches()]


def test_subclones_descend_from_the_clone_founder_through_their_parents():
    tree = build_clone_tree(FIT, include_subclones=True)
    assert list_branches(tree)[1:5] == [("A1", "A", 1), ("A", "A.1", 1), ("A.1", "odd name", 1), ("A", "A.2", 2)]
    assert (tree.clone_names, tree.group_names) == (["A", "B"], list(SUBCLONES))
    genomes = replay_events(tree, np.array([apply_events(2), apply_events(0)]))
    expected = [states for _, _, states in SUBCLONES.values()]
    np.testing.assert_array_equal([genomes[name][0] for name in SUBCLONES], expected)


def test_without_subclones_a_clone_has_its_majority_profile():
    assert list_branches(build_clone_tree(FIT)) == [("diploid", "A1", 2), ("A1", "A", 2), ("A1", "B", 1)]


def test_the_subclones_flag_has_no_effect_on_a_fit_without_subclones():
    fit = make_fit_from_genomes([MAJORITY_A, CLONE_B])
    assert build_clone_tree(fit, include_subclones=True) == build_clone_tree(fit)


def test_subclones_and_snvs_of_filtered_out_clones_are_ignored():
    snvs = [1, 2, 3], [[1, 0, 0], [0, 1, 1]]
    fit = make_fit_from_genomes([MAJORITY_A, CLONE_B], snvs=snvs, subclones=SUBCLONES)
    clone_b_tables = {"clones": fit.tables["clones"][1:], "profiles": fit.tables["profiles"][len(MAJORITY_A) :]}
    tree = build_clone_tree(replace(fit, tables=fit.tables | clone_b_tables), include_subclones=True)
    assert (tree.group_names, tree.children[0].snv_count) == (["B"], 2)


def test_a_doubled_subclone_has_a_wgd_rather_than_many_gains():
    subclones = {"A": ("A", None, TRUNK), "A.1": ("A", "A", 2 * TRUNK), "A.1.1": ("A", "A.1", 2 * FOUNDER_A)}
    tree = build_clone_tree(make_fit_from_genomes([TRUNK], subclones=subclones), include_subclones=True)
    _, _, doubled, descendant = tree.iter_preorder()
    assert (doubled.wgd_count, doubled.events, descendant.wgd_count, descendant.branch_length) == (1, (), 0, 2)
    assert doubled.wgd_support > 0.9


def test_a_founder_does_not_inherit_the_wgd_of_the_majority_profile():
    subclones = {"A": ("A", None, TRUNK), "A.1": ("A", "A", 2 * TRUNK)}
    tree = build_clone_tree(make_fit_from_genomes([2 * TRUNK], subclones=subclones), include_subclones=True)
    assert [(node.wgd_count, node.branch_length) for node in tree.iter_preorder()] == [(0, 0), (0, 2), (1, 1)]


def test_a_subclone_does_not_regain_a_lost_haplotype():
    a = apply_events(1, (0, 20, 1))
    subclones = {"A": ("A", None, apply_events(2), a), "A.1": ("A", "A", apply_events(2, (5, 10, 1)), a)}
    tree = build_clone_tree(
        make_fit_from_genomes([apply_events(2)], a=[a], subclones=subclones), include_subclones=True
    )
    assert [(event.haplotype, event.change) for event in get_nodes_by_clade(tree)["A"].children[0].events] == [("a", 1)]


def test_a_subclone_takes_aligned_breakpoints_and_missing_calls_from_its_clone():
    with_gain, with_shifted_gain = apply_events(2, (10, 20, 1)), apply_events(2, (11, 20, 1))
    subclones = {
        "C": ("C", None, with_shifted_gain),
        "C.1": ("C", "C", apply_events(with_shifted_gain, (0, 40, 1), (50, 55, np.nan))),
    }
    fit = make_fit_from_genomes([with_gain, with_gain, with_shifted_gain], subclones=subclones)
    assert list_branches(build_clone_tree(fit, include_subclones=True))[-2:] == [("A1", "C", 0), ("C", "C.1", 1)]


def test_dendrogram_has_subclone_rows_only_if_its_tree_has_subclones():
    tree = build_clone_tree(FIT, include_subclones=True)
    tips = Dendrogram.from_tree(tree).get_tip_labels(dict.fromkeys(SUBCLONES, 2))
    assert [tip[:2] for tip in tips] == [(3, 0), (4, 1), (5, 2), (5, 3), (3, 4)]
    clone_tips = Dendrogram.from_tree(build_clone_tree(FIT)).get_tip_labels({"A": 9, "B": 1})
    assert clone_tips == [(4, 0, "A (9 cells)"), (3, 1, "B (1 cell)")]  # A is at its majority profile


def test_dendrogram_labels_show_snvs_wgds_and_parallel_losses():
    with_loss = apply_events(1, (0, 20, -1))
    fit = make_fit_from_genomes(
        [with_loss + 1, 2 * with_loss + 2], a=[with_loss, apply_events(2)], snvs=([50, 90], [[1, 1], [0, 0]])
    )
    dendrogram = Dendrogram.from_tree(build_clone_tree(fit))
    assert [text for _, _, text in dendrogram.get_event_count_labels()] == [
        "2 SNVs\n+0 \N{MINUS SIGN}1",
        "+0 \N{MINUS SIGN}1",
    ]
    ((x, y, support),) = dendrogram.get_wgd_support_labels()
    assert (x, y) == (1, 1)
    assert dendrogram.get_branch_tooltips()[1][2].splitlines()[-2:] == [
        f"1 genome doubling, support {support}",
        "Parallel losses on 1",
    ]
