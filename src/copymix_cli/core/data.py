"""The data classes of the input. Axes: N cells, M bins."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type BoolArray = NDArray[np.bool_]
type StrArray = NDArray[np.str_]

DLP_CELL_NAME_PATTERN = r"^(.+)-R\d+-C\d+$"  # sample and library, then the well's row and column


def normalize_contig_name(name: str) -> str:
    """Return the key that matches contigs across files: "1" for chr1, Chr1 and 1, and "MT" for chrM."""
    key = name.strip().upper().removeprefix("CHR")
    return "MT" if key == "M" else key


@dataclass(frozen=True)
class ContigIndex:
    """A partition of M consecutive bins or windows into C contigs."""

    is_contig_start: BoolArray  # [M] true at each contig's first bin

    @cached_property
    def start_indices(self) -> IntArray:
        """[C] each contig's first bin."""
        return np.flatnonzero(self.is_contig_start)

    @cached_property
    def lengths(self) -> IntArray:
        """[C] the number of bins in each contig."""
        return np.diff(self.start_indices, append=len(self.is_contig_start))

    @cached_property
    def contig_indices(self) -> IntArray:
        """[M] the contig of each bin."""
        return np.cumsum(self.is_contig_start) - 1

    @cached_property
    def offsets(self) -> IntArray:
        """[M] the 0-based index of each bin within its contig."""
        return np.arange(len(self.is_contig_start)) - self.start_indices[self.contig_indices]

    @cached_property
    def traversal_order(self) -> tuple[IntArray, IntArray, list[int]]:
        """The [M] order of the bins in a forward pass and in a backward pass, and the offset of each step in both.

        A pass advances all contigs together: step i holds the bin at offset i of each contig, from its end if backward.
        """
        reverse_offsets = self.lengths[self.contig_indices] - 1 - self.offsets
        # Longest first, so that the contigs that a step includes are always a prefix.
        longest_first = (self.contig_indices, -self.lengths[self.contig_indices])
        step_offsets = [0, *np.cumsum(np.bincount(self.offsets)).tolist()]
        forward_order = np.lexsort((*longest_first, self.offsets))
        backward_order = np.lexsort((*longest_first, reverse_offsets))
        return forward_order, backward_order, step_offsets


@dataclass(frozen=True)
class Bins:
    """Genomic intervals, 1-based and inclusive, grouped by contig and sorted by start."""

    contig: StrArray
    start: IntArray
    end: IntArray

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, index: BoolArray | IntArray | slice) -> Bins:
        return Bins(self.contig[index], self.start[index], self.end[index])

    @property
    def width(self) -> IntArray:
        """[M] the length of each bin in bases."""
        return self.end - self.start + 1

    @cached_property
    def is_contig_start(self) -> BoolArray:
        """[M] true at each contig's first bin."""
        is_start = np.ones(len(self), bool)
        is_start[1:] = self.contig[1:] != self.contig[:-1]
        return is_start

    @cached_property
    def contigs(self) -> ContigIndex:
        """The partition of the bins into contigs."""
        return ContigIndex(self.is_contig_start)

    def format_region(self, index: int | np.integer[Any]) -> str:
        """Return the bin at `index` as "contig:start-end"."""
        return f"{self.contig[index]}:{self.start[index]}-{self.end[index]}"


@dataclass(frozen=True)
class InputSource:
    """One input file, as recorded in a result's provenance."""

    path: str
    dialect: str
    checksum: str  # "algorithm:hex"


@dataclass(frozen=True)
class Cohort:
    """Read counts. Cells are sorted by name and contigs in natural order, so input order cannot affect a result."""

    cells: StrArray
    bins: Bins
    reads: FloatArray  # [N, M] float32; NaN where missing
    tracks: dict[str, FloatArray] = field(default_factory=dict)  # such as gc, map, normal: [M]; NaN where unknown
    bias: FloatArray | None = None  # [N, M] from gc-correct: reads / bias is free of bias
    is_corrected: bool = False  # `reads` are free of bias already, as in Ginkgo and CopyKit matrices
    samples: StrArray | None = None  # [N]
    sources: tuple[InputSource, ...] = ()
    has_integer_counts: bool = True  # `reads` are counts, with Poisson noise; the readers decide it from all cells
    low_mapq_counts: FloatArray | None = None  # [M] reads below the MAPQ threshold, if `map` was derived from them

    def select_cells(self, rows: BoolArray | IntArray | slice) -> Cohort:
        """Return the cohort of the cells `rows`."""
        bias = None if self.bias is None else self.bias[rows]
        samples = None if self.samples is None else self.samples[rows]
        return replace(self, cells=self.cells[rows], reads=self.reads[rows], bias=bias, samples=samples)


@dataclass(frozen=True)
class SnvSites:
    """Single-nucleotide variants; positions are 1-based."""

    contig: StrArray
    position: IntArray
    ref: StrArray
    alt: StrArray

    def __len__(self) -> int:
        return len(self.position)


@dataclass(frozen=True)
class SnvLikelihoods:
    """Genotype likelihoods, as natural logarithms, with one entry per covered cell and site."""

    cells: StrArray
    sites: SnvSites
    cell_indices: IntArray  # index into `cells`
    site_indices: IntArray  # index into `sites`
    ref_count: IntArray
    alt_count: IntArray
    log_ref: FloatArray  # log p(reads | no mutation)
    log_het: FloatArray
    log_hom: FloatArray
    sources: tuple[InputSource, ...] = ()


@dataclass(frozen=True)
class AlleleCounts:
    """Haplotype read counts, with one entry per covered cell and block. Phase is consistent only within a block.

    Integer arrays have the narrowest dtype that fits, down to 16 bits, so widen them before multiplying or summing.
    """

    cells: StrArray
    blocks: Bins  # may overlap, or repeat an interval
    cell_indices: IntArray  # index into `cells`
    block_indices: IntArray  # index into `blocks`
    a_count: IntArray
    b_count: IntArray
    sources: tuple[InputSource, ...] = ()
