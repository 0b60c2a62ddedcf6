"""The reader for AnnData objects and h5ad files of cells x bins, as scgenome writes them."""

from collections.abc import Container, Iterator
from typing import Any, cast

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
from anndata.io import read_elem, sparse_dataset
from scipy.sparse import issparse

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts.chunks import DLP_MISSING_STATE, VALUES_PER_CHUNK, BinCoordinates, CountChunk, CountStream
from copymix_cli.io.counts.dialects.bin_columns import BIN_COLUMN_TYPES, extract_bin_coordinates, parse_bin_labels
from copymix_cli.io.tables.arrow_readers import InMemoryTableReader
from copymix_cli.io.tables.columns import ColumnSpec, find_columns
from copymix_cli.runtime.executor import Executor
from copymix_cli.runtime.imports import register_pandas_with_arrow

MATRIX_KEYS = {"reads": ("layers/reads", "layers/counts", "X"), "state": ("layers/state",)}  # in descending priority
NON_DEPTH_CONTENT_BY_LAYERS = {  # the content of X when scgenome's loaders create these layers
    ("alleleA", "alleleB"): "the reads at SNPs that SIGNALS counted",
    ("is_gain", "is_loss"): "the copy numbers that MEDICC2 was given",
}


def read_h5ad(store: h5py.File, source: str, value_column: str) -> CountStream:
    """Return the stream of the first of `MATRIX_KEYS[value_column]` in `store`."""
    matrix_key = _select_matrix_key(store, source, value_column)
    obs, var = (cast(pd.DataFrame, read_elem(store[name])) for name in ("obs", "var"))
    matrix = store[matrix_key] if isinstance(store[matrix_key], h5py.Dataset) else sparse_dataset(store[matrix_key])
    return _create_stream(_iter_chunks(matrix, obs, var, source), matrix_key, value_column)


def read_anndata(adata: Any, source: str) -> CountStream:
    """Return the stream of the reads of an AnnData object, as `read_h5ad` would return those of its file."""
    keys = {"obs", "var", *(f"layers/{name}" for name in adata.layers), *(f"uns/{name}" for name in adata.uns)}
    matrix_key = _select_matrix_key(keys if adata.X is None else keys | {"X"}, source, "reads")
    matrix = adata.X if matrix_key == "X" else adata.layers[matrix_key.removeprefix("layers/")]
    return _create_stream(_iter_chunks(matrix, adata.obs, adata.var, source), matrix_key, "reads")


def _select_matrix_key(keys: Container[str], source: str, value_column: str) -> str:
    """Return the first of `MATRIX_KEYS[value_column]` in `keys`. Raise if there is none, or if it is a non-depth X."""
    matrix_key = next((key for key in MATRIX_KEYS[value_column] if key in keys), None)
    if matrix_key is None or "obs" not in keys or "var" not in keys:
        raise CopymixError(f"{source}: not an AnnData file with obs, var and {' or '.join(MATRIX_KEYS[value_column])}")
    if matrix_key == "X" and (content := _describe_non_depth_content(keys)):
        raise CopymixError(f"{source}: X holds {content}, not depth; put each bin's reads in layers['reads']")
    return matrix_key


def _create_stream(chunks: Iterator[CountChunk], matrix_key: str, value_column: str) -> CountStream:
    return CountStream(
        f"scgenome AnnData, {matrix_key}",
        chunks,
        are_non_integers_corrected=True,
        missing_value=DLP_MISSING_STATE if value_column == "state" else None,
    )


def _describe_non_depth_content(keys: Container[str]) -> str | None:
    """Return a description of X if the other `keys` show that it is not read depth, and otherwise None."""
    if "uns/log1p" in keys:
        return "the logarithms that scanpy took"
    for layer_names, description in NON_DEPTH_CONTENT_BY_LAYERS.items():
        if all(f"layers/{name}" in keys for name in layer_names):
            return description
    return None


def _iter_chunks(matrix: Any, obs: pd.DataFrame, var: pd.DataFrame, source: str) -> Iterator[CountChunk]:
    """Yield dense chunks of rows of the dense or sparse `matrix`, with the samples in `obs`."""
    register_pandas_with_arrow()
    if not len(var):
        return
    coordinates = _get_var_coordinates(var, source)
    cells = obs.index.astype(str).tolist()
    sample_column_index = find_columns(list(obs.columns), ["sample"], source).get("sample")
    samples = []
    if sample_column_index is not None:
        samples = obs.iloc[:, sample_column_index].astype("string").fillna("").tolist()
    has_samples = any(samples)  # `copymix export` writes the column even if no sample is known
    for rows in split_into_blocks(len(cells), VALUES_PER_CHUNK // len(var)):
        block = matrix[rows]
        values = np.asarray(block.toarray() if issparse(block) else block, np.float32)
        yield CountChunk.from_dense(cells[rows], coordinates, {"reads": values}, samples[rows] if has_samples else None)


def _get_var_coordinates(var: pd.DataFrame, source: str) -> BinCoordinates:
    """Return the bins from the chr and start columns of `var`, or else from the labels in its index."""
    column_indices = find_columns(list(var.columns), BIN_COLUMN_TYPES, source)
    if not {"chr", "start"} <= column_indices.keys():
        return parse_bin_labels(var.index.astype(str).tolist(), source)
    table = InMemoryTableReader(pa.Table.from_pandas(var, preserve_index=False), source)
    columns = {name: ColumnSpec(index, BIN_COLUMN_TYPES[name]) for name, index in column_indices.items()}
    blocks = table.map_blocks(columns, lambda block: block, Executor())
    return extract_bin_coordinates(pa.concat_tables(blocks), source)
