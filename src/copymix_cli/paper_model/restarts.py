"""Random restarts of coordinate-ascent variational inference (CAVI), ranked by their ELBO."""

from dataclasses import replace
from typing import Any

import numpy as np

from copymix_cli.core.data import IntArray
from copymix_cli.inference.k_means import run_k_means
from copymix_cli.model.variational.cavi import CaviResult, run_cavi
from copymix_cli.model.variational.distributions import Dirichlet
from copymix_cli.model.variational.ordering import fit_and_sort_clones
from copymix_cli.model.variational.state import VariationalModel
from copymix_cli.paper_model.priors import DEFAULT_CLONE_COUNT, PaperInitialization
from copymix_cli.runtime.executor import Executor


def run_paper_restarts(
    initialization: PaperInitialization, max_clone_count: int | None, restart_count: int, seed: int, executor: Executor
) -> tuple[VariationalModel, CaviResult, list[dict[str, Any]]]:
    """Return the model and result of the restart with the highest ELBO, and every restart's entry for `run.json`."""
    shared = initialization, min(max_clone_count or DEFAULT_CLONE_COUNT, len(initialization.embedding)), seed
    summaries = list(executor.map_processes(_summarize_restart, shared, range(restart_count), "Restarts"))
    best_index = max(range(restart_count), key=lambda index: summaries[index]["elbo"])
    model, result = _run_restart(*shared, best_index)  # again, as posteriors are too large to send back from each
    return model, result, summaries


def _run_restart(
    initialization: PaperInitialization, max_clone_count: int, seed: int, index: int
) -> tuple[VariationalModel, CaviResult]:
    """Run CAVI from k-means labels. Successive restarts cycle through the clone counts, from the highest down."""

    def fit_labels(labels: IntArray, clone_count: int) -> tuple[VariationalModel, CaviResult]:
        model = replace(initialization.model, mixing_prior=Dirichlet(np.ones(clone_count)))
        return model, run_cavi(model, labels, initialization.noise_precision)

    clone_count = max_clone_count - index % max_clone_count
    return fit_and_sort_clones(
        fit_labels, run_k_means(initialization.embedding, clone_count, np.random.default_rng([seed, index]))
    )


def _summarize_restart(shared: tuple[PaperInitialization, int, int], index: int) -> dict[str, Any]:
    model, result = _run_restart(*shared, index)
    return {"elbo": result.elbo, "clones": len(model.mixing_prior.concentration), "stop_reason": result.stop_reason}
