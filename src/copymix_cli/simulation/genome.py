"""Simulate a binned, human-like genome, with the covariates that bias read counts. Axes: M bins, C contigs."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import Bins, FloatArray, IntArray
from copymix_cli.simulation.settings import DEFAULT_BAM_BIN_SIZE_BASES, SimulationSettings

CONTIG_NAMES = [*map(str, range(1, 23)), "X", "Y"]
CONTIG_LENGTHS_MEGABASES = (
    *(249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133),
    *(114, 107, 102, 90, 83, 80, 59, 64, 47, 51, 156, 57),
)
MIN_BIN_COUNT_FOR_ALL_CONTIGS = 100
SMALL_GENOME_BINS_PER_CONTIG = 10  # with fewer bins than that, so that a contig can still hold an event
SHORT_ARM_FRACTION_RANGE = (0.25, 0.5)  # of a contig
CENTROMERE_GAP_FRACTION = 0.02  # of a contig, which has no sequence
PARTIAL_EVENT_FRACTION_RANGE = (0.08, 0.4)  # of a contig, for an event that covers neither it nor an arm

MIN_GC, MAX_GC = 0.33, 0.62  # about the range of human bins
EXCESS_GC_MEDIAN, EXCESS_GC_LOG_SD = 0.075, 0.45  # of the log-normal GC content above MIN_GC
REPLICATION_TIMING_NOISE_SD = 0.03  # in units of GC content; GC-rich bins replicate first
LOW_MAPPABILITY_FRACTION = 0.03  # of the bins
LOW_MAPPABILITY_RANGE = (0.4, 0.9)
MAPPABILITY_BETA_PARAMETERS = (60, 1.5)  # of the other bins: a mean of 0.976
SHARED_BIAS_LOG_SD = 0.02  # of a bias that all cells share and no track explains

MAX_NOISE_KNOT_COUNT = 300  # one for every ten megabases of a human genome
SMOOTH_NOISE_SCALE, WHITE_NOISE_SD = 0.85, 0.7  # each gives a variance of about 0.5


@dataclass(frozen=True)
class SimulatedGenome:
    """The bins of a genome, with their contigs' arms and their covariates."""

    bins: Bins
    contig_offsets: IntArray  # [C + 1]; contig c has the bins from contig_offsets[c] up to contig_offsets[c + 1]
    centromere_bins: IntArray  # [C] the index of the first bin of each long arm
    gc: FloatArray  # [M]; NaN in gaps
    mappability: FloatArray  # [M]
    relative_coverage: FloatArray  # [M] reads per copy, before GC bias
    replication_timing: FloatArray  # [M] 0 for the first bin to replicate, 1 for the last

    def get_germline_haplotypes(self, sex: str) -> IntArray:
        """Return the [2, M] haplotype copy numbers of a normal cell."""
        haplotypes = np.ones((2, len(self.bins)), np.int8)
        haplotypes[0, self.bins.contig == "Y"] = 0
        haplotypes[1, self.bins.contig == ("Y" if sex == "female" else "X")] = 0
        return haplotypes

    def draw_event_span(self, rng: np.random.Generator, contig_probability: float, arm_probability: float) -> slice:
        """Return the bins of a whole contig or of an arm, with those probabilities, or else of a part of a contig."""
        contig = np.searchsorted(self.contig_offsets, rng.integers(len(self.bins)), "right") - 1
        start, stop = self.contig_offsets[contig : contig + 2]
        centromere = self.centromere_bins[contig]
        uniform_draw = rng.random()
        if uniform_draw < contig_probability:
            return slice(start, stop)
        if uniform_draw < contig_probability + arm_probability:
            return slice(start, centromere) if rng.random() < 0.5 else slice(centromere, stop)
        event_length = int(np.ceil((stop - start) * rng.uniform(*PARTIAL_EVENT_FRACTION_RANGE)))
        event_start = rng.integers(start, stop - event_length + 1)
        return slice(event_start, event_start + event_length)


