"""Factories of fits that have only the tables that the clone tree reads, and helpers to inspect the tree."""

import numpy as np
import pandas as pd
import pyarrow as pa
from fit_factories import make_uniform_bins

from copymix_cli.core.result import Fit

BINS = make_uniform_bins({"1": 40, "2": 40, "3": 40})


def apply_events(genome, *events):
    """Return `genome`, a scalar or a profile on BINS, after `events`: tuples of (start bin, stop bin, change)."""
    genome = np.array(np.broadcast_to(genome, len(BINS)), float)
    for start, stop, change in events:
        genome[start:stop] += change
    return genome


def make_fit_from_genomes(states, a=None, snvs=None, subclones=None, bins=BINS, names=None, normal="", sex=None):
    """Return a fit whose clones have the totals `states` and the haplotype copy numbers `a`, both [clones, bins].

    Clones are named A, B and so on by default, and those in `normal` are marked as normal. `snvs` is each site's bin
    index and the [clones, sites] probabilities. `subclones` maps each name to (clone, parent, states), followed by `a`
    if the clones have it.
    """
    names = names or list("ABCDEFGHIJKL"[: len(states)])
    intervals = {"chr": bins.contig, "start": bins.start, "end": bins.end}
    unused_columns = dict.fromkeys(["cells", "ploidy", "stability"], 1)
    frames = {
        "bins": intervals | {"mask": pd.array([None] * len(bins), "string")},
        "clones": {"clone": names, "normal": [name in normal for name in names]} | unused_columns,
        "profiles": {"state": np.ravel(states)} | ({} if a is None else {"a": np.ravel(a)}),
    }
    if snvs:
        site_bins, probability = snvs
        bin_indices = np.tile(site_bins, len(names)).astype(int)
        frames["mutations"] = {
            "clone": np.repeat(names, len(site_bins)),
            "chr": bins.contig[bin_indices],
            "pos": bins.start[bin_indices],
            "probability": np.ravel(probability).astype(float),
        }
    if subclones:
        rows = [(name, clone, parent) for name, (clone, parent, *_) in subclones.items()]
        frames["subclones"] = pd.DataFrame(rows, columns=["subclone", "clone", "parent"])
        frames["subclone_segments"] = pd.concat(
            pd.DataFrame({"subclone": name, **intervals, **dict(zip(["state", "a"], profiles, strict=False))})
            for name, (_, _, *profiles) in subclones.items()
        ).dropna(subset="state")
    tables = {name: pa.Table.from_pandas(pd.DataFrame(frame), preserve_index=False) for name, frame in frames.items()}
    return Fit(tables, {"settings": {}, "sex": sex}, np.empty((0, len(bins))), np.empty((0, len(bins))))


def get_nodes_by_clade(tree):
    """Return each clone and ancestor, keyed by the sorted and joined names of its clones, such as "AB"."""
    return {"".join(sorted(node.clone_names)): node for _, node in tree.iter_branches() if not node.is_subclone}


def replay_events(node, genome):
    """Return the [2, bins] haplotypes of each clone and subclone, by applying the subtree of `node` to `genome`.

    Events without a haplotype apply to the first row.
    """
    for is_before_wgd in (True, False):
        for event in (event for event in node.events if event.before_doubling == is_before_wgd):
            is_in_interval = (BINS.contig == event.contig) & (BINS.start >= event.start) & (BINS.end <= event.end)
            is_affected = is_in_interval & (np.arange(2) == (event.haplotype == "b"))[:, None]
            assert (genome[is_affected] > 0).all(), f"{event} changes a bin whose copy number is 0"
            genome = genome + event.change * is_affected
        if is_before_wgd:
            genome = genome * 2**node.wgd_count
    genomes_by_name = {node.name: genome} if node.is_clone or node.is_subclone else {}
    for child in node.children:
        genomes_by_name |= replay_events(child, genome)
    return genomes_by_name
