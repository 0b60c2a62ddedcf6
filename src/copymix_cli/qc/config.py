"""The hand-set statistical constants of cell QC. `run.json` records them under `constants.qc`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class QcConfig:
    """Depth is relative to the genome's mean."""

    # Noisy cells and outliers
    max_misfit: float = 0.3  # RMS depth; a cell that is off by one copy in three shows no copy numbers
    outlier_event_count: float = 30  # local events, and as many broad ones, between the germline and a tumour cell
    min_outlier_private_fraction: float = 0.1  # of the genome; a cell that matches its node better is not refitted
    max_typical_residual_copies: float = 0.25  # robust SD; uniform residuals, as of a cell on no integers, have 0.37
    max_excess_residual_copies: float = 0.1  # of that SD beyond the cell's noise; the bias of a good cell
    min_clear_event_size: float = 0.85  # measured over decoded size of a cell's events; bias is decoded from half of it
    baseline_noise_quantile: float = 0.25  # of the cells; the good cells may be a minority

    # Doublets
    min_doublet_read_fraction: float = 0.2  # from each of the two cells; with less, the larger decides the calls
    min_source_fraction: float = 0.02  # of the cells, in a node that doublets are formed from; rarer ones seldom meet
    min_doublet_score: float = 0.6  # an intermediate genotype between two clones reaches 0.5 at most
    max_single_contig_fraction: float = 0.8  # of two clones' difference; beyond it, a private event looks the same
    min_doublet_gain: float = 2  # node penalties by which a mixture must beat the nearest clone
    max_mixture_depth: float = 4  # amplicons vary too much to show mixing proportions
    min_ambient_depth_ratio: float = 3  # the sources' reads over ambient DNA's; a library's cells differ less


QC = QcConfig()
