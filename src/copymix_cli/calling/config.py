"""The hand-set statistical constants of copy-number calling. `run.json` records them under `constants.calling`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CallingConfig:
    min_offset_sd_copies: float = 0.12  # of a clone's mean about its state; without it, any bias makes a breakpoint
    bias_tail_factor: float = 1.75  # on the robust SD of a bin's bias, whose tails are longer than a Gaussian's
    transition_pseudocount: float = 0.5  # Jeffreys prior on a change of state
    min_breakpoint_offset_copies: float = 0.1  # a bin this far from its state, between its neighbours', spans both
    min_matching_fraction: float = 0.2  # of a node's cells; if fewer have its state in a window, the state is wrong
    min_allele_gap_window_count: int = 3  # without allele reads; a shorter gap takes the haplotypes beside it

    # Events in bins
    max_cell_bin_nats: float = 7.0  # that one bin of one cell can give; about 1 bin in 1,000 is an artefact
    max_pooled_bin_nats: float = 24.0  # the same for a node's pooled cells; enough for an event of one bin
    min_pooled_event_nats: float = 12.0  # cost of a node's local event, as shared bias has long tails in any genome
    extra_copy_cost_nats: float = 2.3  # of each further copy of an event: the odds of 0.1 that the event HMM has
    backfitting_pass_count: int = 1  # over all events; a second seldom moves one
    max_deleted_depth_copies: float = 0.6  # in a bin that the node has lost; less is background, and no regained copy
    min_adjacent_variance_ratio: float = 0.05  # to the long-run variance; bounds the weight of steps in smoothed data

    # The tree of cells
    max_group_cell_count: int = 128  # that are resolved together; the cost per cell is linear in it
    candidate_cost_fraction: float = 0.5  # of an event's cost, so that two cells can establish it together
    min_character_evidence_nats: float = -4.0  # of an event alone; others in the same cells may make up the rest
    max_spr_pass_count: int = 3  # over all subtrees; few move after the second
    min_branch_log_odds_nats: float = 0.0  # against a polytomy: a branch must be likelier than none

    min_ploidy: float = 0.5  # copies; keeps relative depth finite in an almost empty profile


CALLING = CallingConfig()
