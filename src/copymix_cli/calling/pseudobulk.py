"""The cells of each clone and node, pooled in every bin. Axes: N or n cells, C clones, K nodes, U bins, W windows.

A cell counts towards a profile only in the windows where it has that profile's copy number. So breakpoints and focal
events are resolved to a bin, and private events do not blur them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.calling.states import call_amplified_bins
from copymix_cli.core.arrays import estimate_mad_sd, get_row_blocks
from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.noise import compute_relative_variance
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.preprocess.windows import Windows
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class PseudobulkSums:
    """Precision-weighted sums over cells. The first axis of each holds the sum of copies, and the sum of weights."""

    whole_clone: FloatArray  # [2, C, U] of all the clone's cells
    matching_node: FloatArray  # [2, K, U] of the cells with their node's copy number there; of all, if few have it


@dataclass(frozen=True)
class PseudobulkMeans:
    """The [profiles, U] weighted mean of pooled cells in copies, with both parts of its error."""

    mean: FloatArray
    precision: FloatArray  # from the cells' noise
    bias_variance: FloatArray  # relative to mean**2; the bias that pooling does not remove

    @classmethod
    def from_sums(
        cls, sums: FloatArray, states: IntArray, bins: UsableBins, bias_variance: FloatArray | None = None
    ) -> PseudobulkMeans:
        """Return the means of `sums` [2, profiles, U], whose copy numbers are about `states` [profiles, U]."""
        mean, exposure = sums[0] / np.maximum(sums[1], 1e-30), bins.windows.scaled_bin_exposure
        ploidy = np.maximum(states @ exposure / exposure.sum(), CALLING.min_ploidy)
        precision = sums[1] * exposure / compute_relative_variance(np.maximum(states, mean) / ploidy[..., None])
        return cls(
            mean, precision, _estimate_bias_variance(mean, precision, bins) if bias_variance is None else bias_variance
        )

    def __getitem__(self, rows: IntArray) -> PseudobulkMeans:
        return PseudobulkMeans(self.mean[rows], self.precision[rows], self.bias_variance[rows])

    def call_amplifications(self, states: IntArray, max_copy_number: int, is_contig_start: BoolArray) -> IntArray:
        """Return `states`, with measured copy numbers where they are at `max_copy_number`."""
        sd = np.sqrt(1 / (self.precision + 1e-9) + self.bias_variance * self.mean**2)
        is_amplified = (states == max_copy_number) & (self.precision > 0)
        return call_amplified_bins(states, self.mean, sd, is_amplified, is_contig_start)


def sum_pseudobulks(
    get_bin_depth: Callable[[IntArray], FloatArray],
    windows: Windows,
    data: WindowData,
    parameters: ModelParameters,
    posterior: CellPosterior,
    cell_clone: IntArray,
    executor: Executor,
) -> PseudobulkSums:
    """Pool the cells whose `cell_clone` [N] is not -1. `get_bin_depth` returns the [n, U] depth of n cells."""
    labels, scale, bin_count = posterior.labels, posterior.scale, len(windows.bin_exposure)
    total_copies = np.append(parameters.hmm.genotypes.total_copies, -1)  # the outlier state matches no profile
    rows = np.flatnonzero(cell_clone >= 0)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    cell_precision = 1 / (data.unit_variance * scale**2)

    def sum_block(block: slice) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the block's nodes, their clones, and their [2, 2, nodes, U] sums in the order of `PseudobulkSums`."""
        cells = rows[block]
        depth = get_bin_depth(cells)
        is_observed = ~np.isnan(depth)
        depth[~is_observed] = 0
        cell_copies = total_copies[posterior.genotypes[cells]]
        nodes, first_cells = np.unique(labels[cells], return_index=True)
        weights = ((labels[cells] == nodes[:, None]) * cell_precision[cells]).astype(np.float32)
        sums = []
        for profiles in (None, parameters.tree.profiles[labels[cells]]):
            is_counted = is_observed
            if profiles is not None:
                is_counted = is_observed & windows.expand_to_bins(cell_copies == total_copies[profiles])
            indicator = is_counted.astype(np.float32)
            sums.append([(weights * scale[cells]).dot(depth * indicator), weights.dot(indicator)])
        return nodes, cell_clone[cells[first_cells]], np.array(sums)

    clone_sums = np.zeros((2, cell_clone.max() + 1, bin_count))
    node_sums = np.zeros((2, 2, len(parameters.tree), bin_count), np.float32)
    for nodes, clones, sums in executor.imap_threads(sum_block, get_row_blocks(len(rows), bin_count)):
        node_sums[:, :, nodes] += sums
        for index, clone in enumerate(clones):
            clone_sums[:, clone] += sums[0, :, index]
    # Without background, the depth of a deleted bin is zero only on average.
    whole, matching = np.maximum(node_sums, 0)
    has_matches = matching[1] > CALLING.min_matching_fraction * whole[1]
    return PseudobulkSums(np.maximum(clone_sums, 0), np.where(has_matches, matching, whole))


def _estimate_bias_variance(mean: FloatArray, precision: FloatArray, bins: UsableBins) -> FloatArray:
    """Return the [profiles, U] relative variance of bias: that of adjacent bins' differences, less the cells' noise."""
    pairs = np.flatnonzero(~bins.intervals.is_contig_start[1:])
    left, right = mean[:, pairs], mean[:, pairs + 1]
    differences = (right - left) / np.maximum((left + right) / 2, 1)
    total_variance = estimate_mad_sd(np.pad(differences, ((0, 0), (0, 1))), axis=1) ** 2 / 2
    noise_variance = np.median(1 / (precision * np.maximum(mean, 1) ** 2 + 1e-9), axis=1)
    profile_variance = np.maximum(
        CALLING.bias_tail_factor**2 * (total_variance - noise_variance), MODEL.min_noise_sd**2
    )
    variance = profile_variance[:, None] + np.zeros(mean.shape[1], np.float32)
    if (mappability := bins.tracks.get("map")) is not None:  # the correction of a bin is uncertain by half of its size
        variance += (np.maximum(1 - mappability / np.median(mappability), 0) / 2) ** 2
    return variance
