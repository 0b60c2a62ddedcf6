"""Tests of the hierarchy and the names that `inference.subclones` derives from a tree."""

import operator

import numpy as np

from copymix_cli.inference.subclones import build_subclones


def build_by_name(parent, sizes, evidence=None, node_clone=None, names=("C1",), are_distinct=operator.ne):
    node_count = len(parent)
    arrays = np.array(sizes), np.array(evidence or [1] * node_count), np.array(node_clone or [0] * node_count)
    subclones = build_subclones(np.array(parent), *arrays, list(names), are_distinct)
    return {subclone.name: subclone for subclone in subclones}


def get_nodes(subclones):
    return {name: np.flatnonzero(subclone.has_node).tolist() for name, subclone in subclones.items()}


def test_subclones_are_nested_in_preorder_with_larger_siblings_first():
    subclones = build_by_name([0, 0, 1, 1, 3], [0, 30, 5, 8, 4])
    assert list(get_nodes(subclones).items())[1:] == [("C1.1", [3, 4]), ("C1.1.1", [4]), ("C1.2", [2])]
    assert [subclone.parent for subclone in subclones.values()] == ["", "C1", "C1.1", "C1"]


def test_mrca_is_the_deepest_ancestor_of_all_cells_and_gives_the_evidence():
    clone = build_by_name([0, 0, 1, 2, 2], [0, 0, 0, 5, 5], evidence=[9, 8, 7, 6, 5])["C1"]
    assert (clone.mrca, clone.evidence) == (2, 7)


def test_single_cell_is_no_subclone():
    assert list(build_by_name([0, 0, 1], [0, 10, 1])) == ["C1"]


def test_cells_outside_the_majority_clade_form_no_subclone():
    subclones = build_by_name([0, 0, 1], [0, 4, 20], evidence=[9, 8, 7])
    assert get_nodes(subclones) == {"C1": [0, 1, 2], "C1.1": [2]}
    assert subclones["C1.1"].evidence == 7


def test_clade_without_evidence_is_not_named_but_its_descendant_is():
    subclones = build_by_name([0, 0, 1, 2], [0, 3, 3, 20], evidence=[9, 9, -1, 50])
    assert get_nodes(subclones) == {"C1": [0, 1, 2, 3], "C1.1": [3]}


def test_clade_that_is_not_distinct_from_its_clone_is_not_named_but_its_descendant_is():
    subclones = build_by_name([0, 0, 1, 2], [0, 3, 3, 20], are_distinct=lambda _, founder: founder != 2)
    assert get_nodes(subclones) == {"C1": [0, 1, 2, 3], "C1.1": [3]}


def test_subclone_names_skip_those_of_the_given_clones():
    subclones = build_by_name([0, 0, 1, 0], [0, 10, 4, 5], node_clone=[-1, 0, 0, 1], names=["A", "A.1.3"])
    assert get_nodes(subclones) == {"A": [1, 2], "A.2": [2], "A.1.3": [3]}
