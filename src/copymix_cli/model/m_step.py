"""Parameter updates, given each cell's most probable node and decoded private events.

Axes: N cells, W windows, K nodes, G genotypes, J bias factors.
"""

from dataclasses import replace

import numpy as np

from copymix_cli.core.arrays import find_nonzero_indices
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.background import update_background
from copymix_cli.model.data import AlleleData, WindowData
from copymix_cli.model.emissions import PrivateEventPosterior
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.noise import estimate_long_run_variance, estimate_noise_from_residuals
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.model.tied_means import TiedEmissionMeans, estimate_group_means, estimate_node_offsets


def get_cell_genotypes(parameters: ModelParameters, labels: IntArray, delta_states: IntArray) -> IntArray:
    """Return each cell's [N, W] genotypes: its node's profile after its `delta_states`; G in the outlier state."""
    genotypes = parameters.tree.profiles[labels]
    private = find_nonzero_indices(delta_states)
    genotypes[private] = parameters.hmm.genotypes.genotype_after_delta[genotypes[private], delta_states[private]]
    return genotypes


def update_shared_parameters(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior, private_events: PrivateEventPosterior
) -> tuple[ModelParameters, FloatArray]:
    """Return the parameters with updated emission means and event rates, and each cell's updated [N] scale."""
    profiles, genotypes = parameters.tree.profiles, parameters.hmm.genotypes
    labels, delta_states = posterior.labels, private_events.delta_states
    scale = _estimate_scales(data, _get_cell_means(parameters, labels, delta_states), posterior.scale)
    integer_means = parameters.integer_emission_model.get_profile_means(profiles)
    offset, precision = estimate_node_offsets(
        data, integer_means, genotypes.max_copy_number, labels, scale, delta_states
    )
    tied_means = TiedEmissionMeans.from_profiles(genotypes, profiles, parameters.weights)
    group_members = tied_means.find_groups(profiles) == np.arange(len(tied_means.means))[:, None]
    means = [
        estimate_group_means(genotypes, profiles[nodes], offset[nodes], precision[nodes]) for nodes in group_members
    ]
    hmm = parameters.hmm.update_prior(private_events.transition_counts)
    return replace(parameters, hmm=hmm, tied_means=replace(tied_means, means=np.array(means))), scale


def update_cell_parameters(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior, delta_states: IntArray
) -> tuple[WindowData, FloatArray, FloatArray]:
    """Estimate each cell's background, bias scores, scale and noise.

    Returns the data without background and bias and with the noise updated, the [N] scales, and the [N, J] bias scores.
    """
    means = _get_cell_means(parameters, posterior.labels, delta_states)
    scale = _estimate_scales(data, means, posterior.scale)
    data = update_background(data, means / scale[:, None], delta_states == 0, parameters.background_sd)
    bias_scores = parameters.bias_factors.estimate_scores(data, means / scale[:, None])
    data = parameters.bias_factors.remove_bias(data, bias_scores)
    scale = _estimate_scales(data, means, scale)
    expected_depth = means / scale[:, None]
    coefficients = estimate_noise_from_residuals(data.depth, expected_depth, data.exposure, data.poisson_variance)
    alleles = data.alleles
    if alleles:
        genotypes = get_cell_genotypes(parameters, posterior.labels, delta_states)
        alleles = _discount_overdispersed_reads(alleles, parameters.allelic_imbalance, genotypes)
    return replace(data, variance_coefficients=coefficients, alleles=alleles), scale, bias_scores


def estimate_allelic_imbalance(alleles: AlleleData, genotypes: Genotypes, cell_genotypes: IntArray) -> FloatArray:
    """Return the [G] expected imbalance, attenuated by the regression slope of observed on true imbalance."""
    true_imbalance = np.append(genotypes.allelic_imbalance, 0).astype(np.float32)[cell_genotypes]
    weighted = alleles.read_count * true_imbalance
    slope = (np.vdot(weighted, alleles.imbalance) + 1) / (np.vdot(weighted, true_imbalance) + 1)
    return genotypes.attenuate_imbalance(float(slope))


def _get_cell_means(parameters: ModelParameters, labels: IntArray, delta_states: IntArray) -> FloatArray:
    """Return each cell's [N, W] expected depth in copies; NaN in the outlier state and at the highest copy number."""
    genotypes = parameters.hmm.genotypes
    means = parameters.node_means[labels]
    cells, windows = find_nonzero_indices(delta_states)
    nodes = labels[cells]
    private = genotypes.genotype_after_delta[parameters.tree.profiles[nodes, windows], delta_states[cells, windows]]
    private = np.minimum(private, len(genotypes) - 1)  # the outlier state is treated as the highest copy number
    means[cells, windows] = parameters.tied_means.means[parameters.tie_groups[nodes], windows, private]
    return np.where(means < genotypes.max_copy_number, means, np.float32(np.nan))


def _estimate_scales(data: WindowData, means: FloatArray, default_scale: FloatArray) -> FloatArray:
    """Return the [N] ratio of summed `means` [N, W] to summed depth; `default_scale` where either sum is zero."""
    is_observed = ~np.isnan(means + data.depth)
    expected, observed = (
        np.where(is_observed, values, np.float32(0)) @ data.exposure for values in (means, data.depth)
    )
    is_defined = (observed > 0) & (expected > 0)
    return np.where(is_defined, expected / np.maximum(observed, 1e-9), default_scale).astype(np.float32)


def _discount_overdispersed_reads(alleles: AlleleData, imbalance: FloatArray, cell_genotypes: IntArray) -> AlleleData:
    """Return `alleles` with each cell's read counts divided by its overdispersion about `imbalance` [G]."""
    expected = np.append(imbalance, np.float32(np.nan))[cell_genotypes]
    z_score = (alleles.imbalance.clip(-1, 1) - expected) * np.sqrt(alleles.read_count / (1 - expected**2))
    overdispersion = estimate_long_run_variance(np.where(alleles.read_count > 0, z_score, np.float32(np.nan)))
    return replace(alleles, read_count=alleles.read_count / np.maximum(overdispersion, 1)[:, None])
