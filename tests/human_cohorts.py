"""Simulated cohorts on hg19, for tests that need a whole genome with its arms. Axes: N cells, M bins."""

import re

import numpy as np
import pandas as pd
from cohorts import build_cell_bin_table

from copymix_cli.genome.build_detection import get_build_by_name

MEGABASE = 1_000_000
BACKGROUND_COPIES = 0.01  # depth that mismapped reads add to every bin
CHROMOSOMES = {
    chromosome.name: chromosome
    for chromosome in get_build_by_name("hg19").match_contigs([*map(str, range(1, 23)), *"XY"])
}
TUMOUR_EVENTS = {"1q": 3, "3p": 1, "5:20-110": 3, "8q": 4, "10": 1, "13": 1, "17p": 1, "20": 3}
TRIPLOID_EVENTS = {"1q": 5, "2p": 4, "3p": 2, "4": 2, "6q": 2, "7": 4, "8q": 5, "9p": 1, "11q": 4, "13": 2, "18": 2}


class BinnedGenome:
    """The hg19 genome in fixed-width bins, with random GC content and no reads in its blacklisted regions."""

    def __init__(self, bin_width_bases):
        intervals = [
            (name, start + 1, min(start + bin_width_bases, chromosome.length))
            for name, chromosome in CHROMOSOMES.items()
            for start in range(0, chromosome.length, bin_width_bases)
        ]
        self.bins = pd.DataFrame(intervals, columns=["chr", "start", "end"])
        self.gc = np.random.default_rng(0).normal(0.41, 0.03, len(intervals)).round(4)
        self.contig = self.bins.chr.to_numpy(str)
        self.midpoint = (self.bins.start + self.bins.end).to_numpy() / 2
        self.mappable_fraction = (self.bins.end - self.bins.start + 1).to_numpy(float) / bin_width_bases
        for name, chromosome in CHROMOSOMES.items():
            for start, end in chromosome.blacklist:
                overlap_bases = self.bins.end.clip(start, end) - (self.bins.start - 1).clip(start, end)
                self.mappable_fraction -= (self.contig == name) * overlap_bases.to_numpy() / bin_width_bases

    def __len__(self):
        return len(self.bins)

    def get_region_mask(self, region):
        """Return the [M] mask of `region`: a chromosome, an arm such as 8q, or megabases such as 5:20-110."""
        name, arm, start_megabases, end_megabases = re.fullmatch(r"(\d+|X|Y)([pq]?)(?::(\d+)-(\d+))?", region).groups()
        if start_megabases:
            start, end = int(start_megabases) * MEGABASE, int(end_megabases) * MEGABASE
        else:
            centromere = np.mean(CHROMOSOMES[name].centromere)
            start, end = {"p": (0, centromere), "q": (centromere, np.inf), "": (0, np.inf)}[arm]
        return (self.contig == name) & (self.midpoint > start) & (self.midpoint <= end)

    def make_profile(self, *event_maps, base=2):
        """Return [M] copy numbers: `base` and no Y, overridden in order by `event_maps` of region to copy number."""
        profile = np.where(self.contig == "Y", 0.0, base)
        for events in event_maps:
            for region, copy_number in events.items():
                profile[self.get_region_mask(region)] = copy_number
        return profile

    def simulate_private_events(self, profile, cell_count, event_count, seed=0):
        """Return [`cell_count`, M] copies of `profile`, each with `event_count` one-copy events of 25 to 75 Mb."""
        rng = np.random.default_rng(seed)
        cell_profiles = np.tile(profile, (cell_count, 1))
        for cell_profile in cell_profiles:
            for chromosome in rng.choice(12, event_count, replace=False) + 1:
                start = rng.integers(CHROMOSOMES[str(chromosome)].length // MEGABASE - 40)
                is_in_event = self.get_region_mask(f"{chromosome}:{start}-{start + rng.integers(25, 75)}")
                cell_profile[is_in_event] += rng.choice([-1, 1]) if cell_profile[is_in_event].min() > 1 else 1
        return cell_profiles

    def simulate_correlated_noise(self, rng, noise_sd, correlation_bin_count):
        """Return [M] Gaussian noise with `noise_sd`, as a moving average over `correlation_bin_count` bins."""
        kernel = np.ones(correlation_bin_count) / correlation_bin_count**0.5
        return np.convolve(rng.normal(0, noise_sd, len(self)), kernel, "same")

    def simulate_count_table(self, groups, diploid_read_count=300_000, noise_cv=0.03, seed=0):
        """Return a long table of gamma-Poisson counts. `groups` maps each name to its cells' [N, M] copy numbers.

        `diploid_read_count` is the nominal depth of a diploid cell, and `noise_cv` the extra-Poisson CV of a bin.
        """
        rng = np.random.default_rng(seed)
        copies = np.vstack(list(groups.values()))
        noise = rng.gamma(noise_cv**-2, noise_cv**2, copies.shape)
        depth = (copies + BACKGROUND_COPIES) * self.mappable_fraction.clip(0) * noise
        read_counts = rng.poisson(depth * diploid_read_count / (2 * len(self)))
        return build_cell_bin_table(groups, self.bins.assign(gc=self.gc)).assign(reads=read_counts.ravel())


GENOME_5MB = BinnedGenome(5 * MEGABASE)
GENOME_1MB = BinnedGenome(MEGABASE)
