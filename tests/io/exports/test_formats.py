"""Each export format has its tool's coordinates and columns, and independent readers parse it."""

import gzip
from dataclasses import replace

import anndata
import dendropy
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fit_factories import make_fit, make_three_clone_fit, make_uniform_bins
from subclone_fits import CELL_STATES, CELL_STATES_B, SUBCLONE_FIT, make_fit_without_table

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.exports import cells as cell_exports
from copymix_cli.io.exports.cells import write_h5ad, write_signals
from copymix_cli.io.exports.clones import write_bedgraph, write_seg
from copymix_cli.io.exports.medicc2 import write_medicc2
from copymix_cli.io.exports.tree import format_newick, write_events, write_newick
from copymix_cli.phylogeny.tree import Node

FIT = make_three_clone_fit()
ALL_CELL_INDICES = np.arange(30)


@pytest.fixture
def export_table(tmp_path):
    """A function that runs a writer, and returns its output as a data frame."""

    def run_writer(writer, fit=FIT, **options):
        writer(fit, tmp_path / "out.tsv", **options)
        return pd.read_csv(tmp_path / "out.tsv", sep="\t", dtype={"chr": str, "chrom": str})

    return run_writer


def test_seg_is_one_based_and_its_last_column_is_a_finite_log_ratio(export_table):
    rows = export_table(write_seg).query("ID == 'C3'").to_numpy().tolist()
    assert rows[1] == ["C3", "1", 10_000_001, 20_000_000, 10, 3, 0.585]
    assert rows[4] == ["C3", "X", 5_000_001, 10_000_000, 5, 0, -4]


def test_bedgraph_is_zero_based_with_a_track_for_each_clone(tmp_path):
    write_bedgraph(FIT, tmp_path / "out.bedgraph.gz")
    lines = gzip.decompress((tmp_path / "out.bedgraph.gz").read_bytes()).decode().splitlines()
    assert [line.split()[2] for line in lines if line.startswith("track")] == ['name="C1"', 'name="C2"', 'name="C3"']
    assert lines[1:3] == ["1\t0\t10000000\t2", "1\t10000000\t20000000\t3"]


def test_medicc2_gives_every_clone_the_same_zero_based_segments(export_table):
    table = export_table(write_medicc2).pivot(index=["chrom", "start", "end"], columns="sample_id", values="cn")
    assert table.index[:2].tolist() == [("1", 0, 10_000_000), ("1", 10_000_000, 20_000_000)]
    assert table.to_numpy().tolist() == [[2, 2, 2], [3, 2, 3], [2, 1, 2], [2, 2, 2], [2, 2, 0], [2, 2, 2]]


def test_medicc2_omits_bins_without_allele_calls_unless_total(export_table, caplog):
    minor = np.floor(FIT.profile_matrix() / 2)
    minor[1, 40:] = np.nan
    fit = make_three_clone_fit(minor=minor)
    rows = export_table(write_medicc2, fit).query("sample_id == 'C1'")
    assert rows[["chrom", "cn_a", "cn_b"]].to_numpy().tolist() == [["1", 1, 1], ["1", 2, 1], ["2", 1, 1]]
    assert "20 bins" in caplog.text
    assert export_table(write_medicc2, fit, total=True).equals(export_table(write_medicc2))


def test_medicc2_rejects_a_single_clone(export_table):
    with pytest.raises(CopymixError, match="two clones"):
        export_table(write_medicc2, make_fit(np.full((1, 4), 2.0), make_uniform_bins({"1": 4}), [0, 0]))


def test_anndata_reads_the_h5ad(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_exports, "VALUES_PER_BLOCK", 7 * 60)
    write_h5ad(FIT, tmp_path / "out.h5ad", ALL_CELL_INDICES)
    data = anndata.read_h5ad(tmp_path / "out.h5ad")
    np.testing.assert_array_equal(data.X, FIT.reads)
    np.testing.assert_array_equal(data.layers["copy"], FIT.copy)
    np.testing.assert_array_equal(data.layers["state"][[0, 12, 27]], FIT.profile_matrix())
    assert np.isnan(data.layers["state"][28:]).all()
    assert data.obs.loc[["cell00012", "cell00029"], "cluster_id"].tolist() == ["C2", "unassigned"]
    assert (data.var.index.name, data.var.index[1]) == ("bin", "1:1000001-2000000")


def test_signals_has_a_one_based_row_for_each_call(export_table, caplog):
    table = export_table(write_signals, cell_indices=ALL_CELL_INDICES)
    assert table.iloc[0].tolist() == ["1", 1, 1_000_000, "cell00000", 2, pytest.approx(FIT.copy[0, 0], abs=1e-3)]
    assert table.shape == (28 * 59, 6)
    assert "2 unassigned cells" in caplog.text


def test_signals_prefers_cell_segments_to_the_clone_profile(export_table):
    segments = pa.table(
        {"cell_id": ["cell00001"], "chr": ["1"], "start": [3_000_001], "end": [8_000_000], "state": [7]}
    )
    table = export_table(
        write_signals, replace(FIT, tables=FIT.tables | {"cell_segments": segments}), cell_indices=ALL_CELL_INDICES
    )
    assert table.query("state == 7")["cell_id"].tolist() == ["cell00001"] * 4  # one of the five bins is masked


def test_seg_and_bedgraph_include_subclones_and_amplicons(export_table, tmp_path):
    amplicons = export_table(write_seg, SUBCLONE_FIT, subclones=True).query("state > 11")
    assert amplicons[["ID", "loc.start", "state"]].to_numpy().tolist() == [["inner", 20_000_001, 200]]
    write_bedgraph(SUBCLONE_FIT, tmp_path / "out.bedgraph", subclones=True)
    text = (tmp_path / "out.bedgraph").read_text()
    assert (text.count("viewLimits=0:11"), text.count("1\t20000000\t22000000\t200\n")) == (4, 1)


