"""Estimation of a cohort's S-phase model. Axes as in `replication`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import compute_principal_axes, estimate_mad_sd
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.preprocess.config import PREPROCESS
from copymix_cli.preprocess.lineages import Lineages
from copymix_cli.preprocess.origin_firing import FiringModel
from copymix_cli.preprocess.replication import ReplicationFeatures, SPhaseModel, compute_local_contrasts
from copymix_cli.preprocess.s_phase_mixture import BASELINE, REPLICATING, fit_s_phase_mixture
from copymix_cli.preprocess.windows import Windows

LINEARIZATION_FACTOR = 100  # a covariate is divided by it, so that the contrasts are linear in the covariate


@dataclass(frozen=True)
class _Partition:
    """A hypothesis of which cells replicate and which form the baseline. A cell may do neither."""

    strength: FloatArray  # [n] ranks the replicating cells: their evidence of firing or, at first, their amplitude
    is_replicating: BoolArray  # [n]
    is_baseline: BoolArray  # [n]

    def get_strongest_rows(self) -> IntArray:
        """Return the indices of the replicating cells of greatest strength."""
        rows = np.flatnonzero(self.is_replicating)
        return rows[np.argsort(-self.strength[rows], kind="stable")[: PREPROCESS.max_timing_cell_count]]


@dataclass(frozen=True)
class _TrainingData:
    """The cells from which the model is learnt, and the GC content of the genome."""

    features: ReplicationFeatures
    lineages: Lineages
    residual_variance: FloatArray  # [n] of the contrasts around the mean of the lineage
    is_smooth: BoolArray  # [n] with at most the median variance of its lineage
    gc_contrasts: FloatArray  # [V] of GC content
    gc_basis_contrasts: FloatArray  # [D, V]

    @cached_property
    def filled_depth(self) -> FloatArray:
        """[n, W] the window depth, with the cell's mean of 1 in missing windows."""
        depth = self.features.window_depth
        return np.where(np.isnan(depth), np.float32(1), depth)


def fit_s_phase_model(
    features: ReplicationFeatures, poisson_variance: FloatArray, gc: FloatArray, windows: Windows
) -> SPhaseModel | None:
    """Return the model of the pattern with the most evidence of origin firing; None if no pattern has enough.

    That is so if too few cells replicate, and if the bins are so wide that they average the replication domains out.
    `poisson_variance` [n] is that of a window, and `gc` [U] is the GC content of the bins.
    """
    contrast_count = features.local_contrasts.shape[1]
    if contrast_count < PREPROCESS.region_count:
        return None
    excess_variance = features.compute_projection_variance() * contrast_count - poisson_variance
    rows = np.flatnonzero(excess_variance < PREPROCESS.max_s_phase_variance)
    if len(rows) <= PREPROCESS.min_s_phase_cell_count:
        return None
    features, poisson_variance, excess_variance = (
        features.select_cells(rows),
        poisson_variance[rows],
        excess_variance[rows],
    )
    region_variance = poisson_variance * PREPROCESS.region_count / contrast_count
    order = np.argsort(excess_variance, kind="stable")
    lineages = Lineages.from_region_means(features.region_means, region_variance, order)
    median_variance = lineages.compute_quantiles(excess_variance, 0.5, np.ones(len(rows), bool))
    is_smooth = excess_variance <= median_variance[lineages.lineage_indices]
    covariates = np.vstack([windows.average_bins((gc - gc.mean())[None]), features.gc_loadings]).astype(np.float32)
    contrasts = LINEARIZATION_FACTOR * compute_local_contrasts(1 + covariates / LINEARIZATION_FACTOR, windows)
    lineage_contrasts = lineages.compute_means(features.local_contrasts, np.ones(len(rows), bool))
    residual = features.local_contrasts - lineage_contrasts[lineages.lineage_indices]
    residual_variance = np.einsum("nv,nv->n", residual, residual) / contrast_count
    data = _TrainingData(features, lineages, residual_variance, is_smooth, contrasts[0], contrasts[1:])

    candidates = [
        (partition, *_fit_firing_model(data, partition))
        for partition in _propose_partitions(data, residual, poisson_variance)
    ]
    return _refine_model(data, *max(candidates, key=lambda candidate: candidate[2])) if candidates else None


def _refine_model(
    data: _TrainingData, partition: _Partition, firing_model: FiringModel, z_score: float
) -> SPhaseModel | None:
    """Alternate between the mixture and the timing. Return None unless a z-score of origin firing is significant."""
    model = None
    for _ in range(PREPROCESS.timing_profile_iterations if z_score > MODEL.outlier_z_score else 0):
        refined_model, partition = _fit_mixture(data, partition, firing_model)
        if not _resembles_timing(data, partition):
            break
        firing_model, refined_z_score = _fit_firing_model(data, partition)
        model, z_score = refined_model, max(z_score, refined_z_score)
    return model if z_score > PREPROCESS.min_firing_z_score else None


