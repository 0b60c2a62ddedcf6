"""The observations that the model explains. Axes: N cells, W windows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.model.noise import estimate_noise_from_differences
from copymix_cli.model.snvs import SnvData

type RowIndex = IntArray | BoolArray | slice | list[int]


@dataclass(frozen=True)
class AlleleData:
    """Each cell's phased allele reads."""

    imbalance: FloatArray  # [N, W] (A - B) / (A + B), which is 1 - 2 BAF
    read_count: FloatArray  # [N, W] effective number of independent reads

    def __getitem__(self, rows: RowIndex) -> AlleleData:
        return AlleleData(self.imbalance[rows], self.read_count[rows])


@dataclass(frozen=True)
class WindowData:
    """Each cell's measurements, with their measurement error. Indexing selects cells."""

    contigs: ContigIndex
    exposure: FloatArray  # [W] expected reads of each window, relative to the mean window
    depth: FloatArray  # [N, W] relative depth, with a mean of 1 in each cell; NaN where missing
    variance_coefficients: FloatArray  # [N, 3] Var(depth) = c0 + c1 * mean + c2 * mean**2, at exposure 1
    poisson_variance: FloatArray  # [N] the part of c1 that read sampling explains
    alleles: AlleleData | None = None
    snvs: SnvData | None = None
    given_ploidy: FloatArray | None = None  # [N] as the user measured it; NaN for a cell without one
    background: FloatArray | None = None  # [N] fraction of reads that is subtracted from `depth`; None if unknown

    def __len__(self) -> int:
        return len(self.depth)

    def __getitem__(self, rows: RowIndex) -> WindowData:
        return WindowData(
            self.contigs,
            self.exposure,
            self.depth[rows],
            self.variance_coefficients[rows],
            self.poisson_variance[rows],
            self.alleles and self.alleles[rows],
            self.snvs and self.snvs[rows],
            None if self.given_ploidy is None else self.given_ploidy[rows],
            None if self.background is None else self.background[rows],
        )

    @classmethod
    def from_depth(
        cls, contigs: ContigIndex, exposure: FloatArray, depth: FloatArray, poisson_variance: FloatArray
    ) -> WindowData:
        """Return the data with the noise estimate that needs no copy-number profile."""
        coefficients = [
            estimate_noise_from_differences(depth[rows], exposure, poisson_variance[rows])
            for rows in get_row_blocks(*depth.shape)
        ]
        return cls(contigs, exposure, depth, np.vstack(coefficients), poisson_variance)

    @classmethod
    def from_blocks(cls, blocks: Sequence[WindowData], snvs: SnvData | None) -> WindowData:
        """Concatenate blocks of cells that have the same windows. `snvs` covers all their cells."""
        alleles = [block.alleles for block in blocks if block.alleles]
        return replace(
            blocks[0],
            depth=np.concatenate([block.depth for block in blocks]),
            variance_coefficients=np.concatenate([block.variance_coefficients for block in blocks]),
            poisson_variance=np.concatenate([block.poisson_variance for block in blocks]),
            alleles=_concatenate_alleles(alleles) if alleles else None,
            snvs=snvs,
            given_ploidy=_concatenate_optional([block.given_ploidy for block in blocks]),
            background=_concatenate_optional([block.background for block in blocks]),
        )

    @property
    def unit_variance(self) -> FloatArray:
        """[N] each cell's variance at relative depth 1 and exposure 1."""
        return self.variance_coefficients.sum(axis=1)

    def get_background(self) -> FloatArray:
        """Return the [N] fraction of each cell's reads that has been subtracted as background."""
        return np.zeros(len(self), np.float32) if self.background is None else self.background

    def drop_snvs(self) -> WindowData:
        """Return the depth and allele data alone, in which the cells are independent given the tree."""
        return replace(self, snvs=None)

    def average_windows(self, values: FloatArray | BoolArray) -> FloatArray:
        """Return the exposure-weighted mean of `values` [..., W] along the genome."""
        return values @ self.exposure / self.exposure.sum()


def _concatenate_optional(blocks: list[FloatArray | None]) -> FloatArray | None:
    """Concatenate a per-cell field that either all blocks have, or none."""
    arrays = [block for block in blocks if block is not None]
    return np.concatenate(arrays) if arrays else None


def _concatenate_alleles(blocks: list[AlleleData]) -> AlleleData:
    return AlleleData(
        np.concatenate([block.imbalance for block in blocks]), np.concatenate([block.read_count for block in blocks])
    )
