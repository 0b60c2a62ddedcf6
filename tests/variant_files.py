"""Write allele tables and SNV likelihood tables for tests."""

import numpy as np
import pandas as pd

SEQUENCING_ERROR_RATE = 0.001  # probability that a read of an unmutated site shows ALT


def write_tsv(path, text):
    """Write space-separated `text` as a tab-separated file, and return `path`."""
    path.write_text(text.replace(" ", "\t"))
    return path


def write_allele_table(path, frame, haplotype_a_fractions, blocks_per_bin=1, depth=6, phasing_error_rate=0.01):
    """Write simulated allele counts for the cells and bins of `frame`, and return `path`.

    `haplotype_a_fractions` [cells, bins] is the true fraction of reads from haplotype A, and `depth` is the mean read
    count per cell and bin. Each block's haplotypes are swapped with probability 1/2.
    """
    rng, cells = np.random.default_rng(2), frame.cell_id.unique()
    bins = frame[frame.cell_id == cells[0]]
    attenuated_fractions = phasing_error_rate + (1 - 2 * phasing_error_rate) * haplotype_a_fractions
    block_fractions = np.repeat(attenuated_fractions, blocks_per_bin, axis=1)
    is_swapped = rng.random(block_fractions.shape[1]) >= 0.5
    block_fractions = np.where(is_swapped, 1 - block_fractions, block_fractions)
    total_counts = rng.poisson(depth / blocks_per_bin, block_fractions.shape)
    a_counts = rng.binomial(total_counts, block_fractions)

    cell_index, block_index = np.nonzero(total_counts)
    entry_bins, index_in_bin = bins.iloc[block_index // blocks_per_bin], block_index % blocks_per_bin
    block_width = (entry_bins.end - entry_bins.start + 1) // blocks_per_bin
    block_start = entry_bins.start + index_in_bin * block_width
    columns = {
        "cell_id": cells[cell_index],
        "chr": entry_bins.chr,
        "start": block_start,
        "end": block_start + block_width - 1,
        "a_count": a_counts[cell_index, block_index],
        "b_count": (total_counts - a_counts)[cell_index, block_index],
    }
    pd.DataFrame(columns).to_parquet(path, index=False)
    return path


def write_snv_table(path, frame, is_mutated, depth=0.3, variant_allele_fraction=0.5, positions=None):
    """Write simulated SNV likelihoods for the cells of `frame`, with all sites on chr1, and return `path`.

    Where `is_mutated` [cells, sites], a read shows ALT with probability `variant_allele_fraction`. `depth` is the mean
    read count per cell and site.
    """
    rng, cells = np.random.default_rng(1), frame.cell_id.unique()
    total_counts = rng.poisson(depth, np.shape(is_mutated))
    cell_index, site_index = np.nonzero(total_counts)
    alt_probability = np.where(is_mutated, variant_allele_fraction, SEQUENCING_ERROR_RATE)
    alt_count = rng.binomial(total_counts, alt_probability)[cell_index, site_index]
    ref_count = total_counts[cell_index, site_index] - alt_count
    position = 100 * site_index + 1 if positions is None else positions[site_index]
    columns = {"cell_id": cells[cell_index], "chr": "chr1", "pos": position, "ref": "C", "alt": "T"}
    columns |= {"ref_count": ref_count, "alt_count": alt_count}
    probability_by_column = {"log_ref": SEQUENCING_ERROR_RATE, "log_het": 0.5, "log_hom": 1 - SEQUENCING_ERROR_RATE}
    for name, probability in probability_by_column.items():
        columns[name] = alt_count * np.log(probability) + ref_count * np.log(1 - probability)
    pd.DataFrame(columns).to_parquet(path)
    return path


def expand_by_cell_prefix(frame, values):
    """Return [cells, ...] rows of `values`, which is keyed by the first character of a cell ID."""
    return np.array([values[cell_id[0]] for cell_id in frame.cell_id.unique()])
