"""`fit --model robust`, stage by stage. docs/model.md describes the stages. Axes: N fitted cells, U usable bins."""

from dataclasses import replace

import numpy as np

from copymix_cli.calling.cell_profiles import CellCallingModel
from copymix_cli.calling.pseudobulk import sum_pseudobulks
from copymix_cli.core.arrays import select_all_if_empty
from copymix_cli.core.data import Cohort, FloatArray, IntArray
from copymix_cli.genome.germline import get_germline_copy_number
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.inference.assignment import assign_cells
from copymix_cli.inference.foreign_cells import combine_foreign_evidence
from copymix_cli.inference.tree_search import TreeFit, estimate_background, extend_tree, fit_tree
from copymix_cli.model.background import subtract_background
from copymix_cli.model.data import WindowData
from copymix_cli.model.genotypes import Genotypes
from copymix_cli.model.posterior import CellPosterior
from copymix_cli.pipeline import diagnostics, model_inputs
from copymix_cli.pipeline.allele_counts import build_allele_counts
from copymix_cli.pipeline.assign import assign_additional_cells
from copymix_cli.pipeline.cell_calling import call_cells, compute_bin_depth, get_own_wgd_probability
from copymix_cli.pipeline.clone_definition import define_clones
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.given_ploidy import require_given_ploidies
from copymix_cli.pipeline.history_stage import build_history, call_tree, compute_wgd_probabilities
from copymix_cli.pipeline.history_tables import build_history_tables
from copymix_cli.pipeline.model_inputs import FitInputs
from copymix_cli.pipeline.settings import Settings
from copymix_cli.pipeline.solution import CellResults, Solution
from copymix_cli.pipeline.tables import build_position_columns, build_segment_columns, compute_mean_ploidy
from copymix_cli.preprocess.bin_loadings import fit_bin_loadings
from copymix_cli.preprocess.masking import get_mask_reasons
from copymix_cli.preprocess.normalization import fit_bias_and_extend_mask, fit_normalization, normalize_cells
from copymix_cli.preprocess.overdispersion import estimate_baseline_dispersion
from copymix_cli.preprocess.usable_bins import UsableBins
from copymix_cli.qc.aneuploidy import are_normal_clones
from copymix_cli.qc.cell_qc import CellQc, classify_cells
from copymix_cli.runtime.executor import Executor


