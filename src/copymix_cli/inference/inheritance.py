"""The move that gives a branch's change of haplotypes to all its relatives at once. Axes: K nodes, W windows.

With few allele reads, no small node can prove a truncal loss of heterozygosity against its neighbours, which cannot
either. Their pooled reads can.
"""

from dataclasses import replace

import numpy as np

from copymix_cli.core.arrays import find_nonzero_runs
from copymix_cli.core.data import IntArray
from copymix_cli.inference.config import SEARCH
from copymix_cli.model.data import AlleleData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.tree import ROOT, Tree


def lift_haplotype_changes(tree: Tree, alleles: AlleleData, labels: IntArray, parameters: ModelParameters) -> Tree:
    """Return `tree` after moving copy-neutral changes towards the root, wherever the reads of the cells agree.

    A change passes to every node that has inherited the parent's genotype in that window. `labels` are cells' nodes.
    """
    total_copies, profiles = parameters.hmm.genotypes.total_copies, tree.profiles.copy()
    is_member = (labels == np.arange(len(tree))[:, None]).astype(np.float32)
    read_counts = is_member @ alleles.read_count
    a_counts = (read_counts + is_member @ (alleles.read_count * alleles.imbalance.clip(-1, 1))) / 2
    log_a, log_b = np.log1p([parameters.allelic_imbalance, -parameters.allelic_imbalance])
    top_down = np.argsort(tree.is_descendant.sum(axis=0), kind="stable")[1:].tolist()

    parent_profiles = tree.profiles[tree.parent]
    is_copy_neutral = (profiles != parent_profiles) & (total_copies[profiles] == total_copies[parent_profiles])
    is_copy_neutral &= ((tree.parent != ROOT) & ~tree.has_wgd)[:, None]
    origins = _find_origins(tree, profiles, top_down)
    for node, start, stop in zip(
        *find_nonzero_runs(is_copy_neutral, parameters.hmm.contigs.is_contig_start), strict=True
    ):
        windows = slice(start, stop)
        is_inherited = origins[:, windows] == origins[tree.parent[node], windows]
        old, new = profiles[tree.parent[node], windows], profiles[node, windows]
        a_count, read_count = ((counts[:, windows] * is_inherited).sum(axis=0) for counts in (a_counts, read_counts))
        gain = a_count @ (log_a[new] - log_a[old]) + (read_count - a_count) @ (log_b[new] - log_b[old])
        if gain > SEARCH.min_lifted_change_nats:
            profiles[:, windows] = np.where(is_inherited, new, profiles[:, windows])
            origins = _find_origins(tree, profiles, top_down)
    return replace(tree, profiles=profiles)


def _find_origins(tree: Tree, profiles: IntArray, top_down: list[int]) -> IntArray:
    """Return [K, W] the node at which each genotype arose, but never the root for another node."""
    origins = np.repeat(np.arange(len(tree))[:, None], profiles.shape[1], axis=1)
    for node in top_down:
        if (parent := tree.parent[node]) != ROOT and not tree.has_wgd[node]:
            origins[node] = np.where(profiles[node] == profiles[parent], origins[parent], node)
    return origins
