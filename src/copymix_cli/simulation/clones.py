"""Simulate a tree of clones that evolve from the germline by haplotype-specific gains and losses, and by WGD.

Axes: K clones, M bins. `haplotypes` is the [2, M] copy numbers of one genome, unless another shape is given.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np

from copymix_cli.core.data import IntArray, StrArray
from copymix_cli.core.errors import UsageError
from copymix_cli.simulation.genome import SimulatedGenome
from copymix_cli.simulation.settings import SimulationSettings

NORMAL_CLONE_NAME = "normal"
MAX_COPY_NUMBER = 10
MAX_ATTEMPTS = 2000  # random draws before the settings are reported as infeasible
TRUNK_ALTERED_FRACTION = 0.25  # of the bins
BRANCH_DIFFERENCE_RANGE = (0.3, 0.8)  # the bins that any other branch alters, as a multiple of --difference
CONTIG_EVENT_PROBABILITY, ARM_EVENT_PROBABILITY = 0.15, 0.35  # other events cover a part of a contig
GAIN_PROBABILITY = 0.5
RANDOM_WGD_PROBABILITY = 0.5  # that the tree has a WGD under --doubling random
POST_WGD_GAIN_PROBABILITY = 0.2  # as a doubled genome mostly loses copies
MIN_ODD_STATE_FRACTION = 0.2  # of the bins after a WGD, so that read depth can reveal it
ALLELE_ONLY_ALTERED_FRACTION = 0.15  # of the bins, for a change that only allele counts can reveal


@dataclass
class SimulatedNode:
    """A clone (a leaf, with a name) or an ancestor."""

    name: str = ""
    children: list[SimulatedNode] = field(default_factory=list)
    event_count: int = 0  # on the branch that leads to the node

    def iter_preorder(self) -> Iterator[SimulatedNode]:
        yield self
        for child in self.children:
            yield from child.iter_preorder()

    def get_leaf_names(self) -> list[str]:
        return [node.name for node in self.iter_preorder() if not node.children]

    def to_newick(self) -> str:
        subtrees = f"({','.join(child.to_newick() for child in self.children)})" if self.children else ""
        return f"{subtrees}{self.name}:{self.event_count}"


@dataclass(frozen=True)
class SimulatedClones:
    """The tumour's clones and, last, the normal genome."""

    names: StrArray  # [K]
    haplotypes: IntArray  # [K, 2, M]
    trunk: SimulatedNode  # the tumour's most recent common ancestor

    @property
    def states(self) -> IntArray:
        """The [K, M] total copy numbers."""
        return self.haplotypes.sum(axis=1, dtype=np.int8)

    @property
    def newick(self) -> str:
        """The tree in Newick format, rooted at the normal genome. Branch lengths count events."""
        return f"({self.trunk.to_newick()})diploid;"


