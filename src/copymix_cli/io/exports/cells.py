"""The single-cell exports, AnnData and SIGNALS, which are written in blocks of cells. Axes: n cells, M bins."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.core.result import Fit, compute_b_fraction
from copymix_cli.io.tables.arrow_conversion import to_arrow
from copymix_cli.io.tables.writer import build_arrow_table, write_batches

log = logging.getLogger(__name__)

VALUES_PER_BLOCK = 1 << 20  # per layer; bounds memory
SIGNALS_DECIMAL_COUNT = 3  # about the precision of the stored float16 values
CNBINS_COLUMNS = {"chr": pa.string(), "start": pa.int64(), "end": pa.int64(), "cell_id": pa.string()}
CNBINS_COLUMNS |= {"state": pa.int32(), "copy": pa.float32()}
ALLELE_COLUMNS = {"A": pa.int32(), "B": pa.int32(), "BAF": pa.float32()}
PHASE_COLUMNS = {"state_AS_phased": pa.string(), "state_phase": pa.string()}
PHASE_LABELS = ("Balanced", "A-Gained", "B-Gained", "A-Hom", "B-Hom")


def write_h5ad(fit: Fit, path: Path, cell_indices: IntArray, subclones: bool = False, total: bool = False) -> None:
    """Write the `cells` (indices) as scgenome's AnnData: reads in X, copy number in layers, clones in `cluster_id`."""
    import anndata
    import h5py

    obs = _build_obs_table(fit, subclones).iloc[cell_indices]
    bin_names = [f"{contig}:{start}-{end}" for contig, start, end in fit.bins[["chr", "start", "end"]].to_numpy()]
    var = fit.bins.set_index(pd.Index(bin_names))
    # HDF5's default file driver crashes when a write fails. Through a Python file, the failure is an OSError.
    with path.open("w+b") as stream, h5py.File(stream, "w") as file:
        annotations = anndata.AnnData(obs=_categorize_strings(obs), var=_categorize_strings(var).rename_axis("bin"))
        anndata.io.write_elem(file, "/", annotations)
        for rows, layers in _iter_layer_blocks(fit, cell_indices, include_alleles=fit.is_phased and not total):
            if "BAF" in layers and fit.allele_counts is not None:
                a_reads, b_reads = fit.get_allele_reads(cell_indices[rows])
                layers |= {"alleleA": a_reads, "alleleB": b_reads, "totalcounts": a_reads + b_reads}
            blocks = {"X": fit.reads[cell_indices[rows]]} | {f"layers/{name}": layer for name, layer in layers.items()}
            for dataset_name, block in blocks.items():
                dataset = file.require_dataset(dataset_name, (len(obs), len(var)), np.float32)
                dataset.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
                dataset[rows] = block


def _build_obs_table(fit: Fit, include_subclones: bool) -> pd.DataFrame:
    """Return the cell table with the columns that scgenome expects. A conflicting name gets the prefix `given_`."""
    cells = fit.tables["cells"].to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get).set_index("cell_id")
    cells = fit.parse_numeric_metadata(cells)
    cluster_ids = fit.cell_group_names if include_subclones else cells["clone"].to_numpy(object, na_value="")
    scgenome_columns = {
        "cluster_id": np.where(cluster_ids == "", "unassigned", cluster_ids),
        "sample_id": cells["sample"],
        "total_reads": cells["reads"],
    }
    fit_columns: dict[str, pd.Series] = {}
    for column_name in cells.columns:
        obs_name = column_name.replace("/", "_")  # the path separator of HDF5
        while obs_name in (*scgenome_columns, *fit_columns, "_index", "."):
            obs_name = f"given_{obs_name}"
        fit_columns[obs_name] = cells[column_name]
    return pd.DataFrame(fit_columns | scgenome_columns)


