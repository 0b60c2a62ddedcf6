"""Measure the tree of all cells and their breakpoints on CNAsim's cohorts, beside DNAcopy with DICE's distance.

The peer needs Rscript with the packages DNAcopy and ape. Without it, its columns are left out.
"""

import shutil
import tempfile
import time
from pathlib import Path

import dendropy
import numpy as np
import pandas as pd

from benchmarks.cnasim import simulate_cnasim_cohort
from benchmarks.harness import COPYMIX, print_table, run_command
from copymix_cli.io.fit_directory import read_fit

FIRST_SEED = 8000  # the method was developed on seeds under 100
COMMON_OPTIONS = (
    "--mode 1 --tree-type 1 --num-cells 100 --normal-fraction 0.1 --num-clones 4 --use-hg38-static "
    "--region-length 250000 --min-cn-length 250000 --bin-length 1000000"
)
POISSON_OPTIONS = "--use-uniform-coverage --coverage 0.02"
OPTIONS_BY_SCENARIO = {"Poisson": POISSON_OPTIONS, "Wavy": "", "Doubled": f"{POISSON_OPTIONS} --WGD"}
PEER_SCRIPT = Path(__file__).with_name("dnacopy_dice.R")


def get_splits(newick, cell_ids):
    """Return the non-trivial unrooted bipartitions of `cell_ids`, each as the side without the first cell."""
    cells, tree = frozenset(cell_ids), dendropy.Tree.get(data=newick, schema="newick", preserve_underscores=True)
    clades = (cells & {leaf.taxon.label for leaf in node.leaf_iter()} for node in tree)
    sides = {cells - clade if min(cells) in clade else clade for clade in clades}
    return {side for side in sides if 1 < len(side) < len(cells) - 1}


def compute_normalised_distance(newick, true_splits, cell_ids):
    """Return the Robinson-Foulds distance, divided by the number of splits in both trees."""
    splits = get_splits(newick, cell_ids)
    return len(splits ^ true_splits) / (len(splits) + len(true_splits))


def compute_breakpoint_f1(calls, states, is_inner_boundary):
    """Return the F1 of breakpoints in [cells, bins] `calls`, matched one to one by sign within one bin."""
    called, expected = (np.sign(np.diff(matrix)) * is_inner_boundary for matrix in (calls, states))
    total, match_count = np.count_nonzero(called) + np.count_nonzero(expected), 0
    for offset in (0, -1, 1):
        is_match = (expected != 0) & (np.roll(called, offset, axis=1) == expected)
        match_count += is_match.sum()
        expected[is_match] = called[np.roll(is_match, -offset, axis=1)] = 0
    return 2 * match_count / total


def score_cohort(directory):
    """Return the table's figures for the cohort in `directory`, on its tumour cells. Both tools use one core."""
    states, counts = (
        pd.read_parquet(directory / f"{name}.parquet").pivot_table(value, ["chr", "end"], "cell_id", sort=False)
        for name, value in (("states", "state"), ("reads", "reads"))
    )
    cell_ids = states.columns[(states != 2).any()]
    true_splits = get_splits((directory / "tree.nwk").read_text().strip().rstrip(";") + ";", cell_ids)

    start_time = time.perf_counter()
    run_command(COPYMIX, "fit", directory / "reads.parquet", "--genome", "none", "-j", 1, "-o", directory / "fit")
    newick = run_command(COPYMIX, "export", directory / "fit", "--to", "newick", "--cells", "-o", "-")
    seconds, fit = time.perf_counter() - start_time, read_fit(directory / "fit")
    calls = pd.DataFrame(fit.cell_matrix(list(cell_ids))).ffill(axis=1).bfill(axis=1).fillna(-1).to_numpy()
    expected = states.loc[pd.MultiIndex.from_frame(fit.bins[["chr", "end"]]), cell_ids].to_numpy().T
    f1 = compute_breakpoint_f1(calls, expected, ~fit.bin_intervals.is_contig_start[1:])
    figures = [(calls == expected).mean(), f1, compute_normalised_distance(newick, true_splits, cell_ids), seconds]
    if shutil.which("Rscript"):
        counts.droplevel("end").to_csv(directory / "matrix.tsv", sep="\t")
        start_time = time.perf_counter()
        run_command("Rscript", PEER_SCRIPT, directory / "matrix.tsv", directory / "peer.nwk")
        seconds = time.perf_counter() - start_time
        figures += [compute_normalised_distance((directory / "peer.nwk").read_text(), true_splits, cell_ids), seconds]
    return figures


def main():
    rows = []
    for seed, (scenario, options) in enumerate(OPTIONS_BY_SCENARIO.items(), FIRST_SEED):
        with tempfile.TemporaryDirectory() as directory:
            simulate_cnasim_cohort(Path(directory), seed, f"{COMMON_OPTIONS} {options}")
            rows.append([scenario, *score_cohort(Path(directory))])
    column_names = ["Cohort", "Bins right", "Breakpoint F1", "Tree distance", "Seconds"]
    column_names += ["DNAcopy and DICE: distance", "Its seconds"][: len(rows[0]) - len(column_names)]
    print_table("Tree of cells", column_names, rows)


if __name__ == "__main__":
    main()
