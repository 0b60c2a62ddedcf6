"""The fraction of each library's reads that does not follow copy number, estimated jointly with the ploidy.

Such background reads add a floor to the depth. A floor of one whole copy cannot be told from a higher ploidy, so only
smaller floors are considered. Axes: N cells, B background fractions, P ploidies.
"""

from collections.abc import Sequence

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.config import MODEL
from copymix_cli.model.data import WindowData
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import LOG_ZERO, PloidyConstraints, compute_ploidy_log_prior
from copymix_cli.ploidy.integer_fit import compute_integer_fit_log_likelihood
from copymix_cli.ploidy.relative_profile import estimate_relative_profile

BACKGROUND_GRID = np.arange(0, MODEL.max_background + 1e-9, PLOIDY.background_step)


def estimate_library_backgrounds(
    data: WindowData, clusters: Sequence[IntArray], library: IntArray, constraints: PloidyConstraints
) -> FloatArray | None:
    """Return each cell's [N] background: the most probable of its `library` [N], which is numbered from 0.

    `clusters` hold the indices of similar cells. A library has the cohort's value unless its own cells contradict it.
    Returns None if every cluster is flat, since a floor then has no effect on depth.
    """
    groups = [rows[library[rows] == index] for rows in clusters for index in np.unique(library[rows])]
    groups.sort(key=len, reverse=True)
    library_count = library.max() + 1
    score_sums, cell_counts = np.zeros((library_count, len(BACKGROUND_GRID))), np.zeros(library_count)
    group_counts = np.zeros(library_count, int)
    for rows in groups[: PLOIDY.max_background_group_count]:
        index = library[rows[0]]
        is_needed = group_counts[index] < max(1, PLOIDY.background_groups_per_cohort // library_count)
        if is_needed and (scores := _compute_background_scores(data, rows, constraints)) is not None:
            score_sums[index] += len(rows) * scores
            cell_counts[index] += len(rows)
            group_counts[index] += 1
    if not cell_counts.any():
        return None

    # Groups share most segments, and those segments' bias. So their scores are averaged, not added.
    log_prior = -BACKGROUND_GRID / PLOIDY.mean_background
    cohort_scores = score_sums.sum(axis=0) / cell_counts.sum() + log_prior
    backgrounds = np.full(library_count, _find_peak(cohort_scores), np.float32)
    for index in np.flatnonzero(cell_counts):
        library_scores = score_sums[index] / cell_counts[index] + log_prior
        if library_scores.max() - library_scores[cohort_scores.argmax()] > PLOIDY.library_background_penalty_nats:
            backgrounds[index] = _find_peak(library_scores)
    return backgrounds[library]


def _find_peak(scores: FloatArray) -> float:
    """Return the background at the maximum of `scores` [B], by parabolic interpolation."""
    peak = int(scores.argmax())
    if peak in (0, len(scores) - 1):
        return float(BACKGROUND_GRID[peak])
    left, middle, right = scores[peak - 1 : peak + 2]
    return float(BACKGROUND_GRID[peak] + PLOIDY.background_step * (right - left) / (2 * (2 * middle - left - right)))


def _compute_background_scores(data: WindowData, rows: IntArray, constraints: PloidyConstraints) -> FloatArray | None:
    """Return the [B] log posterior of the cells `rows` at their best ploidy; None if they are flat, and so show none.

    The sex chromosomes count too, as a single X or a lost Y is often the clearest sign of a floor.
    """
    grid = constraints.grid
    profile = estimate_relative_profile(data, rows, np.ones(len(data.exposure), bool), grid)
    if profile.is_flat or profile.segments is None or profile.event_log_likelihood is None:
        return None
    log_prior = compute_ploidy_log_prior(grid) + constraints.compute_log_indicator(rows, is_normal_beside_tumour=False)
    scores = np.full(len(BACKGROUND_GRID), LOG_ZERO)
    for index, background in enumerate(BACKGROUND_GRID.tolist()):
        is_allowed = grid * background / (1 - background) <= PLOIDY.max_background_copies
        if is_allowed.any():
            ploidies = grid[is_allowed]
            integer_fit = compute_integer_fit_log_likelihood(profile.segments, ploidies, background)
            event_fit = np.interp(ploidies / (1 - background), grid, profile.event_log_likelihood)
            scores[index] = (integer_fit + event_fit + log_prior[is_allowed]).max()
    return scores - scores.max()