def _categorize_strings(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with categorical string columns, the only nullable strings that every AnnData version stores."""
    strings = frame.select_dtypes(exclude=["number", "bool"])
    categories_by_column = {str(name): pd.Index(strings[name].dropna().unique(), dtype=object) for name in strings}
    frame = frame.copy()
    for name, categories in categories_by_column.items():
        frame[name] = pd.Categorical(strings[name], categories)
    return frame.set_index(frame.index.astype(object))


def write_signals(fit: Fit, path: Path, cell_indices: IntArray, total: bool = False) -> None:
    """Write the `cells` (indices) as SIGNALS' CNbins table: 1-based, with one row per cell and called bin."""
    include_alleles = fit.is_phased and not total
    schema = pa.schema(CNBINS_COLUMNS | (ALLELE_COLUMNS | PHASE_COLUMNS if include_alleles else {}))
    batches = (pa.table(columns, schema) for columns in _iter_cnbins_blocks(fit, cell_indices, include_alleles))
    write_batches(batches, schema, path)


def _iter_cnbins_blocks(fit: Fit, cell_indices: IntArray, include_alleles: bool) -> Iterator[dict[str, pa.Array]]:
    """Yield the CNbins columns of each block of cells, and then warn if any cell had no calls."""
    bins = fit.bin_intervals
    coordinates = build_arrow_table({"chr": bins.contig, "start": bins.start, "end": bins.end})
    uncalled_cell_count = 0
    for rows, layers in _iter_layer_blocks(fit, cell_indices, include_alleles):
        is_called = np.isfinite(layers["state"])
        uncalled_cell_count += int((~is_called.any(axis=1)).sum())
        block_rows, bin_indices = np.nonzero(is_called)
        columns = {name: coordinates[name].take(bin_indices) for name in coordinates.column_names}
        columns["cell_id"] = fit.tables["cells"]["cell_id"].take(cell_indices[rows][block_rows])
        columns |= {name: to_arrow(layer[is_called].round(SIGNALS_DECIMAL_COUNT)) for name, layer in layers.items()}
        if include_alleles:
            columns |= _build_phase_columns(layers["A"][is_called], layers["B"][is_called])
        yield columns
    if uncalled_cell_count:
        log.warning("Omitted %d unassigned cells, which have no states", uncalled_cell_count)


def _build_phase_columns(a: FloatArray, b: FloatArray) -> dict[str, pa.Array]:
    """Return the labels of the haplotype copy numbers `a` and `b` by which SIGNALS colors its heatmaps."""
    has_loh = np.minimum(a, b) == 0
    label_indices = np.where(a == b, 0, 1 + (b > a) + 2 * has_loh)
    state_texts = (to_arrow(states).cast(pa.int32()).cast(pa.string()) for states in (a, b))
    return {
        "state_AS_phased": pc.binary_join_element_wise(*state_texts, "|"),
        "state_phase": pa.array(PHASE_LABELS).take(pa.array(label_indices, mask=np.isnan(a))),
    }


def _iter_layer_blocks(
    fit: Fit, cell_indices: IntArray, include_alleles: bool
) -> Iterator[tuple[slice, dict[str, FloatArray]]]:
    """Yield slices of `cell_indices`, each with its [n, M] float32 layers by name.

    `BAF` is measured, except in a fit that stores no allele counts, where it is computed from the calls.
    """
    for rows in split_into_blocks(len(cell_indices), VALUES_PER_BLOCK // len(fit.bins)):
        states = fit.cell_matrix(cell_indices[rows])
        layers = {"state": states, "copy": fit.copy[cell_indices[rows]].astype(np.float32)}
        if include_alleles:
            b_states = fit.cell_matrix(cell_indices[rows], "b")
            if fit.allele_counts is None:
                baf = compute_b_fraction(np.array([states - b_states, b_states]))
            else:
                baf = fit.compute_baf(cell_indices[rows])
            layers |= {"A": states - b_states, "B": b_states, "BAF": baf}
        yield rows, layers
