"""Dispatch of an HDF5 file to the Cell Ranger DNA reader or the AnnData reader."""

import io
from collections.abc import Iterator

import h5py

from copymix_cli.io.counts.chunks import CountChunk, CountStream
from copymix_cli.io.counts.dialects import cell_ranger
from copymix_cli.io.tables.input_file import InputFile


def read_hdf5(file: InputFile, value_column: str) -> CountStream:
    """Return the stream of a cnv_data.h5 or h5ad `file`. The HDF5 handle is closed when the stream is exhausted."""
    source = file.get_seekable_source()
    store = h5py.File(source if isinstance(source, str) else io.BytesIO(source))
    if value_column == "reads" and "raw_counts" in store:
        stream = cell_ranger.read_cnv_data(store, file.name)
    else:
        from copymix_cli.io.counts.dialects.h5ad import read_h5ad  # anndata is slow to import

        stream = read_h5ad(store, file.name, value_column)

    def iter_chunks_and_close() -> Iterator[CountChunk]:
        with store:
            yield from stream.chunks

    return stream._replace(chunks=iter_chunks_and_close())
