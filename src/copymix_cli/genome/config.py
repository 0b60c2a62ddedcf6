"""The hand-set statistical constants of genome annotation. `run.json` records them under `constants.genome`."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class GenomeConfig:
    """Depth is relative to the genome's mean."""

    # Builds
    min_build_log_odds_nats: float = math.log(1000)  # to accept or reject a build, as a wrong one masks good bins
    subtelomere_bases: int = 5_000_000  # filters drop at most about this much from a typical chromosome's end
    centromere_tolerance_bins: int = 2  # builds with closer centromeres disagree only on the bins that border it
    min_par_fraction: float = 0.5  # of a bin, so that its germline copy number is that of most of its bases

    # Joint references
    min_prefixed_genome_fraction: float = 0.01  # of the bases; a fly beside a human has more, and most decoys less
    min_unprefixed_genome_fraction: float = 0.1  # of the bases; less is taken for the scaffolds of the largest genome
    max_other_genome_depth: float = 0.25  # of a cell's own; one copy in four gives that, and cross-mapping far less
    max_cross_mapped_fraction: float = 0.1  # of a cell's reads; a genome whose typical cell has more has only doublets
    min_doublet_partner_fraction: float = 0.1  # of the reads; a diploid cell beside an octoploid one has twice that

    # Normal genomes
    max_altered_fraction: float = 0.01  # of the autosomes; inherited variants cover less
    max_germline_copy_number: int = 4  # copies; a homozygous duplication
    max_germline_cnv_bases: int = 1_000_000  # the longest run that a normal genome has at 0 copies or above that
    max_scaffold_bases: int = 10_000_000  # an inherited variant can cover most of a shorter contig
    min_whole_chromosome_fraction: float = 0.5  # of a chromosome; the state of its majority is its copy number
    flat_depth_tolerance: float = 0.15  # of the mean; under a third of the change that one copy in two makes
    min_flat_fraction: float = 0.95  # of the genome within that tolerance; the rest allows for noise

    # Sex
    min_y_relative_depth: float = 0.2  # one Y in a tetraploid genome gives more, and reads mismapped from X give less
    max_single_x_relative_depth: float = 0.75  # halfway between one X and two
    min_sex_cell_fraction: float = 0.02  # of the cells, as most of a male's tumour may have lost Y
    max_control_fraction: float = 1 / 3  # of the cells; controls get a few wells, and a biopsy's normal cells many
    min_tumour_cell_count: int = 3  # cells; the median of fewer keeps the noise or private events of one


GENOME = GenomeConfig()
