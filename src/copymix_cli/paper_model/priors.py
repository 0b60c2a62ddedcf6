"""The data-dependent priors and initial values of the published model. Axes: N cells, M bins, W windows."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, estimate_mad_sd
from copymix_cli.core.data import Bins, ContigIndex, FloatArray, IntArray
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.inference.k_means import embed_cells, run_k_means
from copymix_cli.model.data import WindowData
from copymix_cli.model.variational.distributions import Dirichlet, Gamma, Normal
from copymix_cli.model.variational.observations import Observations
from copymix_cli.model.variational.snvs import PaperSnvModel
from copymix_cli.model.variational.state import ProfilePrior, VariationalModel
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.ploidy.estimation import estimate_ploidies
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.windows import Windows

DEFAULT_CLONE_COUNT = 10  # the upper limit without -K; more than most tumours have
RATE_PRIOR_CV = 0.05  # with a wider prior, a clone can trade its reads per copy for a higher ploidy
COMPONENT_COUNT = 24  # principal components in which a restart draws its initial clusters
NOISE_SAMPLE_CELL_COUNT = 200  # enough for the initial noise precision
CELLS_PER_PLOIDY_CLUSTER = 10  # enough for a pseudobulk


@dataclass(frozen=True)
class PaperInitialization:
    """What every restart shares."""

    model: VariationalModel  # with one clone; a restart replaces the prior of the mixing weights
    noise_precision: FloatArray  # [1]
    embedding: FloatArray  # [N, components] for k-means


def initialize_paper_model(
    counts: FloatArray,
    rows: IntArray,
    bins: Bins,
    layout: GenomeLayout,
    snv_model: PaperSnvModel | None,
    state_count: int,
    reads_per_copy: float | None,
) -> PaperInitialization:
    """Return the model of the cells `rows` of `counts` [any, M]. Without `reads_per_copy`, the rate is estimated."""
    cell_means = np.nanmean(counts[rows], axis=1, dtype=float)
    imputed = np.where(np.isnan(counts[rows]), cell_means[:, None].astype(np.float32), counts[rows])
    differences = np.diff(imputed[:NOISE_SAMPLE_CELL_COUNT])[:, ~bins.is_contig_start[1:]]
    measured_variance = float(np.mean(estimate_mad_sd(np.pad(differences, ((0, 0), (0, 1))), axis=1) ** 2)) / 2
    noise_precision = np.array([1 / max(measured_variance, (RATE_PRIOR_CV * cell_means.mean()) ** 2)])

    windows = Windows.from_bins(bins, layout, np.ones(len(bins), np.float32), PREPROCESS.max_window_count)
    window_counts = windows.average_bins(imputed)
    if reads_per_copy:
        rate, rate_sd, cell_units = reads_per_copy, 0.0, np.full(len(rows), reads_per_copy)
    else:
        depth = np.maximum(window_counts, 0) / cell_means[:, None].astype(np.float32)
        rates = cell_means / _estimate_cell_scales(depth, windows, state_count - 1)
        rate, cell_units = float(np.median(rates)), cell_means
        rate_sd = float(np.median(np.abs(rates - np.median(rates)))) / 2
    window_counts /= cell_units[:, None]
    window_counts -= window_counts.mean(axis=0)

    model = VariationalModel(
        Observations(counts, rows),
        ProfilePrior(bins.contigs, Dirichlet(np.ones((state_count + 1, state_count))), np.zeros(1)),
        Normal(np.array([rate]), np.array([max(RATE_PRIOR_CV * rate, rate_sd) ** 2])),
        Gamma(np.ones(1), 1 / noise_precision),
        Dirichlet(np.ones(1)),
        snv_model,
    )
    embedding = window_counts @ compute_principal_axes(window_counts, COMPONENT_COUNT)
    return PaperInitialization(model, noise_precision, embedding)


def _estimate_cell_scales(depth: FloatArray, windows: Windows, max_copy_number: int) -> FloatArray:
    """Return the [N] scale of each cell's k-means cluster. The ELBO alone would prefer ever higher ploidies."""
    exposure, poisson_variance = windows.window_exposure, np.zeros(len(depth), np.float32)
    data = WindowData.from_depth(ContigIndex(windows.is_contig_start), exposure, depth, poisson_variance)
    cluster_count = min(DEFAULT_CLONE_COUNT, 1 + len(depth) // CELLS_PER_PLOIDY_CLUSTER)
    labels = run_k_means(embed_cells(depth, exposure), cluster_count, np.random.default_rng(0))
    clusters = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    estimates = estimate_ploidies(data, clusters, PloidyConstraints(np.ones(len(windows), bool), max_copy_number))
    return np.array([estimate.scale for estimate in estimates])[labels]
