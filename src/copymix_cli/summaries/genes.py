"""The copy number of each gene in each group."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import Bins, normalize_contig_name
from copymix_cli.core.errors import CopymixError
from copymix_cli.core.genes import Genes
from copymix_cli.core.intervals import find_midpoint_bins
from copymix_cli.core.result import Fit
from copymix_cli.genome.build_detection import find_declared_builds
from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.summaries.gain_loss import (
    compute_gain_loss_fractions,
    compute_group_baselines,
    compute_mean_copy_number,
)
from copymix_cli.summaries.shared_genome import get_candidate_builds
from copymix_cli.summaries.tables import build_long_table

log = logging.getLogger(__name__)


def build_gene_table(fit: Fit, genes: Genes, subclones: bool = False) -> pd.DataFrame:
    """Return one row per gene and group, with the values of the overlapping unmasked bin nearest its midpoint."""
    fit = fit.drop_foreign_clones()
    groups, layout = CloneGroups(fit, subclones), get_fit_layout(fit)
    genes = match_contig_names(genes, fit, layout)
    unmasked_indices = np.flatnonzero(~fit.is_masked_bin)
    nearest_indices = find_midpoint_bins(fit.bin_intervals[unmasked_indices], genes.intervals)
    bin_indices = np.append(unmasked_indices, -1)[nearest_indices]  # -1 stays -1
    if len(uncalled := genes.names[bin_indices < 0]):
        log.warning("No copy number for %d genes, such as %s, which lie in no unmasked bin", len(uncalled), uncalled[0])
    bin_matrices = {
        "state": groups.get_profile_matrix(),
        "copy": compute_mean_copy_number(groups),
        "baseline": compute_group_baselines(groups, layout),
    }
    bin_matrices |= compute_gain_loss_fractions(groups, layout, lambda mask: mask.view(np.uint8))  # a region per bin
    if fit.is_phased:
        bin_matrices |= {haplotype: groups.get_profile_matrix(haplotype) for haplotype in "ab"}
    gene_columns = {
        "gene": genes.names,
        "chr": genes.intervals.contig,
        "start": genes.intervals.start,
        "end": genes.intervals.end,
    }
    value_matrices = {
        name: np.where(bin_indices >= 0, matrix[:, bin_indices], np.nan) for name, matrix in bin_matrices.items()
    }
    return build_long_table(gene_columns, groups, value_matrices)


def create_gene_lookup(genes: Genes, fit: Fit) -> Callable[[str, int, int], str]:
    """Return a function from a contig of `fit`, a start and an end to the space-separated names of the genes there."""
    genes = match_contig_names(genes, fit, get_fit_layout(fit))
    contig_keys = np.array([normalize_contig_name(name) for name in genes.intervals.contig.tolist()])
    keyed_genes = Genes(replace(genes.intervals, contig=contig_keys), genes.names)
    return lambda contig, start, end: " ".join(keyed_genes.find_overlapping(contig, start, end))


def match_contig_names(genes: Genes, fit: Fit, layout: GenomeLayout) -> Genes:
    """Return `genes` with their contigs spelled as in `fit`, which may call X `chrX`, `23` or `NC_000023.11`.

    A gene on a contig that has unmasked bins loses its duplicates on contigs that have none, such as RefSeq's patches.
    """
    _check_assembly(genes, fit, layout)
    bins = fit.bin_intervals
    fit_contigs = bins.contig[bins.is_contig_start]
    contig_by_chromosome = dict(zip(layout.chromosome[bins.is_contig_start], fit_contigs, strict=True))
    chromosomes, chromosome_indices = np.unique(genes.intervals.contig, return_inverse=True)
    contig = np.array([contig_by_chromosome.get(name, name) for name in chromosomes])[chromosome_indices]
    if not np.isin(contig, fit_contigs).any():
        raise CopymixError(
            f"no gene is on a contig of the fit: {genes.names[0]} is on {contig[0]}, and the fit has {bins.contig[0]}"
        )
    is_on_called_contig = np.isin(contig, np.unique(bins.contig[~fit.is_masked_bin]))
    is_duplicate = ~is_on_called_contig & np.isin(genes.names, genes.names[is_on_called_contig])
    if is_duplicate.any():
        log.info(
            "Skipped %d duplicates of genes on contigs without copy number, such as %s on %s",
            is_duplicate.sum(),
            genes.names[is_duplicate][0],
            contig[is_duplicate][0],
        )
    return Genes(Bins(contig, genes.intervals.start, genes.intervals.end)[~is_duplicate], genes.names[~is_duplicate])


def _check_assembly(genes: Genes, fit: Fit, layout: GenomeLayout) -> None:
    """Raise CopymixError if `genes.assembly` is none of the builds that `fit` can be on."""
    if genes.assembly is None:
        return
    fit_builds = get_candidate_builds(fit, layout)
    if not fit_builds:
        log.warning("%s is for %s; the fit's build is unknown, so check that they match", genes.path, genes.assembly)
    elif not any(build.name in fit_builds for build in find_declared_builds(genes.assembly)):
        expected = " or ".join(fit_builds)
        raise CopymixError(
            f"{genes.path}: the header declares {genes.assembly}, but the fit is on {expected}; "
            f"pass a gene annotation for {expected}"
        )
