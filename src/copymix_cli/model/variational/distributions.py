"""The conjugate distributions of the variational factors, with their expectations and KL divergences."""

import math
from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray

DIGAMMA_SHIFT = 16  # steps of the recurrence, after which the asymptotic series has an error under 1e-12

gammaln = np.vectorize(math.lgamma, otypes=[float])


def digamma(x: FloatArray) -> FloatArray:
    """Return psi(x) (Eq. B.19), from the asymptotic series and the recurrence psi(x) = psi(x + 1) - 1 / x.

    Importing `scipy.special` for it would take a fifth of the time of a small fit.
    """
    shifted = x + DIGAMMA_SHIFT
    series = (
        np.log(shifted) - 1 / (2 * shifted) - 1 / (12 * shifted**2) + 1 / (120 * shifted**4) - 1 / (252 * shifted**6)
    )
    return series - (1 / np.add.outer(x, np.arange(DIGAMMA_SHIFT))).sum(axis=-1)


@dataclass(frozen=True)
class Dirichlet:
    """An array of independent Dirichlet distributions over probability vectors p."""

    concentration: FloatArray  # [..., categories]

    @property
    def expected_log(self) -> FloatArray:
        """[..., categories] E[log p]."""
        return digamma(self.concentration) - digamma(self.concentration.sum(axis=-1, keepdims=True))

    def compute_kl_divergence(self, prior: Dirichlet) -> float:
        """Return KL(self || `prior`) in nats, summed over the array, to whose shape `prior` is broadcast."""
        concentration, prior_concentration = np.broadcast_arrays(self.concentration, prior.concentration)
        normaliser_term = _sum_log_beta(prior_concentration) - _sum_log_beta(concentration)
        return float(normaliser_term + ((concentration - prior_concentration) * self.expected_log).sum())


@dataclass(frozen=True)
class Gamma:
    """An array of independent gamma distributions over positive values x."""

    shape: FloatArray
    rate: FloatArray

    @property
    def mean(self) -> FloatArray:
        return self.shape / self.rate

    @property
    def expected_log(self) -> FloatArray:
        """E[log x]."""
        return digamma(self.shape) - np.log(self.rate)

    def compute_kl_divergence(self, prior: Gamma) -> float:
        """Return KL(self || `prior`) in nats, summed over the array."""
        normaliser_term = gammaln(prior.shape) - gammaln(self.shape) + prior.shape * np.log(self.rate / prior.rate)
        moment_term = (self.shape - prior.shape) * digamma(self.shape) + self.mean * (prior.rate - self.rate)
        return float((normaliser_term + moment_term).sum())


@dataclass(frozen=True)
class Normal:
    """An array of independent normal distributions."""

    mean: FloatArray
    variance: FloatArray

    @property
    def second_moment(self) -> FloatArray:
        return self.mean**2 + self.variance

    def compute_elementwise_kl(self, prior: Normal) -> FloatArray:
        """Return KL(self || `prior`) in nats, for each element."""
        variance_ratio = self.variance / prior.variance
        return (variance_ratio - 1 - np.log(variance_ratio) + (self.mean - prior.mean) ** 2 / prior.variance) / 2


def _sum_log_beta(concentration: FloatArray) -> float:
    """Return the log multivariate beta function of the last axis, summed over the other axes."""
    return float(gammaln(concentration).sum() - gammaln(concentration.sum(axis=-1)).sum())
