"""Reconstruct the genome at each node of a tree, and the events on each branch. Axes: K clones, L loci."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.data import ContigIndex, IntArray
from copymix_cli.phylogeny.ancestors import SubtreeCostFunction, infer_ancestral_genome
from copymix_cli.phylogeny.events import infer_events
from copymix_cli.phylogeny.genomes import Genomes
from copymix_cli.phylogeny.haplotype_tracks import Loci
from copymix_cli.phylogeny.parsimony import CharacterMatrix, Clade
from copymix_cli.phylogeny.tree import CopyNumberEvent


@dataclass(frozen=True)
class Branch:
    """The genome at the start of a branch, and the WGDs and events on it."""

    parent_genome: IntArray  # [L]
    parent_wgd_count: int  # between the root and the parent
    wgd_count: int  # on the branch
    events: tuple[CopyNumberEvent, ...]


def reconstruct_branches(genomes: Genomes, tree: Clade) -> dict[int, Branch]:
    """Return the branch that leads to each clade of `tree`, keyed by the clade's leaf bitmask."""
    leaves = sorted(tree.get_leaves(), key=lambda leaf: leaf.clone_index)
    reconstructor = _AncestorReconstructor(genomes, np.array([leaf.wgd_count for leaf in leaves]))
    branches = {}
    stack = [(reconstructor.characters.rebuild_clade(tree), genomes.root_copy_number, 0)]
    while stack:
        clade, parent_genome, parent_wgd_count = stack.pop()
        genome, events = reconstructor.reconstruct_branch(clade, parent_genome, parent_wgd_count)
        branch_wgd_count = clade.wgd_count - parent_wgd_count
        branches[clade.leaf_bitmask] = Branch(parent_genome, parent_wgd_count, branch_wgd_count, events)
        stack += [(child, genome, clade.wgd_count) for child in clade.children]
    return branches


def infer_branch_events(
    parent: IntArray, child: IntArray, wgd_count: int, amplification_threshold: IntArray, loci: Loci
) -> tuple[CopyNumberEvent, ...]:
    """Return the fewest events, before and after `wgd_count` WGDs, that turn the genome `parent` [L] into `child`."""
    if not wgd_count:
        return tuple(infer_events(parent, child, amplification_threshold, loci, is_before_wgd=False))
    genomes, _ = Genomes(
        loci, child[None], parent, amplification_threshold, np.array([wgd_count])
    ).compress_to_segments()
    leaf = genomes.encode_characters(genomes.copy_number).create_leaf(0, wgd_count)
    return reconstruct_branches(genomes, leaf)[leaf.leaf_bitmask].events


@dataclass(frozen=True)
class _AncestorReconstructor:
    """Infers ancestors by parsimony up to a cap. Above the cap, an ancestor has the minimum of its descendants."""

    genomes: Genomes
    wgd_counts: IntArray  # [K] between the root and each clone

    @cached_property
    def cap(self) -> IntArray:
        """The [L] cap before any WGD: the amplification threshold, unless only some clones are amplified.

        There it is the maximum of the other clones, so that no ancestor gains part of the amplicon for them to lose.
        """
        genomes = self.genomes
        pre_wgd_copy_number = -(-genomes.copy_number >> self.wgd_counts[:, None])  # rounded up
        is_amplified = pre_wgd_copy_number > genomes.amplification_threshold
        is_subclonal_amplicon = is_amplified.any(axis=0) & ~is_amplified.all(axis=0)
        unamplified = np.where(is_amplified, np.maximum(genomes.root_copy_number, 1), pre_wgd_copy_number)
        return np.where(is_subclonal_amplicon, unamplified.max(axis=0), genomes.amplification_threshold)

    @cached_property
    def capped_copy_number(self) -> IntArray:
        return np.minimum(self.genomes.copy_number, self.cap << self.wgd_counts[:, None])

    @cached_property
    def excess_copy_number(self) -> IntArray:
        return self.genomes.copy_number - self.capped_copy_number

    @cached_property
    def characters(self) -> CharacterMatrix:
        return self.genomes.encode_characters(self.capped_copy_number)

    @cached_property
    def tracks(self) -> ContigIndex:
        return ContigIndex(self.genomes.loci.is_track_start)

    def reconstruct_branch(
        self, clade: Clade, parent_genome: IntArray, parent_wgd_count: int
    ) -> tuple[IntArray, tuple[CopyNumberEvent, ...]]:
        """Return the [L] genome at the end of the branch to `clade`, and the events on that branch."""
        threshold, loci = self.genomes.amplification_threshold, self.genomes.loci
        genome, events = parent_genome, []
        for wgd_count in range(parent_wgd_count, clade.wgd_count):
            interval = self.characters.get_farris_interval(clade, wgd_count + 1)
            pre_wgd_genome = self._infer_ancestor(clade, genome, wgd_count, interval.compute_cost_before_wgd)
            events += infer_events(genome, pre_wgd_genome, threshold << wgd_count, loci, is_before_wgd=True)
            genome = 2 * pre_wgd_genome
        if clade.children:
            left, right = (self.characters.get_farris_interval(child, clade.wgd_count) for child in clade.children)
            end_genome = self._infer_ancestor(
                clade, genome, clade.wgd_count, lambda jumps: left.compute_cost(jumps) + right.compute_cost(jumps)
            )
        else:
            end_genome = self.genomes.copy_number[clade.clone_index]
        events += infer_events(genome, end_genome, threshold << clade.wgd_count, loci, is_before_wgd=False)
        return end_genome, tuple(events)

    def _infer_ancestor(
        self, clade: Clade, parent_genome: IntArray, wgd_count: int, compute_subtree_cost: SubtreeCostFunction
    ) -> IntArray:
        """Return the [L] genome of the ancestor of `clade` that follows `parent_genome` and has `wgd_count` WGDs."""
        clones = [leaf.clone_index for leaf in clade.get_leaves()]
        later_wgd_counts = self.wgd_counts[clones, None] - wgd_count
        shared_excess = (self.excess_copy_number[clones] >> later_wgd_counts).min(axis=0)
        capped_parent = np.minimum(parent_genome, self.cap << wgd_count)
        descendants = self.capped_copy_number[clones]
        return infer_ancestral_genome(capped_parent, descendants, compute_subtree_cost, self.tracks) + shared_excess
