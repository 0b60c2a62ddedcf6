"""The genotypes of a window, and the copy-number deltas that change them. Axes: G genotypes, S delta states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL

TWO_HAPLOTYPE_DELTAS = [(1, -1), (-1, 1), (1, 1), (-1, -1), (2, -2), (-2, 2)]  # copy-neutral LOH, or both alike


@dataclass(frozen=True)
class Genotypes:
    """The state space: total copy numbers or, if `is_phased`, pairs of haplotype copy numbers.

    A profile is an array of indices into it. `max_copy_number` also stands for every higher total.
    """

    max_copy_number: int
    is_phased: bool = False

    def __len__(self) -> int:
        return len(self.haplotype_copies)

    @cached_property
    def haplotype_copies(self) -> IntArray:
        """[G, 2] copies of haplotypes A and B, sorted by total. Unless phased, A has all copies."""
        totals = range(self.max_copy_number + 1)
        return np.array([(total - b, b) for total in totals for b in range(total + 1 if self.is_phased else 1)])

    @cached_property
    def total_copies(self) -> IntArray:
        """[G] total copy number."""
        return self.haplotype_copies.sum(axis=1)

    @cached_property
    def allelic_imbalance(self) -> FloatArray:
        """[G] (A - B) / (A + B), from 1 to -1."""
        return (self.haplotype_copies[:, 0] - self.haplotype_copies[:, 1]) / np.maximum(self.total_copies, 1)

    def attenuate_imbalance(self, attenuation: float) -> FloatArray:
        """Return the [G] expected imbalance if phasing errors leave the fraction `attenuation` of it, within bounds."""
        bounded = np.clip(attenuation, MODEL.min_imbalance_attenuation, MODEL.max_imbalance_attenuation)
        return (self.allelic_imbalance * bounded).astype(np.float32)

    def encode(self, haplotype_copies: IntArray) -> IntArray:
        """Return the [...] genotype indices of `haplotype_copies` [..., 2], scaled down to `max_copy_number`."""
        total = haplotype_copies.sum(axis=-1)
        capped_total = np.minimum(total, self.max_copy_number)
        b_copies = np.round(haplotype_copies[..., 1] * capped_total / np.maximum(total, 1)).astype(int)
        index = capped_total * (capped_total + 1) // 2 + b_copies if self.is_phased else capped_total
        return index.astype(np.int16)

    @cached_property
    def deltas(self) -> IntArray:
        """[S, 2] change of each haplotype in each HMM state: neutral, the local events, the broad events, outlier."""
        broad_deltas = self._local_deltas[np.abs(self._local_deltas).sum(axis=1) == 1]
        return np.vstack([[0, 0], self._local_deltas, broad_deltas, [0, 0]])

    @cached_property
    def is_broad(self) -> BoolArray:
        """[S] whether the state's events tend to cover a whole arm or contig."""
        state = np.arange(len(self.deltas))
        return (state > len(self._local_deltas)) & (state < self.outlier_state)

    @property
    def outlier_state(self) -> int:
        """The HMM state with a flat emission, in which any depth is possible."""
        return len(self.deltas) - 1

    @cached_property
    def canonical_delta_index(self) -> IntArray:
        """[S] the first state with the same delta: a broad event maps to its local equivalent."""
        first_equal = (self.deltas[:, None] == self.deltas).all(axis=2).argmax(axis=1)
        return np.append(first_equal[:-1], self.outlier_state)

    @cached_property
    def genotype_after_delta(self) -> IntArray:
        """[G, S] the resulting genotype; G in the outlier state. A lost haplotype is never regained."""
        before = self.haplotype_copies[:, None]
        after = self.encode(np.where(before > 0, np.maximum(before + self.deltas, 0), 0))
        after[:, self.outlier_state] = len(self)
        return after

    @cached_property
    def is_reachable(self) -> BoolArray:
        """[G, G] whether one delta turns the row's genotype into the column's."""
        return (self.genotype_after_delta[:, :, None] == np.arange(len(self))).any(axis=1)

    @cached_property
    def genotype_after_wgd(self) -> IntArray:
        """[G] the genotype after a whole-genome doubling."""
        return self.encode(2 * self.haplotype_copies)

    def undo_wgd(self, profile: IntArray, reference: IntArray) -> IntArray:
        """Return `profile` [W] halved. Odd copy numbers round towards `reference` [W], but never to zero."""
        copies = self.haplotype_copies[profile]
        lower, upper = np.maximum(copies // 2, copies > 0), (copies + 1) // 2
        return self.encode(np.clip(self.haplotype_copies[reference], lower, upper))

    @cached_property
    def _local_deltas(self) -> IntArray:
        a_deltas = [(sign * size, 0) for size in range(1, MODEL.max_delta_copies + 1) for sign in (1, -1)]
        if not self.is_phased:
            return np.array(a_deltas)
        b_deltas = [delta[::-1] for delta in a_deltas]
        return np.array([*a_deltas, *b_deltas, *TWO_HAPLOTYPE_DELTAS])
