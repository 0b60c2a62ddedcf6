"""From the nodes of the tree to named clones and subclones. Axes: N cells, K nodes, C clones, S subclones."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.data import Bins, BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.genome.germline import are_normal
from copymix_cli.genome.layout import GenomeLayout
from copymix_cli.inference.config import CLONES
from copymix_cli.inference.node_clustering import CloneThresholds, NodeFeatures, cluster_nodes
from copymix_cli.inference.subclones import Subclone
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.model.tree import ROOT

LABEL_MISMATCH_PENALTY_NATS = 1e6  # where a node's clone is not the cell's given clone; approximates log 0


@dataclass(frozen=True)
class Clones:
    """The partition of the tree's nodes into clones, with the subclones of each."""

    names: list[str]  # [C]
    node_clone: IntArray  # [K]; -1 for a node that is in no clone
    # These two refer to the history, and are empty until it is known.
    subclones: list[Subclone] = field(default_factory=list)  # [S] each clone, followed by its subclones
    medoid_nodes: list[int] = field(default_factory=list)  # [C] the node whose genome is most like those of its cells

    @cached_property
    def subclone_names(self) -> StrArray:
        return np.array([subclone.name for subclone in self.subclones])

    @cached_property
    def node_subclone(self) -> IntArray:
        """[K] the smallest subclone that has each node, or -1."""
        node_subclone = np.full(len(self.node_clone), -1)
        for index, subclone in enumerate(self.subclones):
            node_subclone[subclone.has_node] = index
        return node_subclone

    @cached_property
    def has_node(self) -> BoolArray:
        """[C, K] whether the clone has the node."""
        return self.node_clone == np.arange(len(self.names))[:, None]


def get_clone_names(clone_count: int, first_number: int = 1) -> list[str]:
    """Return C1, C2, and so on, starting at `first_number`."""
    return [f"C{first_number + clone}" for clone in range(clone_count)]


def compute_node_features(
    data: WindowData,
    parameters: ModelParameters,
    posterior: CellPosterior,
    is_kept: BoolArray,
    windows: Bins,
    layout: GenomeLayout,
) -> NodeFeatures:
    """Return each node's haplotype copies, SNV probabilities and normality. The cells `is_kept` [N] inform the SNVs.

    A node is normal if it has the autosomes of the germline, or of the nearest non-empty node that passes `are_normal`.
    If it passes too, it may differ by as little as a lymphocyte's rearranged receptor loci do.
    """
    genotypes, profiles, sizes = parameters.hmm.genotypes, parameters.tree.profiles, posterior.node_sizes
    copies, autosomes = genotypes.haplotype_copies[profiles], profiles[:, layout.is_autosomal]
    autosomal_totals = np.where(layout.is_autosomal, copies.sum(axis=2), -1)
    has_loh = (copies.min(axis=2) == 0) & genotypes.is_phased
    has_normal_profile = are_normal(autosomal_totals, windows, layout, has_loh)
    normal_candidates = np.flatnonzero(has_normal_profile & (sizes > 0))
    germline_distance = (autosomes[normal_candidates] != autosomes[ROOT]).sum(axis=1)
    nearest_candidate = normal_candidates[np.lexsort((-sizes[normal_candidates], germline_distance))[:1]]
    differs = autosomes[:, None] != autosomes[np.append(ROOT, nearest_candidate)]
    distance = (differs @ data.exposure[layout.is_autosomal]).min(axis=1) / data.exposure.sum()
    is_normal = distance <= CLONES.max_normal_distance * has_normal_profile
    mutation_probability: FloatArray = np.empty((len(copies), 0), np.float32)
    if data.snvs is not None:
        labels = np.where(is_kept, posterior.labels, -1)
        mutation_probability = data.snvs.compute_posterior(parameters.snv_carrier_sets, labels).mutation_probability
        mutation_probability = mutation_probability[:, mutation_probability.max(axis=0) > 0.5]
    window_fraction = data.exposure / data.exposure.sum()
    return NodeFeatures(copies.astype(np.float32), mutation_probability, np.asarray(is_normal), window_fraction)


