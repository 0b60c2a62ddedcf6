"""Joint ploidies: related groups share a scale, unless one has doubled. Axes: K groups, P ploidies, W windows."""

import numpy as np

from copymix_cli.core.data import BoolArray, FloatArray
from copymix_cli.genome.config import GENOME
from copymix_cli.model.config import MODEL
from copymix_cli.model.tree import build_maximum_spanning_tree
from copymix_cli.ploidy.config import PLOIDY
from copymix_cli.ploidy.constraints import compute_ploidy_log_prior
from copymix_cli.ploidy.event_sizes import compute_event_size_log_likelihood, find_significant_events
from copymix_cli.ploidy.relative_profile import RelativeProfile

MAX_CORRELATED_DEPTH = 3  # relative depth; an amplicon would dominate the correlation of two profiles
LOG_RATIO_GRID = np.linspace(-0.7, 0.7, 71)  # covers a factor of 2 in either direction


def compute_ploidy_max_marginals(
    profiles: list[RelativeProfile], group_scores: FloatArray, ploidies: FloatArray, is_contig_start: BoolArray
) -> FloatArray:
    """Return the [K, P] log max-marginals of `group_scores` [K, P] plus the log prior. Each row's maximum is 0.

    They come from max-product belief propagation on the maximum spanning tree of the profiles' correlations.
    """
    correlation = _correlate_profiles(profiles)
    largest_group = int(np.argmax([profile.cell_count for profile in profiles]))
    parent, order = build_maximum_spanning_tree(correlation, largest_group)
    potentials = {
        k: _compute_pair_potential(
            profiles[parent[k]], profiles[k], correlation[parent[k], k], ploidies, is_contig_start
        )
        for k in order[1:]
    }
    scores, upward_messages = group_scores + compute_ploidy_log_prior(ploidies), {}
    for group in order[:0:-1]:
        upward_messages[group] = (potentials[group] + scores[group]).max(axis=1)
        scores[parent[group]] += upward_messages[group]
    for group in order[1:]:
        parent_belief = scores[parent[group]] - upward_messages[group]
        scores[group] += (potentials[group] + parent_belief[:, None]).max(axis=0)
    return scores - scores.max(axis=1, keepdims=True)


def _correlate_profiles(profiles: list[RelativeProfile]) -> FloatArray:
    """Return the [K, K] cosine similarity of segmented depth less 1.

    A nearly flat genome shares mostly bias, so it is compared on its long events alone. It is related to an altered
    genome that has them too, however many more that one has.
    """
    depth = np.minimum([profile.segmented_depth for profile in profiles], MAX_CORRELATED_DEPTH)
    is_flat, deviation = np.array([profile.is_flat for profile in profiles]), np.nan_to_num(depth - 1)
    centred = deviation * ~is_flat[:, None]
    norms = np.sqrt((centred**2).sum(axis=1) + PLOIDY.typical_segment_error**2 * depth.shape[1])
    long_events = np.array([_find_long_events(profile) & profile.is_flat for profile in profiles]) * deviation
    mismatch = (long_events != 0) @ (centred**2).T - 2 * long_events @ centred.T
    shared_fraction = np.maximum(-mismatch, 0) / ((long_events**2).sum(axis=1, keepdims=True) + 1e-9)
    containment = PLOIDY.related_correlation * np.maximum(shared_fraction, shared_fraction.T)
    return centred @ centred.T / norms / norms[:, None] + containment


def _find_long_events(profile: RelativeProfile) -> BoolArray:
    """Return the [W] mask of the full-length segments that are further from the mean depth than bias could be."""
    if (segments := profile.segments) is None:
        return np.zeros(len(profile.segmented_depth), bool)
    is_altered = np.abs(segments.depth - 1) > GENOME.flat_depth_tolerance
    is_long = segments.genome_fraction > PLOIDY.full_segment_fraction
    return np.isin(profile.segmented_depth, segments.depth[is_altered & is_long])


def _compute_pair_potential(
    first: RelativeProfile,
    second: RelativeProfile,
    correlation: float,
    ploidies: FloatArray,
    is_contig_start: BoolArray,
) -> FloatArray:
    """Return the [P, P] log potential of the ploidies of `first` (rows) and `second` (columns).

    It is the better of an equal scale and one WGD. For related groups it includes the likelihood of their event sizes.
    """
    segment_sd, copy_penalty = PLOIDY.typical_segment_error, PLOIDY.penalty_per_copy_nats
    unrelated, related = PLOIDY.unrelated_correlation, PLOIDY.related_correlation
    max_penalty = PLOIDY.max_mismatch_wgd_count * MODEL.wgd_penalty_nats
    is_compared = (first.segmented_depth > PLOIDY.min_compared_depth) & (
        second.segmented_depth > PLOIDY.min_compared_depth
    )
    modal_log_ratio = _find_modal_log_ratio(first.segmented_depth[is_compared], second.segmented_depth[is_compared])
    scale_mismatch = np.log(ploidies / ploidies[:, None]) - modal_log_ratio
    relatedness = np.clip((correlation - unrelated) / (related - unrelated), 0, 1)
    # The shorter the branch between them, the less time there was for a WGD.
    wgd_penalty = 2 * copy_penalty + max_penalty * (max(correlation - related, 0) / (1 - related)) ** 3
    same_scale_potential = -((scale_mismatch / segment_sd) ** 2) / 2
    wgd_potential = -(((np.abs(scale_mismatch) - np.log(2)) / segment_sd) ** 2) / 2 - wgd_penalty
    # Related groups share their ploidy, so the prior's penalty applies once. The refund for a WGD is at most its
    # penalty, or a group with many relatives would gain by doubling.
    shared_ploidy = np.minimum(np.maximum.outer(ploidies, ploidies), np.minimum.outer(ploidies, ploidies) + 2)
    shared_penalty_correction = relatedness * copy_penalty * np.maximum(shared_ploidy - 2, 0)
    if correlation > related:
        # The sizes of the events between them identify the depth per copy, as those of private events do.
        difference = np.nan_to_num(second.pooled_depth * np.exp(modal_log_ratio) - first.pooled_depth)
        is_used = is_compared & (first.segmented_depth < PLOIDY.max_unamplified_depth)
        precision = is_used / (first.pooled_variance + second.pooled_variance + segment_sd**2)
        events = find_significant_events(difference[None], precision[None], is_contig_start)
        two_copy_odds = PLOIDY.multi_copy_event_odds, PLOIDY.two_copy_odds_across_wgd
        scores = np.array([compute_event_size_log_likelihood(*events, ploidies, odds) for odds in two_copy_odds])
        scores = np.maximum(scores - scores.max(), -MODEL.wgd_penalty_nats)
        index = np.arange(len(ploidies))
        same_scale_potential += scores[0, np.minimum.outer(index, index)]
        wgd_potential += scores[1, np.maximum.outer(index, index)]
    return np.maximum(
        np.maximum(same_scale_potential, wgd_potential) + shared_penalty_correction, -max_penalty * relatedness
    )


def _find_modal_log_ratio(first_depth: FloatArray, second_depth: FloatArray) -> float:
    """Return the mode of log(first_depth / second_depth) by kernel density. A tie goes to the ratio nearest 1."""
    residual = np.log(first_depth / second_depth) - LOG_RATIO_GRID[:, None]
    density = np.exp(-(residual**2) / (4 * PLOIDY.typical_segment_error**2)).sum(axis=1)
    return LOG_RATIO_GRID[(density - 1e-6 * LOG_RATIO_GRID**2).argmax()]
