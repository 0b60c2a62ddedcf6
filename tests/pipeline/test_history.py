"""Properties of the history of whole fits, checked on the stored tables alone."""

import dendropy
import numpy as np
import pandas as pd
import pytest
from cohorts import get_cells, run_fit
from human_cohorts import GENOME_1MB, TUMOUR_EVENTS

import copymix_cli
from copymix_cli.io.exports.cell_tree import format_cell_newick
from copymix_cli.io.exports.tree import tabulate_events
from copymix_cli.io.simulated.tables import SimulationTableWriter
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import SimulationSettings, simulate_cohort

TUMOUR = GENOME_1MB.make_profile(TUMOUR_EVENTS)


def replay_history(fit):
    """Return {node: [2, bins] copies of haplotypes a and b}, by the rules of docs/formats.md."""
    nodes, genomes = fit.table("history").set_index("node"), {}
    events = dict(list(fit.table("history_events").groupby("node")))
    contig, start, end = (fit.bins[name].to_numpy() for name in ("chr", "start", "end"))

    def get_genome(node):
        if node not in genomes:
            genome = get_genome(int(nodes.parent_node[node])) if node else np.zeros((2, len(fit.bins)), int)
            genomes[node] = genome * (2 if nodes.doubling[node] else 1)
            for event in events[node].to_dict("records") if node in events else ():
                is_inside = (contig == event["chr"]) & (start >= event["start"]) & (end <= event["end"])
                genomes[node][int(event.get("haplotype") == "b"), is_inside] += event["change"]
        return genomes[node]

    return {node: get_genome(node) for node in nodes.index}


@pytest.fixture(scope="module")
def focal_fit():
    """A clone with a focal subclone, a pair of sisters, a doubled cell, an amplicon and an unrelated cell."""
    make_profile, rng = GENOME_1MB.make_profile, np.random.default_rng(0)
    clone = GENOME_1MB.simulate_private_events(TUMOUR, 30, 1)
    clone[:, GENOME_1MB.get_region_mask("12:60-63")] = rng.integers(15, 40, (30, 1))
    focal = np.tile(make_profile(TUMOUR_EVENTS, {"14:50-53": 1, "15:60-63": 3, "12:60-63": 25}), (12, 1))
    doubled = make_profile(TUMOUR_EVENTS, {"2": 1.5, "4": 1.5, "6": 1.5, "12:60-63": 25})[None]
    stranger = make_profile({"2": 3, "4": 1, "6p": 4, "7q": 1, "9": 3, "11": 3, "16": 1})[None]
    groups = {"a": clone, "focal": focal, "doubled": doubled, "stranger": stranger}
    return run_fit(GENOME_1MB.simulate_count_table(groups, 600_000))


@pytest.fixture(scope="module")
def phased_fit(tmp_path_factory):
    directory = tmp_path_factory.mktemp("phased")
    settings = SimulationSettings(cells=60, bins=400, clones=4, doubling="subclone", alleles=True, seed=3)
    writer = SimulationTableWriter(simulate_cohort(settings), directory, "parquet", Executor())
    writer.write_counts_and_truth()
    writer.write_allele_counts()
    fit = run_fit(directory / "reads.parquet", alleles=directory / "alleles.parquet")
    copymix_cli.save_fit(fit, directory / "fit")
    return copymix_cli.read_fit(directory / "fit")


@pytest.fixture(params=["focal_fit", "phased_fit"])
def fit(request):
    return request.getfixturevalue(request.param)


def test_replay_gives_the_segments_of_every_clone_subclone_and_cell(fit):
    genomes, leaves = replay_history(fit), fit.table("history").dropna(subset="cell_id")
    assert set(leaves.cell_id) == set(fit.cell_segments.cell_id)
    for table, names, nodes in (
        ("segments", fit.clones.clone, fit.clones.node),
        ("subclone_segments", fit.subclones.subclone, fit.subclones.node),
        ("cell_segments", leaves.cell_id, leaves.node),
    ):
        replayed = np.array([genomes[node] for node in nodes])
        columns = {"state": replayed.sum(axis=1)} | (
            {"a": replayed[:, 0], "b": replayed[:, 1]} if fit.is_phased else {}
        )
        for column, expected in columns.items():
            called = fit.segment_matrix(table, names, column)
            assert np.isfinite(called).mean() > 0.8
            assert (called == expected)[np.isfinite(called)].all()


