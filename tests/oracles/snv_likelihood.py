"""A brute-force oracle for the SNV term, which enumerates the sets of cells that could carry each mutation.

Axes: N cells, L sites, K nodes, B carrier sets. Throughout, `log_ratio` is [N, L], `carrier_sets` is [B - 2, K],
`labels` is [N] with -1 for a cell in no node, and `prior` is [B].
"""

import numpy as np


def compute_carrier_set_likelihoods(log_ratio, carrier_sets, labels):
    """Return [L, B] likelihood ratios against no mutation: of `carrier_sets`, the empty set, and any single cell."""
    is_carrier = np.array([[label >= 0 and has_node[label] for label in labels] for has_node in carrier_sets])
    node_set_likelihoods = [np.exp(log_ratio[has_cell].sum(axis=0)) for has_cell in is_carrier]
    return np.array([*node_set_likelihoods, np.ones(log_ratio.shape[1]), np.exp(log_ratio).mean(axis=0)]).T


def compute_log_evidence(log_ratio, carrier_sets, labels, prior):
    """Return the log-likelihood ratio of all reads, with each site's carrier set marginalised."""
    return np.log(compute_carrier_set_likelihoods(log_ratio, carrier_sets, labels) @ prior).sum()


def compute_mutation_posterior(log_ratio, carrier_sets, labels, prior):
    """Return the [K, L] probability that each node has each mutation."""
    joint = compute_carrier_set_likelihoods(log_ratio, carrier_sets, labels) * prior
    return (joint[:, :-2] @ carrier_sets).T / joint.sum(axis=1)


def compute_leave_one_out_log_likelihood(log_ratio, carrier_sets, labels, prior):
    """Return [K, N] log p(a cell's reads | node), with the mutations inferred anew without that cell's reads."""
    columns = []
    for cell_index, cell_log_ratio in enumerate(log_ratio):
        is_other_cell = np.arange(len(labels)) != cell_index
        probability = compute_mutation_posterior(log_ratio * is_other_cell[:, None], carrier_sets, labels, prior)
        columns.append(np.log(probability * np.exp(cell_log_ratio) + 1 - probability).sum(axis=1))
    return np.array(columns).T


def recover_carrier_set_prior(posterior, log_ratio, carrier_sets, labels):
    """Return the [B] prior behind `posterior` [L, B], by inverting Bayes' rule at the first site."""
    prior = posterior[0] / compute_carrier_set_likelihoods(log_ratio, carrier_sets, labels)[0]
    return prior / prior.sum()
