"""Simulate cohorts with CNAsim (Weiner and Bansal), which is independent of copymix."""

import sys

import pandas as pd

from benchmarks.harness import run_command

# CNAsim has no seed option, and its log of focal events, which is not needed, fails for some seeds.
PROGRAM = (
    "import numpy, random, CNAsim.main as m; numpy.random.seed({seed}); random.seed({seed}); "
    "m.record_events = lambda *_: 0; m.main()"
)


def simulate_cnasim_cohort(directory, seed, options):
    """Run CNAsim with the `options` text, and add reads.parquet, states.parquet and labels.tsv to its `directory`."""
    run_command(sys.executable, "-c", PROGRAM.format(seed=seed), *options.split(), "--out-path", directory)
    counts, profiles = (_read_table(directory / name) for name in ("readcounts.tsv", "profiles.tsv"))
    counts.assign(reads=counts.pop("Acount") + counts.pop("Bcount")).to_parquet(directory / "reads.parquet")
    states = profiles.pop("CN states").str.split(",", expand=True).astype(int).sum(axis=1)
    profiles.assign(state=states).to_parquet(directory / "states.parquet")
    labels = pd.read_csv(directory / "cell_types.tsv", sep="\t", names=["cell_id", "clone"])
    labels = labels[labels.cell_id.isin(counts.cell_id)].assign(clone=labels.clone.str.removesuffix("_founder"))
    labels.to_csv(directory / "labels.tsv", sep="\t", index=False)


def _read_table(path):
    return pd.read_csv(path, sep="\t").rename(columns={"CELL": "cell_id", "chrom": "chr"})
