"""Where the allele reads determine a profile's haplotypes. Elsewhere they are only the prior's, and are not reported.

Axes: N cells, R profiles, C clones, S subclones, K nodes, W windows.
"""

import numpy as np

from copymix_cli.calling.config import CALLING
from copymix_cli.core.arrays import find_equal_runs, find_indices
from copymix_cli.core.data import BoolArray, ContigIndex, IntArray
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.model.data import WindowData
from copymix_cli.model.tree import ROOT, Tree


def fill_coverage_gaps(has_reads: BoolArray, contigs: ContigIndex) -> BoolArray:
    """Return `has_reads` [R, W], with its short gaps set to true unless they are a whole contig."""
    rows, starts, stops = find_equal_runs(has_reads, contigs.is_contig_start)
    lengths = stops - starts
    is_short = lengths < np.minimum(
        CALLING.min_allele_gap_window_count, contigs.lengths[contigs.contig_indices[starts]]
    )
    return np.repeat(has_reads[rows, starts] | is_short, lengths).reshape(has_reads.shape)


def find_known_haplotypes(
    data: WindowData,
    labels: IntArray,
    cell_clone: IntArray,
    tree: Tree,
    source_nodes: IntArray,
    clones: Clones,
    is_foreign_clone: BoolArray,
) -> tuple[BoolArray, BoolArray]:
    """Return the [C, W] and [S, W] masks of windows in which the haplotypes of each clone and subclone are known.

    `labels` [N] are the cells' nodes, and `cell_clone` [N] is -1 for a cell that is not assigned. `source_nodes` maps
    the nodes of the history to `tree`. A subclone without reads has the haplotypes of its parent wherever it has its
    parent's genotype. A clone that `is_foreign_clone` [C] has no relatives.
    """
    is_covered = np.zeros((len(clones.subclones), len(data.exposure)), bool)
    is_clone = np.array([not subclone.parent for subclone in clones.subclones])
    if data.alleles is None:
        return is_covered[is_clone], is_covered
    has_reads = data.alleles.read_count > 0
    for index, subclone in enumerate(clones.subclones):
        is_covered[index] = has_reads[subclone.has_node[labels] & (cell_clone >= 0)].any(axis=0)
    is_known = fill_coverage_gaps(is_covered, data.contigs)
    nodes = source_nodes[[subclone.mrca for subclone in clones.subclones]]
    relatives = np.flatnonzero(is_clone)[~is_foreign_clone]
    is_known[relatives] = _extend_to_relatives(is_known[relatives], nodes[relatives], tree)
    parents = find_indices(clones.subclone_names, [subclone.parent for subclone in clones.subclones])
    for index, parent in zip(np.flatnonzero(~is_clone).tolist(), parents[~is_clone].tolist(), strict=True):
        is_known[index] |= is_known[parent] & (tree.profiles[nodes[index]] == tree.profiles[nodes[parent]])
    return is_known[is_clone], is_known


def _extend_to_relatives(is_covered: BoolArray, nodes: IntArray, tree: Tree) -> BoolArray:
    """Return `is_covered` [C, W], also true where a covered clone shows the genotype of another. `nodes` is [C].

    It does so if both inherit the genotype from their common ancestor. An unaltered genotype is shown only by a
    descendant, since a copy-neutral loss on any other branch would leave no trace in the depth.
    """
    is_known, node_depth = is_covered.copy(), tree.is_descendant.sum(axis=0)
    for clone, node in enumerate(nodes):
        ancestors = (tree.is_descendant[:, nodes].T * tree.is_descendant[:, node] * node_depth).argmax(axis=1)
        profile = tree.profiles[node]
        is_inherited = (tree.profiles[nodes] == profile) & (tree.profiles[ancestors] == profile)
        is_shown = (profile != tree.profiles[ROOT]) | (ancestors == node)[:, None]
        is_known[clone] |= (is_covered & is_inherited & is_shown).any(axis=0)
    return is_known
