"""Warnings that the clones may be technical artefacts: confounded with depth or sample, or unstable. Axes: C clones."""

import numpy as np
import pandas as pd

from copymix_cli.core.data import FloatArray
from copymix_cli.report.data import ReportData

DEPTH_AUC_THRESHOLD = 0.9  # fraction of pairs of cells, one from each clone, in which the same clone has more reads
SIGNIFICANCE_Z_THRESHOLD = 3  # standard deviations under the null; so that small cohorts give no warning by chance
SAMPLE_CRAMERS_V_THRESHOLD = 0.7  # of clone against sample; 0 is independence, and 1 complete association
LOW_STABILITY_THRESHOLD = 0.7  # overlap of a group with itself under resampling; about one cell in six is reassigned


def collect_qc_warnings(report_data: ReportData) -> list[str]:
    """Return the warning of each check that fails, in the order depth, sample, stability."""
    cells = report_data.cells
    assigned_cells = cells.loc[
        cells["clone"].isin(report_data.tree.clone_names), ["clone", "sample", "reads", "reads_per_copy"]
    ]
    warnings = [
        _check_depth_confounding(report_data, assigned_cells),
        _check_sample_confounding(assigned_cells),
        _check_stability(report_data.clones),
    ]
    return [warning for warning in warnings if warning is not None]


def _check_depth_confounding(report_data: ReportData, assigned_cells: pd.DataFrame) -> str | None:
    """Return a warning if read depth separates a clone from its most similar clone, or else None.

    A depth artefact would split one clone into two with similar profiles, so no other pairs are tested.
    """
    clone_names, cells_by_clone = report_data.tree.clone_names, assigned_cells.groupby("clone")
    comparisons = []
    for pair in _find_nearest_neighbor_pairs(report_data.clone_states[: len(clone_names)]):
        pair_cells = {clone_names[index]: cells_by_clone.get_group(clone_names[index]) for index in pair}
        median_reads = {name: cells["reads"].median() for name, cells in pair_cells.items()}
        low_clone, high_clone = sorted(median_reads, key=median_reads.__getitem__)
        high_cells, low_cells = pair_cells[high_clone], pair_cells[low_clone]
        # A higher ploidy also gives more reads, so the reads per copy must differ too.
        if all(_is_stochastically_greater(high_cells[name], low_cells[name]) for name in ("reads", "reads_per_copy")):
            comparisons.append(
                f"{median_reads[high_clone]:,.0f} in {high_clone} against {median_reads[low_clone]:,.0f} in {low_clone}"
            )
    if not comparisons:
        return None
    return (
        f"Clones follow depth: the median reads of a cell are {'; '.join(comparisons)}. "
        "Check in the heatmap that the segments which separate them are real."
    )


def _find_nearest_neighbor_pairs(states: FloatArray) -> list[tuple[int, int]]:
    """Return the sorted, distinct index pairs of each clone in `states` [C, bins] and its nearest other clone.

    The distance is the mean absolute difference of profiles that are each divided by their mean.
    """
    relative_profiles = states / np.maximum(np.nanmean(states, axis=1, keepdims=True), 1e-9)  # a ploidy may be 0
    distances = np.array([np.nanmean(np.abs(relative_profiles - profile), axis=1) for profile in relative_profiles])
    np.fill_diagonal(distances, np.inf)
    neighbors = distances.argmin(axis=1).tolist()
    return sorted({(min(i, j), max(i, j)) for i, j in enumerate(neighbors) if i != j})


def _is_stochastically_greater(values: pd.Series, reference: pd.Series) -> bool:
    """Test whether `values` exceed `reference` in nearly all pairs, and significantly by the Mann-Whitney U test."""
    pair_count = len(values) * len(reference)
    rank_sum = pd.concat([values, reference]).rank().iloc[: len(values)].sum()
    u_statistic = rank_sum - len(values) * (len(values) + 1) / 2
    null_sd = np.sqrt(pair_count * (len(values) + len(reference) + 1) / 12)
    critical_value = pair_count / 2 + SIGNIFICANCE_Z_THRESHOLD * null_sd
    return bool(u_statistic > max(DEPTH_AUC_THRESHOLD * pair_count, critical_value))


def _check_sample_confounding(assigned_cells: pd.DataFrame) -> str | None:
    """Return a warning if clone and sample have a high Cramér's V and a significant chi-squared test, or else None."""
    observed = assigned_cells.groupby(["clone", "sample"]).size().unstack(fill_value=0).to_numpy()
    if min(observed.shape) < 2:
        return None
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    chi_squared = ((observed - expected) ** 2 / expected).sum()
    degrees_of_freedom = np.prod(np.subtract(observed.shape, 1))
    critical_value = degrees_of_freedom + SIGNIFICANCE_Z_THRESHOLD * np.sqrt(2 * degrees_of_freedom)
    cramers_v = np.sqrt(chi_squared / observed.sum() / (min(observed.shape) - 1))
    if cramers_v < SAMPLE_CRAMERS_V_THRESHOLD or chi_squared < critical_value:
        return None
    return (
        f"Clones follow the sample or library (Cramér's V = {cramers_v:.2f}). That is expected of different "
        "tumours, sites or cell lines. If these are libraries of one specimen, suspect a batch effect."
    )


def _check_stability(clones: pd.DataFrame) -> str | None:
    """Return a warning that lists the `clones` whose stability is under the threshold, or None if there are none."""
    low_stabilities = clones["stability"][clones["stability"] < LOW_STABILITY_THRESHOLD]
    if low_stabilities.empty:
        return None
    clone_list = ", ".join(f"{clone} ({stability:.2f})" for clone, stability in low_stabilities.items())
    return (
        f"Low stability: {clone_list}. Under {LOW_STABILITY_THRESHOLD}, "
        "a clone's cells often change sides when the genome is resampled, so it rests on few segments."
    )
