"""The gene table, on fits with known states."""

from dataclasses import replace

import numpy as np
import pytest
from fit_factories import make_three_clone_fit
from subclone_fits import CELL_STATES, SUBCLONE_FIT, make_fit_without_table
from summary_helpers import get_rows, make_fit_with_cell_states, make_genes

from copymix_cli.core.errors import CopymixError
from copymix_cli.summaries.genes import build_gene_table


def test_gene_table_has_clone_states_and_gain_loss_fractions():
    table = build_gene_table(SUBCLONE_FIT, make_genes(G=("1", 40.1, 40.2), L=("2", 1.1, 1.2)))
    assert get_rows(table, "gene", "clone", "state", "baseline", "gain_share", "loss_share", "a", "b") == [
        ["G", "x", 2, 2, 0.6, 0, 1, 1],
        ["G", "y.2", 4, 4, 0.25, 0, 2, 2],
        ["L", "x", 1, 2, 0, 1, 1, 0],
        ["L", "y.2", 2, 4, 0, 1, 0, 2],
    ]


def test_subclone_values_include_descendant_cells():
    table = build_gene_table(SUBCLONE_FIT, make_genes(AMP=("1", 20.1, 20.2)), subclones=True)
    assert get_rows(table, "subclone", "state", "copy", "gain_share") == [
        ["x", 2, 71.4, 0.3],
        ["x.1", 2, pytest.approx(706 / 6, abs=1e-4), 0.5],
        ["inner", 200, pytest.approx(700 / 3, abs=1e-4), 1],
        ["y.2", 4, 4.25, 0.25],
    ]


def test_gene_uses_the_unmasked_bin_nearest_its_midpoint(caplog):
    spans_mb = {
        "before": (19.2, 20.1),
        "after": (19.9, 20.5),
        "masked": (5.1, 5.2),
        "half": (5.1, 6.1),
        "far": (99, 100),
    }
    table = build_gene_table(
        SUBCLONE_FIT, make_genes(**{name: ("1", *span) for name, span in spans_mb.items()}), subclones=True
    )
    assert get_rows(table.query("subclone == 'inner'"), "state") == [[2], [200], [None], [2], [None]]
    assert "2 genes, such as masked" in caplog.text


def test_gene_contigs_match_across_naming_conventions():
    fit = make_three_clone_fit(("NC_000001.11", "chr2", "NC_000023.11"))
    table = build_gene_table(fit, make_genes(A=("1", 12, 13), B=("X", 6, 7))).query("clone == 'C3'")
    assert get_rows(table, "chr", "state") == [["NC_000001.11", 3], ["NC_000023.11", 0]]
    with pytest.raises(CopymixError, match="A is on 2L"):
        build_gene_table(fit, make_genes(A=("2L", 1, 2)))


def test_wgd_in_a_cell_is_not_counted_as_a_gain():
    wgd_factors = np.where(np.arange(15) == 2, 2, 1)
    fit = make_fit_with_cell_states(
        CELL_STATES * wgd_factors[:, None], ploidy=np.repeat([1.9, 3.6], [10, 5]) * wgd_factors
    )
    table = build_gene_table(fit, make_genes(G=("1", 1, 2)), subclones=True)
    assert get_rows(table, "copy", "gain_share")[0] == [2, 0]


@pytest.mark.parametrize(("sex", "expected"), [("female", [2, 0]), ("male", [1, 1]), (None, [None, None])])
def test_x_baseline_depends_on_the_sex(sex, expected):
    table = build_gene_table(replace(SUBCLONE_FIT, run=SUBCLONE_FIT.run | {"sex": sex}), make_genes(AR=("X", 1, 2)))
    assert get_rows(table, "baseline", "gain_share")[0] == expected


def test_gain_loss_fractions_are_missing_without_cell_calls():
    table = build_gene_table(make_fit_without_table("cell_segments"), make_genes(G=("1", 40.1, 40.2)))
    assert get_rows(table, "state", "gain_share", "loss_share") == [[2, None, None], [4, None, None]]
