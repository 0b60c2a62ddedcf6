"""A simulated cohort, drawn in blocks of cells so that any number of them fits in memory. Axes: N cells, M bins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import BoolArray, Cohort, FloatArray, IntArray, StrArray
from copymix_cli.simulation.cells import GOOD_CELL_KIND, SimulatedCells, draw_cells
from copymix_cli.simulation.clones import GAIN_PROBABILITY, SimulatedClones, draw_clones
from copymix_cli.simulation.genome import SimulatedGenome, draw_genome
from copymix_cli.simulation.paper import draw_paper_clones, draw_paper_reads
from copymix_cli.simulation.settings import SimulationSettings

VALUES_PER_BLOCK = 2**20
MISMAPPED_COPY_NUMBER = 0.02  # the reads that map to a bin from elsewhere, in copies
BASELINE_GC = 0.41  # the mean of the human genome, at which there is no GC bias
GC_UNIT = 0.1  # of GC content; the unit of the cells' GC slope and curvature
REPLICATION_TIMING_SD = 0.15  # of one cell's replication timing, about that of the genome
MIN_OVERDISPERSION = 1e-3  # keeps the shape of the gamma distribution finite
PRIVATE_CONTIG_EVENT_PROBABILITY, PRIVATE_ARM_EVENT_PROBABILITY = 0.1, 0.2  # other events cover a part of a contig


@dataclass(frozen=True)
class Simulation:
    """The ground truth of a cohort, from which the values of each block of cells are drawn on demand.

    A block's values depend only on the settings and the block, not on the order or the thread in which it is drawn.
    """

    settings: SimulationSettings
    genome: SimulatedGenome
    clones: SimulatedClones
    cells: SimulatedCells

    @cached_property
    def cell_blocks(self) -> list[slice]:
        return split_into_blocks(self.settings.cells, VALUES_PER_BLOCK // self.settings.bins)

    @property
    def labels(self) -> StrArray:
        """The [N] name of each cell's clone; empty for a bad cell."""
        return np.where(self.cells.kind == GOOD_CELL_KIND, self.clones.names[self.cells.clone_index], "")

    @property
    def samples(self) -> StrArray:
        """The [N] name of each cell's batch."""
        return np.char.add("batch", (self.cells.batch_index + 1).astype(str))

    @property
    def tracks(self) -> dict[str, FloatArray]:
        """The [M] GC content and mappability, by column name. The paper's model has neither."""
        return {} if self.settings.model == "paper" else {"gc": self.genome.gc, "map": self.genome.mappability}

    @property
    def is_heterozygous(self) -> BoolArray:
        """The [M] mask of bins in which the germline has two haplotypes, and therefore heterozygous SNPs."""
        return self.clones.states[-1] == 2

    def draw_cohort(self) -> Cohort:
        """Return the read counts of all cells, as the readers would."""
        blocks = [self.draw_read_counts(block, self.draw_haplotypes(block)) for block in self.cell_blocks]
        reads = np.vstack(blocks, dtype=np.float32)
        samples = self.samples if self.settings.batches > 1 else None
        return Cohort(self.cells.names, self.genome.bins, reads, self.tracks, samples=samples)

    def draw_cell_states(self) -> IntArray:
        """Return the [N, M] total copy numbers, with private events. A doublet has the sum of its two cells."""
        return np.vstack([self.draw_haplotypes(block).sum(axis=1, dtype=np.int8) for block in self.cell_blocks])

    def draw_haplotypes(self, block: slice) -> IntArray:
        """Return the [cells, 2, M] haplotype copy numbers of one of `cell_blocks`."""
        haplotypes = self.clones.haplotypes[self.cells.clone_index[block]]
        if self.settings.model != "paper":
            self._add_private_events(haplotypes, block)
        is_doublet = self.cells.kind[block] == "doublet"
        haplotypes[is_doublet] += self.clones.haplotypes[self.cells.doublet_clone_index[block][is_doublet]]
        return haplotypes

    def draw_read_counts(self, block: slice, haplotypes: IntArray) -> IntArray | FloatArray:
        """Return [cells, M] negative-binomial (gamma-Poisson) counts for `block`, or the paper's Gaussian values."""
        rng = self.settings.create_rng("reads", block.start)
        states = haplotypes[:, 0] + haplotypes[:, 1]
        if self.settings.model == "paper":
            return draw_paper_reads(states, rng)
        rate = self._compute_coverage_bias(block)
        rate *= states + np.float32(MISMAPPED_COPY_NUMBER)
        for cell in np.flatnonzero(self.cells.kind[block] == "replicating"):
            timing = rng.normal(self.genome.replication_timing, REPLICATION_TIMING_SD)
            is_replicated = timing < self.cells.replicated_fraction[block][cell]
            rate[cell] *= 1 + is_replicated
        gamma_shape = self.cells.overdispersion[block, None].clip(min=MIN_OVERDISPERSION).astype(np.float32) ** -2
        rate *= rng.standard_gamma(gamma_shape, rate.shape, np.float32)
        rate *= (self.cells.expected_read_count[block] / rate.sum(axis=1))[:, None].astype(np.float32)
        return rng.poisson(rate).astype(np.int32)

    def _compute_coverage_bias(self, block: slice) -> FloatArray:
        """Return [cells, M] relative reads per copy: each cell's log-quadratic GC bias times the bins' shared bias."""
        gc_deviation = np.nan_to_num((self.genome.gc - BASELINE_GC) / GC_UNIT).astype(np.float32)
        slope = self.cells.gc_slope[block, None].astype(np.float32)
        curvature = self.cells.gc_curvature[block, None].astype(np.float32)
        shared_bias = self.genome.relative_coverage.astype(np.float32)
        return np.exp((slope + curvature * gc_deviation) * gc_deviation) * shared_bias

    def _add_private_events(self, haplotypes: IntArray, block: slice) -> None:
        """Apply a Poisson number of gains and losses to each tumour cell of `haplotypes` [cells, 2, M], in place."""
        rng = self.settings.create_rng("private events", block.start)
        is_tumour = self.cells.clone_index[block] < self.settings.tumour_clone_count
        event_counts = rng.poisson(self.settings.private_events * is_tumour)
        for cell in np.repeat(np.arange(len(haplotypes)), event_counts):
            haplotype_index = rng.integers(2)
            span = self.genome.draw_event_span(rng, PRIVATE_CONTIG_EVENT_PROBABILITY, PRIVATE_ARM_EVENT_PROBABILITY)
            haplotype = haplotypes[cell, haplotype_index, span]
            haplotype += np.sign(haplotype) * (1 if rng.random() < GAIN_PROBABILITY else -1)


def simulate_cohort(settings: SimulationSettings) -> Simulation:
    """Draw the genome, the clones and the cells. Read counts are drawn later, by the result's methods."""
    genome = draw_genome(settings)
    clones = draw_paper_clones(settings) if settings.model == "paper" else draw_clones(genome, settings)
    return Simulation(settings, genome, clones, draw_cells(settings))
