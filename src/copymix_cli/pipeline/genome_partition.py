"""The partition of a cohort on a joint reference into one cohort per genome. Axes: N cells, M bins, G genomes."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import BoolArray, Cohort, FloatArray, IntArray, StrArray
from copymix_cli.genome.config import GENOME
from copymix_cli.genome.joint_reference import ContigGroup, detect_species, find_contig_groups, get_patient_species
from copymix_cli.preprocess.cell_filtering import filter_cells_by_depth
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class GenomeReads:
    """How each cell's reads divide between the genomes."""

    counts: FloatArray  # [N, G]
    status: StrArray  # [N] from the reads of all genomes: assigned, flagged, shallow or empty

    @classmethod
    def from_cohort(
        cls, cohort: Cohort, genomes: list[ContigGroup], status: StrArray, min_reads: int, executor: Executor
    ) -> GenomeReads:
        """Count the reads of `cohort` in each of `genomes`, and apply `min_reads` to the initial `status` [N]."""
        is_member = np.array([genome.has_bin for genome in genomes], float).T
        counts = executor.map_threads(
            lambda rows: np.fmax(cohort.reads[rows], 0) @ is_member, get_row_blocks(*cohort.reads.shape)
        )
        status, _ = filter_cells_by_depth(cohort, np.ones(len(cohort.bins), bool), status, min_reads, executor)
        return cls(np.vstack(counts), status)

    @property
    def cell_genome(self) -> IntArray:
        """[N] the genome that has most of the cell's reads."""
        return np.asarray(self.counts.argmax(axis=1))

    @property
    def off_genome_fraction(self) -> FloatArray:
        """[N] the fraction of the cell's reads that lie outside its genome."""
        return np.asarray(1 - self.counts.max(axis=1) / np.maximum(self.counts.sum(axis=1), 1e-30))

    def estimate_cross_mapping(self) -> FloatArray:
        """Return the [G] median `off_genome_fraction` of each genome's cells, within its bound; 0 without cells."""
        fractions, is_assigned = self.off_genome_fraction, self.status == "assigned"
        samples = (fractions[is_assigned & (self.cell_genome == genome)] for genome in range(self.counts.shape[1]))
        medians = [np.median(sample) if len(sample) else 0 for sample in samples]
        return np.minimum(medians, GENOME.max_cross_mapped_fraction)

    def get_status(self, cross_mapping: FloatArray) -> StrArray:
        """Return the [N] status, with "doublet" where `cross_mapping` [G] does not explain a cell's other reads."""
        is_mixed = self.off_genome_fraction > cross_mapping[self.cell_genome] + GENOME.min_doublet_partner_fraction
        return np.where(is_mixed & (self.status == "assigned"), "doublet", self.status)

    def find_cells(self, genome: int, status: StrArray) -> IntArray:
        """Return the indices of the cells to fit or assign on `genome`, given the `status` [N] of `get_status`."""
        return np.flatnonzero((self.cell_genome == genome) & (status != "doublet"))


def find_genomes(
    cohort: Cohort, status: StrArray, min_reads: int, genome: str | None, executor: Executor
) -> list[ContigGroup] | None:
    """Return the genomes of a joint reference, with the patient's first; None if `cohort` is on a single genome.

    Groups of contigs are genomes if they are known to be of different species, or if a typical cell covers only one.
    The patient's is of the species that `genome` implies if it has a cell, and is otherwise the one with most cells.
    """
    groups = find_contig_groups(cohort.bins)
    if len(groups) == 1:
        return None
    reads = GenomeReads.from_cohort(cohort, groups, status, min_reads, executor)
    if not (is_assigned := reads.status == "assigned").any():
        return None
    species = [detect_species(cohort.bins, group) for group in groups]
    depth = np.sort(reads.counts[is_assigned] / [cohort.bins.width[group.has_bin].sum() for group in groups])
    if len(set(species) - {None}) < 2 and np.median(depth[:, -2] / depth[:, -1]) > GENOME.max_other_genome_depth:
        return None
    is_singlet = reads.get_status(reads.estimate_cross_mapping()) == "assigned"
    cell_counts = np.bincount(reads.cell_genome[is_singlet], minlength=len(groups))
    is_patient = (np.array(species) == get_patient_species(genome)) & (cell_counts > 0)
    return [groups[index] for index in np.lexsort((-cell_counts, ~is_patient))]


def select_cohort(cohort: Cohort, rows: IntArray, has_bin: BoolArray) -> Cohort:
    """Return the cells `rows` of `cohort` in the bins `has_bin` [M]."""
    block = np.ix_(rows, np.flatnonzero(has_bin))
    return replace(
        cohort,
        cells=cohort.cells[rows],
        bins=cohort.bins[has_bin],
        reads=cohort.reads[block],
        tracks={name: track[has_bin] for name, track in cohort.tracks.items()},
        bias=None if cohort.bias is None else cohort.bias[block],
        samples=None if cohort.samples is None else cohort.samples[rows],
        low_mapq_counts=None if cohort.low_mapq_counts is None else cohort.low_mapq_counts[has_bin],
    )