def draw_genome(settings: SimulationSettings) -> SimulatedGenome:
    """Return `settings.bins` bins of equal width, with random centromeres and covariates."""
    rng = settings.create_rng("genome")
    bin_count = settings.bins
    bins, contig_offsets = _build_bins(settings)
    contig_sizes = np.diff(contig_offsets)
    short_arm_sizes = (contig_sizes * rng.uniform(*SHORT_ARM_FRACTION_RANGE, len(contig_sizes))).astype(int)
    centromere_bins = contig_offsets[:-1] + short_arm_sizes

    excess_gc = EXCESS_GC_MEDIAN * np.exp(EXCESS_GC_LOG_SD * _draw_autocorrelated_noise(rng, bin_count))
    gc = (MIN_GC + excess_gc).clip(max=MAX_GC).round(4)
    timing_score = REPLICATION_TIMING_NOISE_SD * _draw_autocorrelated_noise(rng, bin_count) - gc
    replication_timing = np.argsort(np.argsort(timing_score)) / bin_count
    mappability = np.where(
        rng.random(bin_count) < LOW_MAPPABILITY_FRACTION,
        rng.uniform(*LOW_MAPPABILITY_RANGE, bin_count),
        rng.beta(*MAPPABILITY_BETA_PARAMETERS, bin_count),
    )
    for centromere, contig_size in zip(centromere_bins, contig_sizes, strict=True):
        gap = slice(centromere, centromere + round(CENTROMERE_GAP_FRACTION * contig_size))
        gc[gap], mappability[gap] = np.nan, 0
    relative_coverage = mappability * rng.lognormal(0, SHARED_BIAS_LOG_SD, bin_count)
    return SimulatedGenome(
        bins, contig_offsets, centromere_bins, gc, mappability.round(4), relative_coverage, replication_timing
    )


def apportion_counts(total: int, weights: FloatArray) -> IntArray:
    """Return integers that sum to `total`, each within one of its exact proportion by `weights`."""
    return np.diff(np.round(np.cumsum(weights) / np.sum(weights) * total).astype(int), prepend=0)


def _build_bins(settings: SimulationSettings) -> tuple[Bins, IntArray]:
    """Return the bins, divided among contigs in human proportions, and the [C + 1] bin offsets of the contigs."""
    bin_count = settings.bins
    contig_lengths = np.array(CONTIG_LENGTHS_MEGABASES)
    if bin_count < MIN_BIN_COUNT_FOR_ALL_CONTIGS:
        contig_lengths = contig_lengths[: max(1, bin_count // SMALL_GENOME_BINS_PER_CONTIG)]
    contig_sizes = apportion_counts(bin_count, contig_lengths)
    contig_offsets = np.append(0, np.cumsum(contig_sizes))
    human_bin_size = _round_to_one_significant_digit(contig_lengths.sum() * 1e6 / bin_count)
    bin_size = settings.bin_size or (DEFAULT_BAM_BIN_SIZE_BASES if settings.bams else human_bin_size)
    contig = np.repeat(CONTIG_NAMES[: len(contig_sizes)], contig_sizes)
    index_in_contig = np.arange(bin_count) - np.repeat(contig_offsets[:-1], contig_sizes)
    return Bins(contig, index_in_contig * bin_size + 1, (index_in_contig + 1) * bin_size), contig_offsets


def _round_to_one_significant_digit(value: float) -> int:
    return int(float(f"{value:.1g}"))


def _draw_autocorrelated_noise(rng: np.random.Generator, bin_count: int) -> FloatArray:
    """Return [M] Gaussian noise of about unit variance: half is interpolated between knots, and half is independent."""
    knots = rng.normal(size=min(bin_count, MAX_NOISE_KNOT_COUNT))
    smooth_noise = np.interp(np.linspace(0, len(knots) - 1, bin_count), np.arange(len(knots)), knots)
    return SMOOTH_NOISE_SCALE * smooth_noise + rng.normal(0, WHITE_NOISE_SD, bin_count)
