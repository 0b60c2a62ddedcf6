"""Resolve `--region` to an interval of the genome axis, and select the genes to label in it."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.data import Bins, IntArray
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.genes import Genes
from copymix_cli.genome.assemblies import resolve_chromosome_name
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.report.data import ReportData
from copymix_cli.report.genome_axis import GenomeAxis
from copymix_cli.summaries.genes import match_contig_names

type Region = tuple[int, int]  # left and right edge on the genome axis
type GeneLabel = tuple[float, str]  # position on the genome axis, and gene name

POSITION_PATTERN = r"(\d+(?:\.\d+)?) *(kb?|mb?)?"
RANGE_PATTERN = re.compile(rf"(.+):{POSITION_PATTERN}(?:[-\N{{EN DASH}}]{POSITION_PATTERN})?", re.IGNORECASE)
MAX_IMPLICIT_MEGABASES = 1000  # a smaller number without a unit is in Mb, as no bin is so short
BASES_PER_UNIT = {"": 1, "k": 10**3, "m": 10**6}
FLANK_BIN_COUNT = 20  # shown on each side of a gene or a position that is given as the region
MAX_GENE_LABEL_COUNT = 50  # rotated names that fit side by side above a figure


def select_genes_on_axis(genes: Genes, report_data: ReportData) -> Genes:
    """Return the `genes` that overlap the genome axis, sorted along it, with the fit's contig names."""
    axis = report_data.axis
    genes = match_contig_names(genes, report_data.fit, get_fit_layout(report_data.fit))
    contig_indices = find_indices(axis.contigs, genes.intervals.contig)
    gene_indices = np.flatnonzero(contig_indices >= 0)
    contig_indices = contig_indices[gene_indices]
    left, right = axis.get_span_edges(genes.intervals[gene_indices])
    is_on_axis = (right > axis.contig_edges[contig_indices]) & (left < axis.contig_edges[contig_indices + 1])
    if not is_on_axis.any():
        raise CopymixError("--genes: no gene lies within the fit's bins; check that both are of one genome build")
    gene_indices = gene_indices[is_on_axis][np.argsort(left[is_on_axis], kind="stable")]
    return Genes(genes.intervals[gene_indices], genes.names[gene_indices])


def parse_region(text: str, report_data: ReportData, genes: Genes | None) -> Region:
    """Return the region that `text` names: a contig, an arm, a range, or the flanks of a position or a gene."""
    axis, bins, layout = report_data.axis, report_data.bins, get_fit_layout(report_data.fit)
    contig_by_chromosome = dict(zip(layout.chromosome.tolist(), bins.contig.tolist(), strict=True))
    contig_by_chromosome |= {resolve_chromosome_name(contig): contig for contig in axis.contigs}

    def find_contig(name: str) -> str | None:
        return contig_by_chromosome.get(resolve_chromosome_name(name))

    if contig := find_contig(text):
        return _get_bounding_region(axis, bins[bins.contig == contig])
    if text.endswith(("p", "q")) and (contig := find_contig(text[:-1])):
        if not (arm_region := find_arm_regions(report_data)[contig].get(text[-1])):
            raise UsageError(f"--region {text}: no bin is known to be on that arm; give a range, as in {contig}:0-30Mb")
        return arm_region
    flank_bases = FLANK_BIN_COUNT * int(np.median(bins.width))
    if (match := RANGE_PATTERN.fullmatch(text.replace(",", ""))) and (contig := find_contig(match[1])):
        _, start_number, start_unit, end_number, end_unit = match.groups()
        contig_end = int(bins.end[bins.contig == contig][-1])
        is_small = float(end_number or start_number) < MAX_IMPLICIT_MEGABASES
        if is_small and not (start_unit or end_unit) and _parse_position(start_number, "m") < contig_end:
            end_unit = "m"
        start = _parse_position(start_number, start_unit or end_unit)  # in 20-30Mb, the unit applies to both
        if end_number:
            return _convert_range_to_region(text, report_data, contig, start, _parse_position(end_number, end_unit))
        if start > contig_end:
            raise UsageError(f"--region {text}: the fit's bins on {contig} end at {contig_end:,}")
        return _convert_range_to_region(text, report_data, contig, start - flank_bases, start + flank_bases)
    if genes and len(gene_indices := _find_gene_indices(genes, text)):
        gene = genes.intervals[gene_indices[:1]]
        start, end = int(gene.start[0]) - flank_bases, int(gene.end[0]) + flank_bases
        return _convert_range_to_region(text, report_data, str(gene.contig[0]), start, end)
    example = axis.contigs[0]
    raise UsageError(
        f"--region {text}: expected one of the fit's contigs such as {example}, an arm such as {example}q, "
        f"a range such as {example}:20-30Mb, or a gene in --genes"
    )


