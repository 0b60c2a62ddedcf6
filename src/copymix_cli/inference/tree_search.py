"""The stages of the search, from cells to a fitted tree. docs/model.md describes each. Axes: N cells, W windows."""

from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.arrays import select_all_if_empty, subsample_indices
from copymix_cli.core.data import BoolArray, FloatArray, IntArray, StrArray
from copymix_cli.inference.assignment import UNKNOWN_SCALE
from copymix_cli.inference.config import SEARCH
from copymix_cli.inference.e_step import compute_snv_offset
from copymix_cli.inference.initial_bias import fit_initial_bias_factors
from copymix_cli.inference.initialization import (
    calibrate_measurements,
    cluster_cells,
    fit_initial_tree,
    infer_centromeres,
)
from copymix_cli.inference.local_search import SearchState, add_candidate_nodes, reassign_and_prune, run_local_search
from copymix_cli.inference.polytomies import resolve_polytomies
from copymix_cli.inference.restarts import RestartResult, SearchProblem, run_restarts
from copymix_cli.model.data import WindowData
from copymix_cli.model.parameters import ModelParameters
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.model.snvs import SnvData
from copymix_cli.ploidy.background import estimate_library_backgrounds
from copymix_cli.ploidy.constraints import PloidyConstraints
from copymix_cli.qc.cell_qc import CellQc, QcModel, find_bad_cells, fit_qc_model
from copymix_cli.qc.doublets import fit_doublet_model
from copymix_cli.runtime.executor import Executor


@dataclass(frozen=True)
class TreeFit:
    """The fitted parameters, the starting values for assigning the cohort's cells, and the record of the search."""

    parameters: ModelParameters
    qc_model: QcModel
    initial_scale: FloatArray  # [N]; `UNKNOWN_SCALE` for a cell that the search did not see
    snv_offset: FloatArray | None  # [K, N] log-likelihood from SNVs
    objective_trace: tuple[float, ...]  # nats
    stop_reason: str
    restarts: list[RestartResult]


def estimate_background(
    data: WindowData, is_eligible: BoolArray, library: StrArray | None, ploidy_constraints: PloidyConstraints
) -> FloatArray | None:
    """Return the [N] fraction of background reads in each cell's `library`; None if no eligible cell shows it."""
    rows = _sample_cells(is_eligible)
    data = replace(data, alleles=None, snvs=None)
    labels = cluster_cells(data[rows])
    library_indices = np.zeros(len(data), int) if library is None else np.unique(library, return_inverse=True)[1]
    clusters = [rows[labels == label] for label in range(labels.max() + 1)]
    return estimate_library_backgrounds(data, clusters, library_indices, ploidy_constraints)


def fit_tree(
    data: WindowData,
    is_eligible: BoolArray,
    germline_parameters: ModelParameters,
    lacks_centromere: BoolArray,
    ploidy_constraints: PloidyConstraints,
    min_leaf_cell_count: int,
    restart_count: int,
    seed: int,
    executor: Executor,
) -> TreeFit:
    """Fit the tree to a sample of the cells `is_eligible` [N].

    A first tree reveals the bad cells, and the centromeres of contigs that `lacks_centromere` [W]. A second, without
    those cells, gives the final bias and noise. The restarts then compete on the cells so calibrated.
    """
    rows = _sample_cells(is_eligible)
    uncorrected, gc_loadings = data.drop_snvs()[rows], germline_parameters.bias_factors.loadings
    parameters = replace(germline_parameters, bias_factors=fit_initial_bias_factors(uncorrected))
    sample, _ = parameters.bias_factors.remove_strong_factors(uncorrected)
    labels = cluster_cells(sample)
    constraints = ploidy_constraints.select_cells(rows)
    state = fit_initial_tree(sample, parameters, labels, constraints, min_leaf_cell_count, executor)
    sample, state, delta_states = calibrate_measurements(sample, uncorrected, gc_loadings, state, executor)

    parameters, posterior = state.parameters, state.posterior
    qc_model = fit_qc_model(sample, parameters, posterior, delta_states, constraints)
    cell_qc = find_bad_cells(sample, parameters, posterior, sample.average_windows(delta_states != 0), qc_model)
    good = np.flatnonzero(select_all_if_empty(cell_qc.status == "assigned"))
    if lacks_centromere.any():
        parameters = replace(parameters, hmm=infer_centromeres(parameters.hmm, delta_states[good], lacks_centromere))

    sample, good_constraints = sample[good], constraints.select_cells(good)
    state = fit_initial_tree(
        sample, parameters, posterior.labels[good], good_constraints, min_leaf_cell_count, executor
    )
    sample, state, _ = calibrate_measurements(sample, uncorrected[good], gc_loadings, state, executor)

    # Outliers have not shaped the bias and noise, but several that are alike may still be a node.
    parameters, outliers = state.parameters, np.setdiff1d(np.flatnonzero(cell_qc.is_outlier), good)
    rows, blocks = rows[np.append(good, outliers)], [sample]
    if len(outliers):
        blocks.append(parameters.bias_factors.remove_strong_factors(uncorrected[outliers])[0])
    sample = WindowData.from_blocks(blocks, data.snvs and data.snvs[rows])
    problem = SearchProblem(
        sample,
        np.append(state.posterior.scale, cell_qc.scale[outliers]),
        state.posterior.labels,
        parameters,
        _select_outlier_profiles(cell_qc, is_eligible[_sample_cells(is_eligible)], constraints),
        min_leaf_cell_count,
    )
    state, restarts = run_restarts(problem, restart_count, seed, executor)

    qc_model = replace(qc_model, ploidy_constraints=replace(ploidy_constraints, cell_bounds=None))
    return _build_tree_fit(sample, state, rows, len(data), data.snvs, qc_model, restarts)


