"""A mixture over each cell's amplitude on the timing profile and its evidence of origin firing.

| Component | Amplitude | Origin firing |
|---|---|---|
| baseline | Student's t around 0 | no |
| biased down, as by another library or clone | uniform and negative | no |
| biased up | uniform and positive | no |
| replicating | uniform and positive | yes |

Axes: n cells, L lineages.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import logsumexp
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.preprocess.config import PREPROCESS

COMPONENT_COUNT = 4
BASELINE, BIASED_DOWN, BIASED_UP, REPLICATING = range(COMPONENT_COUNT)
T_DEGREES_OF_FREEDOM = 4  # the usual choice for a robust fit
T_PEAK_DENSITY = 3 / 8  # at that many degrees of freedom


@dataclass(frozen=True)
class SPhaseMixture:
    """The parameters of the mixture."""

    lineage_baseline: FloatArray  # [L] the projection that a lineage's breakpoints and library cause
    baseline_sd: float  # the scale of the amplitude in the baseline component
    weights: FloatArray  # [4] of the components
    amplitude_range: float  # the width of the uniform distributions, which is the largest amplitude

    def compute_squared_z_scores(self, amplitudes: FloatArray, noise_variance: FloatArray) -> FloatArray:
        """Return the [n] squared `amplitudes` over the baseline's variance, or over `noise_variance` if larger."""
        return amplitudes**2 / self._get_variance(noise_variance)

    def compute_posterior(
        self, amplitudes: FloatArray, noise_variance: FloatArray, log_bayes_factors: FloatArray
    ) -> FloatArray:
        """Return the [4, n] probability of each component, given the cells' `log_bayes_factors` of origin firing."""
        squared_z = self.compute_squared_z_scores(amplitudes, noise_variance)
        log_baseline = np.log(T_PEAK_DENSITY / np.sqrt(self._get_variance(noise_variance)))
        log_baseline -= (T_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared_z / T_DEGREES_OF_FREEDOM)
        log_up, log_down = np.where([amplitudes > 0, amplitudes <= 0], -np.log(self.amplitude_range), -np.inf)
        log_joint = np.log(self.weights)[:, None] + [log_baseline, log_down, log_up, log_up + log_bayes_factors]
        return np.exp(log_joint - logsumexp(log_joint))

    def _get_variance(self, noise_variance: FloatArray) -> FloatArray:
        """Return the [n] squared scale of the baseline component."""
        return np.maximum(max(self.baseline_sd, PREPROCESS.min_s_phase_baseline_sd) ** 2, noise_variance)


def fit_s_phase_mixture(
    projections: FloatArray,
    noise_variance: FloatArray,
    log_bayes_factors: FloatArray,
    lineage_indices: IntArray,
    initial_baseline: FloatArray,
) -> tuple[SPhaseMixture, FloatArray]:
    """Return the mixture fitted by EM to the [n] `projections` on the timing profile, and its [4, n] posterior."""
    indices, weights = lineage_indices, np.full(COMPONENT_COUNT, 1 / COMPONENT_COUNT)
    max_amplitude = max(float((projections - initial_baseline[indices]).max()), PREPROCESS.min_s_phase_amplitude)
    mixture = SPhaseMixture(initial_baseline, PREPROCESS.initial_s_phase_baseline_sd, weights, max_amplitude)
    for _ in range(PREPROCESS.s_phase_em_iterations):
        amplitudes = projections - mixture.lineage_baseline[indices]
        posterior = mixture.compute_posterior(amplitudes, noise_variance, log_bayes_factors)
        squared_z = mixture.compute_squared_z_scores(amplitudes, noise_variance)
        precision = posterior[BASELINE] * (T_DEGREES_OF_FREEDOM + 1) / (T_DEGREES_OF_FREEDOM + squared_z)
        shift = np.bincount(indices, precision * amplitudes) / (np.bincount(indices, precision) + 1e-12)
        # The initial SD counts as one cell, and each lineage's baseline takes one degree of freedom.
        squared_error = precision @ amplitudes**2 + PREPROCESS.initial_s_phase_baseline_sd**2
        variance = squared_error / (max(posterior[BASELINE].sum() - len(shift), 0) + 1)
        counts = posterior.sum(axis=1) + 1
        mixture = SPhaseMixture(
            mixture.lineage_baseline + shift, float(np.sqrt(variance)), counts / counts.sum(), max_amplitude
        )
    amplitudes = projections - mixture.lineage_baseline[indices]
    return mixture, mixture.compute_posterior(amplitudes, noise_variance, log_bayes_factors)
