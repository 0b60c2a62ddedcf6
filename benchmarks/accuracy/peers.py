"""The peer methods: general-purpose clustering and HMM decoding, as an analyst would apply them to corrected counts."""

import warnings

import numpy as np
import pandas as pd
from hmmlearn.hmm import PoissonHMM
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from umap import UMAP

from benchmarks.harness import COPYMIX, run_command
from copymix_cli.simulation.cohort import MISMAPPED_COPY_NUMBER

PEER_NAMES = ("k-means, told K", "Mixture, BIC", "UMAP, HDBSCAN")
MIN_PCA_COMPONENT_COUNT = 10
MAX_CLUSTER_COUNT = 12  # that BIC chooses among, unless the true number is near or above it
EXTRA_CLUSTER_COUNT = 4  # that BIC can always choose beyond the true number
STATE_COUNT = 12
SWITCH_PROBABILITIES = (0.001, 0.01, 0.03, 0.1)  # per bin


def compute_corrected_reads(reads_path):
    """Return [cells, bins] counts with the bias removed by `gc-correct`, at each cell's depth; NaN in masked bins."""
    output_path = reads_path.with_name("corrected.parquet")
    run_command(COPYMIX, "gc-correct", reads_path, "-o", output_path, "-j", 1, "--force")
    table = pd.read_parquet(output_path, columns=["cell_id", "reads", "bias"])
    reads, bias = (table[name].to_numpy(float).reshape(table.cell_id.nunique(), -1) for name in ("reads", "bias"))
    return reads / bias * np.nanmean(bias, axis=1, keepdims=True)


def cluster_with_peers(reads, true_cluster_count):
    """Return the cells' labels from each of PEER_NAMES, on the principal components of square-root relative depth."""
    reads = reads[:, np.isfinite(reads).all(axis=0)]
    sqrt_depth = np.sqrt(reads / reads.mean(axis=1, keepdims=True))
    scores = PCA(max(MIN_PCA_COMPONENT_COUNT, true_cluster_count), random_state=0).fit_transform(sqrt_depth)
    max_cluster_count = max(MAX_CLUSTER_COUNT, true_cluster_count + EXTRA_CLUSTER_COUNT)
    mixtures = [
        GaussianMixture(cluster_count, covariance_type=covariance_type, random_state=0).fit(scores)
        for cluster_count in range(1, max_cluster_count + 1)
        for covariance_type in ("diag", "tied")
    ]
    with warnings.catch_warnings(action="ignore"):  # UMAP warns that a seed makes it serial
        embedding = UMAP(min_dist=0, random_state=0).fit_transform(scores)
    hdbscan = HDBSCAN(min_cluster_size=max(5, len(scores) // 100), allow_single_cluster=True, copy=True)
    return [
        KMeans(true_cluster_count, n_init=10, random_state=0).fit_predict(scores),
        min(mixtures, key=lambda mixture: mixture.bic(scores)).predict(scores),
        hdbscan.fit_predict(embedding),
    ]


def decode_cell_states(reads, true_ploidy, contig_sizes):
    """Return one cell's Viterbi copy numbers under a Poisson HMM, with the maximum-likelihood switch probability."""
    counts = reads.round().astype(int)[:, None]
    models = [_build_poisson_hmm(counts.mean() / true_ploidy, probability) for probability in SWITCH_PROBABILITIES]
    return max(models, key=lambda model: model.score(counts, contig_sizes)).predict(counts, contig_sizes)


def _build_poisson_hmm(reads_per_copy, switch_probability):
    """Return an HMM with fixed parameters, whose states are the copy numbers below STATE_COUNT."""
    model = PoissonHMM(STATE_COUNT)
    model.startprob_ = np.full(STATE_COUNT, 1 / STATE_COUNT)
    model.transmat_ = (1 - switch_probability) * np.eye(STATE_COUNT) + switch_probability / STATE_COUNT
    model.lambdas_ = reads_per_copy * np.maximum(np.arange(STATE_COUNT), MISMAPPED_COPY_NUMBER)[:, None]
    return model
