"""The Newick and event exports, on trees with known events."""

import shlex

import dendropy
import pandas as pd
import pytest
from tree_factories import apply_events, make_fit_from_genomes

from copymix_cli.io.exports.tree import write_events, write_newick

GAIN_PROFILE = apply_events(2, (10, 20, 1))
GROUPS = {
    "A": ("A", None, GAIN_PROFILE),
    "A.1": ("A", "A", apply_events(GAIN_PROFILE, (50, 60, -1))),
    "left (liver)": ("A", "A.1", apply_events(GAIN_PROFILE, (50, 60, -1), (90, 95, 1))),
    "B": ("B", None, apply_events(2)),
}
SUBCLONE_FIT = make_fit_from_genomes([GAIN_PROFILE, apply_events(2)], subclones=GROUPS)


def export_events(fit, directory, **options):
    """Write the event table of `fit`, and return it as a data frame."""
    write_events(fit, directory / "events.tsv", **options)
    return pd.read_csv(directory / "events.tsv", sep="\t")


@pytest.mark.parametrize(("subclones", "subclone_depths"), [(False, {}), (True, {"A.1": 2, "left (liver)": 3})])
def test_every_group_is_a_newick_leaf_at_its_depth(tmp_path, subclones, subclone_depths):
    write_newick(SUBCLONE_FIT, tmp_path / "tree.nwk", subclones=subclones)
    tree = dendropy.Tree.get(path=tmp_path / "tree.nwk", schema="newick", rooting="force-rooted")
    depths = {leaf.taxon.label: leaf.distance_from_root() for leaf in tree.leaf_nodes()}
    assert depths == {"diploid": 0, "A": 1, "B": 0, **subclone_depths}


def test_event_table_includes_subclones_only_on_request(tmp_path):
    assert export_events(SUBCLONE_FIT, tmp_path)["clones"].tolist() == ["A"]
    table = export_events(SUBCLONE_FIT, tmp_path, subclones=True)
    assert table["parent"].tolist() == ["diploid", "A", "A.1"]
    assert shlex.split(table["clones"][1]) == ["A.1", "left (liver)"]


def test_event_table_has_haplotypes_parallel_losses_support_and_snvs(tmp_path):
    loss_haplotype = apply_events(1, (0, 20, -1))
    fit = make_fit_from_genomes(
        [loss_haplotype + 1, 2 * loss_haplotype + 2],
        a=[loss_haplotype, apply_events(2)],
        snvs=([50, 90], [[1, 1], [0, 0]]),
    )
    table = export_events(fit, tmp_path).astype(object).fillna("")
    assert table[["node", "event", "haplotype", "parallel", "snvs"]].to_numpy().tolist() == [
        ["A", "loss", "a", True, ""],
        ["A", "snvs", "", "", 2],
        ["B", "doubling", "", "", ""],
        ["B", "loss", "b", True, ""],
    ]
    assert table["support"][2] > 0.9


def test_tree_without_events_writes_only_the_header(tmp_path):
    assert export_events(make_fit_from_genomes([apply_events(2)]), tmp_path).shape == (0, 9)
