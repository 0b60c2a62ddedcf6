"""Benchmark fits with phased and with unphased SNPs, from the same reads."""

import numpy as np
import pandas as pd

from benchmarks.accuracy.trials import run_simulated_trial
from benchmarks.harness import print_table
from copymix_cli.io.ground_truth import project_segments_to_bins
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from copymix_cli.simulation.variants import ALLELE_PSEUDOCOUNT

COHORT_SETTINGS = {"cells": 150, "clones": 3, "twin": "mirrored", "private_events": 2, "doubling": "none"}
READS_PER_CELL = (10_000, 30_000, 100_000, 500_000)
BASES_PER_SNP, READ_LENGTH_BASES = 1500, 100  # as in human data
ALLELE_ERROR_RATE = 0.005  # per read
SNPS_PER_PHASE_BLOCK = {"unphased": 1, "phased over 45 kb": 30, "phased over 450 kb": 300}


def benchmark_phasing(work_directory, seeds):
    """Print the accuracy of clones and of minor copy numbers, for each depth and each length of phase block."""
    rows, seed = [], next(seeds)  # the same tumour at every depth
    for read_count in READS_PER_CELL:
        settings = COHORT_SETTINGS | {"reads_per_cell": read_count}
        simulation = simulate_cohort(SimulationSettings(seed=seed, **settings))
        snp_reads = _draw_snp_reads(simulation)
        for phasing_name, snps_per_block in SNPS_PER_PHASE_BLOCK.items():
            directory = work_directory / f"{read_count}-{snps_per_block}"
            directory.mkdir()
            _build_allele_table(simulation, *snp_reads, snps_per_block).to_parquet(directory / "alleles.parquet")
            trial = run_simulated_trial(directory, seed, settings, "--alleles", directory / "alleles.parquet")
            rows.append([f"{read_count:,}", phasing_name, trial.metrics["v_measure"], *_score_minor_copy_number(trial)])
    column_names = ["Reads a cell", "SNPs", "V-measure", "Minor copy right", "Within private events"]
    print_table(f"Phased and unphased SNPs in {COHORT_SETTINGS['cells']} cells", column_names, rows)


def _draw_all_haplotypes(simulation):
    """Return the [cells, 2, bins] true haplotype copy numbers."""
    return np.vstack([simulation.draw_haplotypes(block) for block in simulation.cell_blocks])


def _draw_snp_reads(simulation):
    """Return the cell index, bin index, SNP index within the bin, and haplotype of each read that covers a SNP."""
    rng = simulation.settings.create_rng("reads at SNPs")
    haplotypes = _draw_all_haplotypes(simulation)
    snp_probability = READ_LENGTH_BASES / BASES_PER_SNP * simulation.is_heterozygous
    counts = rng.binomial(simulation.draw_cohort().reads.astype(int), snp_probability)
    cell_index, bin_index = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    allele_fraction = (haplotypes[:, 1] + ALLELE_PSEUDOCOUNT) / (haplotypes.sum(axis=1) + 2 * ALLELE_PSEUDOCOUNT)
    allele_fraction = allele_fraction.clip(ALLELE_ERROR_RATE, 1 - ALLELE_ERROR_RATE)
    snp_index = rng.integers(simulation.genome.bins.width[bin_index] // BASES_PER_SNP)
    is_second_haplotype = rng.random(len(cell_index)) < allele_fraction[cell_index, bin_index]
    return cell_index, bin_index, snp_index, is_second_haplotype


def _build_allele_table(simulation, cell_index, bin_index, snp_index, is_second_haplotype, snps_per_block):
    """Return the reads' A and B counts per cell and phase block. Each block labels a random haplotype as A."""
    bins, rng = simulation.genome.bins, simulation.settings.create_rng("blocks")
    block_index = snp_index // snps_per_block
    is_block_flipped = rng.random((len(bins), block_index.max() + 1)) < 0.5
    is_a = is_second_haplotype ^ is_block_flipped[bin_index, block_index]
    keys = {"cell": cell_index, "bin": bin_index, "block": block_index}
    table = pd.DataFrame(keys | {"a_count": is_a, "b_count": ~is_a}).groupby(list(keys), as_index=False).sum()
    row_cells, row_bins, row_blocks = (table.pop(name).to_numpy() for name in keys)
    start = bins.start[row_bins] + row_blocks * snps_per_block * BASES_PER_SNP
    end = np.minimum(start + (snps_per_block - 1) * BASES_PER_SNP, bins.end[row_bins])
    cell_names, contigs = pd.Categorical(simulation.cells.names)[row_cells], pd.Categorical(bins.contig)[row_bins]
    return table.assign(cell_id=cell_names, chr=contigs, start=start, end=end)


def _score_minor_copy_number(trial):
    """Return the accuracy of the cells' minor copy numbers: in all bins, and in those that a private event changed."""
    simulation, segments = trial.simulation, trial.fit.cell_segments
    is_scored = simulation.is_heterozygous & np.isfinite(trial.fit.profile_matrix()).all(axis=0)
    minor_segments = trial.fit.tables["cell_segments"].drop_columns("state")
    minor_segments = minor_segments.append_column("state", [np.minimum(segments.a, segments.b).to_numpy(float)])
    calls = project_segments_to_bins(minor_segments, "cell_id", simulation.genome.bins[is_scored])
    cell_indices = np.searchsorted(simulation.cells.names, calls.names)
    cell_minor = _draw_all_haplotypes(simulation)[cell_indices].min(axis=1)[:, is_scored]
    clone_minor = simulation.clones.haplotypes[simulation.cells.clone_index[cell_indices]].min(axis=1)[:, is_scored]
    is_correct = calls.matrix == cell_minor
    return float(is_correct.mean()), float(is_correct[cell_minor != clone_minor].mean())
