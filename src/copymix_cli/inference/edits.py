"""Candidate edits of a profile, and what each adds to the objective.

An edit copies one run of windows from another profile. A gain is an increase of the objective in nats.
Axes: E edits, W windows, n cells, R related profiles.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.model.emissions import EmissionBlocks
from copymix_cli.model.event_hmm import ContigSlices, EventHmm


@dataclass(frozen=True)
class ProfileEdits:
    """Distinct edits of one profile, sorted by contig. The gains of edits on different contigs add up."""

    profile: IntArray  # [W] before any edit
    edited_profiles: IntArray  # [E, W]
    contig_indices: IntArray  # [E]
    hmm: EventHmm

    @classmethod
    def from_runs(cls, profile: IntArray, targets: IntArray, runs: IntArray, hmm: EventHmm) -> ProfileEdits:
        """Return the distinct edits that change `profile`. `runs` [3, any] is (row of `targets`, start, end)."""
        rows, starts, ends = runs
        prefix_hashes = np.cumulative_sum((targets - profile) * hmm.hash_coefficients, axis=1, include_initial=True)
        hashes, kept = np.unique(prefix_hashes[rows, ends] - prefix_hashes[rows, starts], return_index=True)
        kept = kept[hashes != 0]
        kept = kept[np.argsort(starts[kept], kind="stable")]
        window = np.arange(len(profile), dtype=np.int16)
        is_edited = (window >= starts[kept, None].astype(np.int16)) & (window < ends[kept, None].astype(np.int16))
        edited_profiles = np.where(is_edited, targets[rows[kept]], profile)
        return cls(profile, edited_profiles, hmm.contigs.contig_indices[starts[kept]], hmm)

    def __len__(self) -> int:
        return len(self.contig_indices)

    def __getitem__(self, is_selected: BoolArray) -> ProfileEdits:
        return ProfileEdits(self.profile, self.edited_profiles[is_selected], self.contig_indices[is_selected], self.hmm)

    def compute_cell_gains(self, emissions: EmissionBlocks) -> FloatArray:
        """Return the [E, n] change of each cell's log-likelihood."""
        return self._subtract_unedited(emissions.compute_log_likelihoods(self._slices))

    def compute_child_gains(self, children: IntArray, has_wgd: bool) -> FloatArray:
        """Return the [E] change of the summed log prior of the branches to `children` [R, W]."""
        slices = self._slices
        if has_wgd:
            slices = replace(slices, profiles=self.hmm.genotypes.genotype_after_wgd[slices.profiles])
        return self._subtract_unedited(self.hmm.compute_branch_log_priors(slices, children)).sum(axis=1)

    def compute_parent_gains(self, parents: IntArray) -> FloatArray:
        """Return the [R, E] change of the log prior of the branch from each of `parents` [R, W]."""
        first_edits, edit_group = self._contig_groups
        rows, groups = np.divmod(np.arange(len(parents) * len(first_edits)), len(first_edits))
        slices = self.hmm.get_slices(parents, rows, self.contig_indices[first_edits][groups])
        # Edits of different contigs are packed into one child profile. The last child has no edit.
        child = np.arange(len(self)) - first_edits[edit_group]
        source_row = np.full((child.max() + 2, len(self.hmm.contigs.start_indices)), len(self))
        source_row[child, self.contig_indices] = np.arange(len(self))
        children = self._slices.profiles[source_row[:, self.hmm.contigs.contig_indices], np.arange(len(self.profile))]
        log_prior = self.hmm.compute_branch_log_priors(slices, children).reshape(len(parents), len(first_edits), -1)
        return log_prior[:, edit_group, child] - log_prior[:, edit_group, -1]

    def select_best_per_contig(self, gains: FloatArray) -> BoolArray:
        """Return the [..., E] mask of each contig's edit with the highest `gains` [..., E], if positive."""
        first_edits, edit_group = self._contig_groups
        gains = gains - 1e-9 * np.arange(len(self))  # breaks ties
        best_gain = np.maximum.reduceat(gains, first_edits, axis=-1)[..., edit_group]
        return (gains == best_gain) & (gains > SEARCH.min_gain_nats)

    def apply_edits(self, is_selected: BoolArray) -> IntArray:
        """Return the [W] profile after the edits `is_selected` [E], of which each contig may have one."""
        return self.profile + (self.edited_profiles[is_selected] - self.profile).sum(axis=0, dtype=np.int16)

    @cached_property
    def _slices(self) -> ContigSlices:
        """The contig of each edit, followed by each of those contigs unedited."""
        contigs = self.contig_indices[self._contig_groups[0]]
        rows = np.minimum(np.arange(len(self) + len(contigs)), len(self))
        profiles = np.vstack([self.edited_profiles, self.profile])
        return self.hmm.get_slices(profiles, rows, np.append(self.contig_indices, contigs))

    @cached_property
    def _contig_groups(self) -> tuple[IntArray, IntArray]:
        """The index of the first edit of each edited contig, and the [E] rank of each edit's contig among those."""
        is_first = np.append(True, self.contig_indices[1:] != self.contig_indices[:-1])
        return np.flatnonzero(is_first), np.cumsum(is_first) - 1

    def _subtract_unedited(self, slice_scores: FloatArray) -> FloatArray:
        """Return [E, ...] each edit's score less that of its unedited contig, from scores in the order of `_slices`."""
        return slice_scores[: len(self)] - slice_scores[len(self) + self._contig_groups[1]]


def find_differing_runs(profile: IntArray, targets: IntArray, hmm: EventHmm) -> IntArray:
    """Return [3, runs] (row, start, end) of each run of one delta from `profile` to `targets`, and of its contig."""
    genotype_code = hmm.genotypes.haplotype_copies @ np.array([1, 256])  # differences of codes identify deltas
    contigs = hmm.contigs
    rows, starts, ends = find_nonzero_runs(genotype_code[targets] - genotype_code[profile], contigs.is_contig_start)
    contig_starts = contigs.start_indices[contigs.contig_indices[starts]]
    contig_ends = contig_starts + contigs.lengths[contigs.contig_indices[starts]]
    return np.hstack([[rows, starts, ends], [rows, contig_starts, contig_ends]])
