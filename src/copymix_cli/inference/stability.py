"""The stability of clones under a Bayesian bootstrap of the contigs. Axes: K nodes, N cells, R replicates."""

from dataclasses import replace

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.inference.config import CLONES
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior


def compute_stability(
    data: WindowData, parameters: ModelParameters, posterior: NodePosterior, node_sets: BoolArray, seed: int
) -> FloatArray:
    """Return the [S] Jaccard index between the cells of each of `node_sets` [S, K] and its cells in the bootstrap.

    Each replicate draws a weight for every contig, and then each cell's node from its reweighted posterior. The
    user's labels are ignored there, so a clone that the data cannot tell from another has a low stability.
    """
    rng, node_count, replicate_count = (
        np.random.default_rng(seed),
        len(parameters.tree),
        CLONES.bootstrap_replicate_count,
    )
    bootstrap_weights = rng.exponential(size=(replicate_count, len(data.contigs.start_indices))).astype(np.float32)
    rows = np.concatenate([members[: CLONES.bootstrap_cells_per_node] for members in posterior.node_members])
    labels = posterior.labels[rows]
    log_joint = np.tile(
        replace(posterior.select_cells(rows), constraint_penalty=None).log_probability, (replicate_count, 1, 1)
    )
    for group in np.unique(parameters.tie_groups):  # the nodes of other tie groups are too distant to win a cell
        nodes = np.flatnonzero(parameters.tie_groups == group)
        columns = np.flatnonzero(parameters.tie_groups[labels] == group)
        if len(nodes) > 1 and len(columns):
            cells, model = rows[columns], parameters.node_emission_models[nodes[0]]
            change = model.compute_log_likelihoods(
                data, cells, posterior.scale[cells], parameters.tree.profiles[nodes], bootstrap_weights - 1
            )
            current_node_change = change[:, np.searchsorted(nodes, labels[columns]), np.arange(len(columns))]
            log_joint[:, nodes[:, None], columns] += change - current_node_change[:, None]
    drawn_labels = (log_joint + rng.gumbel(size=log_joint.shape)).argmax(axis=1)

    sizes = posterior.node_sizes
    sampling_weight = np.tile((sizes / np.clip(sizes, 1, CLONES.bootstrap_cells_per_node))[labels], replicate_count)
    pair_counts = np.bincount((labels * node_count + drawn_labels).ravel(), sampling_weight, node_count**2)
    confusion = pair_counts.reshape(node_count, -1)
    intersection = ((node_sets @ confusion) * node_sets).sum(axis=1)
    union = node_sets @ confusion.sum(axis=0) + node_sets @ confusion.sum(axis=1) - intersection
    return intersection / np.maximum(union, 1e-9)
