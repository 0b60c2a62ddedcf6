"""The stage of a fit that clusters its nodes into clones. Axes: N fitted cells, K nodes, C clones, L SNV sites."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copymix_cli.core.arrays import select_all_if_empty
from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.inference.clone_selection import Clones, apply_given_clones, compute_node_features, select_clones
from copymix_cli.inference.foreign_cells import find_foreign_cells, separate_foreign_cells
from copymix_cli.inference.node_clustering import CloneThresholds
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.preprocess.usable_bins import UsableBins


@dataclass(frozen=True)
class CloneAssignment:
    """A tree in which each node belongs to one clone at most, and the cells on it."""

    parameters: ModelParameters
    posterior: CellPosterior
    clones: Clones
    status: StrArray  # [N]
    is_foreign_clone: BoolArray  # [C]
    mutation_probability: FloatArray  # [K, L]

    @cached_property
    def cell_clone(self) -> IntArray:
        """[N] each cell's clone; -1 if it is not assigned."""
        return np.where(self.status == "assigned", self.clones.node_clone[self.posterior.labels], -1)


def define_clones(
    data: WindowData,
    parameters: ModelParameters,
    posterior: CellPosterior,
    status: StrArray,
    bins: UsableBins,
    thresholds: CloneThresholds,
    given_clones: StrArray | None,
    foreign_log_odds: FloatArray,
    first_clone_number: int,
) -> CloneAssignment:
    """Return the clones by `thresholds`, or the `given_clones` [N], with the tree, posterior and status that match.

    A labelled cell is assigned whatever its `status` [N]. A cell whose node is in no clone becomes an outlier, as does
    a foreign cell that no given clone suits. Cells with high `foreign_log_odds` [N] get clones of their own.
    """
    is_labelled = False if given_clones is None else given_clones != ""
    is_kept = select_all_if_empty((status == "assigned") | is_labelled)
    is_foreign = find_foreign_cells(foreign_log_odds, posterior, is_kept)
    if given_clones is not None and not (is_foreign & is_labelled).any():
        status, is_kept = np.where(is_foreign, "outlier", status), is_kept & ~is_foreign
        is_foreign = np.zeros_like(is_foreign)
    parameters, posterior = separate_foreign_cells(parameters, posterior, is_kept, is_foreign)
    windows = bins.windows.get_intervals(bins.intervals)
    features = compute_node_features(data, parameters, posterior, is_kept, windows, bins.window_layout)
    if given_clones is None:
        clones = select_clones(
            data, parameters, posterior, is_kept, features, thresholds, is_foreign, first_clone_number
        )
    else:
        parameters, posterior, clones = apply_given_clones(parameters, posterior, features, given_clones)
    source_nodes = np.append(np.arange(len(features.is_normal)), parameters.tree.parent[len(features.is_normal) :])
    mutation_probability = features.mutation_probability[source_nodes]
    clone_status = np.where(clones.node_clone[posterior.labels] >= 0, "assigned", "outlier")
    is_member = clones.has_node[:, posterior.labels] & is_kept
    is_foreign_clone = (is_member & is_foreign).sum(axis=1) > is_member.sum(axis=1) / 2
    is_foreign_clone &= not is_foreign_clone.all()  # without any cell of the patient, there is nothing to differ from
    status = np.where(is_kept, clone_status, status)
    return CloneAssignment(parameters, posterior, clones, status, is_foreign_clone, mutation_probability)
