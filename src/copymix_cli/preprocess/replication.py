"""Detection of cells in S phase, which share one depth pattern because each locus replicates at a fixed time.

Axes: n cells, U usable bins, W replication windows, V contrasts between nearby windows, R regions of about one arm,
L lineages, D coefficients of a GC curve.
"""

import math
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import sum_runs
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.lineages import assign_lineages
from copymix_cli.preprocess.origin_firing import FiringModel
from copymix_cli.preprocess.s_phase_mixture import REPLICATING, SPhaseMixture
from copymix_cli.preprocess.windows import Windows


@dataclass(frozen=True)
class ReplicationFeatures:
    """Summaries of the cells' depth, which separate replication timing from copy number."""

    window_depth: FloatArray  # [n, W] after GC correction
    local_contrasts: FloatArray  # [n, V] relative differences, which copy number changes only at breakpoints
    region_means: FloatArray  # [n, R] over sqrt(R), so that distances are RMS; replication changes them little
    gc_coefficients: FloatArray  # [n, D]
    gc_loadings: FloatArray  # [D, W]

    @classmethod
    def from_depth(
        cls, depth: FloatArray, gc_coefficients: FloatArray, gc_basis: FloatArray, windows: Windows
    ) -> ReplicationFeatures:
        """Compute the features of the relative `depth` [n, U], corrected by `gc_coefficients` on `gc_basis` [U, D]."""
        window_depth = windows.average_bins(depth)
        starts = np.arange(0, len(windows), math.ceil(len(windows) / PREPROCESS.region_count))
        capped_depth = np.fmin(np.where(np.isnan(window_depth), 1, window_depth), PREPROCESS.max_region_depth)
        region_means = sum_runs(capped_depth, starts) / np.diff(starts, append=len(windows))
        return cls(
            window_depth,
            compute_local_contrasts(window_depth, windows),
            region_means / np.sqrt(len(starts)),
            gc_coefficients.astype(np.float32),
            windows.average_bins(gc_basis.T),
        )

    def select_cells(self, rows: IntArray) -> ReplicationFeatures:
        """Return the features of the cells `rows`."""
        arrays = self.window_depth, self.local_contrasts, self.region_means, self.gc_coefficients
        window_depth, local_contrasts, region_means, gc_coefficients = (values[rows] for values in arrays)
        return ReplicationFeatures(window_depth, local_contrasts, region_means, gc_coefficients, self.gc_loadings)

    def compute_uncorrected_depth(self, rows: IntArray) -> FloatArray:
        """Return the [n, W] depth of the cells `rows` with their GC curves, which absorb a part of the timing."""
        return self.window_depth[rows] * np.exp(self.gc_coefficients[rows] @ self.gc_loadings)

    def project_contrasts(self, timing_profile: FloatArray) -> FloatArray:
        """Return the [n] coefficients of the contrasts on `timing_profile` [V], which has a mean square of 1."""
        return self.local_contrasts @ timing_profile / len(timing_profile)

    def compute_projection_variance(self) -> FloatArray:
        """Return the [n] variance of such a coefficient if the contrasts are noise."""
        return np.einsum("nv,nv->n", self.local_contrasts, self.local_contrasts) / self.local_contrasts.shape[1] ** 2

    def compute_firing_evidence(
        self, firing_model: FiringModel | None, lineage_indices: IntArray, amplitudes: FloatArray
    ) -> FloatArray:
        """Return the [n] log Bayes factors of origin firing; 0 where `amplitudes` [n] are too small to show it."""
        log_bayes_factors, rows = (
            np.zeros(len(amplitudes)),
            np.flatnonzero(amplitudes > PREPROCESS.min_firing_amplitude),
        )
        if firing_model and len(rows):
            concavity = firing_model.estimate_concavity(self.compute_uncorrected_depth(rows), lineage_indices[rows])
            log_bayes_factors[rows] = concavity.compute_log_bayes_factors(firing_model.typical_concavity)
        return log_bayes_factors


@dataclass(frozen=True)
class SPhaseModel:
    """A classifier of S-phase cells. A cell's amplitude is its projection on the timing profile, minus its baseline."""

    timing_profile: FloatArray  # [V] with a mean square of 1
    lineage_profiles: FloatArray  # [L, R] the region means of each lineage's leader
    mixture: SPhaseMixture
    firing_model: FiringModel | None  # None in a stored fit that lacks it
    min_amplitude: float = PREPROCESS.min_s_phase_amplitude  # of a cell that is called replicating

    def classify_cells(self, features: ReplicationFeatures) -> tuple[FloatArray, BoolArray]:
        """Return the [n] amplitudes in units of the baseline's SD, and the [n] mask of replicating cells."""
        lineage_indices = assign_lineages(features.region_means, self.lineage_profiles)
        amplitudes = features.project_contrasts(self.timing_profile) - self.mixture.lineage_baseline[lineage_indices]
        evidence = features.compute_firing_evidence(self.firing_model, lineage_indices, amplitudes)
        posterior = self.mixture.compute_posterior(amplitudes, features.compute_projection_variance(), evidence)
        z_scores = amplitudes / max(self.mixture.baseline_sd, PREPROCESS.min_s_phase_baseline_sd)
        return z_scores, (amplitudes > self.min_amplitude) & (posterior[REPLICATING] > 0.5)


def compute_local_contrasts(window_depth: FloatArray, windows: Windows) -> FloatArray:
    """Return the [n, V] relative differences of `window_depth` [n, W] in each contig; winsorised, and 0 if missing."""
    lag = 2 if windows.bin_counts.mean() > 1 else 1
    contig_indices = np.cumsum(windows.is_contig_start)
    left, right = window_depth[:, :-lag], window_depth[:, lag:]
    contrasts = (right - left) * np.float32(2**0.5) / (left + right + MODEL.variance_floor_depth)
    contrasts = contrasts[:, contig_indices[lag:] == contig_indices[:-lag]]
    contrasts[np.isnan(contrasts)] = 0
    contrast_sd = np.sqrt(np.einsum("nv,nv->n", contrasts, contrasts) / max(contrasts.shape[1], 1))
    limit = MODEL.outlier_z_score * contrast_sd[:, None]
    return np.clip(contrasts, -limit, limit)
