"""Measure how a 200 kb deletion in one clone of 50 cells is found and placed, in bins of 20 kb."""

import numpy as np
import pandas as pd

import copymix_cli
from benchmarks.harness import print_table

BIN_BASES = 20_000
CONTIG_COUNT, BINS_PER_CONTIG = 20, 7500  # 3 Gb
CLONE_CELL_COUNT = 50
DELETION_BIN_COUNT = 10
NOISE_CV = 0.1  # of a bin, beyond counting
FIRST_SEED, SEED_COUNT = 9000, 3


def simulate_counts(rng, read_count):
    """Return a wide table of clones a and b, and the first bin of the one-copy deletion that only b has."""
    profiles = np.full((2, CONTIG_COUNT, BINS_PER_CONTIG), 2, np.float32)
    profiles[:, 0, :3000], profiles[:, 2], profiles[:, 4, 5000:], profiles[1, 6] = 3, 1, 3, 3
    profiles = profiles.reshape(2, -1)
    first_bin = 10 * BINS_PER_CONTIG + rng.integers(100, BINS_PER_CONTIG - 100)
    profiles[1, first_bin : first_bin + DELETION_BIN_COUNT] = 1
    contigs, offsets = np.divmod(np.arange(profiles.shape[1]), BINS_PER_CONTIG)
    columns = {"chr": (contigs + 1).astype(str), "start": offsets * BIN_BASES + 1, "end": (offsets + 1) * BIN_BASES}
    for name, profile in zip("ab", profiles, strict=True):
        for index in range(CLONE_CELL_COUNT):
            noise = rng.gamma(NOISE_CV**-2, NOISE_CV**2, len(profile))
            columns[f"{name}{index}"] = rng.poisson(read_count * profile / profile.sum() * noise)
    return pd.DataFrame(columns), first_bin


def score_deletion(seed, read_count):
    """Return whether b has the deletion, its worse end's error in bins, and the other bins that a clone has wrong."""
    table, first_bin = simulate_counts(np.random.default_rng(seed), read_count)
    fit = copymix_cli.fit(table, genome="none")
    clone_by_cell = fit.cells.set_index("cell_id").clone
    rows = pd.Index(fit.clones.clone).get_indexer(clone_by_cell[["a0", "b0"]])
    contig_states = fit.profile_matrix()[rows][:, (fit.bins.chr == "11").to_numpy()]
    deleted, start = np.flatnonzero(contig_states[1] < 2), first_bin % BINS_PER_CONTIG
    if not len(deleted):
        return False, np.nan, (abs(contig_states - 2) > 0).sum()
    error = max(abs(deleted[0] - start), abs(deleted[-1] + 1 - start - DELETION_BIN_COUNT))
    return True, error, (abs(contig_states - 2) > 0).sum() - len(deleted)


def main():
    rows = []
    for read_count in (1_000_000, 200_000):
        is_found, errors, false_counts = zip(
            *(score_deletion(FIRST_SEED + index, read_count) for index in range(SEED_COUNT)), strict=True
        )
        rows.append([f"{read_count:,}", f"{sum(is_found)} of {SEED_COUNT}", np.max(errors), sum(false_counts)])
    column_names = ["Reads per cell", "Found", "Largest error of an end, bins", "False bins on its chromosome"]
    print_table("A 200 kb deletion in bins of 20 kb", column_names, rows)


if __name__ == "__main__":
    main()
