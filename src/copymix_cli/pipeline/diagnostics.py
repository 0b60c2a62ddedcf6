"""The parts of a default fit's result that let a user check it. Axes: N fitted cells, C clones, S subclones, U bins.

`cell_clone` [N] is each cell's clone, or -1 if it is not assigned.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from copymix_cli.calling.clone_profiles import CloneProfiles, SubcloneProfiles
from copymix_cli.calling.node_profiles import NodeProfiles
from copymix_cli.calling.states import find_state_segments
from copymix_cli.core.data import Cohort, FloatArray, IntArray, SnvSites
from copymix_cli.inference.clone_selection import Clones
from copymix_cli.inference.stability import compute_stability
from copymix_cli.inference.tree_search import TreeFit
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import NodePosterior
from copymix_cli.pipeline.constants import get_constants
from copymix_cli.pipeline.settings import MIN_PLOIDY
from copymix_cli.pipeline.solution import Columns
from copymix_cli.pipeline.tables import build_mutation_columns, build_segment_columns, compute_mean_ploidy, round_values
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.ploidy.estimation import estimate_ploidies
from copymix_cli.preprocess.bias_correction import BiasCorrection, get_correction_status
from copymix_cli.preprocess.usable_bins import UsableBins

log = logging.getLogger(__name__)

MIN_ODD_STATE_FRACTION = 0.01  # of the clones' bins; fewer may be a single artefact
GC_CURVE_POINT_COUNT = 25
GC_CURVE_RANGE_QUANTILES = (0.002, 0.998)  # of the bins' GC content


def estimate_stability(
    data: WindowData,
    parameters: ModelParameters,
    posterior: NodePosterior,
    clones: Clones,
    nodes: NodeProfiles,
    cell_clone: IntArray,
    seed: int,
) -> tuple[FloatArray, FloatArray]:
    """Return the [S] `stability` column and that of each of `nodes`' clades, from a bootstrap of the assigned cells."""
    rows = np.flatnonzero(cell_clone >= 0)
    node_sets = np.vstack(
        [[subclone.has_node for subclone in clones.subclones], nodes.is_descendant[:, nodes.cell_nodes]]
    )
    stability = compute_stability(data.drop_snvs()[rows], parameters, posterior.select_cells(rows), node_sets, seed)
    return round_values(stability[: len(clones.subclones)], 3), stability[len(clones.subclones) :]


def build_subclone_tables(
    clones: Clones, assigned_labels: IntArray, profiles: SubcloneProfiles, stability: FloatArray, bins: UsableBins
) -> dict[str, Columns]:
    """Return the `subclones` and `subclone_segments` tables. `assigned_labels` are the nodes of the assigned cells."""
    subclones, names, a_copies = clones.subclones, clones.subclone_names, profiles.haplotype_a_copy_number
    node_sizes = np.bincount(assigned_labels, minlength=len(clones.node_clone))
    segments = find_state_segments(profiles.states, bins.intervals.is_contig_start, a_copies)
    return {
        "subclones": {
            "subclone": names,
            "clone": np.array([subclone.clone for subclone in subclones]),
            "parent": np.array([subclone.parent for subclone in subclones]),
            "cells": np.array([node_sizes @ subclone.has_node for subclone in subclones]),
            "ploidy": compute_mean_ploidy(profiles.states, bins.intervals, bins.layout.is_autosomal),
            "evidence": round_values(np.nan_to_num([subclone.evidence for subclone in subclones], posinf=np.nan), 1),
            "stability": stability,
            "node": np.array([subclone.mrca for subclone in subclones]),
        },
        "subclone_segments": build_segment_columns("subclone", names, bins.intervals, segments, a_copies is not None),
    }


def compare_ploidies(
    data: WindowData,
    constraints: PloidyConstraints,
    clones: Clones,
    cell_clone: IntArray,
    profiles: CloneProfiles,
    bins: UsableBins,
) -> tuple[Columns, Columns, FloatArray]:
    """Return the `ploidy_candidates` table, the runner-up's columns of `clones`, and each ploidy's [C] probability.

    The ploidies are estimated again on the final clones. The chosen candidate is the one that the called profile has.
    """
    groups = [np.flatnonzero(cell_clone == clone) for clone in range(len(clones.names))]
    estimates = estimate_ploidies(data.drop_snvs(), groups, constraints)
    called_ploidies = compute_mean_ploidy(profiles.states, bins.intervals, bins.layout.is_autosomal)
    candidate_blocks, runners_up = [], []
    for name, estimate, called_ploidy in zip(clones.names, estimates, called_ploidies, strict=True):
        estimate = estimate.include_ploidy(max(called_ploidy, MIN_PLOIDY))
        ploidies = estimate.candidates
        is_chosen = np.arange(len(ploidies)) == np.abs(ploidies - called_ploidy).argmin()
        scores = estimate.scores - estimate.scores[is_chosen]
        candidate_blocks.append(
            [np.full(len(ploidies), name), round_values(ploidies, 2), round_values(scores, 1), is_chosen]
        )
        runner_up = (ploidies[~is_chosen][0], -scores[~is_chosen][0]) if len(ploidies) > 1 else (np.nan, np.nan)
        runners_up.append((*runner_up, estimate.is_wgd_undecided or not is_chosen[0]))
    candidate_columns = map(np.concatenate, zip(*candidate_blocks, strict=True))
    runner_up_ploidy, margin, is_undecided = np.array(runners_up).T
    probability = [
        estimate.compute_wgd_count_probability(max(ploidy, MIN_PLOIDY))
        for estimate, ploidy in zip(estimates, called_ploidies, strict=True)
    ]
    clone_columns = {
        "runner_up_ploidy": round_values(runner_up_ploidy, 2),
        "ploidy_margin": round_values(margin, 1),
        "doubling_undecided": is_undecided > 0,
    }
    candidates = dict(zip(("clone", "ploidy", "score", "chosen"), candidate_columns, strict=True))
    return candidates, clone_columns, np.array(probability)


