"""The hand-set statistical constants of preprocessing. `run.json` records them under `constants.preprocess`."""

from dataclasses import dataclass

from copymix_cli.model.config import MODEL


@dataclass(frozen=True)
class PreprocessConfig:
    """Depth is relative to the cell's mean, unless a unit is given."""

    # Bin masks and cell filters
    min_mappability: float = 0.5  # fraction of a bin; below it, correction would more than double the bin's reads
    min_normal_relative_depth: float = 0.1  # of the normal's median bin; a lower depth is too noisy a divisor
    min_relative_bin_width: float = 0.1  # of the median bin; a narrower one has too few reads
    max_ignored_par_fraction: float = 0.2  # of a bin; a smaller part across a PAR boundary cannot change a call
    min_nonempty_read_count: int = 100  # per cell; fewer reads come from an empty well

    # Windows
    max_window_count: int = 640  # 4.5 Mb of a human genome; finer windows find few more nodes, at a linear cost
    max_window_count_reduction: int = 6  # factor, for shallow cohorts; leaves about two windows per human arm
    target_reads_per_window: int = 8  # in a typical cell; smaller counts are far from Gaussian
    max_window_growth: float = 1.3  # factor by which breakpoints may raise the number of windows; bounds the cost
    focal_window_count: int = 2  # between two close breakpoints, as one window cannot tell an event from an outlier

    # Shared breakpoints
    min_flank_bin_count: int = 2  # on each side of a step; one bin alone may be an artefact
    flank_length_ratio: float = 2.5  # between successive flank lengths; an event between two loses little power
    step_root_depth: float = 0.15  # of the square root of relative depth: one copy at a ploidy of 3
    step_carrier_fraction_range: tuple[float, float] = (0.005, 0.9)  # of the cells, from a few to the trunk
    max_step_nats: float = 10.0  # of one cell, about the cost of a private event; more counts logarithmically
    min_breakpoint_nats: float = 15.0  # beyond the 12 nats of searching every boundary, sign and flank length
    typical_depth_quantile: float = 0.75  # of the cells' read counts, as the deeper cells determine the tree
    region_count: int = 48  # per genome, so that a region is about one chromosome arm
    max_sample_element_count: int = 2**23  # cells x bins for learning shared patterns: over 1,000 cells at 500 kb
    min_sample_cell_count: int = 100  # so that a table with many bins still gives a precise pseudobulk

    # Each cell's GC curve
    gc_polynomial_degree: int = 3  # allows one skewed peak
    gc_clip_quantiles: tuple[float, float] = (0.001, 0.999)  # of the bins; a polynomial diverges beyond its data
    neighbourhood_bin_count: int = 10  # adjacent bins that are assumed to share a copy number
    neighbourhood_depth_offset: float = 0.3  # bounds the weight of a deleted neighbourhood
    max_gc_iterations: int = 4  # Newton steps, which converge quadratically
    gc_step_tolerance: float = 0.1  # log bias; a step leaves an error of about its square
    max_gc_step: float = 0.5  # log bias per coefficient, beyond which the linearisation fails
    min_gc_prior_variance: float = 1e-6  # squared log bias; keeps the shrinkage defined if all curves are equal

    # The regression of shared bias on covariates
    covariate_prior_sd: float = 0.5  # per coefficient; weak, so it matters only where a covariate hardly varies
    covariate_iterations: int = 10  # of iteratively reweighted least squares
    covariate_sd_per_mad: float = 1.5  # about the ratio for Gaussian residuals
    covariate_cauchy_width: float = 2  # SDs at which a residual's weight halves, so that breakpoints count little
    min_log_depth_sd: float = 1e-3  # keeps weights finite for noise-free input
    max_haploid_normal_depth: float = 0.7  # of the normal's autosomes; about the geometric mean of 1 and 2 copies

    # Pseudobulks of the flattest cells and of the rest
    min_diploid_cell_count: int = 3  # flat cells that show a diploid population; fewer may be flat by chance
    max_flat_pool_fraction: float = 0.5  # of the cells, so that the second pool is at least as precise
    fallback_flat_pool_fraction: float = 0.25  # of the cells, if there is no diploid population
    depth_pseudocount: float = MODEL.variance_floor_depth / 10  # keeps logarithms and ratios finite in empty bins
    residual_depth_offset: float = MODEL.variance_floor_depth / 2  # damps the log depth of deleted bins
    max_residual_z_score: float = MODEL.outlier_z_score + 1  # a larger residual is a focal event, not bias

    # Artefacts
    min_non_integer_deviation: float = 0.2  # copies, or fraction of the local depth; less cannot change a call
    min_biased_copy_number: float = 0.5  # copies; a lower depth is a deletion with mismapped reads
    min_frequent_artefact_count: int = 3  # non-integer runs; with so many, other artefacts are integer by chance
    min_reliable_mappability: float = 0.9  # of the median bin's; a track cannot correct a lower value exactly
    repeat_proximity_bases: int = 1_500_000  # from a gap, satellite or telomere, within which reads are mismapped
    proximity_lengths_per_contig: int = 100  # scales that distance down for the small contigs of an unknown genome
    running_median_radius_bases: int = 10_000_000  # a run of over half this length is treated as an event
    max_running_median_radius_fraction: float = 0.25  # of a contig, so that the median stays local in a small one
    min_running_median_radius_bins: int = 2  # so that wide bins still have neighbours
    running_median_point_count: int = 21  # evenly spaced bins; odd, and enough for a stable median
    max_pool_depth_ratio: float = 2  # between the pools at an artefact; an amplicon varies more between cells
    max_gap_depth: float = MODEL.variance_floor_depth / 3  # a bin below it in both pools has only mismapped reads
    artefact_iterations: int = 2  # as the worst bins bias the running median of their neighbours

    # Overdispersion
    max_bin_pair_count: int = 3000  # of adjacent bins; enough to estimate a cell's noise to a few per cent
    max_pair_depth: float = 4  # sum over a pair; without a cap, an amplicon outweighs the rest of the genome
    winsorizing_iterations: int = 3  # the limit depends on the variance, and both converge quickly
    min_excess_cv: float = 0.17  # coefficient of variation that a noisy cell adds, however even its library
    min_excess_dispersion_ratio: float = 3  # multiple of the library's dispersion that a noisy cell also adds
    baseline_dispersion_quantile: float = 0.25  # of a library's cells; the good cells may be a minority

    # S phase
    replication_windows_per_window: int = 4  # as replication domains are about a megabase long
    max_region_depth: float = 2  # so that an amplicon does not define a lineage
    max_lineage_rms_distance: float = 0.25  # depth, over regions; S phase and private events change it less
    max_s_phase_variance: float = 0.2  # half the genome at twice the depth gives 1/9, and no stage gives much more
    s_phase_noise_weight: float = 10  # a cell's PCA weight halves at a Poisson variance of 1/10 of that maximum
    s_phase_baseline_quantiles: tuple[float, float] = (
        0.5,
        0.02,
    )  # initial; for few and for nearly all cells in S phase
    timing_profile_iterations: int = 3  # re-estimates of the profile and the mixture from each other
    min_s_phase_cell_count: int = 3  # so that the profile is not mostly one cell's noise
    max_timing_cell_count: int = 32  # enough to average out the firing of single cells
    min_gc_correlation: float = 0.3  # of the timing profile, as GC-rich DNA replicates first
    min_s_phase_amplitude: float = 0.03  # depth; a tenth of the third by which mid S phase changes a bin
    initial_s_phase_baseline_sd: float = 0.01  # depth; so that the minimum amplitude is 3 SDs
    min_s_phase_baseline_sd: float = 1e-3  # depth; keeps the replication score finite
    s_phase_em_iterations: int = 40  # the weights converge slowly in shallow cells

    # Origin firing
    min_firing_amplitude: float = 0.015  # depth; a weaker pattern shows no concavity, so it is not tested
    firing_region_window_count: int = 40  # about 45 Mb; firing averages out in a region, and copy number does not
    firing_block_window_count: int = 8  # about 9 Mb, which is longer than a replication domain
    min_firing_baseline_depth: float = 0.3  # relative depth; a ratio to less is mostly noise
    max_firing_depth_ratio: float = 3  # replication at most doubles the depth, so more is an amplification
    timing_trim_quantiles: tuple[float, float] = (0.02, 0.98)  # the most extreme windows are artefacts or copy number
    max_firing_residual_z_score: float = 2  # firing is bounded, so a larger residual is noise or a private event
    stage_polynomial_degree: int = 3  # the lowest that follows a step at any stage of S phase
    min_concavity: float = 0.03  # real cells show 0.05 to 0.2 in windows of 1 Mb
    undetectable_firing_probability: float = 0.15  # of a real S-phase cell; mostly at a very early or late stage
    concavity_multiples: tuple[float, ...] = (0.5, 1, 2)  # of the typical value; the range over the stages of S phase
    concavity_variance_inflation: float = 2  # the z-scores of real non-replicating cells have an SD of up to 1.4
    min_firing_z_score: float = 5  # pooled; allows for the selection of the pattern and of its cells

    # Phasing. Imbalance is (A - B) / (A + B).
    phasing_sweep_count: int = 3  # one to seed the phases, and two that use the windows on both sides
    imbalance_decay: float = 0.7  # per window, as a breakpoint may lie between two windows
    discordant_cell_fraction: float = 0.03  # prior that a cell's imbalance differs from the cohort's in a window
    discordant_imbalance_variance: float = 0.3  # of that difference; about the variance of a uniform imbalance
    max_discordance_nats: float = 20  # caps the log odds of discordance, which would overflow
    max_effective_read_count: int = 50  # per cell and window, as amplified reads are copies of each other
    balanced_prior_read_count: int = 4  # shrinks the cohort's imbalance to 0 where reads are few
    max_message_imbalance: float = 0.9  # bounds the message of one read, which may be an error
    seed_message: float = 3  # half log odds of a window's first block; breaks the symmetry of the haplotypes
    cavity_depth_scale: int = 10  # a cell of sqrt(this * max_effective_read_count) reads keeps half its own message
    unphased_read_count: float = 0.5  # weight of balance, in a window where no phase is evident
    max_imbalance_estimate: float = 1.5  # above 1, as the estimate is noisy and clipping at 1 would bias it

    # Homozygous sites among the listed SNPs
    allele_error_probability: float = 0.005  # that a read shows the other allele: sequencing errors and ambient DNA
    max_zygosity_read_count: int = 16  # per block, each from another cell; enough to tell one allele from two
    balanced_prior_window_count: int = 5  # pseudocount of balanced windows, as almost every genome has some
    max_window_zygosity_nats: float = 30  # bounds one window's evidence against an imbalance; avoids underflow
    zygosity_em_iterations: int = 60  # for the distribution of the windows' imbalance; the fraction is stable by then
    min_homozygosity_nats: float = 3  # log posterior odds below which every site is taken to be heterozygous
    warning_homozygous_fraction: float = 0.25  # of the sites; a germline caller errs far less, and a sibling has 0.37

    # SNV and allele tables
    background_alt_fraction: float = 0.01  # of reads in a cell without the SNV: amplification errors and ambient DNA
    allelic_dropout_probability: float = 0.5  # that reads miss the mutant copy, as when it is one copy of four
    max_blacklisted_locus_fraction: float = 0.01  # of the loci; those of another human build have 2 to 4% in gaps
    min_blacklisted_locus_count: int = 20  # fewer loci in gaps may be mismapped reads


PREPROCESS = PreprocessConfig()
