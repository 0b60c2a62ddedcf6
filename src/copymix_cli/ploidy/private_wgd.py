"""The probability that a cell has doubled since its node. Axes: N cells, W windows, S segments of all cells.

A doubling itself leaves relative depth unchanged. It shows in the later events, which are half a copy of the node's.
Bias is shared along a segment, so each segment of the cell's residual counts once, and both hypotheses have the same
noise. The cell's event rate and the size of its bias are marginalised.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import compute_logistic, logsumexp
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_variance
from copymix_cli.model.segmentation import segment_values
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.ploidy.integer_fit import compute_gaussian_density

RESCALING_ITERATIONS = 3  # of the robust fit of a cell's scale to its unaltered segments


@dataclass(frozen=True)
class ResidualSegments:
    """The segments of N cells' residuals from their nodes. The fields but the first are [S]."""

    can_double: BoolArray  # [N] within the modelled copy numbers
    cells: IntArray
    size: FloatArray  # mean residual, in copies
    noise_variance: FloatArray  # of `size`
    node_copies: FloatArray
    genome_fraction: FloatArray
    telomere_count: IntArray  # of its two ends

    @classmethod
    def from_cells(
        cls, data: WindowData, scale: FloatArray, node_means: FloatArray, constraints: PloidyConstraints
    ) -> ResidualSegments:
        """Segment the cells that `scale` [N] matches to `node_means` [N, W]. Their noise must not assume a profile."""
        cell_count, window_count = node_means.shape
        is_used = constraints.is_ploidy_window & (node_means > 0.5) & (2 * node_means < constraints.max_copy_number)
        window_exposure = (is_used & ~np.isnan(data.depth)) * data.exposure
        variance = compute_variance(data.variance_coefficients, node_means / scale[:, None]) * scale[:, None] ** 2
        is_contig_start = data.contigs.is_contig_start
        residual = np.nan_to_num(data.depth * scale[:, None] - node_means)
        starts, size, precision = segment_values(residual, window_exposure / variance, is_contig_start)
        is_telomere = is_contig_start[starts % window_count]
        telomere_count = is_telomere.astype(int) + np.roll(is_telomere, -1)
        exposure = np.add.reduceat(window_exposure.ravel(), starts)
        copy_sum, is_measured = np.add.reduceat((window_exposure * node_means).ravel(), starts), exposure > 0
        starts, telomere_count = starts[is_measured], telomere_count[is_measured]
        size, precision, copy_sum, exposure = (values[is_measured] for values in (size, precision, copy_sum, exposure))

        # Half steps pass for noise in the fit on windows, and so shift its scale.
        cells, node_copies, genome_fraction = starts // window_count, copy_sum / exposure, exposure / window_count
        for _ in range(RESCALING_ITERATIONS):
            weight = np.minimum(genome_fraction, PLOIDY.full_segment_fraction)
            weight /= (1 + (size / node_copies / PLOIDY.segment_errors[-1]) ** 2) ** 2  # Geman-McClure
            excess, total = (np.bincount(cells, weight * values, cell_count) for values in (size, node_copies))
            size = size - (excess / (total + 1e-12))[cells] * node_copies
        can_double = 2 * scale < constraints.max_copy_number
        return cls(can_double, cells, size, 1 / precision, node_copies, genome_fraction, telomere_count)

    def compute_log_likelihoods(self, artefact_length: float) -> FloatArray:
        """Return [2, N] each cell's log joint probability without a WGD, and with one.

        Events much shorter than `artefact_length`, a fraction of the genome, may have any size.
        """
        artefact_fraction = np.exp(-self.genome_fraction / artefact_length)
        artefact_fraction *= PLOIDY.telomeric_artefact_odds**self.telomere_count
        artefact_fraction = np.maximum(artefact_fraction, PLOIDY.non_integer_probability)
        artefact_fraction[self.genome_fraction < PLOIDY.full_segment_fraction / 2] = 1  # mostly its two blurred ends
        magnitude, half_step_fractions = np.abs(self.size), np.array([0, *PLOIDY.post_wgd_event_fractions])[:, None]
        log_likelihoods = []
        for bias_sd in PLOIDY.private_bias_sds:
            sd = np.sqrt(self.noise_variance + (bias_sd * np.maximum(self.node_copies + self.size, 1)) ** 2)
            neutral, half, whole = (compute_gaussian_density((magnitude - size) ** 2, sd) for size in (0, 0.5, 1))
            half = half if bias_sd <= PLOIDY.segment_errors[-1] else whole  # more bias than that hides half a copy
            integer = whole + half_step_fractions * (half - whole)
            event = (integer + artefact_fraction * (np.exp(-magnitude) - integer)) / 2  # of either sign
            for probability in PLOIDY.private_event_probabilities:
                log_density = np.log((1 - probability) * neutral + probability * event + 1e-30)
                log_likelihoods.append([np.bincount(self.cells, row, len(self.can_double)) for row in log_density])
        marginals = logsumexp(np.array(log_likelihoods))
        with_wgd = logsumexp(marginals[1:]) + np.log(PLOIDY.private_wgd_probability / (len(marginals) - 1))
        return np.array([marginals[0], np.where(self.can_double, with_wgd, -np.inf)])


def estimate_artefact_length(segments: ResidualSegments) -> float:
    """Return the maximum-likelihood `artefact_length` of a cohort. It is long in data that were already smoothed."""
    return max(PLOIDY.artefact_lengths, key=lambda length: logsumexp(segments.compute_log_likelihoods(length)).sum())


def compute_private_wgd_probability(
    segments: ResidualSegments, artefact_length: float, has_given_ploidy: BoolArray
) -> FloatArray:
    """Return the [N] posterior of a WGD. Its prior is lower in a cell that `has_given_ploidy` [N]."""
    without_wgd, with_wgd = segments.compute_log_likelihoods(artefact_length)
    return compute_logistic(with_wgd - without_wgd - PLOIDY.given_ploidy_wgd_penalty_nats * has_given_ploidy)
