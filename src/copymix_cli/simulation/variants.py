"""Simulate somatic SNVs on the clone tree, germline SNPs, and the cells' read counts of both.

Axes: K clones, V variants.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import BoolArray, IntArray, SnvSites
from copymix_cli.core.errors import UsageError
from copymix_cli.simulation.cohort import Simulation

BASES = np.array(list("ACGT"))
BASE_ERROR_RATE = 0.002
BASES_PER_SNP = 150  # far denser than in a human genome, because the reference of simulated BAMs is small
PHASED_READ_FRACTION = 0.05  # of a cell's reads, those that cover a phased SNP
PHASE_ERROR_RATE = 0.01
ALLELE_CONCENTRATION = 100  # of the beta-binomial
ALLELE_PSEUDOCOUNT = 1e-6  # copies; gives a homozygous deletion an allele fraction of 0.5


@dataclass(frozen=True)
class SimulatedVariants:
    """V variants in genome order. In a clone that inherits a variant, every copy of its haplotype carries it."""

    sites: SnvSites
    bin_index: IntArray  # [V]
    offset: IntArray  # [V] bases from the start of the bin
    haplotype: IntArray  # [V] 0 or 1
    is_inherited: BoolArray  # [K, V]
    is_somatic: BoolArray  # [V]


def draw_variants(simulation: Simulation) -> SimulatedVariants:
    """Return the somatic SNVs, each on a random branch, and germline SNPs too if BAMs are to carry alleles."""
    settings, clones, bins = simulation.settings, simulation.clones, simulation.genome.bins
    rng = settings.create_rng("variants")
    non_gap_bins, bin_size = np.flatnonzero(np.isfinite(simulation.genome.gc)), int(bins.width[0])
    base_count = len(non_gap_bins) * bin_size
    snp_count = base_count // BASES_PER_SNP if settings.bams and settings.alleles else 0
    variant_count = settings.snvs + snp_count
    if variant_count > base_count:
        raise UsageError(f"--snvs {settings.snvs} do not fit in a genome of {base_count:,} bases")
    positions = np.sort(rng.choice(base_count, variant_count, replace=False))
    bin_index, offset = non_gap_bins[positions // bin_size], positions % bin_size
    ref_index = rng.integers(len(BASES), size=variant_count)
    alt_index = (ref_index + rng.integers(1, len(BASES), variant_count)) % len(BASES)
    sites = SnvSites(bins.contig[bin_index], bins.start[bin_index] + offset, BASES[ref_index], BASES[alt_index])

    is_somatic = rng.permutation(variant_count) < settings.snvs
    is_in_clade = np.array([np.isin(clones.names, node.get_leaf_names()) for node in clones.trunk.iter_preorder()])
    is_inherited = is_in_clade[rng.integers(len(is_in_clade), size=variant_count)].T | ~is_somatic
    haplotype = rng.integers(2, size=variant_count)
    # An SNV moves to the other haplotype if the first clone that inherits it has lost the one drawn.
    is_lost = clones.haplotypes[is_inherited.argmax(axis=0), haplotype, bin_index] == 0
    haplotype = np.where(is_lost & is_somatic, 1 - haplotype, haplotype)
    return SimulatedVariants(sites, bin_index, offset, haplotype, is_inherited, is_somatic)


def get_somatic_carrier_mask(simulation: Simulation, variants: SimulatedVariants) -> BoolArray:
    """Return the [K, V] mask of the somatic variants that each clone inherited and has not lost."""
    is_retained = simulation.clones.haplotypes[:, variants.haplotype, variants.bin_index] > 0
    return variants.is_inherited & is_retained & variants.is_somatic


def draw_snv_counts(
    simulation: Simulation, variants: SimulatedVariants, block: slice
) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Return the cell index, site index, REF count and ALT count of each site that a cell of `block` covers."""
    settings, cells = simulation.settings, simulation.cells
    rng = settings.create_rng("snv counts", block.start)
    columns_by_cell = []
    for cell, haplotypes in enumerate(simulation.draw_haplotypes(block), block.start):
        totals = haplotypes.sum(axis=0)
        mean_depth = settings.snv_depth * cells.expected_read_count[cell] / settings.median_read_count
        depth = rng.poisson(mean_depth * totals[variants.bin_index] / max(totals.mean(), 1))
        covered_sites = np.flatnonzero(depth)
        depth, bin_index = depth[covered_sites], variants.bin_index[covered_sites]
        clone_indices = [cells.clone_index[cell], cells.doublet_clone_index[cell]]
        carrier_fraction = variants.is_inherited[np.ix_(clone_indices, covered_sites)].mean(axis=0)
        alt_fraction = carrier_fraction * haplotypes[variants.haplotype[covered_sites], bin_index] / totals[bin_index]
        alt_count = rng.binomial(depth, alt_fraction.clip(BASE_ERROR_RATE / 3, 1 - BASE_ERROR_RATE))
        columns_by_cell.append([np.full(len(covered_sites), cell), covered_sites, depth - alt_count, alt_count])
    cell_indices, site_indices, ref_counts, alt_counts = np.hstack(columns_by_cell)
    return cell_indices, site_indices, ref_counts, alt_counts


def draw_allele_counts(simulation: Simulation, block: slice) -> tuple[IntArray, IntArray, IntArray, IntArray]:
    """Return the cell index, bin index, and beta-binomial A and B counts of each bin that a cell of `block` covers.

    The haplotype that is labelled A is drawn independently for each bin, and is the same in all cells.
    """
    settings = simulation.settings
    rng = settings.create_rng("allele counts", block.start)
    haplotypes = simulation.draw_haplotypes(block)
    read_counts = simulation.draw_read_counts(block, haplotypes).astype(int)
    depth = rng.binomial(read_counts, PHASED_READ_FRACTION * simulation.is_heterozygous)
    row, bin_index = np.nonzero(depth)
    a_haplotype = settings.create_rng("phase").integers(2, size=settings.bins)[bin_index]
    a_copies, b_copies = haplotypes[row, a_haplotype, bin_index], haplotypes[row, 1 - a_haplotype, bin_index]
    mean_a_fraction = (a_copies + ALLELE_PSEUDOCOUNT) / (a_copies + b_copies + 2 * ALLELE_PSEUDOCOUNT)
    mean_a_fraction = mean_a_fraction.clip(PHASE_ERROR_RATE, 1 - PHASE_ERROR_RATE)
    a_fraction = rng.beta(mean_a_fraction * ALLELE_CONCENTRATION, (1 - mean_a_fraction) * ALLELE_CONCENTRATION)
    a_count = rng.binomial(depth[row, bin_index], a_fraction)
    return row + block.start, bin_index, a_count, depth[row, bin_index] - a_count
