"""Each group's ploidy, with the runners-up. Axes: N cells, P ploidies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.model.data import WindowData
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import LOG_ZERO, PloidyConstraints
from copymix_cli.ploidy.joint import compute_ploidy_max_marginals
from copymix_cli.ploidy.relative_profile import RelativeProfile, estimate_relative_profile


@dataclass(frozen=True)
class PloidyEstimate:
    """The local maxima of one group's score, best first."""

    candidates: FloatArray  # mean copy number of the autosomes
    scores: FloatArray  # nats, relative to the best
    is_wgd_undecided: bool  # twice or half the best ploidy is plausible too
    profile: RelativeProfile
    grid: FloatArray  # [P] ploidies
    grid_scores: FloatArray  # [P] nats, relative to the best

    @property
    def scale(self) -> float:
        """Copies per unit of relative depth, at the best ploidy."""
        return float(self.candidates[0] / self.profile.mean_depth)

    def compute_wgd_count_probability(self, ploidy: float) -> float:
        """Return the posterior of `ploidy` against its half and its double, each at its best point nearby."""
        log_ratio = np.log(self.grid / ploidy) - np.log([1, 0.5, 2])[:, None]
        scores = np.where(np.abs(log_ratio) < PLOIDY.min_candidate_log_ratio, self.grid_scores, LOG_ZERO).max(axis=1)
        return float(np.exp(scores[0] - np.logaddexp.reduce(scores)))

    def include_ploidy(self, ploidy: float) -> PloidyEstimate:
        """Return the estimate with `ploidy` as a further candidate, unless one is close to it already."""
        if (np.abs(np.log(self.candidates / ploidy)) <= PLOIDY.min_candidate_log_ratio).any():
            return self
        is_allowed = self.grid_scores > LOG_ZERO / 2
        scores = np.append(self.scores, np.interp(ploidy, self.grid[is_allowed], self.grid_scores[is_allowed]))
        order = np.argsort(-scores, kind="stable")
        return replace(self, candidates=np.append(self.candidates, ploidy)[order], scores=scores[order])


def estimate_ploidies(
    data: WindowData, groups: Sequence[IntArray], constraints: PloidyConstraints
) -> list[PloidyEstimate]:
    """Return the ploidy of each of `groups`, which hold cell indices. Related groups inform each other."""
    grid = constraints.grid
    profiles = [estimate_relative_profile(data, rows, constraints.is_ploidy_window, grid) for rows in groups]
    has_tumour = not all(profile.is_flat for profile in profiles)
    group_scores = [
        profile.log_likelihood + constraints.compute_log_indicator(rows, profile.is_flat and has_tumour)
        for profile, rows in zip(profiles, groups, strict=True)
    ]
    joint_scores = compute_ploidy_max_marginals(profiles, np.array(group_scores), grid, data.contigs.is_contig_start)
    return [_find_candidates(*group, grid) for group in zip(profiles, group_scores, joint_scores, strict=True)]


def _find_candidates(
    profile: RelativeProfile, group_score: FloatArray, joint_score: FloatArray, grid: FloatArray
) -> PloidyEstimate:
    """Return the distinct peaks of `joint_score` [P]. `group_score` [P] lacks the related groups and the prior."""
    padded = np.pad(joint_score, 1, constant_values=-np.inf)
    is_allowed = joint_score > joint_score.max() + LOG_ZERO / 2
    peaks = np.flatnonzero((joint_score >= padded[:-2]) & (joint_score > padded[2:]) & is_allowed)
    kept: list[int] = []
    for peak in peaks[np.argsort(-joint_score[peaks], kind="stable")]:
        if (np.abs(np.log(grid[peak] / grid[kept])) > PLOIDY.min_candidate_log_ratio).all():
            kept.append(peak)
    best = kept[0]
    is_double_or_half = np.abs(np.abs(np.log(grid / grid[best])) - np.log(2)) < PLOIDY.min_candidate_log_ratio / 2
    is_close = joint_score > joint_score.max() - PLOIDY.decisive_log_odds_nats
    is_overruled_by_relatives = (grid < grid[best]) & (group_score > group_score[best])
    is_wgd_undecided = bool((is_double_or_half & (is_close | is_overruled_by_relatives)).any())
    scores = joint_score - joint_score.max()
    return PloidyEstimate(grid[kept], scores[kept], is_wgd_undecided, profile, grid, scores)
