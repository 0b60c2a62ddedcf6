"""The check that several fits share one genome build, and the mapping between their bins. Axes: M bins."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import Bins, FloatArray, StrArray
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.intervals import Intervals, concatenate_ranges, find_bin_ranges
from copymix_cli.core.result import Fit
from copymix_cli.genome.build_detection import find_candidate_builds
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.summaries.tables import divide_or_nan

CONTIG_END_TOLERANCE_BINS = 2  # one tool may drop a contig's last bin, and another let it overrun


@dataclass(frozen=True)
class FitGenome:
    """The bins and the build of one fit."""

    fit_name: str
    contig_names: StrArray  # [M] as the fit spells them
    bins: Bins  # named by chromosome, so that `chrX`, `23` and `NC_000023.11` match
    builds: list[str]  # those that the bins can be on; empty for an unknown genome

    @classmethod
    def from_fit(cls, fit_name: str, fit: Fit) -> FitGenome:
        bins, layout = fit.bin_intervals, get_fit_layout(fit)
        return cls(fit_name, bins.contig, replace(bins, contig=layout.chromosome), get_candidate_builds(fit, layout))

    @property
    def bin_width(self) -> float:
        """The median width of a bin, in bases."""
        return float(np.median(self.bins.width))

    @property
    def end_by_chromosome(self) -> dict[str, int]:
        """The end of each chromosome's last bin."""
        return dict(zip(self.bins.contig.tolist(), self.bins.end.tolist(), strict=True))

    def check_same_build(self, other: FitGenome) -> None:
        """Raise CopymixError if the builds differ or, where one is unknown, if the chromosomes' lengths do."""
        if difference := self._describe_difference(other):
            raise CopymixError(f"{difference}; frequencies need fits of one genome build")

    def _describe_difference(self, other: FitGenome) -> str | None:
        """Return the evidence that `other` is on another build, or None if there is none."""
        if self.builds and other.builds:
            if set(self.builds) & set(other.builds):
                return None
            return " and ".join(f"{genome.fit_name} is on {' or '.join(genome.builds)}" for genome in (self, other))
        ends, other_ends = self.end_by_chromosome, other.end_by_chromosome
        if not (shared_names := [name for name in ends if name in other_ends]):
            return f"{self.fit_name} and {other.fit_name} have no contig in common"
        tolerance_bases = CONTIG_END_TOLERANCE_BINS * max(self.bin_width, other.bin_width)
        for name in shared_names:
            if abs(ends[name] - other_ends[name]) > tolerance_bases:
                return (
                    f"contig {name} ends at {ends[name]:,} in {self.fit_name} "
                    f"and at {other_ends[name]:,} in {other.fit_name}"
                )
        return None

    def rebin_values(self, values: FloatArray, target: FitGenome) -> FloatArray:
        """Return the mean of `values` [M] in each bin of `target`, weighted by overlap; NaN where there is none."""
        starts, stops = find_bin_ranges(self.bins, Intervals.from_bins(target.bins), any_overlap=True)
        sources, targets = concatenate_ranges(starts, stops), np.repeat(np.arange(len(starts)), stops - starts)
        overlap_starts = np.maximum(self.bins.start[sources], target.bins.start[targets])
        overlap_ends = np.minimum(self.bins.end[sources], target.bins.end[targets])
        weights = (overlap_ends - overlap_starts + 1) * ~np.isnan(values[sources])
        sums = np.bincount(targets, weights * np.nan_to_num(values[sources]), len(starts))
        return divide_or_nan(sums, np.bincount(targets, weights, len(starts)))


def get_candidate_builds(fit: Fit, layout: GenomeLayout) -> list[str]:
    """Return the name of the fit's build, or the names of all builds that its bins cannot distinguish."""
    if layout.build:
        return [layout.build]
    if fit.run["settings"].get("genome"):  # `--genome none`
        return []
    bins = fit.bin_intervals
    contig_ends = np.maximum.reduceat(bins.end, bins.contigs.start_indices)
    builds = find_candidate_builds(
        bins.contig[bins.contigs.start_indices].tolist(), contig_ends, int(np.median(bins.width))
    )
    return [build.name for build in builds]
