"""Build the clone tree of a fit: from its history, or else by parsimony. Axes: K clones, M bins, L loci."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pyarrow.compute as pc

from copymix_cli.core.clone_groups import CloneGroups
from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray
from copymix_cli.core.intervals import find_containing_bins
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout, infer_fit_sex
from copymix_cli.genome.germline import get_germline_copy_number
from copymix_cli.phylogeny.bootstrap import add_clade_support
from copymix_cli.phylogeny.breakpoints import align_breakpoints, correct_switch_errors
from copymix_cli.phylogeny.events import mark_parallel_losses
from copymix_cli.phylogeny.genomes import Genomes
from copymix_cli.phylogeny.haplotype_tracks import HaplotypeTracks
from copymix_cli.phylogeny.projection import NamedNode, project_history
from copymix_cli.phylogeny.reconstruction import Phylogeny
from copymix_cli.phylogeny.snvs import SnvCalls
from copymix_cli.phylogeny.stored_history import has_history, load_history
from copymix_cli.phylogeny.subclones import SubcloneHierarchy
from copymix_cli.phylogeny.tree import ROOT_NAME, Node


def build_clone_tree(fit: Fit, include_subclones: bool = False) -> Node:
    """Return the root of the tree of the patient's clones. With `include_subclones`, it has their subclones too.

    Without subclones a clone has the profile of the majority of its cells, and with them that of its founder cell.
    """
    reserved_names = set(fit.subclones["subclone"])
    clones = CloneGroups(fit.drop_foreign_clones())
    is_called = np.isfinite(clones.get_profile_matrix().sum(axis=0))
    build_nodes = _project_stored_history if has_history(fit) else _infer_parsimony_tree
    nodes = build_nodes(clones, _build_haplotype_tracks(clones, is_called), is_called, include_subclones)
    return mark_parallel_losses(_add_root_and_ancestor_names(nodes, reserved_names))


def _project_stored_history(
    clones: CloneGroups, tracks: HaplotypeTracks, is_called: BoolArray, include_subclones: bool
) -> tuple[Node, ...]:
    """Return the subtrees of the root that connect the nodes of `clones`, or of their founders and subclones."""
    fit, history, names = clones.fit, load_history(clones.fit), clones.names.tolist()

    @cache
    def get_genome(node: int) -> IntArray:
        genome = history.replay_genome(node, 1 + fit.is_phased, len(is_called))[:, is_called].astype(float)
        return tracks.to_locus_copy_number(genome.sum(axis=0)[None], genome[:1])[0].astype(np.int32)

    table = fit.subclones if include_subclones else fit.clones.assign(subclone=names, parent="")
    groups = [NamedNode(*row) for row in table[["subclone", "node", "parent"]].fillna("").itertuples(index=False)]
    clone_nodes = [group.node for group in groups if not group.parent]
    clone_genomes = np.array([get_genome(node) for node in clone_nodes])
    wgd_counts = np.array([history.has_wgd[history.get_path(node)].sum() for node in clone_nodes])
    snvs = None
    if "mutations" in fit.tables:
        snvs = _get_snv_calls(fit, tracks.bins).mask_deleted_sites(clone_genomes, tracks)
    nodes = project_history(history, groups, tracks, get_genome, has_snvs=snvs is not None)
    nodes = _add_snv_counts(nodes, snvs, names) if snvs else nodes
    genomes = Genomes(tracks.loci, clone_genomes, get_genome(0), tracks.amplification_threshold, wgd_counts)
    return add_clade_support(nodes, names, genomes, snvs)


def _add_snv_counts(nodes: tuple[Node, ...], snvs: SnvCalls, clone_names: list[str]) -> tuple[Node, ...]:
    """Return the subtrees `nodes` with each SNV counted on one branch that leads to a clone.

    An ancestor that then has nothing on its branch is removed.
    """
    branches = [node for root in nodes for node in root.iter_preorder() if node.clone_names][::-1]
    is_member = np.array([np.isin(clone_names, node.clone_names) for node in branches])
    counts = dict(zip(map(id, branches), snvs.count_per_branch(is_member).tolist(), strict=True))

    def add_counts(siblings: tuple[Node, ...]) -> Iterator[Node]:
        for sibling in siblings:
            node = replace(sibling, snv_count=counts.get(id(sibling)), children=tuple(add_counts(sibling.children)))
            is_empty_ancestor = node.is_ancestor and not (node.events or node.wgd_count or node.snv_count)
            yield from node.children if is_empty_ancestor else [node]

    return tuple(add_counts(nodes))


def _infer_parsimony_tree(
    clones: CloneGroups, tracks: HaplotypeTracks, is_called: BoolArray, include_subclones: bool
) -> tuple[Node, ...]:
    """Return the subtrees of the root for a fit without a history. Subclones hang within their clone."""
    fit, names = clones.fit, clones.names.tolist()
    calls = _get_locus_calls(clones, tracks, is_called).astype(np.int32)
    source_indices = align_breakpoints(calls, tracks.loci.is_track_start)
    copy_number = np.take_along_axis(calls, source_indices, axis=1)
    genomes = Genomes(
        tracks.loci,
        copy_number,
        tracks.germline_copy_number,
        tracks.amplification_threshold,
        tracks.estimate_max_wgd_counts(copy_number),
    )
    snvs = None
    if "mutations" in fit.tables:
        snvs = _get_snv_calls(fit, tracks.bins).mask_deleted_sites(copy_number, tracks)
    phylogeny = Phylogeny.from_genomes(names, genomes, snvs)
    nodes = phylogeny.build_nodes()
    if include_subclones:
        hierarchy = _build_subclone_hierarchy(clones, is_called, tracks, calls, source_indices)
        nodes = _map_leaves(
            nodes, lambda clone: hierarchy.attach_subclones(clone, phylogeny.get_clone_branch(names.index(clone.name)))
        )
    return nodes


def _get_profiles(groups: CloneGroups, is_called: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return the [groups, called bins] total copy numbers and those of haplotype a; NaN where unknown."""
    total = groups.get_profile_matrix()[:, is_called]
    if "a" not in groups.fit.profiles:
        return total, np.full_like(total, np.nan)
    return total, groups.get_profile_matrix("a")[:, is_called]


