"""The drawings and texts of a fit with a history, and the display of its measured BAF."""

from dataclasses import replace

import dendropy
import numpy as np
import pytest
from fit_factories import make_three_clone_fit, replace_columns, replace_run_metadata
from history_fits import add_allele_counts, add_history
from subclone_fits import SUBCLONE_FIT

import copymix_cli
from copymix_cli.core.errors import CopymixError
from copymix_cli.phylogeny.stored_history import load_history
from copymix_cli.phylogeny.tree import Node
from copymix_cli.report import measured_baf
from copymix_cli.report.cell_dendrogram import CellDendrogram
from copymix_cli.report.data import ReportData
from copymix_cli.report.dendrogram import Dendrogram
from copymix_cli.report.methods_text import build_methods_text
from copymix_cli.report.tree_labels import build_tip_labels, build_tree_caption

FIT = add_allele_counts(add_history(replace_run_metadata(SUBCLONE_FIT, version="0.3.0")))


def test_cell_dendrogram_has_the_depths_and_length_of_the_pruned_newick_tree():
    tree = dendropy.Tree.get(data=copymix_cli.build_cell_tree(FIT), schema="newick", rooting="force-rooted")
    dendrogram = CellDendrogram.from_history(load_history(FIT), np.array([0, 2, 8, 13, 14]))
    names = FIT.cells.cell_id[dendrogram.cell_indices].tolist()
    assert sorted(names) == ["cell00000", "cell00002", "cell00008", "cell00013"]
    assert dendrogram.depths.tolist() == [tree.find_node_with_taxon_label(name).distance_from_root() for name in names]
    x = dendrogram.branch_lines[0].reshape(-1, 3)
    assert (x[:, 1] - x[:, 0]).sum() == tree.extract_tree_with_taxa_labels(names).length()
    assert dendrogram.wgd_positions[1].tolist() == [names.index("cell00013")]


def test_supported_ancestor_among_subclones_has_its_own_row():
    subclones = (Node("C1.1", is_subclone=True), Node("C1.2", is_subclone=True))
    root = Node("root", (Node("C1", (Node("A", subclones, support=0.9, is_ancestor=True),)),), is_ancestor=True)
    dendrogram = Dendrogram.from_tree(root)
    assert dendrogram.y == {"root": 0, "C1": 0, "C1.1": 1, "A": 2, "C1.2": 3}
    assert dendrogram.row_count == 4


def test_undecided_clone_is_marked():
    report_data = ReportData.from_fit(replace_columns(FIT, "clones", doubling_undecided=[False, True]))
    dendrogram = Dendrogram.from_tree(report_data.tree)
    labels = [text for *_, text in build_tip_labels(report_data, dendrogram)]
    assert [label for label in labels if "ploidy?" in label] == ["y.2 (4 cells)  ploidy?  q"]
    assert "twice or half its ploidy" in build_tree_caption(report_data, dendrogram)


@pytest.mark.parametrize(("fit", "has_history"), [(FIT, True), (make_three_clone_fit(), False)])
def test_texts_describe_how_the_tree_was_made(fit, has_history):
    report_data = ReportData.from_fit(fit)
    caption = build_tree_caption(report_data, Dendrogram.from_tree(replace(report_data.tree, support=0.5)))
    text = build_methods_text(report_data)
    assert "bootstrap support" in caption
    assert ("part of the fitted tree" in text) == has_history
    assert ("events that they share" in text) == has_history
    assert ("parsimony" in text) == (not has_history)


def test_sparse_reads_are_pooled_within_contigs(monkeypatch):
    monkeypatch.setattr(measured_baf, "MIN_COLUMN_COUNT", 1)
    baf = measured_baf.MeasuredBaf.from_fit(replace(FIT, allele_counts=FIT.allele_counts / 6), np.array([12]))
    assert baf.bin_columns[::10].tolist() == [0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4]
    values = baf.get_bin_values(np.array([0, 5, 60, 130, -1]))[0]
    assert values == pytest.approx([0.5, np.nan, 3.5 / 4, np.nan, np.nan], abs=1e-3, nan_ok=True)


def test_figures_show_measured_baf():
    axes = copymix_cli.plot_figure(FIT, cell="cell00012").axes[-1]
    assert axes.get_ylabel() == "BAF"
    assert axes.lines[0].get_ydata()[5:8].tolist() == [0.5, 0.5, 1]
    images = [image for axes in copymix_cli.plot_figure(FIT, "baf", region="2").axes for image in axes.images]
    assert sorted(images[-1].get_array()[:14, 0]) == [0] * 10 + [5] + [10] * 3
    with pytest.raises(CopymixError, match="stores no allele counts"):
        copymix_cli.plot_figure(SUBCLONE_FIT, "baf")
