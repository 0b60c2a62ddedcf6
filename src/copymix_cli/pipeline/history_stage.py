"""The stages of a fit that turn its tree into one history. Axes: N fitted cells, K fitted nodes, V nodes, C clones."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.calling.allele_coverage import find_known_haplotypes
from copymix_cli.calling.clone_profiles import CloneProfiles, SubcloneProfiles, call_clone_profiles
from copymix_cli.calling.history_fragments import HistoryFragment, assemble_history
from copymix_cli.calling.named_nodes import name_nodes
from copymix_cli.calling.node_profiles import NodeProfiles, call_node_profiles
from copymix_cli.calling.pseudobulk import PseudobulkSums
from copymix_cli.core.arrays import compute_logistic
from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.inference.pruning import compute_node_evidence
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.event_prior import INTERIOR
from copymix_cli.model.tree import compute_wgd_log_odds
from copymix_cli.phylogeny.history import History
from copymix_cli.phylogeny.reversals import resolve_reversals
from copymix_cli.pipeline.clone_definition import CloneAssignment
from copymix_cli.preprocess.usable_bins import UsableBins


@dataclass(frozen=True)
class CalledTree:
    """The fitted tree in bins, with the clones and subclones that name its nodes."""

    nodes: NodeProfiles
    node_evidence: FloatArray  # [V] nats
    clones: Clones
    profiles: CloneProfiles
    subclone_profiles: SubcloneProfiles


def call_tree(
    data: WindowData, assignment: CloneAssignment, sums: PseudobulkSums, bins: UsableBins, germline: IntArray
) -> CalledTree:
    """Return the genome of every node, clone and subclone, from the pooled cells `sums` and the `germline` [U, 2]."""
    parameters, posterior, cell_clone = assignment.parameters, assignment.posterior, assignment.cell_clone
    max_copy_number, assigned = parameters.hmm.genotypes.max_copy_number, np.flatnonzero(cell_clone >= 0)
    nodes = call_node_profiles(sums.matching_node, bins, parameters, germline)
    evidence = compute_node_evidence(parameters, replace(posterior.select_cells(assigned), constraint_penalty=None))
    sizes = np.bincount(posterior.labels[assigned], minlength=len(parameters.tree))
    clones = name_nodes(assignment.clones, nodes, sizes, evidence, assignment.mutation_probability, max_copy_number)
    known_haplotypes = find_known_haplotypes(
        data, posterior.labels, cell_clone, parameters.tree, nodes.source_nodes, clones, assignment.is_foreign_clone
    )
    profiles = call_clone_profiles(sums, bins, nodes, clones, max_copy_number, *known_haplotypes)
    return CalledTree(nodes, evidence[nodes.source_nodes], clones, *profiles)


def compute_wgd_probabilities(
    assignment: CloneAssignment, nodes: NodeProfiles, ploidy_probability: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the [V] probability of a WGD on each node's branch, and that of each node's count of WGDs.

    Both are the odds of the event prior, times the `ploidy_probability` [C] that the clones are not doubled or halved.
    """
    parameters, cell_clone = assignment.parameters, assignment.cell_clone
    log_odds = np.full(len(nodes), -np.inf)
    log_odds[1 : len(parameters.tree)] = compute_wgd_log_odds(parameters.tree, parameters.hmm)[1:]
    cell_nodes = nodes.cell_nodes[assignment.posterior.labels[cell_clone >= 0]]
    probability_sums = np.bincount(cell_nodes, ploidy_probability[cell_clone[cell_clone >= 0]], len(nodes))
    sizes = np.bincount(cell_nodes, minlength=len(nodes))
    clade_probability = (nodes.is_descendant @ probability_sums + 1e-9) / (nodes.is_descendant @ sizes + 1e-9)
    path_probability = np.exp(np.log(compute_logistic(np.abs(log_odds))) @ nodes.is_descendant)
    node_probability = np.where(sizes > 0, probability_sums / np.maximum(sizes, 1), clade_probability)
    return compute_logistic(log_odds) * clade_probability, path_probability * node_probability


def build_history(
    tree: CalledTree,
    clade_stability: FloatArray,
    node_wgd_probability: FloatArray,
    fragments: list[HistoryFragment],
    rows: IntArray,
    cell_wgd_probability: FloatArray,
    boundary_type: IntArray,
    bins: UsableBins,
) -> History:
    """Return the history of the cells `rows` [N]. `boundary_type` is that of each window.

    A fitted node's support is the probability that it exists, without the search's margin against false nodes, times
    the `clade_stability` [V] of its cells.
    """
    support = clade_stability * compute_logistic(tree.node_evidence + MODEL.node_penalty_nats)
    history = assemble_history(
        tree.nodes, support, node_wgd_probability, fragments, rows, cell_wgd_probability, bins.intervals.is_contig_start
    )
    is_arm_boundary = np.isin(
        np.arange(len(bins) + 1), [*bins.windows.start_indices[boundary_type != INTERIOR], len(bins)]
    )
    return resolve_reversals(history, len(tree.nodes), is_arm_boundary)
