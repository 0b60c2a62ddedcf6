"""The hand-set statistical constants of inference. `run.json` records them under `constants`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchConfig:
    """How the search proposes and stops. These affect which optimum is found, not the objective."""

    # Initialisation and restarts
    max_sample_cell_count: int = 2000  # in the first stages; rarer nodes are found when the tree is extended
    initial_cluster_count: int = 16  # more than the populations of most tumours; the search splits and merges them
    k_means_iterations: int = 10  # the clusters are only a starting point
    max_factor_cell_count: int = 256  # for the PCA of adjacent differences; a strong bias factor shows in far fewer
    breakpoint_removal_iterations: int = 3  # of that PCA, as a clone's breakpoints may hide those of a smaller one
    min_score_signal_to_noise: float = 4  # variance ratio; a regression on noisier scores is biased by over a fifth
    factor_regression_iterations: int = 2  # the clusters of the second are free of most of the bias
    min_regression_cluster_size: int = 4  # mean cells per cluster, each of which costs a degree of freedom
    pca_window_count: int = 3  # adjacent windows summed before PCA, for fewer columns and less noise
    initial_profile_cell_count: int = 8  # the most cells that a cluster counts for, until emission means are fitted
    restart_cluster_cell_count: int = 16  # that give a restart's cluster its profile; one block of SIMD lanes
    first_round_cell_count: int = 64  # on which every restart is scored; keeps 50 restarts quick
    second_round_cell_count: int = 192  # on which the best restarts take one iteration
    min_restart_gain_nats: float = 12.0  # over all earlier starts, to advance; less is not even one node
    max_outlier_node_count: int = 32  # outliers that are offered a node of their own; bounds the cost
    min_cohort_for_pairs: int = 10  # cells; in a smaller cohort a single cell can be a leaf

    # Local search
    max_iterations: int = 12  # real cohorts converge in about half as many
    parameter_update_iterations: tuple[int, ...] = (0, 2)  # with an M-step, which is costly and changes little later
    tolerance_nats_per_cell: float = 0.1  # gain of an iteration below which the search has converged
    max_tolerance_cell_count: int = 1000  # so that a large cohort does not overlook a small node
    node_size_tolerance: float = 0.1  # fraction of its cells that a node may gain or lose without new proposals
    node_count_tolerance: float = 0.05  # fractional growth of the tree that justifies another iteration
    min_gain_nats: float = 0.01  # a smaller gain is rounding error
    min_log_posterior: float = -5.0  # below it, a cell has no influence on a node

    # The E-step
    max_distance_ratio: float = 1.5  # to the nearest tie group's distance; a further group is not evaluated for a cell
    scale_tolerance: float = 0.06  # in log; scales this close give a cell the same copy numbers
    unevaluated_penalty_nats: float = 1e4  # of a node that was not evaluated, below the cell's best; effectively log 0
    snv_iterations: int = 3  # of alternating between cells and mutations; labels seldom change after two

    # Proposals
    max_candidate_event_count: int = 200  # per node and iteration; bounds the cost
    max_seed_event_count: int = 40  # of those, the best that each seed a child
    split_iterations: int = 2  # of alternating between a child's events and its cells
    carrier_em_iterations: int = 4  # for the fraction of cells that carry an event
    initial_carrier_odds: float = 0.1  # a new child is usually a minority
    max_child_overlap: float = 0.25  # fraction of a proposed child's cells that better children may already have
    min_pca_cell_count: int = 6  # fewer cells give no meaningful principal axis
    min_pca_noise_copies: float = 0.5  # SD per window; a less noisy cell shows its events without pooling
    min_lifted_change_nats: float = 5.0  # of the pooled allele reads; they were also used to phase the SNPs
    max_size_log_odds_nats: float = 3.0  # that the larger of two nodes is the parent; less than any event costs
    min_shared_breakpoint_count: int = 3  # of two branches, to propose an ancestor; one event has two
    max_polytomy_iterations: int = 8  # of adding ancestors after the search; each can halve a node's children
    min_snv_call_nats: float = 2.2  # for an SNV to count as present in a clade, or absent: odds of 9 to 1
    min_clade_snv_count: int = 3  # beyond those in conflict, for an ancestor without events; a few calls are false
    max_snv_pattern_count: int = 8  # the commonest sets of carriers that are tried as a clade
    snv_power_iterations: int = 20  # for the leading eigenvector of the cells' SNV similarity
    snv_self_similarity_discount: float = 0.8  # fraction removed; the rest keeps the leading eigenvalue positive
    snv_split_log_odds: float = 5.0  # nats; enough to start each cell on its side of an SNV split


@dataclass(frozen=True)
class OverrideConfig:
    """The constants of the rules in `overrides.py`."""

    recurrence_factor: float = 3  # a node needs factor * p**exponent of its neighbour's cells: 8 p for a chromosome,
    recurrence_exponent: float = 0.75  # and 30 p for a local event, as those have hotspots
    min_snv_gain: float = 2  # node penalties; a node with this much SNV evidence is exempt from the merge rules
    max_linear_snv_nats: float = 10.0  # beyond it, a cell's SNV evidence grows logarithmically
    private_wgd_penalty_fraction: float = 0.5  # of the WGD penalty; single cells double more often than lineages


@dataclass(frozen=True)
class CloneConfig:
    """The default rule for a clone, and the bootstrap of its stability. docs/fit.md states the rule."""

    max_within_clone_distance: float = 0.3  # fraction of the genome; nodes that differ in more are never one clone
    max_normal_distance: float = 0.001  # of the genome, 3 Mb; covers the deletions that V(D)J recombination makes
    private_distance_multiple: float = 4  # of the private differences; more distant clones need fewer cells
    ancestral_cell_fraction: float = 1 / 3  # of the usual minimum, for an ancestor of a clone, which can be no subclone
    min_typical_difference_copies: float = 2 / 3  # between two means; beyond it most of their cells differ
    max_difference_copies: float = 2  # per window, so that an amplicon does not dominate a distance
    snv_distance: float = 0.15  # fraction of the genome that a difference in every SNV equals; SNVs accrue faster
    snv_tiebreak_weight: float = 0.1  # of that, when a small node picks its clone; SNVs must not overrule depth
    max_snv_count: int = 400  # count as every SNV, so that a long trunk does not hide the branches
    min_foreign_log_odds_nats: float = 10.0  # of one cell or node; a false call is then expected in 20,000 cells
    reassignment_iterations: int = 3  # of moving nodes to their nearest clone; few move after the first
    bootstrap_replicate_count: int = 10  # with 50 cells each, enough for two digits of stability
    bootstrap_cells_per_node: int = 50


@dataclass(frozen=True)
class IndividualConfig:
    """How SNPs reveal the cells of another individual."""

    component_count: int = 4  # of the cells' allele agreement; enough for a tumour and a few individuals
    subspace_iterations: int = 6  # an individual's eigenvalue is far above the noise, so few are needed
    group_count: int = 5  # one per component, and one for the cells that load on none
    min_group_distance: float = 2  # RMS radii of a cluster; the halves of a single Gaussian cluster are about 1 apart
    min_relative_group_distance: float = 0.6  # of the centres' norm; two individuals are orthogonal, so 1.4 apart
    shallow_snp_fraction: float = 0.5  # of the mean SNPs per cell; a cell with fewer may miss its group
    min_excess_homozygous_fraction: float = 0.22  # of the sites; a sibling has about 0.37, and a non-relative over 0.5
    max_homozygous_fraction: float = 0.87  # of the sites; more is genome-wide loss of heterozygosity
    min_log_odds_nats: float = 10  # with which each of two groups must reject the other's homozygous fraction


SEARCH = SearchConfig()
OVERRIDES = OverrideConfig()
CLONES = CloneConfig()
INDIVIDUALS = IndividualConfig()
