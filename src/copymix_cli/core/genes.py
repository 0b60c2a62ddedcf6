"""The container for a gene annotation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from copymix_cli.core.data import Bins, StrArray, normalize_contig_name


@dataclass(frozen=True)
class Genes:
    """Named intervals, 1-based and inclusive, in any order. Contig names are from `normalize_contig_name`."""

    intervals: Bins
    names: StrArray
    assembly: str | None = None  # as the file's header declares it, such as "GRCh38.p14"
    path: Path | None = None  # of the file, for error messages

    def find_overlapping(self, contig: str, start: int, end: int) -> list[str]:
        """Return the distinct names of the genes that overlap an interval, 1-based and inclusive."""
        candidates = np.flatnonzero((self.intervals.start <= end) & (self.intervals.end >= start))
        is_on_contig = self.intervals.contig[candidates] == normalize_contig_name(contig)
        return list(dict.fromkeys(self.names[candidates[is_on_contig]].tolist()))
