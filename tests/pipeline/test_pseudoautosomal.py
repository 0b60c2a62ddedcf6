"""Tests of the calls, masks and events in the pseudoautosomal regions (PARs)."""

import numpy as np
import pytest
from cohorts import get_cells, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import CHROMOSOMES, GENOME_5MB, TUMOUR_EVENTS, BinnedGenome

from copymix_cli.genome.fit_layout import get_fit_layout
from copymix_cli.genome.germline import get_germline_copy_number
from copymix_cli.phylogeny.build import build_clone_tree

GENOME_500KB = BinnedGenome(500_000)
IS_PAR1 = GENOME_500KB.get_region_mask("X:0-2")
DIPLOID_READ_COUNT = 600_000


def get_par_fraction(genome, chromosome):
    """Return the fraction of each bin that lies in a PAR of `chromosome`."""
    starts, ends = genome.bins.start.to_numpy() - 1, genome.bins.end.to_numpy()
    overlap_bases = sum(ends.clip(*par) - starts.clip(*par) for par in CHROMOSOMES[chromosome].pseudoautosomal_regions)
    return (genome.contig == chromosome) * overlap_bases / (ends - starts)


def make_par_profile(genome, x_count, y_count, *event_maps, y_alignment_fraction=0.0):
    """Return the expected depth in copies, if `y_alignment_fraction` of the PARs' reads align to Y."""
    profile = genome.make_profile(*event_maps, {"X": x_count, "Y": y_count})
    for chromosome, fraction in ("X", 1 - y_alignment_fraction), ("Y", y_alignment_fraction):
        profile += get_par_fraction(genome, chromosome) * (fraction * (x_count + y_count) - profile)
    return profile


def get_germline_difference(result, group_name):
    """Return the states of the group's clone minus the germline's, in the bins that have a call."""
    germline = get_germline_copy_number(get_fit_layout(result), result.run["sex"] == "male").sum(axis=1)
    difference = get_clone_states(result, group_name) - germline
    return difference[~np.isnan(difference)]


def get_tree_events(result, contig):
    """Return the events on `contig`, from all branches of the clone tree."""
    branches = build_clone_tree(result).iter_branches()
    return [event for _, node in branches for event in node.events if event.contig == contig]


@pytest.mark.parametrize("genome", [GENOME_500KB, GENOME_5MB], ids=["500 kb", "5 Mb"])
def test_normal_male_matches_germline_in_every_called_bin(genome):
    groups = {"n": repeat_profile(make_par_profile(genome, 1, 1), 20)}
    result = run_fit(genome.simulate_count_table(groups, DIPLOID_READ_COUNT))
    assert (result.run["sex"], get_clone(result, "n").normal) == ("male", True)
    assert not get_germline_difference(result, "n").any()
    assert get_cells(result, "n").normal.all()
    assert (result.bins["mask"][genome.get_region_mask("Y:0-3")].iloc[:1] == "pseudoautosomal").all()


@pytest.mark.parametrize("has_matched_normal", [False, True])
def test_loss_of_y_is_called_as_one_copy_loss_of_par1(has_matched_normal):
    normal_profile = make_par_profile(GENOME_500KB, 1, 1)
    tumour_profile = make_par_profile(GENOME_500KB, 1, 0, TUMOUR_EVENTS)
    groups = {"n": repeat_profile(normal_profile, 15), "a": repeat_profile(tumour_profile, 20)}
    frame = GENOME_500KB.simulate_count_table(groups, DIPLOID_READ_COUNT)
    if has_matched_normal:
        frame["normal"] = np.tile(1000 * normal_profile * GENOME_500KB.mappable_fraction.clip(0), 35)
    result = run_fit(frame)
    assert (get_clone_states(result, "n")[IS_PAR1] == 2).all()
    assert (get_clone_states(result, "a")[IS_PAR1] == 1).all()
    assert {event.change for event in get_tree_events(result, "X")} == {-1}
    assert (1, 2_500_000) in [(event.start, event.end) for event in get_tree_events(result, "X")]


def test_intact_par1_in_male_tumour_is_called_without_events():
    groups = {"a": repeat_profile(make_par_profile(GENOME_500KB, 1, 1, TUMOUR_EVENTS), 20)}
    result = run_fit(GENOME_500KB.simulate_count_table(groups, DIPLOID_READ_COUNT))
    assert (get_clone_states(result, "a")[IS_PAR1] == 2).all()
    assert get_tree_events(result, "X") == get_tree_events(result, "Y") == []


@pytest.mark.parametrize(("x_count", "y_count", "sex"), [(1, 1, "male"), (2, 0, "female")])
def test_pars_are_masked_if_their_reads_align_to_both_x_and_y(x_count, y_count, sex):
    profile = make_par_profile(GENOME_500KB, x_count, y_count, y_alignment_fraction=0.5)
    result = run_fit(GENOME_500KB.simulate_count_table({"n": repeat_profile(profile, 20)}, DIPLOID_READ_COUNT))
    assert result.run["sex"] == sex
    assert (result.bins["mask"][IS_PAR1] == "pseudoautosomal").all()
    assert not get_germline_difference(result, "n").any()


def test_pars_are_not_masked_in_female():
    result = run_fit(GENOME_5MB.simulate_count_table({"n": repeat_profile(make_par_profile(GENOME_5MB, 2, 0), 20)}))
    assert "pseudoautosomal" not in result.bins["mask"].tolist()