def test_exported_events_lead_from_the_germline_to_every_subclone(fit):
    events, germline = tabulate_events(fit, subclones=True).to_pandas(), replay_history(fit)[0].sum(axis=0)
    for name, called in zip(
        fit.subclones.subclone, fit.segment_matrix("subclone_segments", fit.subclones.subclone), strict=True
    ):
        states = germline.copy()
        for _, branch in events[events.clones.str.split().map(lambda names, name=name: name in names)].groupby(
            "node", sort=False
        ):
            steps = branch.assign(
                order=np.select([branch.before_doubling.eq(True), branch.event == "doubling"], [0, 1], 2)
            )
            for event in steps.sort_values("order").itertuples():
                if event.event == "doubling":
                    states *= 2
                else:
                    states += (
                        int(event.change)
                        * ((fit.bins.chr == event.chr) & fit.bins.start.between(event.start, event.end)).to_numpy()
                    )
        assert (states == called)[np.isfinite(called)].all()


def test_no_node_above_a_cell_regains_a_lost_haplotype(phased_fit):
    genomes, nodes = replay_history(phased_fit), phased_fit.table("history")
    ancestors = nodes[nodes.cell_id.isna() & (nodes.node > 0)]
    assert any((genomes[node] == 0).sum() > (genomes[0] == 0).sum() for node in ancestors.node)
    for node, parent in zip(ancestors.node, ancestors.parent_node, strict=True):
        assert not genomes[node][genomes[parent] == 0].any()


def test_wgd_count_is_the_number_of_doublings_above_the_cell(fit):
    nodes = fit.table("history").set_index("node")

    def count_wgds(node):
        return int(nodes.doubling[node]) + (count_wgds(nodes.parent_node[node]) if node else 0)

    expected = {cell_id: count_wgds(node) for node, cell_id in nodes.cell_id.dropna().items()}
    assert fit.cells.set_index("cell_id").wgd_count.dropna().to_dict() == expected
    assert set(expected.values()) == {0, 1}


def test_subclone_of_two_focal_events_is_a_clade_of_the_cell_tree(focal_fit):
    focal_cells = get_cells(focal_fit, "focal")
    assert set(focal_fit.cells.cell_id[focal_fit.cells.subclone.isin(focal_cells.subclone)]) == set(focal_cells.cell_id)
    tree = dendropy.Tree.get(data=format_cell_newick(focal_fit), schema="newick", rooting="force-rooted")
    clade = tree.mrca(taxon_labels=focal_cells.cell_id.tolist())
    assert (len(clade.leaf_nodes()), len(tree.leaf_nodes())) == (12, len(focal_fit.cells))
    assert clade.edge_length >= 2
    assert float(clade.label) > 0.7


def test_doubled_cell_stays_in_its_clone(focal_fit):
    cells = focal_fit.cells.set_index("cell_id")
    assert cells.index[cells.wgd_count == 1].tolist() == ["doubled00"]
    assert cells.clone["doubled00"] == cells.clone["a00"]
    assert cells.wgd_probability["doubled00"] > 0.9


def test_random_cells_given_as_a_clone_inherit_focal_events_and_have_no_branch():
    focal_events = {f"{contig}:{start}-{start + 4}": 1 for contig in (2, 4, 6, 11) for start in (20, 70, 100)}
    profile = GENOME_1MB.make_profile(TUMOUR_EVENTS, focal_events)
    table = GENOME_1MB.simulate_count_table(
        {"random": np.tile(profile, (3, 1)), "rest": np.tile(profile, (80, 1))}, 15_000
    )
    labels = pd.DataFrame({"cell_id": table.cell_id.unique()}).assign(clone=lambda frame: frame.cell_id.str[:-2])
    fit = run_fit(table, labels=labels)
    rest, random = fit.profile_matrix()
    assert (rest == profile)[np.isfinite(rest) & (profile != TUMOUR)].mean() > 0.9
    np.testing.assert_array_equal(random, rest)
    assert set(tabulate_events(fit)["node"].to_pylist()) == {"A1"}
    assert fit.clones.stability.tolist()[1] < 0.2