def _propose_partitions(
    data: _TrainingData, residual: FloatArray, poisson_variance: FloatArray
) -> Iterator[_Partition]:
    """Yield the partitions along the cells' GC slopes and principal components that resemble replication timing.

    `residual` [n, V] is the cells' contrasts minus the mean of their lineage.
    """
    features, lineages = data.features, data.lineages
    is_included = np.ones(len(poisson_variance), bool)
    gc_slopes: FloatArray = features.local_contrasts @ data.gc_contrasts
    gc_slopes += features.gc_coefficients @ (data.gc_basis_contrasts @ data.gc_contrasts)
    gc_slopes = lineages.subtract_baseline_weights(gc_slopes, is_included)

    relative_noise = poisson_variance[:, None] / PREPROCESS.max_s_phase_variance * PREPROCESS.s_phase_noise_weight
    residual = residual / np.sqrt(1 + relative_noise, dtype=np.float32)
    for axis in [gc_slopes @ residual, *compute_principal_axes(residual, MODEL.max_bias_factor_count).T]:
        sign = np.sign(gc_slopes @ (residual @ axis))  # GC-rich DNA replicates first
        projections = features.project_contrasts(_normalize_profile(sign * axis))
        for quantile in PREPROCESS.s_phase_baseline_quantiles:
            partition = _partition_by_amplitude(data, projections, quantile)
            _, refined_projections = _estimate_profile(data, partition)
            partition = _partition_by_amplitude(data, refined_projections, quantile)
            if _resembles_timing(data, partition):
                yield partition


def _partition_by_amplitude(data: _TrainingData, projections: FloatArray, quantile: float) -> _Partition:
    """Return the partition whose baseline is a `quantile` of `projections` [n] in each lineage's smooth cells."""
    baseline = data.lineages.compute_quantiles(projections, quantile, data.is_smooth)
    amplitudes, limit = projections - baseline[data.lineages.lineage_indices], PREPROCESS.min_s_phase_amplitude
    return _Partition(amplitudes, amplitudes > limit, data.is_smooth & (np.abs(amplitudes) <= limit / 2))


def _fit_mixture(
    data: _TrainingData, partition: _Partition, firing_model: FiringModel
) -> tuple[SPhaseModel, _Partition]:
    """Return the model with the timing that `partition` implies, and the partition that this model implies."""
    features, lineages, indices = data.features, data.lineages, data.lineages.lineage_indices
    profile, projections = _estimate_profile(data, partition)
    baseline = lineages.compute_quantiles(projections, 0.5, partition.is_baseline)
    evidence = features.compute_firing_evidence(firing_model, indices, projections - baseline[indices])
    noise_variance = features.compute_projection_variance()
    mixture, posterior = fit_s_phase_mixture(projections, noise_variance, evidence, indices, baseline)

    amplitudes = projections - mixture.lineage_baseline[indices]
    is_replicating = (posterior[REPLICATING] > 0.5) & (amplitudes > PREPROCESS.min_s_phase_amplitude)
    model = SPhaseModel(profile, lineages.profiles, mixture, firing_model)
    return model, _Partition(evidence, is_replicating, posterior[BASELINE] > 0.5)


def _compute_profile_weights(data: _TrainingData, partition: _Partition) -> FloatArray:
    """Return the [n] weights that sum the strongest replicating cells' differences from baseline."""
    weights = np.zeros(len(partition.strength))
    weights[partition.get_strongest_rows()] = 1
    return data.lineages.subtract_baseline_weights(weights, partition.is_baseline)


def _estimate_profile(data: _TrainingData, partition: _Partition) -> tuple[FloatArray, FloatArray]:
    """Return the [V] timing profile that `partition` implies, and the cells' [n] projections on it.

    A projection excludes what the cell's own noise adds through the profile, which would confirm any partition.
    """
    weights, lineages = _compute_profile_weights(data, partition), data.lineages
    weighted_sum = weights @ data.features.local_contrasts
    profile = _normalize_profile(weighted_sum)
    projections = data.features.project_contrasts(profile)
    lineage_means = lineages.compute_means(projections, np.ones(len(projections), bool))
    noise_variance = data.residual_variance - (projections - lineage_means[lineages.lineage_indices]) ** 2
    return profile, projections - weights * noise_variance / ((weighted_sum * profile).mean() + 1e-12)


def _normalize_profile(profile: FloatArray) -> FloatArray:
    """Return `profile` [V] with a mean square of 1, unless it is 0."""
    return (profile / np.sqrt((profile**2).mean() + 1e-12)).astype(np.float32)


def _resembles_timing(data: _TrainingData, partition: _Partition) -> bool:
    """Test whether enough cells replicate, and their pattern follows GC and is dense, unlike a clone's breakpoints."""
    if partition.is_replicating.sum() < PREPROCESS.min_s_phase_cell_count:
        return False
    weights = _compute_profile_weights(data, partition)
    profile = weights @ data.features.local_contrasts
    uncorrected_profile = profile + weights @ data.features.gc_coefficients @ data.gc_basis_contrasts
    gc_correlation = (_normalize_profile(uncorrected_profile) * _normalize_profile(data.gc_contrasts)).mean()
    density = estimate_mad_sd(_normalize_profile(profile))
    return bool(gc_correlation > PREPROCESS.min_gc_correlation and density >= MODEL.min_loading_density)


def _fit_firing_model(data: _TrainingData, partition: _Partition) -> tuple[FiringModel, float]:
    """Return the firing model of the strongest replicating cells of `partition`, and their pooled z-score."""
    features, lineages, rows = data.features, data.lineages, partition.get_strongest_rows()
    gc_log_bias = lineages.compute_means(features.gc_coefficients, partition.is_baseline) @ features.gc_loadings
    lineage_depth = lineages.compute_means(data.filled_depth, partition.is_baseline) * np.exp(gc_log_bias)
    depth = features.compute_uncorrected_depth(rows)
    return FiringModel.from_cells(depth, lineages.lineage_indices[rows], lineage_depth)
