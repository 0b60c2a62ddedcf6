"""Coordinate-ascent variational inference (CAVI): the paper's Algorithm 2. Axes: N cells, K clones."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.variational import updates
from copymix_cli.model.variational.distributions import Dirichlet, Gamma, Normal
from copymix_cli.model.variational.elbo import compute_elbo
from copymix_cli.model.variational.snvs import PaperSnvModel, SnvTerm
from copymix_cli.model.variational.state import AssignmentPosterior, VariationalModel, VariationalPosterior

TOLERANCE_NATS_PER_OBSERVATION = 1e-5  # ELBO gain per iteration; relative, because the ELBO scales with the data
MAX_ITERATIONS = 100  # bounds the running time of a restart that converges slowly


@dataclass(frozen=True)
class CaviResult:
    """The final posterior of one run, with its convergence history."""

    posterior: VariationalPosterior
    elbo_trace: list[float]  # nats, after each iteration
    stop_reason: str  # converged, objective fell, or sweep limit

    @property
    def elbo(self) -> float:
        return self.elbo_trace[-1]


def run_cavi(
    model: VariationalModel, labels: IntArray, precision: FloatArray, tolerance: float = TOLERANCE_NATS_PER_OBSERVATION
) -> CaviResult:
    """Iterate until the ELBO gains less than `tolerance` nats per observed value.

    Initially the cells are in the clones `labels` [N] at their prior mean rate, and E[tau] is `precision` [1].
    """
    responsibilities = np.eye(len(model.mixing_prior.concentration))[labels]
    rate = Normal(np.broadcast_to(model.rate_prior.mean, responsibilities.shape), np.zeros_like(responsibilities))
    cells = AssignmentPosterior(responsibilities, rate, np.where(responsibilities > 0, 0, -np.inf))
    initial_precision = Gamma(precision, np.ones_like(precision))
    posterior = update_all_factors(model, cells, initial_precision, model.profile_prior.transitions, model.snvs)
    elbo_trace = [compute_elbo(model, posterior)]
    min_gain = tolerance * model.observations.observed_count
    while len(elbo_trace) < MAX_ITERATIONS:
        posterior = update_all_factors(
            model, posterior.cells, posterior.precision, posterior.transitions, posterior.snvs
        )
        elbo_trace.append(compute_elbo(model, posterior))
        gain = elbo_trace[-1] - elbo_trace[-2]
        if gain < min_gain:
            return CaviResult(posterior, elbo_trace, "converged" if gain > -min_gain else "objective fell")
    return CaviResult(posterior, elbo_trace, "sweep limit")


def update_all_factors(
    model: VariationalModel,
    cells: AssignmentPosterior,
    precision: Gamma,
    transitions: Dirichlet,
    snvs: PaperSnvModel | None,
) -> VariationalPosterior:
    """Return the posterior after one update of each factor. The arguments are the factors that it starts from."""
    profile_statistics = updates.compute_profile_statistics(model, cells, precision)
    profiles = updates.update_profiles(model.profile_prior, transitions, *profile_statistics)
    transitions = updates.update_transitions(model.profile_prior, profiles)
    if snvs:
        snvs, snv_term = snvs.update_factors(cells.responsibilities)
    else:
        snv_term = SnvTerm(np.zeros_like(cells.responsibilities))
    mixing = updates.update_mixing_weights(model, cells)
    statistics = model.observations.sum_over_bins(profiles.emission_mean.mean, profiles.emission_mean.second_moment)
    cells = updates.update_assignments(model, statistics, precision, mixing.expected_log + snv_term.log_likelihood)
    precision = updates.update_precision(model, cells, statistics)
    return VariationalPosterior(cells, precision, mixing, profiles, transitions, snvs, snv_term, statistics)