def fit_default_model(cohort: Cohort, inputs: FitInputs, settings: Settings, executor: Executor) -> Solution:
    """Return the clones of `cohort`, and the copy number of each clone, subclone and cell."""
    # 1. Mask bins, exclude empty and shallow cells, and normalise the rest.
    layout = annotate_bins(cohort.bins, settings.genome)
    mask_reasons = get_mask_reasons(cohort, layout)
    screening_status, read_counts = model_inputs.screen_cells(
        cohort, mask_reasons, inputs, settings.min_reads, executor
    )
    rows = np.flatnonzero(screening_status == "assigned")
    bias_correction, gc_coefficients, mask_reasons = fit_bias_and_extend_mask(
        cohort, layout, mask_reasons, rows, executor
    )
    normalization = fit_normalization(cohort, layout, bias_correction, rows, gc_coefficients, executor)
    normalized = normalize_cells(cohort, rows, gc_coefficients, normalization, executor)
    bins = UsableBins.from_normalization(cohort.bins, layout, cohort.tracks, normalization)
    dispersion = estimate_baseline_dispersion(normalized.overdispersion.dispersion, _select_rows(cohort.samples, rows))
    status = model_inputs.get_preprocessing_status(normalized, dispersion)
    is_eligible = select_all_if_empty(status == "assigned")  # if no cell passes, all are used

    # 2. Build the model's data, its germline and the user's constraints, and subtract background reads.
    sex = model_inputs.infer_sex(normalized, is_eligible, bins, settings.sex)
    germline = get_germline_copy_number(bins.layout, sex == "male")
    data = model_inputs.build_window_data(normalized, bins)
    data, snp_log_odds = model_inputs.add_variant_data(data, cohort.cells[rows], bins, inputs, settings.snv_model)
    foreign_log_odds = combine_foreign_evidence(model_inputs.compute_foreign_log_odds(data, bins, sex), snp_log_odds)
    genotypes = Genotypes(settings.states - 1, is_phased=data.alleles is not None)
    parameters = model_inputs.build_initial_parameters(normalization, germline, genotypes)
    data = replace(data, given_ploidy=_select_rows(inputs.ploidy, rows))
    constraints = model_inputs.build_ploidy_constraints(bins, normalized.reads_per_bin, data.given_ploidy, settings)
    thresholds = model_inputs.build_clone_thresholds(len(rows), settings)
    background = estimate_background(data, is_eligible, _select_rows(cohort.samples, rows), constraints)
    data = subtract_background(data, background)

    # 3. Fit the tree to a sample, and assign and check every cell. Then offer the tree further cells and outliers.
    min_leaf_size, lacks_centromere = thresholds.min_leaf_cell_count, bins.window_layout.arm == ""
    tree_fit = fit_tree(
        data,
        is_eligible,
        parameters,
        lacks_centromere,
        constraints,
        min_leaf_size,
        settings.restarts,
        settings.seed,
        executor,
    )
    corrected, posterior, cell_qc = _assign_and_classify_cells(data, tree_fit, executor)
    if extended_fit := extend_tree(
        corrected, is_eligible, tree_fit, posterior, cell_qc, constraints, min_leaf_size, executor
    ):
        del corrected, posterior, cell_qc  # frees their memory
        tree_fit = extended_fit
        corrected, posterior, cell_qc = _assign_and_classify_cells(data, tree_fit, executor)
    status = np.where(status == "assigned", cell_qc.status, status)

    # 4. Cluster the nodes into clones, the patient's apart from those of other individuals.
    given_clones = _select_rows(inputs.clones, rows)
    assignment = define_clones(
        corrected,
        tree_fit.parameters,
        posterior,
        status,
        bins,
        thresholds,
        given_clones,
        foreign_log_odds,
        inputs.first_clone_number,
    )
    parameters, posterior, cell_clone = assignment.parameters, assignment.posterior, assignment.cell_clone
    is_foreign_clone = assignment.is_foreign_clone

    # 5. Refine the events of the tree in bins, which gives the copy number of each clone and subclone.
    factors = fit_bin_loadings(
        cohort, rows, gc_coefficients, posterior, cell_clone >= 0, normalization, parameters.bias_factors
    )
    parameters = replace(parameters, bias_factors=factors)

    def get_bin_depth(cells: IntArray) -> FloatArray:
        cell_bias = gc_coefficients[cells], posterior.bias_scores[cells], corrected.get_background()[cells]
        return compute_bin_depth(cohort, rows[cells], *cell_bias, normalization, parameters.bias_factors)

    pseudobulks = sum_pseudobulks(get_bin_depth, bins.windows, corrected, parameters, posterior, cell_clone, executor)
    tree = call_tree(corrected, assignment, pseudobulks, bins, germline)
    nodes, clones, profiles = tree.nodes, tree.clones, tree.profiles
    require_given_ploidies(
        constraints, clones, cell_clone, is_foreign_clone, profiles, bins, data.given_ploidy, settings
    )
    candidates, clone_columns, ploidy_probability = diagnostics.compare_ploidies(
        corrected, constraints, clones, cell_clone, profiles, bins
    )
    branch_wgd_probability, wgd_count_probability = compute_wgd_probabilities(assignment, nodes, ploidy_probability)

    # 6. Call each cell below its node. Cells that the user flagged are assigned only now, as `assign` would.
    clone_ploidy = compute_mean_ploidy(profiles.states, bins.intervals, bins.layout.is_autosomal)
    calling_model = CellCallingModel.from_profiles(
        bins, parameters.hmm, nodes, wgd_count_probability, clones, profiles, clone_ploidy, tree.subclone_profiles
    )
    model = FittedModel(
        normalization,
        float(np.median(dispersion)),
        None if background is None else float(np.median(background)),
        parameters,
        tree_fit.qc_model,
        clones,
        profiles.is_normal,
        calling_model,
    )
    cell_copies = np.empty(cohort.reads.shape, np.float16)
    cell_copies[screening_status != "assigned"] = np.nan
    cells = CellResults.from_screening(screening_status, read_counts, len(clones.names)).update_rows(
        rows, status=assignment.status
    )
    cells, calls = call_cells(
        cells,
        cohort,
        rows,
        normalized,
        corrected,
        posterior,
        cell_qc,
        model,
        nodes,
        settings.per_cell,
        executor,
        cell_copies,
    )
    cells = assign_additional_cells(
        cells, cohort, np.flatnonzero(cells.status == "flagged"), model, executor, cell_copies
    )

    # 7. Compute the diagnostics, and join the nodes and the cells into one history.
    stability, clade_stability = diagnostics.estimate_stability(
        corrected, parameters, posterior, clones, nodes, cell_clone, settings.seed
    )
    clone_columns["normal"] = are_normal_clones(corrected, parameters, posterior, cell_clone, profiles.is_normal)
    clone_columns["stability"] = stability[[not subclone.parent for subclone in clones.subclones]]
    clone_columns["foreign"] = is_foreign_clone
    tables = diagnostics.build_subclone_tables(
        clones, posterior.labels[cell_clone >= 0], tree.subclone_profiles, stability, bins
    )
    tables["ploidy_candidates"] = candidates
    clone_columns["node"] = np.array(clones.medoid_nodes)
    cell_wgd_probability = get_own_wgd_probability(assignment.status, cell_qc)
    history = build_history(
        tree,
        clade_stability,
        branch_wgd_probability,
        calls.fragments,
        rows,
        cell_wgd_probability,
        parameters.hmm.boundary_type,
        bins,
    )
    tables |= build_history_tables(history, cohort.cells, bins.intervals, genotypes.is_phased)
    run = diagnostics.describe_run(cohort, bins, sex, tree_fit, gc_coefficients.shape[1])
    if gc_coefficients.size:
        total_coefficients = gc_coefficients + posterior.bias_scores[:, : gc_coefficients.shape[1]]
        tables["gc_curves"] = diagnostics.build_gc_curves(bias_correction, bins, total_coefficients, clones, cell_clone)
    if settings.per_cell:
        tables["cell_segments"] = build_segment_columns(
            "cell_id", cohort.cells, bins.intervals, calls.segments, genotypes.is_phased
        )
    if inputs.snvs is not None:
        tables["mutations"], run["cells_moved_by_snvs"] = diagnostics.summarize_mutations(
            corrected, parameters, posterior, clones, cell_clone, inputs.snvs.sites
        )
    allele_counts = None
    if data.alleles is not None:
        diagnostics.warn_of_balanced_alleles(parameters, profiles.states)
        allele_counts = build_allele_counts(data.alleles, rows, len(cohort.cells))
        tables["allele_windows"] = build_position_columns(bins.windows.get_intervals(bins.intervals))
    return Solution(
        cells=cells,
        cell_copies=cell_copies,
        clone_names=np.array(clones.names),
        subclone_names=clones.subclone_names,
        profiles=profiles,
        mask=mask_reasons,
        is_autosomal=bins.layout.is_autosomal,
        run=run,
        tables=tables,
        clone_columns=clone_columns,
        bin_columns={"bias": bias_correction.shared_bias},
        profile_columns=diagnostics.build_baf_columns(corrected, parameters, cell_clone, bins),
        is_germline_diploid=np.where(is_foreign_clone[:, None], bins.layout.is_autosomal, germline.all(axis=1)),
        model=model,
        allele_counts=allele_counts,
    )


def _assign_and_classify_cells(
    data: WindowData, tree_fit: TreeFit, executor: Executor
) -> tuple[WindowData, CellPosterior, CellQc]:
    """Return every cell's corrected data, posterior and QC on the fitted tree."""
    corrected, posterior = assign_cells(
        data, tree_fit.parameters, executor, tree_fit.initial_scale, tree_fit.snv_offset
    )
    return corrected, posterior, classify_cells(corrected, tree_fit.parameters, posterior, tree_fit.qc_model, executor)


def _select_rows[Array: np.ndarray](values: Array | None, rows: IntArray) -> Array | None:
    """Return `values[rows]` of an optional per-cell array."""
    return None if values is None else values[rows]  # type: ignore[return-value]
