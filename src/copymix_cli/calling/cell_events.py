"""The events of a block of cells since their nodes, and the trees on which groups of them share events.

A leaf is a cell, or a child of the cells' node, whose profile is known. Axes: n cells, m leaves, V nodes, U bins.
"""

from dataclasses import dataclass

import numpy as np

from copymix_cli.calling.cell_topology import build_group_tree
from copymix_cli.calling.config import CALLING
from copymix_cli.calling.event_pursuit import BranchEvents, EventCosts, Forest, LeafData, pursue_events
from copymix_cli.calling.shared_events import find_characters
from copymix_cli.core.arrays import subsample_indices
from copymix_cli.core.data import BoolArray, ContigIndex, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.noise import compute_variance

MAX_NOISE_PAIR_COUNT = 2000  # of adjacent bins; they measure a cell's noise to 2%
KNOWN_PROFILE_WEIGHT = 1e3  # so high that every bin of a known profile gives the maximum log-likelihood ratio


@dataclass(frozen=True)
class LeafGroup:
    """Leaves that start from the same profile."""

    leaves: IntArray  # rows of the data
    may_share_events: bool


def build_leaf_data(
    copies: FloatArray,
    references: IntArray,
    variance_coefficients: FloatArray,
    poisson_fraction: FloatArray,
    exposure: FloatArray,
    known_states: IntArray,
    max_copy_number: int,
) -> LeafData:
    """Return the Poisson quasi-likelihood of the cells' `copies` [n, U], followed by that of `known_states` [any, U].

    `variance_coefficients` [n, 3] are in copies, and give the long-run variance at `exposure` [U] 1. Read sampling
    explains `poisson_fraction` [n] of it. If adjacent bins differ by less than that variance implies, the noise is an
    AR(1) process, in which a sharp step is evidence of its own.
    """
    is_missing = np.isnan(copies)
    means = references.astype(np.float32)
    copies = np.where(is_missing, means, copies)
    copies[(references == 0) & (copies < CALLING.max_deleted_depth_copies)] = 0
    residual = copies - means
    point = np.maximum(means + np.clip(residual, -1, 1) / 3, 2 / 3)  # as in the emissions of windows
    precision = exposure / compute_variance(variance_coefficients, point)
    precision[is_missing] = 0
    pair_precision = np.minimum(precision, np.roll(precision, 1, axis=1))

    pairs = 1 + subsample_indices(len(exposure) - 1, MAX_NOISE_PAIR_COUNT)
    squares = (residual[:, pairs] - residual[:, pairs - 1]) ** 2 * pair_precision[:, pairs] / 2
    is_informative = (pair_precision[:, pairs] > 0) & (references[:, pairs] > 0)
    ratio = np.minimum(squares * is_informative, MODEL.outlier_z_score**2).sum(axis=1)
    ratio /= np.maximum(is_informative.sum(axis=1), 1)
    ratio = np.clip(ratio, np.clip(poisson_fraction, CALLING.min_adjacent_variance_ratio, 1), 1)
    correlation = 1 + (ratio - np.sqrt(ratio**2 + 8 * ratio)) / 2  # solves ratio = (1 - rho)**2 / (1 + rho)
    pair_precision *= (correlation / (1 - correlation) ** 2).astype(np.float32)[:, None]

    state_means = np.maximum(np.arange(max_copy_number + 1), MODEL.deleted_depth_copies)
    known_weight = np.full(known_states.shape, KNOWN_PROFILE_WEIGHT, np.float32)
    return LeafData(
        np.vstack([copies, known_states], dtype=np.float32),
        np.vstack([precision * point, known_weight], dtype=np.float32),
        np.vstack([pair_precision, known_weight], dtype=np.float32),
        np.log(state_means),
        state_means,
        CALLING.max_cell_bin_nats,
    )


def infer_cell_events(
    data: LeafData,
    groups: list[LeafGroup],
    references: IntArray,
    boundary_costs: FloatArray,
    contigs: ContigIndex,
) -> tuple[Forest, IntArray, FloatArray, BranchEvents]:
    """Return the trees of `groups`, each node's [V] group and support, and the events on the branches.

    `references` and `boundary_costs` are [groups, U]. Events that are fitted to each leaf alone, at a lowered cost, are
    the candidates from which a group's tree is built. All events are then fitted again on the trees.
    """
    parents, leaf_rows, supports, node_groups = [], [], [], list[int]()
    leaf_references = np.empty(data.copies.shape, np.int16)
    for index, (group, reference, boundary_cost) in enumerate(zip(groups, references, boundary_costs, strict=True)):
        leaf_references[group.leaves] = reference
        forest, support = Forest.from_leaves(len(group.leaves)), np.full(len(group.leaves), np.nan)
        if group.may_share_events and len(group.leaves) > 1:
            group_data = _select_leaves(data, group.leaves)
            costs = EventCosts.from_boundary_cost(boundary_cost * CALLING.candidate_cost_fraction, len(forest))
            candidates = pursue_events(group_data, leaf_references[group.leaves], forest, costs, contigs)
            forest, support = build_group_tree(
                find_characters(group_data, reference, candidates, boundary_cost, contigs)
            )
        parents.append(np.where(forest.parent >= 0, forest.parent + len(node_groups), -1))
        leaf_rows.append(np.where(forest.leaf_rows >= 0, group.leaves[forest.leaf_rows], -1))
        supports.append(support)
        node_groups += [index] * len(forest)
    forest = Forest(np.concatenate(parents), np.concatenate(leaf_rows))
    costs = EventCosts(boundary_costs, np.array(node_groups), np.zeros(len(forest)))
    events = pursue_events(data, leaf_references, forest, costs, contigs)
    return forest, np.array(node_groups), np.concatenate(supports), events


def _select_leaves(data: LeafData, rows: IntArray | BoolArray) -> LeafData:
    return data._replace(copies=data.copies[rows], weight=data.weight[rows], step_precision=data.step_precision[rows])
