"""Each cell's phased allele reads, in the form that a fit stores. Axes: N fitted cells, W windows."""

import numpy as np

from copymix_cli.core.arrays import get_row_blocks
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.data import AlleleData


def build_allele_counts(alleles: AlleleData, rows: IntArray, cell_count: int) -> FloatArray:
    """Return the float16 [`cell_count`, W, 2] effective reads of haplotypes A and B; 0 outside the fitted `rows` [N].

    The imbalance is not clipped to [-1, 1], so that sums stay unbiased. One of the two counts can thus be negative.
    """
    counts = np.zeros((cell_count, alleles.read_count.shape[1], 2), np.float16)
    for block in get_row_blocks(*alleles.read_count.shape):
        fractions = (1 + alleles.imbalance[block, :, None] * np.array([1, -1], np.float32)) / 2
        counts[rows[block]] = alleles.read_count[block, :, None] * fractions
    return counts
