"""`assign`: the stages of a fit that apply to cells that did not shape it."""

import numpy as np

from copymix_cli.core.data import Cohort, FloatArray, IntArray, StrArray
from copymix_cli.inference.assignment import assign_cells
from copymix_cli.model.background import subtract_background
from copymix_cli.pipeline.cell_calling import call_cells
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.model_inputs import build_window_data, get_preprocessing_status
from copymix_cli.pipeline.solution import CellResults
from copymix_cli.preprocess.cell_filtering import filter_cells_by_depth
from copymix_cli.preprocess.normalization import normalize_cells
from copymix_cli.qc.cell_qc import classify_cells
from copymix_cli.runtime.executor import Executor


def assign_cohort(
    cohort: Cohort, status: StrArray, model: FittedModel, min_reads: int, executor: Executor
) -> CellResults:
    """Return the results of every cell of `cohort`, which must have the fit's bins. `status` is assigned or flagged."""
    is_usable = model.normalization.bias_correction.is_usable
    status, read_counts = filter_cells_by_depth(cohort, is_usable, status, min_reads, executor)
    results = CellResults.from_screening(status, read_counts, len(model.clones.names))
    return assign_additional_cells(
        results, cohort, np.flatnonzero(np.isin(status, ("assigned", "flagged"))), model, executor
    )


def assign_additional_cells(
    results: CellResults,
    cohort: Cohort,
    rows: IntArray,
    model: FittedModel,
    executor: Executor,
    copies_out: FloatArray | None = None,
) -> CellResults:
    """Return `results` with the cells `rows` assigned and called. A cell that is flagged keeps that status."""
    if not len(rows):
        return results
    bias_correction = model.normalization.bias_correction
    gc_coefficients = bias_correction.shrink_gc_coefficients(
        *bias_correction.fit_gc_coefficients(cohort, rows, executor)
    )
    normalized = normalize_cells(cohort, rows, gc_coefficients, model.normalization, executor)
    data = build_window_data(normalized, model.calling_model.bins)
    data = subtract_background(data, None if model.background is None else np.full(len(rows), model.background))
    data, posterior = assign_cells(data, model.parameters, executor)
    cell_qc = classify_cells(data, model.parameters, posterior, model.qc_model, executor)

    status = get_preprocessing_status(normalized, model.baseline_dispersion)
    status = np.where(status == "assigned", cell_qc.status, status)
    status[(status == "assigned") & (model.clones.node_clone[posterior.labels] < 0)] = "outlier"
    results = results.update_rows(rows, status=np.where(results.status[rows] == "flagged", "flagged", status))
    return call_cells(
        results, cohort, rows, normalized, data, posterior, cell_qc, model, None, True, executor, copies_out
    )[0]
