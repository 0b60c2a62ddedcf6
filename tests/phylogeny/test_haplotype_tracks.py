"""The clone tree of haplotype-specific copy numbers."""

import numpy as np
from tree_factories import apply_events, get_nodes_by_clade, make_fit_from_genomes

from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.phylogeny.tree import CopyNumberEvent

UNALTERED = apply_events(1)
WITH_LOSS = apply_events(1, (0, 20, -1))


def build_phased_tree(*haplotype_pairs):
    """Return the tree of clones that are each given as their haplotypes (a, b)."""
    totals = [a + b for a, b in haplotype_pairs]
    return build_clone_tree(make_fit_from_genomes(totals, a=[a for a, _ in haplotype_pairs]))


def test_losses_of_opposite_haplotypes_are_parallel_and_form_no_clade():
    tree = build_phased_tree((WITH_LOSS, UNALTERED), (UNALTERED, WITH_LOSS), (UNALTERED, apply_events(1, (50, 60, -1))))
    nodes = get_nodes_by_clade(tree)
    assert list(nodes) == ["A", "B", "C"]
    assert nodes["A"].events == (CopyNumberEvent("1", 1, 20_000_000, -1, False, "a", parallel=True),)
    assert nodes["B"].events == (CopyNumberEvent("1", 1, 20_000_000, -1, False, "b", parallel=True),)
    assert not nodes["C"].events[0].parallel


def test_losses_of_both_haplotypes_in_one_lineage_are_not_parallel():
    tree = build_phased_tree((WITH_LOSS, UNALTERED), (WITH_LOSS, apply_events(1, (5, 10, -1))))
    events = [event for node in tree.iter_preorder() for event in node.events]
    assert [(event.haplotype, event.parallel) for event in events] == [("a", False), ("b", False)]


def test_shared_copy_neutral_loh_forms_a_clade():
    loh = apply_events(1, (0, 20, 1)), WITH_LOSS
    events = get_nodes_by_clade(build_phased_tree(loh, (UNALTERED, UNALTERED), loh))["AC"].events
    assert [(event.haplotype, event.change) for event in events] == [("a", 1), ("b", -1)]


def test_a_switch_error_is_corrected_and_a_focal_loss_is_kept():
    gain, switch_error, focal_loss = (0, 40, 1), (10, 12, -1), (60, 61, -1)
    total, haplotype_a = apply_events(2, gain, focal_loss), apply_events(1, gain, switch_error, focal_loss)
    tree = build_clone_tree(make_fit_from_genomes([total], a=[haplotype_a]))
    assert tree.children[0].events == (
        CopyNumberEvent("1", 1, 40_000_000, 1, False, "a"),
        CopyNumberEvent("2", 20_000_001, 21_000_000, -1, False, "a"),
    )


def test_events_on_an_unphased_contig_have_no_haplotype():
    fit = make_fit_from_genomes([apply_events(2, (10, 20, 1), (90, 99, 1))], a=[apply_events(1, (80, 120, np.nan))])
    events = build_clone_tree(fit).children[0].events
    assert [(event.contig, event.haplotype) for event in events] == [("1", "b"), ("3", None)]