def build_gc_curves(
    bias_correction: BiasCorrection, bins: UsableBins, gc_coefficients: FloatArray, clones: Clones, cell_clone: IntArray
) -> Columns:
    """Return the `gc_curves` table: the 10%, 50% and 90% quantiles of each clone's cells' bias, along the GC range."""
    gc, basis, log_shared_bias = bins.tracks["gc"], bias_correction.gc_basis, np.log(bias_correction.shared_bias)
    order = np.argsort(gc, kind="stable")
    min_gc, max_gc = np.quantile(gc, GC_CURVE_RANGE_QUANTILES)
    gc_grid = np.linspace(min_gc, max_gc, GC_CURVE_POINT_COUNT)
    points = order[np.unique(np.searchsorted(gc[order], gc_grid).clip(0, len(gc) - 1))]
    shared_coefficients = np.linalg.lstsq(basis, log_shared_bias - log_shared_bias.mean())[0]
    curves = np.exp((gc_coefficients + shared_coefficients) @ basis[points].T)
    quantiles = [
        np.quantile(curves[cell_clone == clone], [0.1, 0.5, 0.9], axis=0) for clone in range(len(clones.names))
    ]
    low, median, high = np.hstack(quantiles).round(4)
    return {
        "clone": np.repeat(clones.names, len(points)),
        "gc": np.tile(gc[points], len(clones.names)),
        "low": low,
        "median": median,
        "high": high,
    }


def build_baf_columns(data: WindowData, parameters: ModelParameters, cell_clone: IntArray, bins: UsableBins) -> Columns:
    """Return each clone's [C, U] minor allele fraction, corrected for phasing errors; no column without alleles."""
    if data.alleles is None:
        return {}
    is_member = (cell_clone == np.arange(cell_clone.max() + 1)[:, None]).astype(np.float32)
    read_count = is_member @ data.alleles.read_count
    imbalance = (
        is_member @ (data.alleles.read_count * data.alleles.imbalance) / np.where(read_count > 0, read_count, np.nan)
    )
    minor_fraction = np.maximum(1 - np.abs(imbalance) / parameters.allelic_imbalance.max(), 0) / 2
    return {"baf": bins.windows.expand_to_bins(round_values(minor_fraction, 4))}


def warn_of_balanced_alleles(parameters: ModelParameters, clone_states: IntArray) -> None:
    """Warn if allele reads show less imbalance than the worst phasing leaves of odd `clone_states` [C, U]."""
    is_at_lower_bound = parameters.allelic_imbalance.max() <= MODEL.min_imbalance_attenuation
    if is_at_lower_bound and np.mean(np.maximum(clone_states, 0) % 2) >= MIN_ODD_STATE_FRACTION:
        log.warning(
            "Allele reads are almost balanced even at odd copy numbers, so a, b and loh are not to be trusted: "
            "the SNP list may be another person's, or the reads too few to phase"
        )


def summarize_mutations(
    data: WindowData,
    parameters: ModelParameters,
    posterior: NodePosterior,
    clones: Clones,
    cell_clone: IntArray,
    sites: SnvSites,
) -> tuple[Columns, int]:
    """Return the `mutations` table, and the number of cells that would be in another clone without SNVs."""
    assert data.snvs
    rows = np.flatnonzero(cell_clone >= 0)
    posterior = posterior.select_cells(rows)
    node_probability = (
        data.snvs[rows].compute_posterior(parameters.snv_carrier_sets, posterior.labels).mutation_probability
    )
    cell_counts = clones.has_node * posterior.node_sizes
    clone_probability = cell_counts @ node_probability / cell_counts.sum(axis=1, keepdims=True)
    is_moved = clones.node_clone[replace(posterior, log_likelihood_offset=None).labels] != cell_clone[rows]
    return build_mutation_columns(np.array(clones.names), sites, clone_probability), int(is_moved.sum())


def describe_run(
    cohort: Cohort, bins: UsableBins, sex: str | None, tree_fit: TreeFit, gc_factor_count: int
) -> dict[str, Any]:
    """Return the default model's entries of `run.json`."""
    return {
        "genome": bins.layout.build,
        "sex": sex,
        "counts": get_correction_status(cohort),
        "counted": cohort.has_integer_counts,
        "windows": len(bins.windows),
        "waves": len(tree_fit.parameters.bias_factors.loadings) - gc_factor_count,
        "restarts": [
            {"elbo": restart.objective, "clones": restart.node_count, "final_elbo": restart.final_objective}
            for restart in tree_fit.restarts
        ],
        "elbo_trace": list(tree_fit.objective_trace),
        "stop_reason": tree_fit.stop_reason,
        "constants": get_constants(),
    }
