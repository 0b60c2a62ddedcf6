"""The parameters that all cells share.

Axes: K nodes, W windows, G genotypes, and F tie groups: sets of similar nodes that share emission means.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.bias_factors import BiasFactors
from copymix_cli.model.emissions import EmissionModel, get_integer_means
from copymix_cli.model.event_hmm import EventHmm
from copymix_cli.model.tied_means import TiedEmissionMeans
from copymix_cli.model.tree import Tree


@dataclass(frozen=True)
class ModelParameters:
    """Everything that the search estimates and that belongs to no single cell."""

    tree: Tree
    weights: FloatArray  # [K] mixture weights, pi
    hmm: EventHmm  # of private events, and of events on branches
    tied_means: TiedEmissionMeans
    allelic_imbalance: FloatArray  # [G] expected of each genotype, phasing errors included
    bias_factors: BiasFactors
    background_sd: float = 0.0  # of a cell's fraction of background reads about its library's

    @cached_property
    def tie_groups(self) -> IntArray:
        """[K] the tie group of each node."""
        return self.tied_means.find_groups(self.tree.profiles)

    @cached_property
    def node_means(self) -> FloatArray:
        """[K, W] expected depth of each node, in copies."""
        profiles = self.tree.profiles
        return self.tied_means.means[self.tie_groups[:, None], np.arange(profiles.shape[1]), profiles]

    @cached_property
    def node_emission_models(self) -> list[EmissionModel]:
        """[K] the emission model of each node. The nodes of a tie group share one object."""
        models = [EmissionModel(self.hmm, means, self.allelic_imbalance) for means in self.tied_means.means]
        return [models[group] for group in self.tie_groups]

    @cached_property
    def integer_emission_model(self) -> EmissionModel:
        """The emission model with integer means, for profiles that belong to no node."""
        means = get_integer_means(len(self.hmm.boundary_type), self.hmm.genotypes)
        return EmissionModel(self.hmm, means, self.allelic_imbalance)

    @cached_property
    def snv_carrier_sets(self) -> BoolArray:
        """[sets, K] the sets of nodes that may share a mutation.

        Besides the clades, these are the sets that an unsampled ancestor or a deletion would give: a clade within its
        tie group, a single node, and all nodes outside one tie group.
        """
        clades, is_tied = self.tree.is_descendant, self.tie_groups == self.tie_groups[:, None]
        return np.unique(np.vstack([clades, clades & is_tied, np.eye(len(is_tied), dtype=bool), ~is_tied]), axis=0)

    def replace_tree(self, tree: Tree, weights: FloatArray) -> ModelParameters:
        """Return a copy with another `tree`, whose nodes have `weights` [K]."""
        return replace(self, tree=tree, weights=weights)
