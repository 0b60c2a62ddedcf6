"""Ancestors that are added after the search."""

import numpy as np
from engine_factories import DIPLOID, TUMOUR, make_parameters, make_profile, make_snvs

from copymix_cli.inference.polytomies import resolve_polytomies
from copymix_cli.inference.topology import add_ancestors

PARENT, LABELS = [0, 0, 1, 1, 1], np.repeat([1, 2, 3, 4], 5)
CHILDREN = [make_profile((start, start + 8, 3), base=TUMOUR) for start in (105, 125, 145)]


def test_one_shared_event_makes_an_ancestor_that_the_search_would_not_keep():
    sisters = [make_profile((165, 172, 1), base=profile) for profile in CHILDREN[:2]]
    parameters = make_parameters([DIPLOID, TUMOUR, *sisters, CHILDREN[2]], PARENT)
    tree = resolve_polytomies(parameters, None, LABELS).tree
    assert len(add_ancestors(parameters.tree, parameters.hmm)) == 5
    assert tree.parent.tolist() == [0, 0, 5, 5, 1, 1]
    assert (tree.profiles[5] == make_profile((165, 172, 1), base=TUMOUR)).all()


def test_shared_snvs_make_an_ancestor_unless_as_many_conflict():
    parameters = make_parameters([DIPLOID, TUMOUR, *CHILDREN], PARENT)
    shared, conflicting = (np.tile(np.isin(LABELS, nodes)[:, None], 5) for nodes in ([2, 4], [2, 3]))
    assert resolve_polytomies(parameters, None, LABELS).tree.parent.tolist() == PARENT
    assert resolve_polytomies(parameters, make_snvs(shared), LABELS).tree.parent.tolist() == [0, 0, 5, 1, 5, 1]
    assert len(resolve_polytomies(parameters, make_snvs(np.hstack([shared, conflicting])), LABELS).tree) == 5
