"""Compare three emission models on the same overdispersed counts, each given the true rates and dispersions.

Cells are assigned given the true profiles, and profiles are called given the true assignments. Each model scores
`reads` against `mean` with a log-likelihood, up to a constant. Axes: N cells, M bins, K clones.
"""

import numpy as np
from scipy import special, stats

from benchmarks.harness import print_table
from copymix_cli.core.data import ContigIndex
from copymix_cli.model.config import MODEL
from copymix_cli.model.variational.hmm import run_forward_backward
from copymix_cli.simulation import SimulationSettings, simulate_cohort
from copymix_cli.simulation.cohort import MISMAPPED_COPY_NUMBER

CELL_COUNT, BIN_COUNT, CLONE_COUNT, STATE_COUNT = 120, 640, 6, 12
READS_PER_CELL = (1000, 3000, 10_000, 500_000)
SWITCH_PROBABILITY = 1e-3  # of the HMM, per bin and other state
SEED = 83


def score_negative_binomial(reads, mean, dispersion):
    """Return the exact log-likelihood of the distribution that generates the counts."""
    return stats.nbinom.logpmf(reads, 1 / dispersion, 1 / (1 + mean * dispersion))


def score_square_root_gaussian(reads, mean, dispersion):
    """Return the Gaussian log-likelihood of the counts' square roots, with one variance for all bins."""
    variance = (1 + reads.mean() * dispersion) / 4
    return -((np.sqrt(reads) - np.sqrt(mean)) ** 2) / (2 * variance)


def score_heavy_tailed_deviance(reads, mean, dispersion):
    """Return the default model's score: the Poisson deviance scaled for overdispersion, with a Student's t tail."""
    deviance = special.kl_div(reads, mean) / (1 + dispersion * (2 * mean + reads) / 3)
    return -MODEL.tail_exponent * np.log1p(deviance / MODEL.tail_exponent)


def compute_error_percentages(score_reads, reads, rates, dispersions, profiles, clone_indices, contigs):
    """Return the percentages of wrong assignments and of wrong calls under the emission model `score_reads`.

    `reads` and `rates` (reads per copy) are [N, M], `dispersions` and `clone_indices` [N], and `profiles` [K, M].
    """
    pooled_scores, assignments = np.zeros((len(profiles), BIN_COUNT, STATE_COUNT)), []
    for cell, clone_index in enumerate(clone_indices):
        means = rates[cell, :, None] * (np.arange(STATE_COUNT) + MISMAPPED_COPY_NUMBER)
        scores = score_reads(reads[cell, :, None], means, dispersions[cell])
        pooled_scores[clone_index] += scores
        assignments.append(np.take_along_axis(scores, profiles.T, axis=1).sum(axis=0).argmax())
    transitions = np.eye(STATE_COUNT + 1, STATE_COUNT) + SWITCH_PROBABILITY
    calls = run_forward_backward(pooled_scores, transitions[None], contigs).marginals.argmax(axis=2)
    return float(100 * np.mean(assignments != clone_indices)), float(100 * np.mean(calls != profiles))


def main():
    simulation = simulate_cohort(
        SimulationSettings(cells=CELL_COUNT, bins=BIN_COUNT, clones=CLONE_COUNT, doubling="subclone", seed=SEED)
    )
    rng = np.random.default_rng(SEED)
    clone_indices, contigs = simulation.cells.clone_index, ContigIndex(simulation.genome.bins.is_contig_start)
    profiles = np.minimum(simulation.clones.states[:CLONE_COUNT], STATE_COUNT - 1).astype(int)
    cell_states = profiles[clone_indices]
    dispersions = (0.15 * rng.lognormal(0, 0.3, CELL_COUNT)) ** 2
    rows = []
    for median_read_count in READS_PER_CELL:
        library_sizes = median_read_count * rng.lognormal(0, 0.4, (CELL_COUNT, 1))
        bin_bias = rng.lognormal(0, 0.15, BIN_COUNT)
        rates = library_sizes * bin_bias / cell_states.sum(axis=1, keepdims=True)
        gamma_noise = rng.gamma(1 / dispersions[:, None], dispersions[:, None], rates.shape)
        reads = rng.poisson(rates * (cell_states + MISMAPPED_COPY_NUMBER) * gamma_noise)
        errors = [
            compute_error_percentages(score_reads, reads, rates, dispersions, profiles, clone_indices, contigs)
            for score_reads in (score_negative_binomial, score_square_root_gaussian, score_heavy_tailed_deviance)
        ]
        rows.append([f"{median_read_count:,}", *(f"{assignment:.1f} / {call:.1f}" for assignment, call in errors)])
    column_names = ["Reads a cell", "Negative binomial", "Square-root Gaussian", "Deviance with a tail"]
    print_table("Noise models: wrong assignments / wrong calls, in percent", column_names, rows)


if __name__ == "__main__":
    main()
