"""The writer for bin counts in the format of HMMcopy's readCounter: one fixedStep wig per cell."""

from pathlib import Path

import numpy as np

from copymix_cli.core.data import Cohort
from copymix_cli.io.file_names import encode_cell_file_name


def write_wigs(cohort: Cohort, directory: Path) -> None:
    """Create `directory` and write CELL.wig in it for each cell. The bins must tile each contig at a fixed width."""
    bins = cohort.bins
    start_indices = bins.contigs.start_indices
    declarations = [
        f"fixedStep chrom={contig} start=1 step={width} span={width}"
        for contig, width in zip(bins.contig[start_indices], bins.width[start_indices], strict=True)
    ]
    directory.mkdir()
    for cell, reads in zip(cohort.cells.tolist(), cohort.reads, strict=True):
        counts_by_contig = np.split(reads.astype(int), start_indices[1:])
        with (directory / f"{encode_cell_file_name(cell)}.wig").open("x", encoding="utf-8") as file:
            for declaration, counts in zip(declarations, counts_by_contig, strict=True):
                file.write("\n".join([declaration, *map(str, counts.tolist()), ""]))