def make_clone_names(clone_count: int) -> list[str]:
    """Return the names A to Z, then A2 to Z2, and so on."""
    return [ascii_uppercase[k % 26] + (str(k // 26 + 1) if k >= 26 else "") for k in range(clone_count)]


def draw_clones(genome: SimulatedGenome, settings: SimulationSettings) -> SimulatedClones:
    """Return a random tree, and the genomes that evolve along it."""
    rng = settings.create_rng("clones")
    names = make_clone_names(settings.tumour_clone_count)
    trunk = _draw_topology(names[: settings.clones], rng)
    simulator = _EvolutionSimulator(genome, settings, rng, _draw_wgd_node(trunk, settings.doubling, rng))
    germline = genome.get_germline_haplotypes(settings.sex)
    simulator.evolve_subtree(trunk, germline, TRUNK_ALTERED_FRACTION)
    last_clone = next(node for node in trunk.iter_preorder() if node.name == names[settings.clones - 1])
    if settings.doubling == "even":
        simulator.apply_even_wgd(last_clone)
    if settings.twin:
        simulator.add_twin(last_clone, names[-1])
    haplotypes = np.stack([*(simulator.haplotypes_by_clone[name] for name in names), germline])
    return SimulatedClones(np.array([*names, NORMAL_CLONE_NAME]), haplotypes, trunk)


def _draw_topology(names: list[str], rng: np.random.Generator) -> SimulatedNode:
    """Return a binary tree of `names`, made by joining random pairs of lineages as in the coalescent."""
    lineages = [SimulatedNode(name) for name in names]
    while len(lineages) > 1:
        lineages.append(SimulatedNode(children=[lineages.pop(rng.integers(len(lineages))) for _ in range(2)]))
    return lineages[0]


def _draw_wgd_node(trunk: SimulatedNode, doubling: str, rng: np.random.Generator) -> SimulatedNode | None:
    """Return the node whose branch has a WGD under the option `doubling`, or None."""
    nodes = list(trunk.iter_preorder())
    if doubling == "random":
        return nodes[rng.integers(len(nodes))] if rng.random() < RANDOM_WGD_PROBABILITY else None
    if doubling == "subclone":
        return nodes[rng.integers(1, len(nodes))]
    return trunk if doubling == "trunk" else None


def _compute_differing_fraction(haplotypes: IntArray, other_haplotypes: IntArray) -> float:
    """Return the fraction of bins in which two genomes differ in total copy number."""
    return float(np.mean(haplotypes.sum(axis=0) != other_haplotypes.sum(axis=0)))


@dataclass
class _EvolutionSimulator:
    """Draws the events of each branch. It records their number in the nodes, and each leaf's genome by its name."""

    genome: SimulatedGenome
    settings: SimulationSettings
    rng: np.random.Generator
    wgd_node: SimulatedNode | None
    haplotypes_by_clone: dict[str, IntArray] = field(default_factory=dict)

    def evolve_subtree(self, node: SimulatedNode, parent_haplotypes: IntArray, min_altered_fraction: float) -> None:
        """Draw the branch to `node`, which alters at least `min_altered_fraction` of the bins, and all below it."""
        haplotypes = parent_haplotypes.copy()
        node.event_count = self._apply_events_until(
            haplotypes, lambda: _compute_differing_fraction(haplotypes, parent_haplotypes) >= min_altered_fraction
        )
        if node is self.wgd_node:
            haplotypes[:] = np.minimum(2 * haplotypes, MAX_COPY_NUMBER // 2)
            node.event_count += 1 + self._apply_events_until(
                haplotypes,
                lambda: np.mean(haplotypes.sum(axis=0) % 2) >= MIN_ODD_STATE_FRACTION,
                gain_probability=POST_WGD_GAIN_PROBABILITY,
            )
        if not node.children:
            node.event_count += self._apply_events_until(haplotypes, lambda: self._is_distinct(haplotypes))
            self.haplotypes_by_clone[node.name] = haplotypes
        for child in node.children:
            altered_fraction = self.settings.difference * self.rng.uniform(*BRANCH_DIFFERENCE_RANGE)
            self.evolve_subtree(child, haplotypes, altered_fraction)

    def apply_even_wgd(self, clone: SimulatedNode) -> None:
        """Double the genome of `clone`, then turn some 2|2 into 3|1, so that all its totals stay even."""
        haplotypes = self.haplotypes_by_clone[clone.name]
        regions = self._draw_balanced_regions(haplotypes)
        haplotypes *= 2
        for bin_indices in regions:
            haplotypes[:, bin_indices] += self.rng.permutation(np.array([[1], [-1]], np.int8))
        clone.event_count += 1 + 2 * len(regions)

    def add_twin(self, clone: SimulatedNode, twin_name: str) -> None:
        """Replace the leaf `clone` by the parent of it and a twin, which read depth cannot distinguish from it."""
        haplotypes = self.haplotypes_by_clone[clone.name]
        twin_haplotypes = self.haplotypes_by_clone[twin_name] = haplotypes.copy()
        clone.name, clone.children = "", [SimulatedNode(clone.name), SimulatedNode(twin_name)]
        if self.settings.twin == "double":
            twin_haplotypes *= 2
            clone.children[1].event_count = 1
        elif self.settings.twin == "mirrored":
            for bin_indices in self._draw_balanced_regions(haplotypes):
                haplotypes[0, bin_indices] -= 1
                twin_haplotypes[1, bin_indices] -= 1
                for child in clone.children:
                    child.event_count += 1

    def _is_distinct(self, haplotypes: IntArray) -> bool:
        """Test whether a genome differs from every finished clone in at least `settings.difference` of the bins."""
        return all(
            _compute_differing_fraction(haplotypes, other) >= self.settings.difference
            for other in self.haplotypes_by_clone.values()
        )

    def _apply_events_until(
        self, haplotypes: IntArray, is_done: Callable[[], bool | np.bool_], gain_probability: float = GAIN_PROBABILITY
    ) -> int:
        """Apply random gains and losses to `haplotypes` in place until `is_done()`, and return their number.

        A lost haplotype is never regained, and an event must leave totals between 1 and MAX_COPY_NUMBER.
        """
        event_count = 0
        for _ in range(MAX_ATTEMPTS):
            if is_done():
                return event_count
            span = self.genome.draw_event_span(self.rng, CONTIG_EVENT_PROBABILITY, ARM_EVENT_PROBABILITY)
            haplotype = haplotypes[self.rng.integers(2), span]
            change = np.sign(haplotype) * (1 if self.rng.random() < gain_probability else -1)
            new_totals = (haplotypes[:, span].sum(axis=0) + change)[change != 0]
            if len(new_totals) and new_totals.min() >= 1 and new_totals.max() <= MAX_COPY_NUMBER:
                haplotype += change
                event_count += 1
        raise UsageError(
            f"cannot make {self.settings.clones} clones that differ in {self.settings.difference:.0%} of "
            f"{self.settings.bins} bins; ask for more bins, fewer clones or a smaller --difference"
        )

    def _draw_balanced_regions(self, haplotypes: IntArray) -> list[IntArray]:
        """Return the indices of the allelically balanced bins of random contigs, one array for each contig.

        Contigs are added until the regions cover ALLELE_ONLY_ALTERED_FRACTION of the bins.
        """
        is_balanced = (haplotypes[0] == haplotypes[1]) & (haplotypes[0] > 0)
        min_bin_count = ALLELE_ONLY_ALTERED_FRACTION * len(is_balanced)
        regions: list[IntArray] = []
        for contig in self.rng.permutation(len(self.genome.centromere_bins)):
            start, stop = self.genome.contig_offsets[contig : contig + 2]
            if is_balanced[start:stop].any() and sum(map(len, regions)) < min_bin_count:
                regions.append(start + np.flatnonzero(is_balanced[start:stop]))
        return regions