def extend_tree(
    data: WindowData,
    is_eligible: BoolArray,
    tree_fit: TreeFit,
    posterior: CellPosterior,
    cell_qc: CellQc,
    ploidy_constraints: PloidyConstraints,
    min_leaf_cell_count: int,
    executor: Executor,
) -> TreeFit | None:
    """Continue the search on all eligible cells, with the outliers' profiles as candidate nodes.

    `data` is corrected, as `assign_cells` returns it. Returns None if the search saw every eligible cell.
    """
    if is_eligible.sum() <= SEARCH.max_sample_cell_count:
        return None
    rows = np.flatnonzero(is_eligible & np.isin(cell_qc.status, ("assigned", "outlier")))
    cells, scale = data[rows], np.where(cell_qc.is_outlier, cell_qc.scale, posterior.scale)[rows]
    candidates = _select_outlier_profiles(cell_qc, is_eligible, ploidy_constraints)
    parameters = add_candidate_nodes(tree_fit.parameters, candidates, len(cells))
    state = reassign_and_prune(cells, parameters, scale, min_leaf_cell_count, executor)
    state = run_local_search(cells, state, executor, update_parameters=False)
    return _build_tree_fit(cells, state, rows, len(data), data.snvs, tree_fit.qc_model, tree_fit.restarts)


def _select_outlier_profiles(cell_qc: CellQc, is_eligible: BoolArray, constraints: PloidyConstraints) -> IntArray:
    """Return the profiles of a bounded number of eligible outliers whose ploidy the user has not ruled out."""
    outliers = np.flatnonzero(cell_qc.is_outlier)
    is_allowed = [constraints.allows_ploidy(cell[None], cell_qc.scale[cell]) for cell in outliers]
    profiles = cell_qc.outlier_profiles[is_eligible[outliers] & np.array(is_allowed, bool)]
    return profiles[subsample_indices(len(profiles), SEARCH.max_outlier_node_count)]


def _sample_cells(is_eligible: BoolArray) -> IntArray:
    """Return the indices of the evenly spaced eligible cells that the first stages see."""
    return np.flatnonzero(is_eligible)[subsample_indices(int(is_eligible.sum()), SEARCH.max_sample_cell_count)]


def _build_tree_fit(
    searched_cells: WindowData,
    state: SearchState,
    rows: IntArray,
    cell_count: int,
    snvs: SnvData | None,
    qc_model: QcModel,
    restarts: list[RestartResult],
) -> TreeFit:
    """Extend the final `state` of the cells `rows` to all `cell_count` cells, whose SNVs are `snvs`.

    The doublet sources are updated to the final tree. Ambient DNA stays that of the first tree, which still had it.
    """
    parameters, posterior = state.parameters, state.posterior
    source_means = fit_doublet_model(searched_cells, parameters, posterior).source_means
    qc_model = replace(qc_model, doublet_model=replace(qc_model.doublet_model, source_means=source_means))
    parameters = resolve_polytomies(parameters, searched_cells.snvs, posterior.labels)
    scale, labels = np.full(cell_count, UNKNOWN_SCALE), np.full(cell_count, -1)
    scale[rows], labels[rows] = posterior.scale, posterior.labels
    snv_offset = None if snvs is None else compute_snv_offset(snvs, parameters, labels)
    return TreeFit(parameters, qc_model, scale, snv_offset, state.objective_trace, state.stop_reason, restarts)
