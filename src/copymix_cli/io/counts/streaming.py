"""Reading of a file in blocks of complete cells, with bounded memory.

This takes two passes, because the set of bins and the meaning of an absent row are known only at the end of the file.
A file with non-integer values takes a third pass, to decide whether it holds counts nevertheless.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Cohort
from copymix_cli.io.counts.chunks import CountChunk
from copymix_cli.io.counts.dialects import open_count_stream
from copymix_cli.io.counts.loader import CountFileLoader
from copymix_cli.io.tables.input_file import open_input
from copymix_cli.runtime.executor import Executor

VALUES_PER_BLOCK = 1 << 22  # 16 MiB of float32


class StreamingCountReader:
    """Reads one file in blocks of cells. The constructor scans the file; `iter_blocks` reads it again.

    If `is_grouped_by_cell` is false, the scan was abandoned and the file cannot be streamed.
    """

    def __init__(self, path: Path, executor: Executor, allow_negative: bool) -> None:
        self._path = path
        self.last_chunk_by_cell: dict[str, int] = {}  # index of the last chunk that has entries of the cell
        self.is_grouped_by_cell = True
        with open_input(path) as file:
            stream = open_count_stream(file, "reads", executor)
            self.dialect = stream.dialect
            self._loader = CountFileLoader(stream, file.name, "reads", allow_negative)
            for chunk_index, chunk in enumerate(self._loader.iter_validated_chunks()):
                known_cell_count = sum(cell in self.last_chunk_by_cell for cell in chunk.cells)
                if known_cell_count > 1:  # one cell may span a chunk boundary
                    self.is_grouped_by_cell = False
                    return
                self._loader.bin_index.register_bins(chunk.coordinates)
                self.last_chunk_by_cell |= dict.fromkeys(chunk.cells, chunk_index)
            self._checksum = file.compute_checksum()
        self._loader.infer_value_type(self._assemble_blocks(executor))

    @property
    def is_count_data(self) -> bool:
        return self._loader.is_count_data

    def iter_blocks(self, executor: Executor) -> Iterator[Cohort]:
        """Yield a finalised cohort for each block of cells."""
        return (self._loader.finalize_cohort(block, self._checksum) for block in self._assemble_blocks(executor))

    def _assemble_blocks(self, executor: Executor) -> Iterator[Cohort]:
        """Reread the file, and yield the complete cells whenever VALUES_PER_BLOCK values are buffered."""
        buffered_chunks: list[CountChunk] = []
        last_chunk_index = max(self.last_chunk_by_cell.values())
        with open_input(self._path) as file:
            for chunk_index, chunk in enumerate(open_count_stream(file, "reads", executor).chunks):
                buffered_chunks.append(chunk)
                buffered_value_count = sum(buffered.values["reads"].size for buffered in buffered_chunks)
                if chunk_index < last_chunk_index and buffered_value_count < VALUES_PER_BLOCK:
                    continue
                complete_chunks, buffered_chunks = self._partition_chunks(buffered_chunks, chunk_index)
                if complete_chunks:
                    yield self._loader.assemble_cohort(complete_chunks)

    def _partition_chunks(
        self, chunks: list[CountChunk], chunk_index: int
    ) -> tuple[list[CountChunk], list[CountChunk]]:
        """Split `chunks` into the entries of cells that have no entry after `chunk_index`, and those of the others."""
        complete_chunks, incomplete_chunks = [], []
        for chunk in chunks:
            is_complete = np.array([self.last_chunk_by_cell[cell] <= chunk_index for cell in chunk.cells])
            if is_complete.any():
                complete_chunks.append(chunk.select_cells(is_complete))
            if not is_complete.all():
                incomplete_chunks.append(chunk.select_cells(~is_complete))
        return complete_chunks, incomplete_chunks
