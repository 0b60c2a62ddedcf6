"""Cells of another individual than the one whose heterozygous SNPs were listed.

Such cells are homozygous at many of the sites, so their reads agree with each other in every window. Loss of
heterozygosity makes reads agree only in some windows, or at every site. Axes: N cells, B SNPs, G groups, H fractions.
"""

import numpy as np
from scipy.sparse import csr_array

from copymix_cli.core.arrays import compute_squared_distances
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.config import CLONES, INDIVIDUALS
from copymix_cli.inference.k_means import run_k_means
from copymix_cli.preprocess.allele_entries import AlleleEntries
from copymix_cli.preprocess.zygosity import FRACTION_GRID, SampledReads, score_homozygous_fractions


def compute_snp_log_odds(entries: AlleleEntries) -> FloatArray:
    """Return the [N] log odds that a cell is foreign: decisive either way, or 0 for all if no cell is foreign.

    A foreign group is homozygous at far more of the single SNPs than another group. A shallow cell outside such a group
    also gets 0, since it may only lack the reads to join it.
    """
    is_shared_snp = entries.is_single_snp & (entries.block_sizes > 1)
    if not is_shared_snp.any():
        return np.zeros(entries.cell_count)
    snps = entries.select_entries(np.repeat(is_shared_snp, entries.block_sizes))
    snp_counts = np.bincount(snps.cell_indices, minlength=snps.cell_count)
    min_snp_count = INDIVIDUALS.shallow_snp_fraction * snp_counts.mean()
    # A score grows with the cell's SNP count. The floor keeps the noise of shallow cells from forming groups.
    labels = _cluster_genotypes(_embed_genotypes(snps) / np.maximum(snp_counts, min_snp_count)[:, None])
    groups = (snps.select_entries((labels == label)[snps.cell_indices]) for label in range(labels.max() + 1))
    scores = np.array([score_homozygous_fractions(SampledReads.from_entries(group), FRACTION_GRID) for group in groups])

    best = scores.argmax(axis=1)
    fractions = FRACTION_GRID[best]
    rejects_fraction = scores.max(axis=1, keepdims=True) - scores[:, best] > INDIVIDUALS.min_log_odds_nats  # [G, G]
    has_excess = fractions[:, None] - fractions > INDIVIDUALS.min_excess_homozygous_fraction
    is_foreign = (has_excess & rejects_fraction & rejects_fraction.T).any(axis=1)
    is_foreign &= fractions < INDIVIDUALS.max_homozygous_fraction
    sign = np.where(is_foreign[labels], 1, np.where(snp_counts >= min_snp_count, -1, 0))
    return sign * is_foreign.any() * CLONES.min_foreign_log_odds_nats


def _cluster_genotypes(points: FloatArray) -> IntArray:
    """Return [N] consecutive labels of `points` [N, components] by k-means, with similar clusters merged."""
    labels = run_k_means(points, INDIVIDUALS.group_count, np.random.default_rng(0))
    centres = np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    mean_squared_radius = ((points - centres[labels]) ** 2).sum(axis=1).mean()
    squared_norms = (centres**2).sum(axis=1)
    tolerance = np.maximum(
        INDIVIDUALS.min_group_distance**2 * mean_squared_radius,
        INDIVIDUALS.min_relative_group_distance**2 * np.minimum.outer(squared_norms, squared_norms),
    )
    is_close = compute_squared_distances(centres, centres) <= tolerance
    is_connected = np.linalg.matrix_power(is_close | np.eye(len(centres), dtype=bool), len(centres))
    return np.unique(is_connected.argmax(axis=1)[labels], return_inverse=True)[1]


def _embed_genotypes(snps: AlleleEntries) -> FloatArray:
    """Return [N, components] scores on the leading eigenvectors of the agreement between different cells' alleles.

    Subspace iteration on the sparse [B, N] imbalances avoids the [N, N] matrix.
    """
    imbalance = ((snps.a_counts - snps.b_counts) / np.maximum(snps.a_counts + snps.b_counts, 1)).astype(np.float32)
    matrix = csr_array((imbalance, snps.cell_indices, snps.entry_offsets), (len(snps.window_indices), snps.cell_count))
    self_agreement = np.bincount(snps.cell_indices, imbalance**2, snps.cell_count).astype(np.float32)[:, None]
    scores = np.random.default_rng(0).standard_normal((snps.cell_count, INDIVIDUALS.component_count), np.float32)
    for _ in range(INDIVIDUALS.subspace_iterations):
        basis = np.linalg.qr(scores)[0]
        scores = matrix.T @ (matrix @ basis) - self_agreement * basis
    return scores
