"""The move that gives a change of haplotypes to all relatives."""

import numpy as np
import pytest
from engine_factories import PHASED_HMM, WINDOW_COUNT, make_phased_parameters

from copymix_cli.inference.inheritance import lift_haplotype_changes
from copymix_cli.model.data import AlleleData
from copymix_cli.model.tree import Tree


@pytest.mark.parametrize(("imbalance", "expected_nodes"), [(0.9, [1, 2, 3, 4]), (0, [4])])
def test_loh_of_one_leaf_passes_to_its_relatives_only_if_their_reads_show_it(imbalance, expected_nodes):
    copies = np.ones((5, WINDOW_COUNT, 2), int)
    copies[4, 20:30] = 2, 0
    tree = Tree(PHASED_HMM.genotypes.encode(copies), np.array([0, 0, 1, 1, 2]), np.zeros(5, bool))
    shape = (4, WINDOW_COUNT)
    alleles = AlleleData(np.full(shape, imbalance, np.float32), np.full(shape, 0.5, np.float32))
    profiles = lift_haplotype_changes(tree, alleles, np.arange(1, 5), make_phased_parameters(copies[0])).profiles
    assert np.flatnonzero((profiles == tree.profiles[4]).all(axis=1)).tolist() == expected_nodes
    assert (profiles[0] == tree.profiles[0]).all()
