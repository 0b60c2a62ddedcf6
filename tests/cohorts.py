"""Small simulated cohorts with known copy numbers, and accessors for the tables of a fit. Axes: N cells, M bins.

A group is a set of cells with one name: the cells of group "a" are a00, a01 and so on.
"""

import numpy as np
import pandas as pd

import copymix_cli

CONTIGS = ["1", "2", "10", "X"]
BINS_PER_CONTIG = 60
BIN_WIDTH_BASES = 500_000
GC_CONTENT = np.random.default_rng(0).uniform(0.35, 0.55, len(CONTIGS) * BINS_PER_CONTIG).round(4)
MIN_CALLED_FRACTION = 0.9  # of bins, so that a fit cannot pass by masking its errors


def make_profile(*events, base=2):
    """Return [M] copy numbers: `base`, except in `events`, each of which is (start index, end index, copy number)."""
    profile = np.full(len(GC_CONTENT), float(base))
    for start, end, copy_number in events:
        profile[start:end] = copy_number
    return profile


DIPLOID_PROFILE = make_profile()
PROFILE_A = make_profile((0, 30, 3))
PROFILE_B = make_profile((60, 120, 1))


def repeat_profile(profile, cell_count=10):
    """Return [`cell_count`, M] copy numbers of identical cells."""
    return np.tile(profile, (cell_count, 1))


def build_cell_bin_table(groups, bins):
    """Return a long table with one row for each cell of `groups` and each row of `bins`."""
    cell_ids = [f"{name}{index:02}" for name, profiles in groups.items() for index in range(len(profiles))]
    return pd.DataFrame({"cell_id": cell_ids}).merge(bins, how="cross")


def simulate_count_table(groups, reads_per_copy=50, seed=0):
    """Return a long table of Poisson counts. `groups` maps each name to its cells' [N, M] expected copy numbers."""
    starts = np.tile(np.arange(BINS_PER_CONTIG), len(CONTIGS)) * BIN_WIDTH_BASES + 1
    contigs = np.repeat(CONTIGS, BINS_PER_CONTIG)
    bins = pd.DataFrame({"chr": contigs, "start": starts, "end": starts + BIN_WIDTH_BASES - 1, "gc": GC_CONTENT})
    read_counts = np.random.default_rng(seed).poisson(np.vstack(list(groups.values())) * reads_per_copy)
    return build_cell_bin_table(groups, bins).assign(reads=read_counts.ravel())


def simulate_two_clones(**extra_groups):
    """Return the counts of group "a" with `PROFILE_A`, group "b" with `PROFILE_B`, and `extra_groups`."""
    return simulate_count_table({"a": repeat_profile(PROFILE_A), "b": repeat_profile(PROFILE_B), **extra_groups})


def run_fit(frame, **options):
    """Return the fit of `frame`, by default with one job and two restarts."""
    return copymix_cli.fit(frame, **{"jobs": 1, "restarts": 2} | options)


def get_cells(result, group_name):
    """Return the rows of `result.cells` that belong to the group."""
    return result.cells[result.cells.cell_id.str.fullmatch(rf"{group_name}\d+")]


def get_statuses(result, group_name):
    """Return the status of each cell of the group."""
    return get_cells(result, group_name).status.tolist()


def get_clone(result, group_name):
    """Return the row of `result.clones` for the group, whose cells must all be in one clone."""
    (clone,) = get_cells(result, group_name).clone.unique()
    return result.clones.set_index("clone").loc[clone]


def get_clone_states(result, group_name, column="state"):
    """Return the [M] values of `column` in the profile of the group's clone."""
    is_clone_row = result.profiles.clone == get_clone(result, group_name).name
    return result.profiles.loc[is_clone_row, column].to_numpy(float)


def expand_segments_to_bins(result, segments, column="state"):
    """Return `column` of one cell's or subclone's `segments` as [M] values; NaN in masked bins."""
    bins = result.bins
    values = np.full(len(bins), np.nan)
    for segment in segments.itertuples():
        values[(bins.chr == segment.chr) & bins.start.between(segment.start, segment.end)] = getattr(segment, column)
    return np.where(bins["mask"].isna(), values, np.nan)


def get_cell_states(result, cell_id, column="state"):
    """Return the [M] values of `column` in the cell's segments."""
    segments = result.cell_segments
    return expand_segments_to_bins(result, segments[segments.cell_id == cell_id], column)


def get_subclone_states(result, subclone, column="state"):
    """Return the [M] values of `column` in the subclone's segments."""
    segments = result.subclone_segments
    return expand_segments_to_bins(result, segments[segments.subclone == subclone], column)


def assert_two_clones(result):
    """Assert that `result` has exactly the clones and profiles of `simulate_two_clones`."""
    assert len(result.clones) == 2
    np.testing.assert_array_equal(get_clone_states(result, "a"), PROFILE_A)
    np.testing.assert_array_equal(get_clone_states(result, "b"), PROFILE_B)


def assert_calls_match(actual, expected, max_mismatch_count=0):
    """Assert that most bins of `actual` [M] are called, and at most `max_mismatch_count` differ from `expected`."""
    is_called = ~np.isnan(actual)
    assert is_called.mean() > MIN_CALLED_FRACTION
    mismatch_indices = np.flatnonzero(is_called & (actual != expected))
    assert len(mismatch_indices) <= max_mismatch_count, mismatch_indices
