"""The status of cells that their most probable node does not explain. Axes: N cells, W windows."""

from dataclasses import dataclass, fields, replace

import numpy as np

from copymix_cli.core.arrays import split_into_blocks, subsample_indices
from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_relative_variance, estimate_noise_from_differences
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior, NodePosterior
from copymix_cli.model.tree import ROOT
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.ploidy.private_wgd import ResidualSegments, compute_private_wgd_probability, estimate_artefact_length
from copymix_cli.qc.config import QC
from copymix_cli.qc.doublets import DoubletModel, compute_doublet_scores, fit_doublet_model
from copymix_cli.qc.single_cell_fit import (
    build_outlier_hmm,
    compute_outlier_log_odds,
    estimate_cell_scale,
    fit_cell_profile,
    is_explained_by_events,
)
from copymix_cli.runtime.executor import Executor

MAX_ARTEFACT_CELL_COUNT = 128  # with thousands of segments, enough to choose among a few lengths
CELLS_PER_BLOCK = 512  # bounds the memory of the [cells, windows] temporaries


@dataclass(frozen=True)
class QcModel:
    """What the cohort's good cells are like, and the alternatives that a cell is tested for."""

    normal_private_fraction: float  # of the genome, in which a typical normal cell seems to have events
    baseline_overdispersion: float  # variance of a window beyond Poisson sampling, in the less noisy cells
    artefact_length: float  # fraction of the genome, up to which a step in a cell often has no integer size
    doublet_model: DoubletModel
    ploidy_constraints: PloidyConstraints


@dataclass(frozen=True)
class CellQc:
    """The result of QC for each cell."""

    status: StrArray  # [N] assigned, noisy, doublet or outlier
    misfit: FloatArray  # [N] RMS residual from the node beyond white noise, in relative depth
    doublet_score: FloatArray  # [N]
    white_noise_coefficients: FloatArray  # [N, 3] variance coefficients estimated without any profile
    scale: FloatArray  # [N] the cell's own, which differs from its node's in an outlier or after a private WGD
    is_outlier: BoolArray  # [N] explained better from the germline than from its node
    wgd_probability: FloatArray  # [N] that it has doubled since its node or, if it is an outlier, since the germline
    outlier_profiles: IntArray  # [outliers, W]

    @property
    def has_private_wgd(self) -> BoolArray:
        return self.wgd_probability > 0.5


def fit_qc_model(
    data: WindowData,
    parameters: ModelParameters,
    posterior: NodePosterior,
    delta_states: IntArray,
    ploidy_constraints: PloidyConstraints,
) -> QcModel:
    """Estimate the QC baselines from cells whose private events are `delta_states` [N, W]."""
    normal_fractions = data.average_windows(delta_states[~_are_in_altered_node(data, parameters, posterior)] != 0)
    coefficients = estimate_noise_from_differences(data.depth, data.exposure, data.poisson_variance)
    rows = subsample_indices(len(data), MAX_ARTEFACT_CELL_COUNT)
    segments = _segment_residuals(
        data[rows], coefficients[rows], parameters, posterior.select_cells(rows), ploidy_constraints
    )
    return QcModel(
        float(np.median(normal_fractions)) if len(normal_fractions) else 0.0,
        float(np.quantile(coefficients.sum(axis=1) - data.poisson_variance, QC.baseline_noise_quantile)),
        estimate_artefact_length(segments),
        fit_doublet_model(data, parameters, posterior),
        ploidy_constraints,
    )


def classify_cells(
    data: WindowData, parameters: ModelParameters, posterior: CellPosterior, qc_model: QcModel, executor: Executor
) -> CellQc:
    """Return every cell's status and private WGD. No cell's result depends on another's."""
    blocks = split_into_blocks(len(data), CELLS_PER_BLOCK)
    items = ((data[rows], posterior.select_cells(rows), posterior.private_fraction[rows]) for rows in blocks)
    results = list(executor.map_blocks(_classify_block, (parameters, qc_model), items, len(blocks), "Checking cells"))
    return CellQc(*(np.concatenate([getattr(result, field.name) for result in results]) for field in fields(CellQc)))


