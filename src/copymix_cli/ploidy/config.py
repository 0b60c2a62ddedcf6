"""The hand-set statistical constants of ploidy estimation. `run.json` records them under `constants.ploidy`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PloidyConfig:
    """Depths and errors are relative to the genome's mean depth, unless a unit is given."""

    # The grid and its candidates
    default_range: tuple[float, float] = (1.2, 8.0)  # copies; from near-haploid to twice doubled
    grid_points_per_doubling: int = 56  # a step of 1.2%, about the smallest error of a segment's mean
    min_candidate_log_ratio: float = 0.1  # closer ploidies are one candidate
    decisive_log_odds_nats: float = 12.0  # odds of 20 to 1, beyond the 9 nats that the priors hold against a WGD
    min_wgd_ploidy: float = 2.8  # copies; a genome above it has usually doubled
    given_ploidy_tolerance: float = 1.1  # factor; a given ploidy is an estimate, as from flow cytometry
    called_ploidy_tolerance: float = 1.03  # factor beyond the bounds; rounding and masks move a profile's mean so much
    given_ploidy_penalty_nats: float = 50  # per cell outside its bounds; breaks ties, but does not overrule clear depth
    given_rate_tolerance: float = 1.35  # factor; under sqrt(2), so that a profile and its double are never both allowed

    # The prior
    penalty_per_copy_nats: float = 2.0  # above a ploidy of 2, as higher ploidies are rarer and fit anything
    low_ploidy: float = 1.6  # copies; few tumours survive with less
    low_ploidy_penalty_nats: float = 25.0  # per copy below `low_ploidy`

    # Pseudobulk profiles
    max_pooled_cell_count: int = 80  # the least noisy of a group; enough for its profile and its private events
    max_median_noise_sd: float = 0.2  # per window; noisier counts are skewed, so their median is not their mean
    max_unamplified_depth: float = 2  # above it, events change many copies at once and do not show the size of one

    # The fit of segments to integer copy numbers
    full_segment_fraction: float = 0.012  # of the genome; a shorter segment counts less, as it may span a breakpoint
    non_integer_probability: float = 0.02  # that a long segment is at no integer copy number
    segment_errors: tuple[float, ...] = (0.015, 0.03, 0.06)  # candidate SDs of the bias that pooling does not remove
    typical_segment_error: float = 0.03  # the middle one, for comparing segments
    single_cell_error: float = 0.15  # SD of bias in one cell; falls slowly with pooling, as cells cluster by bias too
    altered_depth_scale: float = 0.35  # typical distance of an altered segment from the modal depth
    modal_state_probability_range: tuple[float, float] = (0.1, 0.95)  # so that no state is certain or impossible
    even_state_fractions: tuple[float, ...] = (0.5, 0.8, 0.96)  # of altered segments: without WGD, and after a late one
    even_state_log_priors: tuple[float, ...] = (0.0, -1.0, -3.0)  # nats; the later a WGD, the rarer

    # The sizes of events
    min_event_z_score: float = 5  # standard errors that an event must reach to be counted
    max_detection_limit: float = 0.6  # of depth; a segment that could show only larger events is ignored
    event_size_cv: float = 0.1  # of a measured event, which blurred edges also shrink by half as much
    multi_copy_event_odds: float = 0.07  # events of several copies per event of one
    partial_event_fractions: tuple[float, ...] = (0.1, 0.5, 0.97)  # candidate fractions of steps under one copy
    partial_event_scales: tuple[float, ...] = (0.05, 0.15, 0.6)  # of depth; candidate decay scales of their sizes
    half_copy_fraction: float = 0.3  # of those steps: the events of doubled cells and of doublets
    max_effective_event_count: int = 80  # as the errors of many events are not independent

    # Allelic imbalance
    imbalance_error: float = 0.06  # SD of a segment's imbalance, however many reads it has
    imbalance_attenuations: tuple[float, ...] = (0.97, 0.85, 0.7)  # candidate fractions that phasing errors leave
    shallow_attenuations: tuple[float, ...] = (0.55, 0.4, 0.25)  # further candidates, if few reads could be phased
    phased_read_quantile: float = 0.95  # of the windows' effective reads; the most imbalanced windows phase best
    misphased_segment_probability: float = 0.4  # that a segment has lost more of its imbalance, down to none
    max_resolved_copies: int = 4  # a higher total can be divided to match any imbalance

    # Background reads
    background_step: float = 0.025  # fraction of reads; about the error of a library's estimate
    mean_background: float = 0.1  # of the exponential prior; real libraries have from none to 15%
    max_background_copies: float = 0.75  # depth of the floor; nearer to one copy, it is the same as a higher ploidy
    library_background_penalty_nats: float = 3.0  # odds of 20 to 1 that a library has the cohort's background
    background_groups_per_cohort: int = 4  # the largest groups of altered cells; shared among the libraries
    max_background_group_count: int = 32  # that are examined; bounds the cost with many libraries

    # A cell's own doubling
    private_wgd_probability: float = 0.01  # prior of one cell; it then needs two half steps, as one may be an artefact
    private_event_probabilities: tuple[float, ...] = (0.03, 0.1, 0.3)  # candidates, that a segment has an event
    private_bias_sds: tuple[float, ...] = (
        0.015,
        0.03,
        0.06,
        0.12,
        0.24,
    )  # candidates, of a segment relative to its depth
    post_wgd_event_fractions: tuple[float, ...] = (0.15, 0.6)  # candidates, of a doubled cell's private events
    artefact_lengths: tuple[float, ...] = (0.012, 0.025, 0.05, 0.1)  # candidates, as fractions of the genome
    telomeric_artefact_odds: float = 0.3  # per telomere that a segment reaches, as arms and chromosomes are often lost
    given_ploidy_wgd_penalty_nats: float = 20.0  # against the user's ploidy; only many long half steps overrule it

    # Related groups
    unrelated_correlation: float = 0.4  # of two profiles; unrelated tumours reach it by chance
    related_correlation: float = 0.7  # above it, two profiles share most events
    min_compared_depth: float = 0.2  # the ratio of two lower depths is mostly noise
    max_mismatch_wgd_count: float = 3  # WGD penalties; the most that different scales of two relatives can cost
    two_copy_odds_across_wgd: float = 1.0  # per event of one copy; events before a WGD are as common as after it


PLOIDY = PloidyConfig()