def _get_locus_calls(groups: CloneGroups, tracks: HaplotypeTracks, is_called: BoolArray) -> FloatArray:
    """Return the [groups, L] copy numbers, after correcting switch errors."""
    total, haplotype_a = _get_profiles(groups, is_called)
    return tracks.to_locus_copy_number(total, correct_switch_errors(haplotype_a, total, tracks.bins.is_contig_start))


def _build_haplotype_tracks(clones: CloneGroups, is_called: BoolArray) -> HaplotypeTracks:
    """Return the tracks of the called bins. A contig is phased if it is diploid and all its haplotypes are called."""
    fit = clones.fit
    _, haplotype_a = _get_profiles(clones, is_called)
    layout = get_fit_layout(fit)
    is_male = infer_fit_sex(fit, layout) == "male"
    bins, layout = fit.bin_intervals[is_called], layout[is_called]
    germline_total = get_germline_copy_number(layout, is_male).sum(axis=1)
    has_haplotypes = np.isfinite(haplotype_a).all(axis=0) & (germline_total == 2)
    is_contig_phased = np.logical_and.reduceat(has_haplotypes, bins.contigs.start_indices)
    return HaplotypeTracks(bins, is_contig_phased[bins.contigs.contig_indices], layout.is_autosomal, germline_total)


def _get_snv_calls(fit: Fit, bins: Bins) -> SnvCalls:
    """Return the calls of `fit.clones` from the `mutations` table, which may also list filtered-out clones."""
    table = fit.tables["mutations"]
    listed_clones = pc.unique(table["clone"]).to_pylist()
    if not listed_clones:
        return SnvCalls(np.empty((len(fit.clones), 0), np.float32), np.empty(0, int), np.empty(0, int))
    probability = table["probability"].to_numpy().reshape(len(listed_clones), -1)
    sites = table.slice(0, probability.shape[1])
    contig, position = np.array(sites["chr"].to_pylist(), str), sites["pos"].to_numpy().astype(int)
    rows = [listed_clones.index(clone) for clone in fit.clones["clone"]]
    contig_indices = np.unique(contig, return_inverse=True)[1]
    return SnvCalls(probability[rows].astype(np.float32), contig_indices, find_containing_bins(bins, contig, position))


def _build_subclone_hierarchy(
    clones: CloneGroups, is_called: BoolArray, tracks: HaplotypeTracks, clone_calls: IntArray, source_indices: IntArray
) -> SubcloneHierarchy:
    """Return the genomes and the nesting of the subclones of `clones`.

    A subclone's missing calls are filled from `clone_calls` [K, L]. Its breakpoints are aligned with the same
    `source_indices` [K, L] as its clone's.
    """
    groups = CloneGroups(clones.fit, includes_subclones=True)
    is_selected = clones.find_group_indices(groups.table["clone"]) >= 0
    table = groups.table[is_selected]
    calls = _get_locus_calls(groups, tracks, is_called)[is_selected]
    clone_indices = clones.find_group_indices(table["clone"])
    filled_calls = np.where(np.isnan(calls), clone_calls[clone_indices], calls).astype(np.int32)
    copy_number = np.take_along_axis(filled_calls, source_indices[clone_indices], axis=1)
    names = table["subclone"].tolist()
    genomes = dict(zip(names, copy_number, strict=True))
    max_wgd_counts = dict(zip(names, tracks.estimate_max_wgd_counts(copy_number).tolist(), strict=True))
    children_by_name: dict[str, list[str]] = {}
    for name, parent in table[["subclone", "parent"]].dropna().itertuples(index=False):
        children_by_name.setdefault(parent, []).append(name)
    return SubcloneHierarchy(tracks, genomes, max_wgd_counts, children_by_name)


def _map_leaves(nodes: tuple[Node, ...], transform: Callable[[Node], Node]) -> tuple[Node, ...]:
    """Return the subtrees `nodes` with `transform` applied to each leaf."""
    return tuple(
        replace(node, children=_map_leaves(node.children, transform)) if node.children else transform(node)
        for node in nodes
    )


def _add_root_and_ancestor_names(nodes: tuple[Node, ...], reserved_names: set[str]) -> Node:
    """Return a root above `nodes`, with the ancestors named A1, A2, ... in preorder.

    `reserved_names` are skipped, because a user may have given any name to a clone.
    """

    def skip_reserved(names: Iterator[str]) -> Iterator[str]:
        return (name for name in names if name not in reserved_names)

    def name_subtree(node: Node) -> Node:
        name = node.name or next(ancestor_names)
        return replace(node, name=name, children=tuple(map(name_subtree, node.children)))

    ancestor_names = skip_reserved(f"A{number}" for number in count(1))
    root_name = next(skip_reserved(ROOT_NAME + "-root" * repeat_count for repeat_count in count()))
    return name_subtree(Node(root_name, nodes, is_ancestor=True))
