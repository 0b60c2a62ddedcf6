"""The hand-set statistical constants of the model. `run.json` records them under `constants.model`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelConfig:
    """Relative depth has a mean of 1 in each cell, so it is the unit of every noise constant."""

    # The objective
    node_penalty_nats: float = 12.0  # a node's weight and position in the tree, with a margin for an inexact prior
    wgd_penalty_nats: float = 10.0  # per branch with a whole-genome doubling (WGD), which is rare and happens once
    weight_pseudocount: float = 0.1  # cells per node, so that a cell can still join an empty node
    weight_em_iterations: int = 8  # the weights are warm-started, so a few iterations suffice
    min_distinct_fraction: float = 0.02  # of the genome; profiles that differ in less are within calling error

    # Depth noise
    min_noise_sd: float = 0.03  # relative depth per window: the bias that no read count removes
    variance_floor_depth: float = 0.1  # relative depth; keeps the variance of a deleted region above zero
    outlier_z_score: float = 3  # standard deviations beyond which a residual is signal or an outlier, not noise
    max_autocorrelation_lag: int = 4  # windows; about the length over which amplification noise is correlated

    # Emissions
    tail_exponent: int = 16  # a power of 2; gives the tails of a Student's t with 32 degrees of freedom
    max_deviance_nats: float = 100  # keeps the likelihood within float32
    deleted_depth_copies: float = 0.05  # depth that mismapped reads give a homozygous deletion
    outlier_window_probability: float = 0.005  # that a window's depth is unrelated to its copy number
    max_outlier_emission: float = 0.2  # relative to a perfect fit; below that of a true state even in a noisy cell
    pooled_private_probability: float = 0.02  # that a cell differs from its node in a window; bounds one cell's vote
    min_imbalance_attenuation: float = 0.5  # fraction of the allelic imbalance that survives the worst phasing
    max_imbalance_attenuation: float = 0.97  # the same for the best phasing, as a few reads are always misphased

    # The event HMM. Its rates are only an initial value and a weak prior: the cohort's cells update them.
    max_delta_copies: int = 3  # per event; a larger change is in the outlier state
    initial_event_count: float = 3  # local events per cell, and as many broad ones
    event_lengths_per_genome: float = 100  # a local event then covers about 30 Mb of a human genome
    return_probability: float = 0.8  # that an event is followed by the neutral state, not by another event
    delta_size_ratio: float = 0.1  # prior odds of a delta against one that is a copy smaller
    prior_cell_count: float = 5  # weight of the initial rates, in cells
    max_event_start_probability: float = 0.1  # per window, for a genome with few windows
    max_event_end_probability: float = 0.3  # likewise
    min_arm_count: int = 30  # a genome with fewer arms does not get a higher event rate per arm
    outlier_branch_emission: float = 0.1  # probability of a window's genotype in the outlier state of a branch

    # Tied emission means
    max_tied_distance: float = 0.2  # fraction of the genome; nodes that differ in more have other breakpoints
    max_mean_offset_copies: float = 0.5  # a larger offset would be nearer to the next copy number
    min_offset_variance: float = 1e-4  # squared copies; keeps the shrinkage defined where no offset shows
    offset_median_window_count: int = 5  # offsets over 3 windows or more may be subclones, and are left to the search

    # Bias factors
    max_bias_factor_count: int = 3  # beyond GC; real libraries show one or two
    min_loading_density: float = 0.75  # robust over plain SD of the loadings; a subclone's events are sparser
    min_factor_cell_count: int = 4  # effective cells, so that the events of one cell are no factor
    min_factor_eigenvalue_ratio: float = 2  # over the Marchenko-Pastur edge, which independent noise reaches
    min_strong_factor_sd: float = 0.03  # log depth between cells; a weaker factor is within every cell's noise floor
    profile_free_iterations: int = 3  # of the winsorised regression on differences; each leaves less of a breakpoint

    # Background reads
    max_background: float = 0.25  # fraction of reads; a cell with more is a doublet, or ambient DNA
    background_bias_sd: float = 0.005  # relative depth; a segment's bias of 0.03, averaged over about 30 segments
    max_background_error: float = 0.05  # standard error; a cell with a larger one says nothing of the prior's width

    # Scales, segments and SNVs
    scale_iterations: int = 4  # of iteratively reweighted least squares, which converges quickly
    min_scale: float = 0.1  # copies per unit of relative depth; keeps an almost empty cell's scale positive
    changepoint_penalty: float = 16.0  # squared standard errors that a breakpoint must explain: a step of 4 SE
    carrier_prior_iterations: int = 10  # EM iterations for the fraction of SNV sites in each carrier set
    carrier_prior_pseudocount: float = 0.1  # sites per carrier set, so that no set is ruled out


MODEL = ModelConfig()