def select_clones(
    data: WindowData,
    parameters: ModelParameters,
    posterior: CellPosterior,
    is_kept: BoolArray,
    features: NodeFeatures,
    thresholds: CloneThresholds,
    is_foreign: BoolArray,
    first_clone_number: int = 1,
) -> Clones:
    """Cluster the nodes into clones, counting the cells `is_kept` [N]. Clones are numbered by decreasing size.

    The nodes of the cells `is_foreign` [N] are clustered by themselves, so they never join a clone of the patient.
    """
    tree, labels = parameters.tree, posterior.labels[is_kept]
    sizes = np.bincount(labels, minlength=len(tree))
    private_fraction = data.average_windows(posterior.genotypes[is_kept] != tree.profiles[labels])
    private_fraction_sums = np.bincount(labels, private_fraction, len(tree)).astype(float)
    is_foreign_node, node_clone = np.isin(np.arange(len(tree)), posterior.labels[is_foreign]), np.full(len(tree), -1)
    for has_node in (~is_foreign_node, is_foreign_node):
        if sizes[has_node].any():
            clusters = cluster_nodes(tree, sizes * has_node, private_fraction_sums * has_node, features, thresholds)
            node_clone[has_node] = clusters[has_node]
    node_clone = _renumber_by_size(node_clone, labels)
    return Clones(get_clone_names(node_clone.max() + 1, first_clone_number), node_clone)


def apply_given_clones(
    parameters: ModelParameters, posterior: CellPosterior, features: NodeFeatures, given: StrArray
) -> tuple[ModelParameters, CellPosterior, Clones]:
    """Return the parameters, posterior and clones that follow `given` [N], which is empty for an unlabelled cell.

    A node whose cells are in several of those clones gets an identical child for each further one.
    """
    labelled_cells, tree = np.flatnonzero(given != ""), parameters.tree
    names, cell_clone = np.unique(given[labelled_cells], return_inverse=True)
    largest_first = np.argsort(-np.bincount(cell_clone), kind="stable")
    names, cell_clone = names[largest_first], np.argsort(largest_first)[cell_clone]
    counts = np.zeros((len(tree), len(names)))
    np.add.at(counts, (posterior.labels[labelled_cells], cell_clone), 1)
    majority_clone, totals = counts.argmax(axis=1), counts.sum(axis=1)
    copied_nodes, minority_clones = np.nonzero(counts * (np.arange(len(names)) != majority_clone[:, None]))
    source_node = np.append(np.arange(len(tree)), copied_nodes)
    node_clone = np.append(
        np.where(totals > 0, majority_clone, features.find_nearest_clones(counts.T)), minority_clones
    )

    labelled_fraction = counts[source_node, node_clone] / np.maximum(totals[source_node], 1)
    weights = parameters.weights[source_node] * np.where(totals[source_node] > 0, labelled_fraction, 1)
    penalty = np.zeros((len(source_node), len(given)), np.float32)
    penalty[:, labelled_cells] = LABEL_MISMATCH_PENALTY_NATS * (node_clone[:, None] != cell_clone)
    profiles = tree.profiles[copied_nodes]
    parameters, posterior = add_node_copies(parameters, posterior, copied_nodes, profiles, weights, penalty)
    return parameters, posterior, Clones(names.tolist(), node_clone)


def add_node_copies(
    parameters: ModelParameters,
    posterior: CellPosterior,
    nodes: IntArray,
    profiles: IntArray,
    weights: FloatArray,
    penalty: FloatArray,
) -> tuple[ModelParameters, CellPosterior]:
    """Return the tree and posterior with a new child of each of `nodes`, which has its parent's likelihood.

    The children have `profiles`. `weights` [K] and `penalty` [K, N], in nats, cover the old nodes and then the new.
    """
    source_node = np.append(np.arange(len(parameters.tree)), nodes)
    offset, earlier_penalty = posterior.log_likelihood_offset, posterior.constraint_penalty
    penalty = penalty.astype(np.float32)
    posterior = replace(
        posterior,
        window_log_likelihood=posterior.window_log_likelihood[source_node],
        node_scales=posterior.node_scales[source_node],
        weights=weights,
        log_likelihood_offset=None if offset is None else offset[source_node],
        constraint_penalty=penalty if earlier_penalty is None else earlier_penalty[source_node] + penalty,
    )
    return parameters.replace_tree(parameters.tree.add_nodes(profiles, nodes), weights), posterior


def _renumber_by_size(node_clone: IntArray, labels: IntArray) -> IntArray:
    """Return `node_clone` [K] numbered by decreasing size. Ties go by first cell, so the search order has no effect."""
    cell_clone = node_clone[labels]
    clones, first_cell, sizes = np.unique(cell_clone[cell_clone >= 0], return_index=True, return_counts=True)
    new_index = np.full(len(node_clone) + 1, -1)
    new_index[clones[np.lexsort((first_cell, -sizes))]] = np.arange(len(clones))
    return new_index[node_clone]
