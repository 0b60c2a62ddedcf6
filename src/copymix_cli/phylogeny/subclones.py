"""Attach subclones below their clone, with the parents that the fit gave them. Axes: L loci."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.phylogeny.branches import Branch, infer_branch_events
from copymix_cli.phylogeny.events import infer_events
from copymix_cli.phylogeny.genomes import Genomes
from copymix_cli.phylogeny.haplotype_tracks import HaplotypeTracks
from copymix_cli.phylogeny.reconstruction import Phylogeny
from copymix_cli.phylogeny.tree import Node


@dataclass(frozen=True)
class SubcloneHierarchy:
    """The genomes and the nesting of a fit's clones and subclones, by name."""

    haplotype_tracks: HaplotypeTracks
    genomes: Mapping[str, IntArray]  # [L] of each subclone, and of each clone's founder cell
    max_wgd_counts: Mapping[str, int]
    children_by_name: Mapping[str, Sequence[str]]  # has no entry for a leaf

    def attach_subclones(self, clone: Node, branch: Branch) -> Node:
        """Return `clone` with its subclones as descendants, and with `branch` recomputed to end at its founder cell."""
        if clone.name not in self.children_by_name:
            return clone
        founder = self._get_branch_genomes(clone.name, branch.parent_genome, branch.parent_wgd_count)
        wgd_count = min(branch.wgd_count, int(founder.max_wgd_counts[0]))
        events = infer_branch_events(
            branch.parent_genome, founder.copy_number[0], wgd_count, founder.amplification_threshold, founder.loci
        )
        wgd_support = clone.wgd_support if wgd_count else None
        clone = replace(clone, events=events, wgd_count=wgd_count, wgd_support=wgd_support)
        return self._add_descendants(clone, branch.parent_genome, branch.parent_wgd_count)

    def _add_descendants(self, node: Node, parent_genome: IntArray, parent_wgd_count: int) -> Node:
        """Return `node` with all the subclones below it."""
        genome = self.haplotype_tracks.enforce_irreversible_loss(parent_genome, self.genomes[node.name])
        wgd_count = parent_wgd_count + node.wgd_count
        children = [
            self._add_descendants(self._build_subclone_node(name, genome, wgd_count), genome, wgd_count)
            for name in self.children_by_name.get(node.name, ())
        ]
        return replace(node, children=tuple(children))

    def _build_subclone_node(self, name: str, parent_genome: IntArray, parent_wgd_count: int) -> Node:
        """Return the childless node of subclone `name`, with the events and any WGD since its parent."""
        genomes = self._get_branch_genomes(name, parent_genome, parent_wgd_count)
        if genomes.max_wgd_counts[0]:
            return replace(Phylogeny.from_genomes([name], genomes).build_nodes()[0], is_subclone=True)
        events = infer_events(
            parent_genome, genomes.copy_number[0], genomes.amplification_threshold, genomes.loci, is_before_wgd=False
        )
        return Node(name, events=tuple(events), is_subclone=True)

    def _get_branch_genomes(self, name: str, parent_genome: IntArray, parent_wgd_count: int) -> Genomes:
        """Return `Genomes` whose only leaf is the clone or subclone `name`, and whose root is `parent_genome`."""
        tracks = self.haplotype_tracks
        genome = tracks.enforce_irreversible_loss(parent_genome, self.genomes[name])
        threshold = tracks.amplification_threshold << parent_wgd_count
        max_new_wgd_count = max(self.max_wgd_counts[name] - parent_wgd_count, 0)
        return Genomes(tracks.loci, genome[None], parent_genome, threshold, np.array([max_new_wgd_count]))
