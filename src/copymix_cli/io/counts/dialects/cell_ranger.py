"""The reader for Cell Ranger DNA's cnv_data.h5. Each contig's matrix has rows for cells, then for tree nodes."""

from collections.abc import Iterator

import h5py
import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import FloatArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.counting.binning import MAX_N_FRACTION
from copymix_cli.io.counts.chunks import VALUES_PER_CHUNK, BinCoordinates, CountChunk, CountStream

CELLS_PER_CHUNK = 256  # the file's HDF5 chunk size; smaller reads would decompress each chunk repeatedly


def read_cnv_data(store: h5py.File, source: str) -> CountStream:
    """Return the stream of the cells' `raw_counts`. Each read of a pair counts 0.5, so they need not be integers."""
    try:
        cells = store["cell_barcodes"].asstr()[:].tolist()
        contig_names = store["constants/chroms"].asstr()[:].tolist()
        matrices = [store["raw_counts"][contig] for contig in contig_names]
        coordinates = _read_bin_coordinates(store, contig_names, [matrix.shape[1] for matrix in matrices])
    except KeyError as error:
        raise CopymixError(f"{source}: not a complete cnv_data.h5 of Cell Ranger DNA: {error.args[0]}") from error
    return CountStream(
        "10x cnv_data.h5, raw_counts",
        _iter_chunks(matrices, cells, coordinates),
        estimated_value_count=len(cells) * len(coordinates.start),
        is_always_count_data=True,
    )


def _read_bin_coordinates(store: h5py.File, contig_names: list[str], bin_counts: list[int]) -> BinCoordinates:
    """Return `bin_counts` fixed-width bins per contig, with mappability and with GC, which is NaN in gaps."""

    def read_track(name: str) -> FloatArray:
        return np.concatenate([store[f"genome_tracks/{name}/{contig}"][:] for contig in contig_names]).astype(float)

    bin_width = int(np.ravel(store["constants/bin_size"][()])[0])
    start = bin_width * np.concatenate([np.arange(bin_count) for bin_count in bin_counts]) + 1
    gc = np.where(read_track("n_fraction") > MAX_N_FRACTION, np.nan, read_track("gc_fraction"))
    attributes = {"end": start + bin_width - 1.0, "gc": gc, "map": read_track("mappability")}
    return BinCoordinates(contig_names, np.repeat(np.arange(len(contig_names)), bin_counts), start, attributes)


def _iter_chunks(matrices: list[h5py.Dataset], cells: list[str], coordinates: BinCoordinates) -> Iterator[CountChunk]:
    """Yield dense chunks of the cells' rows, concatenated across the per-contig `matrices`."""
    for block in split_into_blocks(len(cells), CELLS_PER_CHUNK):
        block_cells = cells[block]
        reads = np.hstack([matrix[block] for matrix in matrices], dtype=np.float32)
        for rows in split_into_blocks(len(block_cells), VALUES_PER_CHUNK // len(coordinates.start)):
            yield CountChunk.from_dense(block_cells[rows], coordinates, {"reads": reads[rows]})
