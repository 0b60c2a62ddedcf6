"""Run a trial: simulate a cohort, fit it, and evaluate the fit against the ground truth."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.cnasim import simulate_cnasim_cohort
from benchmarks.harness import COPYMIX, run_command
from copymix_cli.core.result import Fit
from copymix_cli.io.fit_directory import read_fit
from copymix_cli.io.simulated.tables import SimulationTableWriter
from copymix_cli.runtime.executor import Executor
from copymix_cli.simulation import Simulation, SimulationSettings, simulate_cohort

# Coarse regions and windows, since CNAsim's time grows with their number. Its noise is at its default.
CNASIM_OPTIONS = (
    "--mode 1 --tree-type 1 --num-cells 100 --normal-fraction 0.1 --num-clones 3 --use-hg38-static "
    "--region-length 1000000 --min-cn-length 1000000 --window-size 4000000 --bin-length 4000000 --interval 2 "
    "--coverage 0.05 --placement-param 1 --founder-event-mult 20 --chrom-rate-clone 4 --chrom-rate-super-clone 4"
)


@dataclass
class Trial:
    """A fit of a simulated cohort, with its ground truth and its metrics."""

    directory: Path  # has the cohort's tables, and the fit in fit/
    fit: Fit
    labels: pd.Series  # the true clones, in the order of the fit's cells
    metrics: dict  # from `copymix evaluate`
    simulation: Simulation | None  # None for a CNAsim cohort


def run_simulated_trial(work_directory, seed, settings, *fit_options):
    """Return the `Trial` of a cohort from copymix's simulator. `settings` are keywords of `SimulationSettings`."""
    return fit_simulation(work_directory, simulate_cohort(SimulationSettings(seed=seed, **settings)), *fit_options)


def fit_simulation(work_directory, simulation, *fit_options):
    """Write `simulation` to a subdirectory that is named for its seed, and return its `Trial`."""
    directory = work_directory / str(simulation.settings.seed)
    directory.mkdir()
    SimulationTableWriter(simulation, directory, "parquet", Executor()).write_counts_and_truth()
    return _fit_and_evaluate(directory, simulation, fit_options)


def run_cnasim_trial(work_directory, seed, *cnasim_options):
    """Return the `Trial` of a cohort from CNAsim."""
    directory = work_directory / str(seed)
    simulate_cnasim_cohort(directory, seed, " ".join([CNASIM_OPTIONS, *cnasim_options]))
    return _fit_and_evaluate(directory, simulation=None, fit_options=())


def _fit_and_evaluate(directory, simulation, fit_options):
    """Run `copymix fit` and `copymix evaluate` on the cohort in `directory`, and return the `Trial`."""
    run_command(COPYMIX, "fit", directory / "reads.parquet", "-o", directory / "fit", "-j", 1, *fit_options)
    truth_options = ["--labels", directory / "labels.tsv", "--states", directory / "states.parquet"]
    metrics = json.loads(run_command(COPYMIX, "evaluate", directory / "fit", *truth_options, "-j", 1, "--json"))
    fit = read_fit(directory / "fit")
    labels = pd.read_csv(directory / "labels.tsv", sep="\t", index_col="cell_id").clone.fillna("")
    return Trial(directory, fit, labels[fit.cells.cell_id].reset_index(drop=True), metrics, simulation)