def find_arm_regions(report_data: ReportData) -> dict[str, dict[str, Region]]:
    """Return, by contig, the regions of those of its arms "p" and "q" that have bins."""
    bins, arms = report_data.bins, get_fit_layout(report_data.fit).arm
    regions: dict[str, dict[str, Region]] = {contig: {} for contig in report_data.axis.contigs}
    for contig, arm in dict.fromkeys(zip(bins.contig.tolist(), arms.tolist(), strict=True)):
        if arm:
            regions[contig][arm] = _get_bounding_region(report_data.axis, bins[(bins.contig == contig) & (arms == arm)])
    return regions


def _parse_position(number: str, unit: str | None) -> int:
    """Return `number` in bases. `unit` is k, kb, M or Mb in any case, or None for bases."""
    return round(float(number) * BASES_PER_UNIT[(unit or "")[:1].lower()])


def _get_bounding_region(axis: GenomeAxis, bins: Bins) -> Region:
    """Return the smallest region that contains `bins`."""
    left, right = axis.get_span_edges(bins)
    return int(left.min()), int(right.max())


def _convert_range_to_region(text: str, report_data: ReportData, contig: str, start: int, end: int) -> Region:
    """Return the region of a 1-based inclusive range, clipped to the bins of `contig`. Errors quote `text`."""
    contig_bins, offset = report_data.bins[report_data.bins.contig == contig], report_data.axis.offsets[contig]
    contig_start, contig_end = int(contig_bins.start[0]), int(contig_bins.end[-1])
    if start >= end:
        raise UsageError(f"--region {text}: the end must lie beyond the start")
    if start > contig_end or end < contig_start:
        raise UsageError(f"--region {text}: the fit's bins on {contig} run from {contig_start:,} to {contig_end:,}")
    return offset + max(start, contig_start) - 1, offset + min(end, contig_end)


def _find_gene_indices(genes: Genes, name: str) -> IntArray:
    """Return the indices of the exact matches of `name`, or else of the case-insensitive ones."""
    exact_indices = np.flatnonzero(genes.names == name)
    return exact_indices if len(exact_indices) else np.flatnonzero(np.strings.upper(genes.names) == name.upper())


def select_gene_labels(
    genes: Genes, requested_names: Sequence[str], region_text: str | None, axis: GenomeAxis, region: Region
) -> list[GeneLabel]:
    """Return a label for each of `requested_names`, or by default for every gene in `region`.

    If the default gives too many labels and `region_text` names a gene, only that gene is labelled.
    """
    left, right = axis.get_span_edges(genes.intervals)
    is_in_region = (right > region[0]) & (left < region[1])
    has_too_many_genes = is_in_region.sum() > MAX_GENE_LABEL_COUNT
    if not requested_names and has_too_many_genes and region_text and len(_find_gene_indices(genes, region_text)):
        requested_names = [region_text]
    is_labelled = np.zeros(len(is_in_region), bool) if requested_names else is_in_region
    for name in requested_names:
        indices = _find_gene_indices(genes, name)
        if not len(indices):
            close_matches = get_close_matches(name.upper(), genes.names.tolist(), 1)
            hint = f"; did you mean {close_matches[0]}?" if close_matches else ""
            raise UsageError(f"--gene {name}: --genes has no such gene on the fit's contigs{hint}")
        if not is_in_region[indices].any():
            locus = f"{genes.intervals.contig[indices[0]]}:{genes.intervals.start[indices[0]]:,}"
            raise UsageError(f"--gene {name}: it is at {locus}, outside the figure")
        is_labelled[indices] = is_in_region[indices]
    if is_labelled.sum() > MAX_GENE_LABEL_COUNT:
        raise UsageError(
            f"{is_labelled.sum():,} genes lie in the figure, and at most {MAX_GENE_LABEL_COUNT} can be labelled: "
            "select some with --gene"
        )
    midpoints = np.clip((left + right) / 2, *region)
    return list(zip(midpoints[is_labelled].tolist(), genes.names[is_labelled].tolist(), strict=True))
