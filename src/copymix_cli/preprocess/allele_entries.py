"""An allele table in genome order. Axes: N cells, W windows, B blocks, E entries (a cell in a block)."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import BoolArray, IntArray


@dataclass(frozen=True)
class AlleleEntries:
    """The entries are sorted by block, and the blocks by window."""

    cell_indices: IntArray  # [E]
    a_counts: IntArray  # [E]
    b_counts: IntArray  # [E]
    entry_offsets: IntArray  # [B + 1] delimits the entries of each block
    window_indices: IntArray  # [B]
    is_single_snp: BoolArray  # [B] whether the block is one base wide
    cell_count: int
    is_contig_start: BoolArray  # [W]

    @property
    def block_sizes(self) -> IntArray:
        """[B] the number of entries in each block."""
        return np.diff(self.entry_offsets)

    def select_entries(self, is_kept: BoolArray) -> AlleleEntries:
        """Return the entries `is_kept` [E], without the blocks that have none of them."""
        kept = np.flatnonzero(is_kept)
        offsets = np.searchsorted(kept, self.entry_offsets)
        blocks = np.flatnonzero(np.diff(offsets))
        return replace(
            self,
            cell_indices=self.cell_indices[kept],
            a_counts=self.a_counts[kept],
            b_counts=self.b_counts[kept],
            entry_offsets=np.append(offsets[blocks], len(kept)),
            window_indices=self.window_indices[blocks],
            is_single_snp=self.is_single_snp[blocks],
        )
