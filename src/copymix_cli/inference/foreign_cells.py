"""The separation of foreign cells from the patient's on a fitted tree. Axes: N cells, K nodes, W windows."""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.inference.clone_selection import LABEL_MISMATCH_PENALTY_NATS, add_node_copies
from copymix_cli.inference.config import CLONES
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior, NodePosterior
from copymix_cli.model.tree import ROOT


def combine_foreign_evidence(depth_log_odds: FloatArray, snp_log_odds: FloatArray) -> FloatArray:
    """Return the [N] log odds of being foreign. Decisive evidence for it from either source suffices."""
    is_depth_decisive = depth_log_odds >= CLONES.min_foreign_log_odds_nats
    return np.where(is_depth_decisive | (snp_log_odds == 0), depth_log_odds, snp_log_odds)


def find_foreign_cells(log_odds: FloatArray, posterior: NodePosterior, is_kept: BoolArray) -> BoolArray:
    """Return the [N] mask of foreign cells among `is_kept` [N], from each cell's own `log_odds` [N] of being foreign.

    A cell follows the pooled evidence of its node, unless its own is decisive.
    """
    limit, labels = CLONES.min_foreign_log_odds_nats, posterior.labels
    node_log_odds = np.bincount(labels, np.clip(log_odds, -limit, limit) * is_kept)
    return is_kept & np.where(np.abs(log_odds) >= limit, log_odds > 0, node_log_odds[labels] >= limit)


def separate_foreign_cells(
    parameters: ModelParameters, posterior: CellPosterior, is_kept: BoolArray, is_foreign: BoolArray
) -> tuple[ModelParameters, CellPosterior]:
    """Return a tree and posterior in which no node has both foreign cells and other cells of `is_kept` [N].

    The cells `is_foreign` [N] of a mixed node move to a new child, whose profile is their most common genotype.
    """
    if not is_foreign.any():
        return parameters, posterior
    tree, labels = parameters.tree, posterior.labels
    sizes, foreign_sizes = (np.bincount(labels[cells], minlength=len(tree)) for cells in (is_kept, is_foreign))
    # The root is the patient's germline, so it is never a foreign node.
    is_mixed = (foreign_sizes > 0) & ((foreign_sizes < sizes) | (np.arange(len(tree)) == ROOT))
    mixed_nodes = np.flatnonzero(is_mixed)
    profiles, genotype_count = tree.profiles[mixed_nodes], len(parameters.hmm.genotypes)
    for profile, node in zip(profiles, mixed_nodes, strict=True):
        genotypes = posterior.genotypes[is_foreign & (labels == node)]
        genotypes = np.where(genotypes < genotype_count, genotypes, profile)  # the outlier state is no genotype
        profile[:] = [np.bincount(column).argmax() for column in genotypes.T]

    is_foreign_node = np.append((foreign_sizes > 0) & ~is_mixed, np.ones(len(mixed_nodes), bool))
    foreign_fraction = foreign_sizes[mixed_nodes] / (sizes[mixed_nodes] + 1)
    weights = np.append(parameters.weights, parameters.weights[mixed_nodes] * foreign_fraction)
    weights[mixed_nodes] *= 1 - foreign_fraction
    penalty = LABEL_MISMATCH_PENALTY_NATS * ((is_foreign_node[:, None] != is_foreign) & is_kept)
    return add_node_copies(parameters, posterior, mixed_nodes, profiles, weights, penalty)