def test_quotes_in_track_names_are_replaced(tmp_path):
    clones = FIT.tables["clones"].set_column(0, "clone", pa.array(['a "b"', "c", "d"]))
    for writer, expected_text in ((write_bedgraph, 'name="a _b_" '), (write_seg, "a _b_\t1\t")):
        writer(replace(FIT, tables=FIT.tables | {"clones": clones}), tmp_path / "out.txt")
        assert expected_text in (tmp_path / "out.txt").read_text()


def test_medicc2_preserves_mirrored_haplotype_losses(export_table):
    table = export_table(write_medicc2, SUBCLONE_FIT).query("chrom == '2' and start == 0")
    assert table[["sample_id", "cn_a", "cn_b"]].to_numpy().tolist() == [["x", 1, 0], ["y.2", 0, 2]]


def test_medicc2_omits_subclones_without_direct_cells(export_table):
    cells = pa.table(SUBCLONE_FIT.cells.replace({"subclone": {"x.1": "inner"}}))
    table = export_table(
        write_medicc2, replace(SUBCLONE_FIT, tables=SUBCLONE_FIT.tables | {"cells": cells}), subclones=True
    )
    assert table["sample_id"].unique().tolist() == ["x", "inner", "y.2"]


def round_trip_h5ad(fit, directory, **options):
    """Export every cell of `fit`, and read the file with AnnData."""
    write_h5ad(fit, directory / "out.h5ad", np.arange(len(fit.cells)), **options)
    return anndata.read_h5ad(directory / "out.h5ad")


def test_h5ad_has_haplotype_layers_unless_total(tmp_path):
    data = round_trip_h5ad(SUBCLONE_FIT, tmp_path, subclones=True)
    for name, expected in {"state": CELL_STATES, "A": CELL_STATES - CELL_STATES_B, "B": CELL_STATES_B}.items():
        np.testing.assert_array_equal(data.layers[name], expected)
    np.testing.assert_allclose(
        data.layers["BAF"][CELL_STATES > 0], CELL_STATES_B[CELL_STATES > 0] / CELL_STATES[CELL_STATES > 0], rtol=1e-6
    )
    assert np.isnan(data.layers["BAF"][CELL_STATES == 0]).all()
    assert set(data.obs["cluster_id"]) == {"x", "x.1", "inner", "y.2", "unassigned"}
    assert set(round_trip_h5ad(SUBCLONE_FIT, tmp_path, total=True).layers) == {None, "state", "copy"}  # None is X


def test_h5ad_falls_back_to_subclone_profiles_without_cell_calls(tmp_path):
    states = round_trip_h5ad(make_fit_without_table("cell_segments"), tmp_path).layers["state"]
    assert np.array_equal(states[:, 20] == 200, SUBCLONE_FIT.cells.subclone == "inner")


def test_h5ad_renames_invalid_and_conflicting_metadata_columns(tmp_path):
    metadata = {"ng/ul": 1.5, "cluster_id": "mine", "self": "text", "flag": [True, None] * 15}
    cells = pa.table(pd.concat([FIT.cells, pd.DataFrame(metadata)], axis=1))
    obs = round_trip_h5ad(replace(FIT, tables=FIT.tables | {"cells": cells}), tmp_path).obs
    assert obs.iloc[0][["ng_ul", "given_cluster_id", "cluster_id", "self"]].tolist() == [1.5, "mine", "C1", "text"]
    assert obs["flag"].sum() == obs["flag"].isna().sum() == 15


def test_signals_labels_the_phase_of_each_haplotype_pair(export_table):
    table = export_table(write_signals, SUBCLONE_FIT, cell_indices=np.arange(len(CELL_STATES)))
    phase_by_state = dict(table[["state_AS_phased", "state_phase"]].dropna().to_numpy())
    expected = {"1|1": "Balanced", "0|0": "Balanced", "1|0": "A-Hom", "0|2": "B-Hom", "2|1": "A-Gained"}
    assert phase_by_state.items() >= (expected | {"399|1": "A-Gained", "2|3": "B-Gained"}).items()
    assert table.query("chr == 'X'")[["A", "B", "BAF", "state_phase"]].isna().all(axis=None)


def test_dendropy_reads_the_newick(tmp_path):
    write_newick(FIT, tmp_path / "tree.nwk")
    tree = dendropy.Tree.get(path=tmp_path / "tree.nwk", schema="newick", rooting="force-rooted")
    depths = {leaf.taxon.label: leaf.distance_from_root() for leaf in tree.leaf_nodes()}
    clade = tree.mrca(taxon_labels=["C1", "C3"])
    assert depths == {"diploid": 0, "C1": 1, "C2": 1, "C3": 3}
    assert len(clade.leaf_nodes()) == 2
    assert 0.5 < float(clade.label) < 1


def test_newick_quotes_special_characters():
    names = ["it's (a), b:c;", "under_score [x]"]
    tree = dendropy.Tree.get(data=format_newick(Node("diploid", tuple(map(Node, names)))), schema="newick")
    assert [leaf.taxon.label for leaf in tree.leaf_nodes()] == ["diploid", *names]


def test_event_rows_identify_their_branch(export_table):
    assert export_table(write_events).drop(columns="before_doubling").to_numpy().tolist() == [
        ["diploid", "C2", "C2", "loss", "2", 1, 20_000_000, -1],
        ["diploid", "A1", "C1 C3", "gain", "1", 10_000_001, 20_000_000, 1],
        ["A1", "C3", "C3", "loss", "X", 5_000_001, 10_000_000, -2],
    ]
