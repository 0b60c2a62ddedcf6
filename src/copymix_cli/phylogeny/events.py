"""Decompose the difference of two genomes into gains and losses, and detect parallel losses. Axes: L loci."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.core.shared_segments import find_true_runs
from copymix_cli.phylogeny.haplotype_tracks import Loci
from copymix_cli.phylogeny.tree import CopyNumberEvent, Node

MIN_PARALLEL_LOSS_OVERLAP_FRACTION = 0.5  # of the shorter loss; a smaller overlap may be a misplaced breakpoint


def infer_events(
    parent: IntArray, child: IntArray, amplification_threshold: IntArray, loci: Loci, is_before_wgd: bool
) -> list[CopyNumberEvent]:
    """Return the fewest gains and losses of intervals that turn `parent` [L] into `child` [L], in genome order.

    An event that crosses `amplification_threshold` [L] adds one to the branch length; one wholly above it adds nothing.
    """
    change = child - parent
    distance_to_threshold = amplification_threshold - np.minimum(parent, child)
    # Both are keyed by the first locus, the last locus and the sign of an event.
    copy_counts: Counter[tuple[int, int, int]] = Counter()
    unamplified_counts: Counter[tuple[int, int, int]] = Counter()
    for sign in (1, -1):
        magnitude = sign * change
        for lower, upper in pairwise([0, *np.unique(magnitude[magnitude > 0]).tolist()]):
            for first, last in zip(*find_true_runs(magnitude >= upper, loci.is_track_start), strict=True):
                unamplified_upper = min(int(distance_to_threshold[first : last + 1].max()), upper)
                copy_counts[first, last, sign] += upper - lower
                unamplified_counts[first, last, sign] += max(unamplified_upper - lower, 0)
    events = []
    for first, last, sign in sorted(copy_counts, key=lambda key: (loci.bin_indices[key[0]], key)):
        copy_count, unamplified_count = copy_counts[first, last, sign], unamplified_counts[first, last, sign]
        interval = str(loci.intervals.contig[first]), int(loci.intervals.start[first]), int(loci.intervals.end[last])
        amplicon_count = 0 if unamplified_count == copy_count else copy_count - min(unamplified_count, 1)
        haplotype = str(loci.haplotype[first]) or None
        events.append(
            CopyNumberEvent(*interval, sign * copy_count, is_before_wgd, haplotype, amplicon_copy_count=amplicon_count)
        )
    return events


def mark_parallel_losses(root: Node) -> Node:
    """Return the tree with `parallel` set on overlapping losses of opposite haplotypes in different lineages."""
    losses_by_contig: dict[str, list[tuple[str, CopyNumberEvent]]] = defaultdict(list)
    # A node's subtree is the inclusive range from its preorder index to that of its last descendant.
    preorder_index = {node.name: index for index, node in enumerate(root.iter_preorder())}
    last_descendant_index: dict[str, int] = {}
    for node in reversed(list(root.iter_preorder())):
        last_descendant_index[node.name] = (
            last_descendant_index[node.children[-1].name] if node.children else preorder_index[node.name]
        )
        for event in node.events:
            if event.haplotype and event.change + event.amplicon_copy_count < 0:
                losses_by_contig[event.contig].append((node.name, event))

    parallel_losses = set()
    for losses in losses_by_contig.values():
        rows = [
            (event.start, event.end + 1, event.haplotype == "a", preorder_index[name], last_descendant_index[name])
            for name, event in losses
        ]
        start, stop, is_haplotype_a, subtree_first, subtree_last = np.transpose(rows)
        overlap = np.minimum.outer(stop, stop) - np.maximum.outer(start, start)
        is_overlapping = overlap > MIN_PARALLEL_LOSS_OVERLAP_FRACTION * np.minimum.outer(stop - start, stop - start)
        is_other_lineage = (subtree_last[:, None] < subtree_first) | (subtree_first[:, None] > subtree_last)
        is_parallel = is_overlapping & is_other_lineage & (is_haplotype_a[:, None] != is_haplotype_a)
        parallel_losses |= {losses[index] for index in np.flatnonzero(is_parallel.any(axis=1))}

    def mark_subtree(node: Node) -> Node:
        events = (
            replace(event, parallel=True) if (node.name, event) in parallel_losses else event for event in node.events
        )
        return replace(node, events=tuple(events), children=tuple(map(mark_subtree, node.children)))

    return mark_subtree(root)
