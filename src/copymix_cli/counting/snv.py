"""Genotype likelihoods of the bases read at an SNV site (Appendix C of the paper)."""

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray, SnvLikelihoods, SnvSites, StrArray

REF, ALT, OTHER = range(3)  # allele codes
MAX_ERROR_PROBABILITY = 0.75  # that of a uniformly random base


def compute_base_log_likelihoods(error_probability: FloatArray | float) -> FloatArray:
    """Return [genotype, allele, ...] log p(a base shows REF, ALT or a given OTHER | ref/ref, ref/alt or alt/alt).

    The base comes from either copy with probability 1/2, and is misread as each other base with
    `error_probability` / 3.
    """
    match, mismatch = 1 - np.asarray(error_probability), np.asarray(error_probability) / 3
    heterozygous = (match + mismatch) / 2
    return np.log([[match, mismatch, mismatch], [heterozygous, heterozygous, mismatch], [mismatch, match, mismatch]])


def compute_likelihoods_from_counts(
    cells: StrArray,
    sites: SnvSites,
    cell_index: IntArray,
    site_index: IntArray,
    ref_count: IntArray,
    alt_count: IntArray,
    error_rate: float,
) -> SnvLikelihoods:
    """Return genotype log-likelihoods for counts without base qualities, with the same `error_rate` for every base."""
    log_likelihoods = (
        by_allele[REF] * ref_count + by_allele[ALT] * alt_count
        for by_allele in compute_base_log_likelihoods(error_rate)
    )
    return SnvLikelihoods(cells, sites, cell_index, site_index, ref_count, alt_count, *log_likelihoods)


def score_bases(site_index: IntArray, allele: IntArray, quality: IntArray) -> tuple[IntArray, FloatArray]:
    """Return `site_index`, and [bases, 5] values: indicators of REF and ALT, and the three genotype log-likelihoods."""
    phred_scores = np.arange(quality.max(initial=0) + 1)
    error_by_quality = np.minimum(10 ** (-phred_scores / 10), MAX_ERROR_PROBABILITY)
    log_likelihoods = compute_base_log_likelihoods(error_by_quality)[:, allele, quality]
    return site_index, np.column_stack([allele == REF, allele == ALT, *log_likelihoods])
