"""The fit of one cell without any node: its own ploidy, and its events from the germline. Axes: W windows."""

import numpy as np

from copymix_cli.core.arrays import compute_logistic, estimate_mad_sd
from copymix_cli.core.data import IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.emissions import EmissionModel
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.noise import estimate_noise_from_residuals
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import PloidyConstraints, compute_ploidy_log_prior, get_baseline_profile
from copymix_cli.ploidy.relative_profile import estimate_relative_profile
from copymix_cli.qc.config import QC

FIRST_ROW = np.array([0])


def build_outlier_hmm(hmm: EventHmm) -> EventHmm:
    """Return the event HMM of a cell that descends from no node, and so has all its events since the germline."""
    return EventHmm.from_event_count(hmm.genotypes, hmm.boundary_type, QC.outlier_event_count)


def estimate_cell_scale(cell: WindowData, node_scale: float, constraints: PloidyConstraints) -> tuple[float, float]:
    """Return the most probable scale of the one `cell`, and the probability that it has doubled since the germline.

    Another scale than `node_scale` must win by the WGD penalty.
    """
    profile = estimate_relative_profile(cell, FIRST_ROW, constraints.is_ploidy_window, constraints.grid)
    scales = constraints.grid / profile.mean_depth
    is_node_scale = np.abs(np.log(scales / node_scale)) < PLOIDY.min_candidate_log_ratio / 2
    score = profile.log_likelihood + compute_ploidy_log_prior(constraints.grid) + MODEL.wgd_penalty_nats * is_node_scale
    is_doubled = scales > PLOIDY.min_wgd_ploidy
    log_odds = score.max(where=is_doubled, initial=-np.inf) - score.max(where=~is_doubled, initial=-np.inf)
    return float(scales[score.argmax()]), float(compute_logistic(log_odds))


def compute_outlier_log_odds(
    cell: WindowData, model: EmissionModel, germline: IntArray, scale: float, node_profile: IntArray, node_scale: float
) -> float:
    """Return log p(cell | germline, at `scale`) - log p(cell | node_profile, at `node_scale`).

    Both use `model`, so a cell with its clone's events stays in it however many private ones it has. A higher ploidy
    fits any bias better, so the node may double too.
    """
    genotypes = model.hmm.genotypes
    baseline = get_baseline_profile(germline, scale, genotypes)
    profiles = np.array([baseline, node_profile, genotypes.genotype_after_wgd[node_profile]])
    scales = np.array([scale, node_scale, 2 * node_scale])
    log_likelihoods = model.compute_log_likelihoods(cell, np.zeros(len(scales), int), scales, profiles)
    from_germline, from_node, from_doubled_node = np.diag(log_likelihoods)
    return float(from_germline - max(from_node, from_doubled_node - MODEL.wgd_penalty_nats))


def fit_cell_profile(cell: WindowData, model: EmissionModel, germline: IntArray, scale: float) -> IntArray:
    """Return the [W] Viterbi profile of the one `cell` at `scale`."""
    log_likelihood = model.compute_emissions(cell, FIRST_ROW, np.array([scale])).pool_log_likelihood(np.ones(1, bool))
    return model.hmm.decode_viterbi(log_likelihood, get_baseline_profile(germline, scale, model.hmm.genotypes))


def is_explained_by_events(
    cell: WindowData, model: EmissionModel, profile: IntArray, scale: float, max_noise_variance: float
) -> bool:
    """Test whether the integer `profile` [W] explains the depth of the one `cell`, up to `max_noise_variance`.

    Either its residuals are small, or most of them are: a cell with many large events has many windows that span a
    breakpoint, but the rest lie on whole copies. Smooth bias leaves residuals that are uniform between whole copies.
    """
    means = model.get_profile_means(profile)
    is_uncapped = means < model.hmm.genotypes.max_copy_number
    expected_depth = np.where(is_uncapped, means, np.float32(np.nan))[None] / np.float32(scale)
    coefficients = estimate_noise_from_residuals(cell.depth, expected_depth, cell.exposure, cell.poisson_variance)
    if coefficients.sum() - max_noise_variance < (QC.max_misfit / 2) ** 2:
        return True
    is_measured = is_uncapped & (means >= 1) & ~np.isnan(cell.depth[0])
    if is_measured.mean() < 0.5:
        return False
    typical_residual = estimate_mad_sd((cell.depth[0] * scale - means)[is_measured])
    excess_variance = typical_residual**2 - cell.unit_variance[0] * scale**2
    return bool(
        typical_residual < QC.max_typical_residual_copies and excess_variance < QC.max_excess_residual_copies**2
    )
