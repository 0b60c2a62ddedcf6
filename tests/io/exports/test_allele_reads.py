"""A fit stores each cell's phased reads, and the exports give the BAF that they measure."""

import anndata
import numpy as np
import pandas as pd
import pytest
from cohorts import BIN_WIDTH_BASES, get_cells, run_fit, simulate_two_clones
from history_fits import add_allele_counts
from subclone_fits import SUBCLONE_FIT

import copymix_cli
from copymix_cli.core.errors import CopymixError

FIT = add_allele_counts(SUBCLONE_FIT)


def test_fit_stores_reads_in_the_rows_and_haplotypes_of_its_calls(tmp_path):
    frame = simulate_two_clones(a_empty=np.zeros((1, 240)))  # sorts between the groups
    is_lost = frame.cell_id.str.startswith("b") & (frame.chr == "2")
    b_reads = np.random.default_rng(0).binomial(20, np.where(is_lost, 0, 0.5))
    alleles = frame[["cell_id", "chr", "start"]].assign(
        end=frame.start + BIN_WIDTH_BASES - 1, a_count=20 - b_reads, b_count=b_reads
    )
    alleles.to_csv(tmp_path / "alleles.tsv", sep="\t", index=False)
    copymix_cli.save_fit(run_fit(frame, alleles=tmp_path / "alleles.tsv"), tmp_path / "fit")
    fit = copymix_cli.read_fit(tmp_path / "fit")
    cells, is_contig = get_cells(fit, "b").cell_id, (fit.bins.chr == "2").to_numpy()
    called_baf = fit.cell_matrix(cells, "b")[:, is_contig]
    assert np.abs(fit.compute_baf(cells)[:, is_contig] - called_baf).mean() < 0.05
    assert fit.compute_baf(get_cells(fit, "a").cell_id)[:, is_contig].mean() == pytest.approx(0.5, abs=0.05)
    assert np.isnan(fit.compute_baf("a_empty00")).all()

    np.save(tmp_path / "fit" / "other.npy", fit.allele_counts[1:])
    (tmp_path / "fit" / "other.npy").replace(tmp_path / "fit" / "allele_counts.npy")
    with pytest.raises(CopymixError, match="its files disagree"):
        copymix_cli.read_fit(tmp_path / "fit")


def test_h5ad_has_measured_baf_and_reads_that_sum_to_the_windows(tmp_path):
    copymix_cli.save_export(FIT, tmp_path / "cells.h5ad", "h5ad")
    layers = anndata.read_h5ad(tmp_path / "cells.h5ad").layers
    assert layers["BAF"][11:13, 65].tolist() == [1, 0.5]  # both are called as B alone
    assert np.isnan(layers["BAF"][0, [5, 130]]).all()  # masked, and without reads
    for name, expected in {"alleleA": 10, "alleleB": 10, "totalcounts": 20}.items():
        assert layers[name][0, :10].sum() == pytest.approx(expected)


def test_signals_has_measured_baf(tmp_path):
    copymix_cli.save_export(FIT, tmp_path / "cells.csv", "signals")
    table = pd.read_csv(tmp_path / "cells.csv").query("cell_id == 'cell00012' and chr == '2'")
    assert table.BAF.tolist() == [0.5] * 10 + [1] * 50
