"""The baseline for `fit`: cluster the cells with k-means, then decode each cluster's mean with an HMM.

Run as `python -m benchmarks.two_step TABLE CLONES RESTARTS DIRECTORY [per-cell]`. It is given the number of clones,
assumes that the median state is two and that the table is complete and sorted, and does no cell QC. With `per-cell`
it also decodes each cell with an HMM, whose parameters it does not fit, and writes the cell's segments.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from hmmlearn import hmm
from sklearn import cluster, decomposition

STATE_COUNT = 12
SWITCH_PROBABILITY = 0.01  # per bin
CLUSTER_MEAN_VARIANCE = 0.1  # squared copies
MAX_COMPONENT_COUNT = 30  # of the PCA


def read_corrected_depth(path):
    """Return the cell names, the mappable bins, and their [cells, bins] depth over each cell's log-quadratic GC fit."""
    csv_options = {"sep": "\t", "dtype": dict.fromkeys(["cell_id", "chr"], "category")}
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, **csv_options)
    cell_names = table.cell_id.drop_duplicates()
    bins = table[table.cell_id == cell_names.iloc[0]].reset_index(drop=True).query("gc > 0 and map > 0.8")
    log_reads = np.log(1.0 + table.reads.to_numpy().reshape(len(cell_names), -1)[:, bins.index])
    coefficients = np.polynomial.polynomial.polyfit(bins.gc, log_reads.T, 2)
    log_bias = np.polynomial.polynomial.polyval(bins.gc.to_numpy(), coefficients)
    return cell_names, bins[["chr", "start", "end"]], np.exp(log_reads - log_bias)


def decode_states(depth, contig_sizes, variance=CLUSTER_MEAN_VARIANCE):
    """Return the Viterbi copy numbers of `depth` [bins] under a Gaussian HMM, with the median scaled to two."""
    model = hmm.GaussianHMM(STATE_COUNT, covariance_type="spherical")
    model.means_, model.covars_ = np.arange(STATE_COUNT)[:, None], np.full(STATE_COUNT, variance)
    model.startprob_ = np.ones(STATE_COUNT) / STATE_COUNT
    model.transmat_ = (1 - SWITCH_PROBABILITY) * np.identity(STATE_COUNT) + SWITCH_PROBABILITY * model.startprob_
    return model.decode(depth.reshape(-1, 1) / np.median(depth) * 2, contig_sizes)[1]


def call_cell_segments(cell_names, bins, depth, contig_sizes):
    """Return the table of every cell's segments. A cell's variance is estimated from adjacent bins' differences."""
    variances = np.diff(depth).var(axis=1) / 2 * (2 / np.median(depth, axis=1)) ** 2
    states = np.array(
        [decode_states(row, contig_sizes, variance) for row, variance in zip(depth, variances, strict=True)]
    )
    is_segment_start = np.diff(states, prepend=-1) != 0
    is_segment_start[:, np.cumsum(contig_sizes)[:-1]] = True
    cell_indices, start_bins = np.nonzero(is_segment_start)
    return bins.iloc[start_bins].assign(
        end=bins.end.to_numpy()[np.roll(start_bins, -1) - 1],
        cell_id=cell_names.to_numpy()[cell_indices],
        state=states[cell_indices, start_bins],
    )


def main(table_path, clone_count, restart_count, output_directory, should_call_cells=False):
    cell_names, bins, depth = read_corrected_depth(Path(table_path))
    scores = decomposition.PCA(min(MAX_COMPONENT_COUNT, *depth.shape), random_state=0).fit_transform(depth**0.5)
    labels = cluster.KMeans(int(clone_count), n_init=int(restart_count), random_state=0).fit(scores).labels_
    contig_sizes = bins.chr.value_counts(sort=False)[bins.chr.unique()].to_numpy()
    profiles = {
        label: bins.assign(state=decode_states(depth[labels == label].mean(axis=0), contig_sizes))
        for label in set(labels)
    }
    Path(output_directory).mkdir(exist_ok=True)
    cell_names.to_frame().assign(clone=labels).to_csv(Path(output_directory, "cells.tsv"), sep="\t")
    pd.concat(profiles, names=["clone"]).to_csv(Path(output_directory, "profiles.tsv"), sep="\t")
    if should_call_cells:
        segments = call_cell_segments(cell_names, bins, depth, contig_sizes)
        segments.to_csv(Path(output_directory, "cell_segments.tsv"), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
