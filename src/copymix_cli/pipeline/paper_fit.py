"""`fit --model paper`: the published model, without bias correction, cell QC or merging of clones."""

from typing import Any

import numpy as np

from copymix_cli.calling.clone_profiles import CloneProfiles
from copymix_cli.core.data import Cohort, SnvLikelihoods, StrArray
from copymix_cli.genome.germline import are_normal
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.inference.clone_selection import get_clone_names
from copymix_cli.model.variational.ordering import compute_pseudobulk_copy_number, get_depth_only_labels
from copymix_cli.paper_model.priors import initialize_paper_model
from copymix_cli.paper_model.restarts import run_paper_restarts
from copymix_cli.pipeline.settings import Settings
from copymix_cli.pipeline.solution import CellResults, Solution
from copymix_cli.pipeline.tables import build_mutation_columns
from copymix_cli.preprocess.cell_filtering import require_usable_cells
from copymix_cli.preprocess.variant_data import prepare_paper_snvs
from copymix_cli.runtime.executor import Executor

MAX_STORED_COPIES = 60_000  # within the range of float16


def fit_paper_model(
    cohort: Cohort, status: StrArray, snvs: SnvLikelihoods | None, settings: Settings, executor: Executor
) -> Solution:
    """Return the clones of the cells whose `status` is assigned and that have reads."""
    is_usable = ~np.isnan(np.fmax.reduce(cohort.reads, axis=0))
    read_counts = np.nansum(cohort.reads, axis=1, dtype=float)
    status = np.where(read_counts > 0, status, "empty")
    require_usable_cells(cohort, status, read_counts, 0)
    rows = np.flatnonzero(status == "assigned")
    snv_model = None if snvs is None else prepare_paper_snvs(snvs, cohort.cells[rows], settings.snv_model)
    bins, layout = cohort.bins[is_usable], annotate_bins(cohort.bins)[is_usable]
    initialization = initialize_paper_model(
        cohort.reads.compress(is_usable, axis=1),
        rows,
        bins,
        layout,
        snv_model,
        settings.states,
        settings.reads_per_copy,
    )
    model, result, restarts = run_paper_restarts(
        initialization, settings.max_clones, settings.restarts, settings.seed, executor
    )

    posterior = result.posterior
    responsibilities = posterior.cells.responsibilities
    labels, names = responsibilities.argmax(axis=1), np.array(get_clone_names(responsibilities.shape[1]))
    cells = CellResults.from_screening(status, read_counts, len(names)).update_rows(
        rows,
        nearest_clone=labels,
        subclone=labels,
        log_clone_probability=posterior.cells.log_responsibilities,
        reads_per_copy=(responsibilities * posterior.cells.rate.mean).sum(axis=1),
    )
    mean_copies, marginals = compute_pseudobulk_copy_number(model, posterior), posterior.profiles.marginals
    states = np.where(np.isnan(mean_copies), -1, marginals.argmax(axis=2))
    is_normal = are_normal(states, bins, layout)
    cell_copies = cohort.reads / cells.reads_per_copy[:, None].astype(np.float32)
    run: dict[str, Any] = {"stop_reason": result.stop_reason, "elbo_trace": result.elbo_trace, "restarts": restarts}
    tables = {}
    if snvs and posterior.snvs:
        mutation_probability = posterior.snvs.compute_mutation_posterior(responsibilities).T
        tables["mutations"] = build_mutation_columns(names, snvs.sites, mutation_probability)
        run["cells_moved_by_snvs"] = int((get_depth_only_labels(posterior) != labels).sum())
    return Solution(
        cells=cells,
        cell_copies=np.clip(cell_copies, -MAX_STORED_COPIES, MAX_STORED_COPIES, out=cell_copies).astype(np.float16),
        clone_names=names,
        subclone_names=names,
        profiles=CloneProfiles(marginals, posterior.profiles.emission_mean.mean, mean_copies, states, is_normal),
        mask=np.where(is_usable, "", "no_data"),
        is_autosomal=layout.is_autosomal,
        run=run,
        tables=tables,
    )
