"""Application of a published GC correction to every cell of a cohort. Axes: N cells, M bins."""

from dataclasses import dataclass

import numpy as np

from copymix_cli.core.arrays import split_into_blocks
from copymix_cli.core.data import Bins, Cohort, FloatArray, IntArray
from copymix_cli.preprocess.published import hmmcopy, modal
from copymix_cli.runtime.executor import Executor

CELLS_PER_TASK = {"hmmcopy": 16, "modal": 2}  # fewer for the slower method, so that tasks take similar times


@dataclass(frozen=True)
class _SharedInputs:
    """The data that the executor sends to each process once."""

    method: str  # "hmmcopy" or "modal"
    reads: FloatArray  # [N, M]
    relative_width: FloatArray  # [M] relative to a full bin
    gc: FloatArray  # [M]
    mappability: FloatArray  # [M] all NaN if there is no track
    gc_order: IntArray  # the bins of known GC, sorted by it
    mappability_order: IntArray  # the bins of known mappability, sorted by it


def estimate_published_bias(cohort: Cohort, method: str, executor: Executor) -> tuple[FloatArray, FloatArray]:
    """Return the [N, M] expected reads given GC, and given both GC and mappability.

    They are NaN where `method`, "hmmcopy" or "modal", gives no positive value.
    """
    gc, mappability = cohort.tracks["gc"], cohort.tracks.get("map", np.full(len(cohort.bins), np.nan))
    width = _compute_relative_width(cohort.bins)
    inputs = _SharedInputs(
        method, cohort.reads, width, gc, mappability, _argsort_known(gc), _argsort_known(mappability)
    )
    blocks = split_into_blocks(len(cohort.cells), CELLS_PER_TASK[method])
    biases = np.empty((2, *cohort.reads.shape), np.float32)
    block_results = executor.map_processes(_estimate_block_bias, inputs, blocks, "Correcting cells")
    for block, block_biases in zip(blocks, block_results, strict=True):
        biases[:, block] = block_biases
    return biases[0], biases[1]


def _estimate_block_bias(inputs: _SharedInputs, block: slice) -> FloatArray:
    """Return the [2, n, M] biases of the n cells in `block`, fitted to their reads per full bin."""
    width = inputs.relative_width
    biases = [_estimate_cell_bias(inputs, reads / width) * width for reads in inputs.reads[block]]
    return np.stack(biases, axis=1, dtype=np.float32)


def _estimate_cell_bias(inputs: _SharedInputs, reads: FloatArray) -> FloatArray:
    """Return one cell's [2, M] expected `reads` given GC, and given both GC and mappability."""
    gc_bias, mappability_bias = np.full((2, len(reads)), np.nan)
    order = inputs.gc_order
    if inputs.method == "modal":
        gc_bias[order] = modal.fit_modal_curve(reads[order], inputs.gc[order])
    else:
        gc_bias[order] = hmmcopy.fit_gc_curve(reads[order], inputs.gc[order], inputs.mappability[order])
    gc_bias[gc_bias <= 0] = np.nan
    order = inputs.mappability_order
    if inputs.method == "modal" or not len(order):
        return np.stack([gc_bias, gc_bias])
    mappability_bias[order] = hmmcopy.fit_mappability_curve((reads / gc_bias)[order], inputs.mappability[order])
    mappability_bias[mappability_bias <= 0] = np.nan
    return np.stack([gc_bias, gc_bias * mappability_bias])


def _argsort_known(track: FloatArray) -> IntArray:
    """Return the indices that sort `track` [M], without those of NaN."""
    return np.argsort(track, kind="stable")[: np.isfinite(track).sum()]


def _compute_relative_width(bins: Bins) -> FloatArray:
    """Return each bin's [M] width relative to a full bin, so that a contig's short last bin is not a deletion.

    It is 1 for variable-width bins, which were cut to equal yield.
    """
    is_contig_end = np.roll(bins.is_contig_start, -1)
    full_widths = bins.width[~is_contig_end]
    has_fixed_width = len(full_widths) > 0 and np.ptp(full_widths) == 0
    return bins.width / full_widths[0] if has_fixed_width else np.ones(len(bins))
