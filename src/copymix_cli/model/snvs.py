"""The SNV term of the objective. Axes: N cells, L sites, K nodes, B carrier sets.

Each site's mutation is carried by one set of nodes, such as a clade. That set is marginalised, and its prior is
estimated from all sites.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.runtime.jit import jit_fastmath

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_PRODUCT_LENGTH = 64  # factors multiplied before a logarithm is taken; more could overflow


@dataclass(frozen=True)
class SnvData:
    """Each cell's reads at SNV sites. Indexing selects cells."""

    log_likelihood_ratio: csr_array  # [N, L] log p(reads | mutated) - log p(reads | not mutated)

    def __getitem__(self, rows: IntArray | BoolArray | slice | list[int]) -> SnvData:
        return SnvData(self.log_likelihood_ratio[rows])

    @cached_property
    def singleton_log_ratio(self) -> FloatArray:
        """[L] log-likelihood ratio if exactly one cell has the mutation, as after an amplification error."""
        entries = self.log_likelihood_ratio
        cell_count, site_count = entries.shape
        excess_likelihood = np.bincount(entries.indices, np.expm1(entries.data), site_count)
        return np.log1p(excess_likelihood / cell_count).astype(np.float32)

    def compute_posterior(self, carrier_sets: BoolArray, labels: IntArray) -> SnvPosterior:
        """Return the posterior over `carrier_sets` [B - 2, K], the empty set and a single cell, for each site.

        `labels` [N] is each cell's node; cells labelled -1 are ignored.
        """
        is_carrier = np.pad(carrier_sets, ((0, 2), (0, 0))).astype(np.float32)
        is_member = (labels[:, None] == np.arange(carrier_sets.shape[1])).astype(np.float32)
        log_ratio = (self.log_likelihood_ratio.T @ is_member) @ is_carrier.T
        log_ratio[:, -1] = self.singleton_log_ratio
        max_log_ratio = log_ratio.max(axis=1, keepdims=True)
        likelihood = np.exp(np.maximum(log_ratio - max_log_ratio, -40))
        prior = np.full(len(is_carrier), 1 / len(is_carrier), np.float32)
        for _ in range(MODEL.carrier_prior_iterations):
            prior = MODEL.carrier_prior_pseudocount + prior * ((1 / (likelihood @ prior)) @ likelihood)
            prior /= prior.sum()
        site_evidence = likelihood @ prior
        log_evidence = float((np.log(site_evidence) + max_log_ratio[:, 0]).sum())
        return SnvPosterior(self, labels, is_carrier, likelihood * prior / site_evidence[:, None], log_evidence)


@dataclass(frozen=True)
class SnvPosterior:
    """The posterior of each site's carrier set, given the cells' nodes."""

    snvs: SnvData
    labels: IntArray  # [N]
    is_carrier: FloatArray  # [B, K] 1 if the set contains the node
    carrier_set_probability: FloatArray  # [L, B]
    log_evidence: float  # log p(reads | tree, labels) - log p(reads | no mutations)

    @property
    def mutation_probability(self) -> FloatArray:
        """[K, L] p(the node has the mutation)."""
        return (self.carrier_set_probability @ self.is_carrier).T

    def compute_leave_one_out_log_likelihood(self) -> FloatArray:
        """Return [K, N] log p(a cell's reads | node), with the mutations inferred from the other cells only.

        A cell's own reads would make its current node look mutated, and so keep it there.
        """
        entries = self.snvs.log_likelihood_ratio
        singleton_weight = np.exp(-self.snvs.singleton_log_ratio) / np.float32(len(self.labels))
        return _compute_leave_one_out_log_likelihood(
            entries.indptr,
            entries.indices,
            entries.data,
            self.labels,
            self.carrier_set_probability,
            self.is_carrier,
            self.carrier_set_probability @ self.is_carrier,
            singleton_weight,
        ).T


@jit_fastmath
def _compute_leave_one_out_log_likelihood(
    row_pointers: IntArray,
    site_indices: IntArray,
    log_ratio: FloatArray,
    labels: IntArray,
    set_probability: FloatArray,
    is_carrier: FloatArray,
    mutation_probability: FloatArray,
    singleton_weight: FloatArray,
) -> FloatArray:
    """Return the [N, K] leave-one-out log-likelihood of the CSR matrix in the first three arguments.

    `mutation_probability` [L, K] uses every cell's reads. `singleton_weight` [L] is the fraction of a site's
    single-cell posterior that one unit of a cell's excess likelihood accounts for.
    """
    node_count = is_carrier.shape[1]
    log_likelihood = np.zeros((len(labels), node_count), np.float32)
    mutated_mass, product = np.empty(node_count, np.float32), np.ones(node_count)
    for n in range(len(labels)):
        containing_sets = np.flatnonzero(is_carrier[:, labels[n]] * (labels[n] >= 0))
        for entry in range(row_pointers[n], row_pointers[n + 1]):
            site, excess = site_indices[entry], np.expm1(log_ratio[entry])
            total_mass = 1 - set_probability[site, -1] * min(excess * singleton_weight[site], 1)
            for k in range(node_count):
                mutated_mass[k] = mutation_probability[site, k]
            for b in containing_sets:  # their posterior includes this cell's reads, which are divided out
                correction = np.float32(-set_probability[site, b] * excess / (1 + excess))
                total_mass += correction
                for k in range(node_count if abs(correction) > 1e-9 else 0):
                    mutated_mass[k] += correction * is_carrier[b, k]
            total_mass = max(total_mass, 1e-9)
            for k in range(node_count):
                product[k] *= 1 + excess * min(max(mutated_mass[k] / total_mass, 0), 1)
            is_product_full = (entry - row_pointers[n]) % MAX_PRODUCT_LENGTH == MAX_PRODUCT_LENGTH - 1
            if is_product_full or entry == row_pointers[n + 1] - 1:
                for k in range(node_count):
                    log_likelihood[n, k] += np.log(product[k])
                    product[k] = 1
    return log_likelihood
