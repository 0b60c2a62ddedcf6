"""The Python interface takes objects in memory, and gives what the commands give."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from subclone_fits import CELL_STATES, SUBCLONE_FIT

import copymix_cli
from copymix_cli.io.counts.reader import read_cohort_from_frame

STORED_FIT = copymix_cli.read_fit(Path(__file__).parents[1] / "test_data/format_2/fit_parquet")
GENES = pd.DataFrame({"gene": ["AMP"], "chr": ["chr1"], "start": [20_000_000], "end": [20_001_000]})


def make_anndata(**matrices):
    """Return an AnnData with the cells and bins of STORED_FIT."""
    bins = STORED_FIT.bins[["chr", "start", "end", "gc"]].rename(index=str)
    return anndata.AnnData(obs=pd.DataFrame(index=STORED_FIT.cells["cell_id"].tolist()), var=bins, **matrices)


def test_fit_takes_anndata_labels_and_metadata_in_memory():
    adata = make_anndata(X=np.array(STORED_FIT.reads))
    labels = STORED_FIT.cells.set_index("cell_id")["clone"].dropna().str.lower()
    metadata = adata.obs.assign(sample=pd.Categorical(["before", "after"] * 20), dose=0.5)[::-1][1:]
    fit = copymix_cli.fit(adata, labels=labels, metadata=metadata, restarts=1, jobs=1, per_cell=False)
    assert fit.cells.set_index("cell_id")["clone"][labels.index].tolist() == labels.tolist()
    assert fit.cells["dose"].sum() == 0.5 * 39
    assert copymix_cli.fraction_table(fit)["sample"].dropna().unique().tolist() == ["before", "after"]


def test_a_sparse_reads_layer_takes_precedence_over_x():
    reads = np.nan_to_num(STORED_FIT.reads)
    cohort = read_cohort_from_frame(make_anndata(X=reads * 0, layers={"reads": sparse.csr_matrix(reads)}))
    np.testing.assert_array_equal(cohort.reads, reads)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": pd.DataFrame({"clone": ["a"]})}, "labels data frame: no column named cell_id"),
        ({"metadata": {"sample": []}}, "metadata must be a path or a data frame, not a dict"),
        ({"snv": pd.DataFrame()}, "snv must be a path, not a DataFrame"),
    ],
)
def test_invalid_inputs_name_their_parameter(options, message):
    with pytest.raises(copymix_cli.CopymixError, match=message):
        copymix_cli.fit(make_anndata(X=np.array(STORED_FIT.reads)), jobs=1, **options)


def test_a_gene_frame_equals_its_bed_file(tmp_path):
    GENES[["chr", "start", "end", "gene"]].to_csv(tmp_path / "genes.bed", sep="\t", header=False, index=False)
    tables = [copymix_cli.gene_table(SUBCLONE_FIT, genes) for genes in (GENES, tmp_path / "genes.bed")]
    pd.testing.assert_frame_equal(*tables)
    with pytest.raises(copymix_cli.CopymixError, match="AMP needs a start and a larger end, not 20000000-5"):
        copymix_cli.gene_table(SUBCLONE_FIT, GENES.assign(end=5))


def test_cell_matrix_takes_names():
    np.testing.assert_array_equal(SUBCLONE_FIT.cell_matrix(["cell00009", "cell00000"]), CELL_STATES[[9, 0]])
    np.testing.assert_array_equal(SUBCLONE_FIT.cell_matrix("cell00009"), CELL_STATES[[9]])
    with pytest.raises(copymix_cli.CopymixError, match="no cell other"):
        SUBCLONE_FIT.cell_matrix(["cell00009", "other"])


def test_events_and_newick_equal_the_exported_files(tmp_path):
    copymix_cli.save_export(SUBCLONE_FIT, tmp_path / "events.parquet", "events", subclones=True, genes=GENES)
    events = copymix_cli.build_event_table(SUBCLONE_FIT, GENES, subclones=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "events.parquet").astype(events.dtypes), events)
    copymix_cli.save_export(SUBCLONE_FIT, tmp_path / "tree.nwk", "newick")
    assert (tmp_path / "tree.nwk").read_text() == copymix_cli.build_newick_tree(SUBCLONE_FIT) + "\n"


def test_plot_figure_takes_the_options_of_the_command():
    figure = copymix_cli.plot_figure([SUBCLONE_FIT] * 2, "frequencies", region="1:10-30", genes=GENES, gene="AMP")
    assert figure.axes[0].get_xlim() == (9_999_999, 30_000_000)
    assert [text.get_text() for text in figure.axes[0].texts] == ["AMP"]
    with pytest.raises(copymix_cli.CopymixError, match="--figure tree takes one fit"):
        copymix_cli.plot_figure([SUBCLONE_FIT] * 2, "tree")


def test_repr_is_a_summary():
    expected = "<Fit cells=15 assigned=14 clones=2 subclones=2 bins=140 genome=None alleles=True snvs=False>"
    assert repr(SUBCLONE_FIT) == expected
