"""A brute-force oracle for the event HMM, which enumerates every state path along a genome of a few windows.

A genotype is a pair of haplotype copy numbers; without phasing, haplotype A has all copies. Axes: W windows,
G genotypes, S delta states, T boundary types, P paths, K nodes, N cells.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

# These repeat the model's constants, so that the oracle imports nothing from the code that it checks.
CONTIG_START = 2  # the boundary type before a contig's first window
TAIL_EXPONENT = 16
OUTLIER_WINDOW_PROBABILITY = 0.005
MAX_OUTLIER_EMISSION = 0.2
OUTLIER_BRANCH_EMISSION = 0.1
MAX_IMBALANCE = 0.97


def cap_genotype(genotype, max_copy_number):
    """Return `genotype`, scaled down to a total of `max_copy_number` if it exceeds that."""
    total = sum(genotype)
    if total <= max_copy_number:
        return tuple(genotype)
    b_copies = round(genotype[1] * max_copy_number / total)
    return max_copy_number - b_copies, b_copies


def apply_delta(genotype, delta, max_copy_number):
    """Return `genotype` plus `delta`. A haplotype with zero copies cannot be regained."""
    changed = [max(copies + change, 0) if copies else 0 for copies, change in zip(genotype, delta, strict=True)]
    return cap_genotype(changed, max_copy_number)


@dataclass(frozen=True)
class BruteForceEventHmm:
    """The quantities of `EventHmm`, each computed as a sum or a maximum over all S**W paths."""

    genotypes: list  # [G] pairs of haplotype copy numbers
    deltas: list  # [S] change of each haplotype; the last is the outlier state, which has a flat emission
    boundary_type: list  # [W] of the boundary before each window
    transition_counts: np.ndarray  # [3, T, S] how often each state persisted, was exited and was entered

    @classmethod
    def from_hmm(cls, hmm):
        """Return the oracle with the state space and transition counts of the `EventHmm` `hmm`."""
        genotypes = list(map(tuple, hmm.genotypes.haplotype_copies.tolist()))
        deltas = list(map(tuple, hmm.genotypes.deltas.tolist()))
        return cls(genotypes, deltas, hmm.boundary_type.tolist(), hmm.prior.transition_counts.astype(float))

    @property
    def max_copy_number(self):
        return max(map(sum, self.genotypes))

    @cached_property
    def paths(self):
        """[P, W] every sequence of states."""
        window_count = len(self.boundary_type)
        return np.indices([len(self.deltas)] * window_count).reshape(window_count, -1).T

    @cached_property
    def transition_probabilities(self):
        """[2, P, W] the probability of reaching each state if the previous one persists, and if it is exited."""
        stay_counts, exit_counts, entry_counts = self.transition_counts
        probabilities = np.zeros((2, *self.paths.shape))
        for w, boundary in enumerate(self.boundary_type):
            previous_state, state = self.paths[:, w - 1], self.paths[:, w]
            exit_probability = 1
            if boundary != CONTIG_START:
                exit_rates = exit_counts[boundary] / (stay_counts[boundary] + exit_counts[boundary])
                exit_probability = exit_rates[previous_state]
            probabilities[0, :, w] = (1 - exit_probability) * (previous_state == state)
            probabilities[1, :, w] = exit_probability * entry_counts[boundary, state] / entry_counts[boundary].sum()
        return probabilities

    @cached_property
    def path_prior(self):
        """[P] the prior probability of each path."""
        return self.transition_probabilities.sum(axis=0).prod(axis=1)

    def get_genotypes_after_deltas(self, profile):
        """Return the [W, S] genotype index that each delta turns `profile` [W] into; G in the outlier state."""
        indices = np.full((len(profile), len(self.deltas)), len(self.genotypes))
        for (w, g), (s, delta) in product(enumerate(profile), enumerate(self.deltas[:-1])):
            indices[w, s] = self.genotypes.index(apply_delta(self.genotypes[g], delta, self.max_copy_number))
        return indices

    def compute_path_likelihoods(self, emission, profile):
        """Return the [P] product of `emission` [W, G + 1] along each path of deltas from `profile`."""
        state_emission = np.take_along_axis(emission, self.get_genotypes_after_deltas(profile), axis=1)
        return state_emission[np.arange(len(profile)), self.paths].prod(axis=1)

    def compute_log_likelihood(self, emission, profile):
        """Return log p(observations | `profile`), marginalised over the paths."""
        return np.log(self.path_prior @ self.compute_path_likelihoods(emission, profile))

    def compute_path_posterior(self, emission, profile):
        """Return the [P] posterior probability of each path."""
        joint = self.path_prior * self.compute_path_likelihoods(emission, profile)
        return joint / joint.sum()

    def decode_posterior_deltas(self, emission, profile):
        """Return each window's most probable delta, or None for the outlier state.

        The local and the broad state of one delta pool their probability.
        """
        deltas = [*self.deltas[:-1], None]
        posterior = self.compute_path_posterior(emission, profile)
        is_same_delta = np.array([[first == second for second in deltas] for first in deltas])
        return [deltas[(is_same_delta @ np.bincount(states, posterior)).argmax()] for states in self.paths.T]

    def compute_expected_counts(self, emission, profile):
        """Return the [3, T, S] expected transition counts. No state precedes a contig, so none is exited there."""
        counts = np.zeros_like(self.transition_counts)
        posterior = self.compute_path_posterior(emission, profile)
        for w, boundary in enumerate(self.boundary_type):
            probabilities = self.transition_probabilities[:, :, w]
            stay_posterior, exit_posterior = posterior * probabilities / probabilities.sum(axis=0)
            counts[0, boundary] += np.bincount(self.paths[:, w], stay_posterior)
            counts[1, boundary] += np.bincount(self.paths[:, w - 1], exit_posterior) * (boundary != CONTIG_START)
            counts[2, boundary] += np.bincount(self.paths[:, w], exit_posterior)
        return counts

    def decode_viterbi_profile(self, log_likelihood, reference):
        """Return the [W] profile of the most probable path from `reference`, given `log_likelihood` [W, G]."""
        outlier_log_emission = log_likelihood.max(axis=1) + np.log(OUTLIER_BRANCH_EMISSION)
        emission = np.exp(np.column_stack([log_likelihood, outlier_log_emission]))
        max_path_prior = self.transition_probabilities.max(axis=0).prod(axis=1)
        best_path = self.paths[(max_path_prior * self.compute_path_likelihoods(emission, reference)).argmax()]
        profile = self.get_genotypes_after_deltas(reference)[np.arange(len(best_path)), best_path]
        return np.where(profile < len(self.genotypes), profile, log_likelihood.argmax(axis=1))

    def compute_branch_log_probability(self, parent, child, has_wgd=False):
        """Return log p(`child` | `parent`) for two [W] profiles. With `has_wgd`, the parent is doubled first."""
        if has_wgd:
            doubled = ([2 * copies for copies in self.genotypes[g]] for g in parent)
            parent = [self.genotypes.index(cap_genotype(genotype, self.max_copy_number)) for genotype in doubled]
        emission = np.column_stack([np.eye(len(self.genotypes))[child], np.full(len(child), OUTLIER_BRANCH_EMISSION)])
        return self.compute_log_likelihood(emission, parent)


def compute_heavy_tailed_likelihood(deviance, noise_sd):
    """Return the likelihood at `deviance` nats, relative to a perfect fit, in a cell with relative `noise_sd`."""
    outlier_emission = OUTLIER_WINDOW_PROBABILITY * min(noise_sd, MAX_OUTLIER_EMISSION)
    return (1 + deviance / TAIL_EXPONENT) ** -TAIL_EXPONENT + outlier_emission


def compute_emissions(data, model, cell_index, scale):
    """Return one cell's [W, G + 1] emissions under the `EmissionModel` `model`, entry by entry in float64."""
    constant, linear, quadratic = data.variance_coefficients[cell_index].astype(float)
    noise_sd = np.sqrt(constant + linear + quadratic)
    window_count, genotype_count = model.means.shape
    emissions = np.full((window_count, genotype_count + 1), min(noise_sd, MAX_OUTLIER_EMISSION))
    for (w, g), mean in np.ndenumerate(model.means.astype(float)):
        # Each deviance takes its variance a third of the way from the expected value to the observed one.
        deviance = 0.0
        if not np.isnan(data.depth[cell_index, w]):
            copies = np.clip(data.depth[cell_index, w] * scale, 1e-9, model.hmm.genotypes.max_copy_number)
            interpolated = (2 * mean + copies) / 3
            variance = constant * scale**2 + linear * scale * interpolated + quadratic * interpolated**2
            poisson_deviance = copies * np.log(copies / mean) - copies + mean
            deviance = poisson_deviance * interpolated / (variance / data.exposure[w])
        if data.alleles:
            observed, expected = np.clip(data.alleles.imbalance[cell_index, w], -1, 1), model.allelic_imbalance[g]
            interpolated = min(abs(2 * expected + observed) / 3, MAX_IMBALANCE)
            read_count = data.alleles.read_count[cell_index, w]
            deviance += read_count * (observed - expected) ** 2 / (2 * (1 - interpolated**2))
        emissions[w, g] = compute_heavy_tailed_likelihood(deviance, noise_sd)
    return emissions


def compute_mixture_log_likelihood(log_likelihood, weights):
    """Return log p(all cells) from `log_likelihood` [K, N] and `weights` [K], summed over all K**N assignments."""
    node_count, cell_count = log_likelihood.shape
    joint = np.exp(log_likelihood) * weights[:, None]
    assignments = product(range(node_count), repeat=cell_count)
    return np.log(sum(joint[labels, range(cell_count)].prod() for labels in assignments))