def find_bad_cells(
    data: WindowData,
    parameters: ModelParameters,
    posterior: NodePosterior,
    private_fraction: FloatArray,
    qc_model: QcModel,
) -> CellQc:
    """Return each cell's status. `private_fraction` [N] is the fraction of its genome that differs from its node.

    A cell that fits its node poorly is refitted from the germline. It is an outlier if integer copy numbers then
    explain it and its node is less probable, and noisy if they do not explain it.
    """
    z_score, wgd_penalty = MODEL.outlier_z_score, MODEL.wgd_penalty_nats
    coefficients = estimate_noise_from_differences(data.depth, data.exposure, data.poisson_variance)
    white_data = replace(data, variance_coefficients=coefficients)
    white_variance = white_data.unit_variance
    node_mse, germline_mse = _compute_fit_errors(data, parameters, posterior)
    sampling_margin = 1 + z_score * np.sqrt(2 / len(data.exposure))
    max_noise_variance = (data.poisson_variance + qc_model.baseline_overdispersion) * sampling_margin

    # Normal cells have almost no events, so one with many fits poorly even if they are small.
    is_altered = _are_in_altered_node(data, parameters, posterior)
    max_normal_fraction = QC.min_outlier_private_fraction + z_score * qc_model.normal_private_fraction
    is_poor_fit = node_mse - max_noise_variance > QC.max_misfit**2
    is_poor_fit |= ~is_altered & (private_fraction > max_normal_fraction)
    doublet_score = compute_doublet_scores(data, white_variance, qc_model.doublet_model.source_means)
    is_doublet = (doublet_score > QC.min_doublet_score) | qc_model.doublet_model.are_ambient(data)
    is_callable = ~is_doublet & (white_variance - max_noise_variance < QC.max_misfit**2)

    # Only a cell that its node explains little better than the germline does can be an outlier.
    is_weakly_explained = node_mse - white_variance > (germline_mse - white_variance) / 2
    is_candidate = is_poor_fit | (is_weakly_explained & (private_fraction > QC.min_outlier_private_fraction))
    profiles, germline = parameters.tree.profiles, parameters.tree.profiles[ROOT]
    model = replace(parameters.integer_emission_model, hmm=build_outlier_hmm(parameters.hmm))
    scale, is_outlier, outlier_profiles = posterior.scale.copy(), np.zeros(len(data), bool), [profiles[:0]]
    wgd_probability = np.zeros(len(data))
    for cell in np.flatnonzero(is_callable & is_candidate).tolist():
        cell_scale, cell_wgd_probability = estimate_cell_scale(
            white_data[[cell]], scale[cell], qc_model.ploidy_constraints
        )
        prefers_germline = not is_altered[cell]
        if is_altered[cell]:
            node_profile = profiles[posterior.labels[cell]]
            log_odds = compute_outlier_log_odds(data[[cell]], model, germline, cell_scale, node_profile, scale[cell])
            prefers_germline = log_odds > (-wgd_penalty if is_poor_fit[cell] else wgd_penalty)
        if is_poor_fit[cell] or prefers_germline:
            profile = fit_cell_profile(white_data[[cell]], model, germline, cell_scale)
            if is_explained_by_events(white_data[[cell]], model, profile, cell_scale, max_noise_variance[cell]):
                is_poor_fit[cell], is_outlier[cell] = False, prefers_germline
        if is_outlier[cell]:
            scale[cell], wgd_probability[cell] = cell_scale, cell_wgd_probability
            outlier_profiles.append(profile[None])
    return CellQc(
        status=np.select([is_doublet, is_outlier, is_poor_fit], ["doublet", "outlier", "noisy"], "assigned"),
        misfit=np.sqrt(np.maximum(node_mse - white_variance, 0)),
        doublet_score=doublet_score,
        white_noise_coefficients=coefficients,
        scale=scale,
        is_outlier=is_outlier,
        wgd_probability=wgd_probability,
        outlier_profiles=np.vstack(outlier_profiles),
    )


def _classify_block(
    models: tuple[ModelParameters, QcModel], item: tuple[WindowData, NodePosterior, FloatArray]
) -> CellQc:
    (parameters, qc_model), (data, posterior, private_fraction) = models, item
    qc = find_bad_cells(data, parameters, posterior, private_fraction, qc_model)
    constraints = qc_model.ploidy_constraints
    has_given_ploidy = np.full(len(data), constraints.tumour_bounds is not None)
    if data.given_ploidy is not None:
        has_given_ploidy |= ~np.isnan(data.given_ploidy)
    segments = _segment_residuals(data, qc.white_noise_coefficients, parameters, posterior, constraints)
    probability = compute_private_wgd_probability(segments, qc_model.artefact_length, has_given_ploidy)
    probability = np.where(qc.status == "assigned", probability, qc.wgd_probability)
    return replace(qc, wgd_probability=probability, scale=qc.scale * (1 + ((probability > 0.5) & ~qc.is_outlier)))


def _segment_residuals(
    data: WindowData,
    white_noise_coefficients: FloatArray,
    parameters: ModelParameters,
    posterior: NodePosterior,
    constraints: PloidyConstraints,
) -> ResidualSegments:
    white_data = replace(data, variance_coefficients=white_noise_coefficients)
    return ResidualSegments.from_cells(
        white_data, posterior.scale, parameters.node_means[posterior.labels], constraints
    )


def _are_in_altered_node(data: WindowData, parameters: ModelParameters, posterior: NodePosterior) -> BoolArray:
    """Return the [N] mask of cells whose node clearly differs from the germline."""
    profiles = parameters.tree.profiles
    return (data.average_windows(profiles != profiles[ROOT]) > MODEL.min_distinct_fraction)[posterior.labels]


def _compute_fit_errors(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior
) -> tuple[FloatArray, FloatArray]:
    """Return each cell's [N] mean squared error about its node, and about the germline, in relative depth."""
    scale = posterior.scale[:, None]
    depth = np.minimum(data.depth, parameters.hmm.genotypes.max_copy_number / scale)
    germline_means = parameters.integer_emission_model.get_profile_means(parameters.tree.profiles[ROOT])
    return (
        _compute_winsorised_mse(depth, parameters.node_means[posterior.labels] / scale, data.exposure),
        _compute_winsorised_mse(depth, germline_means / data.average_windows(germline_means), data.exposure),
    )


def _compute_winsorised_mse(depth: FloatArray, expected_depth: FloatArray, exposure: FloatArray) -> FloatArray:
    """Return the [N] MSE, scaled to depth 1. A window counts for at most 1, or more in a very noisy cell."""
    squares = (depth - expected_depth) ** 2 * (exposure / compute_relative_variance(np.maximum(expected_depth, 0.5)))
    observed_count = np.maximum((squares >= 0).sum(axis=1), 1)
    squares = np.fmax(squares, 0)
    limit = np.maximum(1, MODEL.outlier_z_score**2 * squares.sum(axis=1) / observed_count).astype(np.float32)
    return np.minimum(squares, limit[:, None]).sum(axis=1) / observed_count
