"""A rooted tree of clones, with the events on each branch."""

from collections.abc import Iterator
from dataclasses import dataclass

ROOT_NAME = "diploid"


@dataclass(frozen=True)
class CopyNumberEvent:
    """A gain or loss of one interval, 1-based and inclusive."""

    contig: str
    start: int
    end: int
    change: int  # copies gained; negative for a loss
    before_doubling: bool  # a WGD follows on the same branch
    haplotype: str | None = None  # "a" or "b"; None on an unphased contig
    parallel: bool = False  # a loss that overlaps a loss of the other haplotype in another lineage
    amplicon_copy_count: int = 0  # the copies of `change` that lie in an amplicon, and add nothing to the branch length

    @property
    def event_type(self) -> str:
        return "gain" if self.change > 0 else "loss"


@dataclass(frozen=True)
class Node:
    """An ancestor, a clone or a subclone, with the branch that leads to it. Only subclones descend from a clone."""

    name: str
    children: tuple[Node, ...] = ()
    events: tuple[CopyNumberEvent, ...] = ()
    wgd_count: int = 0  # on the branch
    support: float | None = None  # of the clade, 0 to 1; only for ancestors below the trunk
    wgd_support: float | None = None  # of the WGD on this branch, 0 to 1; None without a WGD
    snv_count: int | None = None  # that arose on the branch; None for a subclone, and in a fit without SNVs
    is_subclone: bool = False
    is_ancestor: bool = False  # the root, or an inferred genome that no clone or subclone names

    @property
    def is_clone(self) -> bool:
        return not (self.is_subclone or self.is_ancestor)

    @property
    def gain_count(self) -> int:
        return sum(max(event.change - event.amplicon_copy_count, 0) for event in self.events)

    @property
    def loss_count(self) -> int:
        return sum(max(-event.change - event.amplicon_copy_count, 0) for event in self.events)

    @property
    def branch_length(self) -> int:
        """The number of events on the branch: one for each copy gained or lost, each amplification and each WGD."""
        return self.wgd_count + self.gain_count + self.loss_count

    def iter_preorder(self) -> Iterator[Node]:
        """Yield this node and all its descendants, parents first."""
        yield self
        for child in self.children:
            yield from child.iter_preorder()

    def iter_branches(self) -> Iterator[tuple[Node, Node]]:
        """Yield (parent, child) for every branch below this node, in preorder."""
        for child in self.children:
            yield self, child
            yield from child.iter_branches()

    @property
    def clone_names(self) -> list[str]:
        """The names of the clones in this subtree, in preorder."""
        return [node.name for node in self.iter_preorder() if node.is_clone]

    @property
    def group_names(self) -> list[str]:
        """The names of the clones and subclones in this subtree, in preorder."""
        return [node.name for node in self.iter_preorder() if not node.is_ancestor]
