"""The priors and variational posterior of the paper's model (Safinianaini et al. 2024).

Axes: N cells, M bins, K clones, J states.

    Z_n ~ Categorical(pi)                               the clone of cell n
    C_k ~ Markov(A_k)                                   the copy numbers of clone k
    u_km ~ Normal(C_km, s^2_km(C_km))                   its emission mean in bin m: the state plus an offset
    x_nm | Z_n = k ~ Normal(mu_n * u_km, 1 / tau)       the count; the rate mu_n is in reads per copy

With s = 0 this is the paper's model (Eq. 1), where 1 / tau is written sigma^2.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from copymix_cli.core.data import ContigIndex, FloatArray
from copymix_cli.model.variational.distributions import Dirichlet, Gamma, Normal
from copymix_cli.model.variational.observations import Observations

if TYPE_CHECKING:  # `snvs` imports SciPy subpackages, which would slow the start of every default fit
    from copymix_cli.model.variational.snvs import PaperSnvModel, SnvTerm

type SufficientStatistics = tuple[FloatArray, FloatArray]
"""The [N, K] sums over a cell's observed bins of x * E[u], and of E[u**2]."""


@dataclass(frozen=True)
class ProfilePrior:
    """The prior of each clone's transitions A, states C and emission means u."""

    contigs: ContigIndex
    transitions: Dirichlet  # [J + 1, J]; the last row is for the initial state of a contig
    offset_variance: FloatArray  # s^2 in squared copies, broadcast to [K, M, J]

    @property
    def states(self) -> FloatArray:
        """[J] the copy number of each state."""
        return np.arange(self.transitions.concentration.shape[-1], dtype=float)


@dataclass(frozen=True)
class VariationalModel:
    """The data and the priors."""

    observations: Observations
    profile_prior: ProfilePrior
    rate_prior: Normal  # [1] of mu
    precision_prior: Gamma  # [1] of tau
    mixing_prior: Dirichlet  # [K] of pi
    snvs: PaperSnvModel | None = None


@dataclass(frozen=True)
class AssignmentPosterior:
    """The factors q(Z_n) q(mu_n | Z_n) of every cell."""

    responsibilities: FloatArray  # [N, K] q(Z_n = k)
    rate: Normal  # [N, K] q(mu_n | Z_n = k)
    log_responsibilities: FloatArray  # [N, K]; stays finite where `responsibilities` underflows to zero


@dataclass(frozen=True)
class ProfilePosterior:
    """The factor q(C_k, u_k) of every clone."""

    marginals: FloatArray  # [K, M, J] q(C_km = j)
    transition_counts: FloatArray  # [K, J + 1, J] expected transitions
    emission_mean: Normal  # [K, M] the mean and variance of u
    entropy: float  # E[log p(u | C)] - E[log q(C, u)]; the entropy of q(C) if s = 0


@dataclass(frozen=True)
class VariationalPosterior:
    """All factors of q (Eq. A.2), and the statistics that the ELBO shares with the updates."""

    cells: AssignmentPosterior
    precision: Gamma  # [1] q(tau)
    mixing: Dirichlet  # [K] q(pi)
    profiles: ProfilePosterior
    transitions: Dirichlet  # [K, J + 1, J] q(A)
    snvs: PaperSnvModel | None  # holds q(xi), the posterior of the fraction of mutated sites
    snv_term: SnvTerm
    sufficient_statistics: SufficientStatistics
