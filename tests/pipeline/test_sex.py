"""Tests of the sex and the genome build that a fit infers, and of the options that set them."""

import pytest
from cohorts import assert_calls_match, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import CHROMOSOMES, GENOME_5MB, TUMOUR_EVENTS

from copymix_cli import CopymixError

MALE_KARYOTYPE = {"X": 1, "Y": 1}


def simulate_diploid_cells(*karyotypes):
    """Return the counts of group "n", with diploid autosomes. `karyotypes` override the default of two X and no Y."""
    return GENOME_5MB.simulate_count_table({"n": repeat_profile(GENOME_5MB.make_profile(*karyotypes))})


@pytest.mark.parametrize("row_filter", ["chr != ''", "chr != 'Y'"])
@pytest.mark.parametrize(("karyotype", "sex"), [({}, "female"), (MALE_KARYOTYPE, "male")])
def test_sex_is_inferred_from_y_or_else_from_x(karyotype, sex, row_filter):
    result = run_fit(simulate_diploid_cells(karyotype).query(row_filter))
    assert (result.run["sex"], result.run["genome"], get_clone(result, "n").normal) == (sex, "hg19", True)


def test_male_is_inferred_despite_loss_of_y_in_most_cells():
    groups = {
        "a": repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS, {"X": 1}), 40),
        "n": repeat_profile(GENOME_5MB.make_profile(MALE_KARYOTYPE), 4),
    }
    assert run_fit(GENOME_5MB.simulate_count_table(groups)).run["sex"] == "male"


def test_sex_is_none_without_sex_chromosomes():
    assert run_fit(simulate_diploid_cells().query("chr not in ('X', 'Y')")).run["sex"] is None


@pytest.mark.parametrize("karyotype", [{"X": 1}, {"Y": 1}], ids=["X0", "XXY"])
def test_sex_chromosome_aneuploidy_is_not_normal(karyotype):
    assert not get_clone(run_fit(simulate_diploid_cells(karyotype)), "n").normal


def test_sex_of_x0_tumour_is_none_unless_specified():
    profile = GENOME_5MB.make_profile(TUMOUR_EVENTS, {"X": 1})
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(profile)})
    default_fit, male_fit = run_fit(frame), run_fit(frame, sex="male")
    assert (default_fit.run["sex"], male_fit.run["sex"]) == (None, "male")
    assert_calls_match(get_clone_states(male_fit, "a"), profile)


def test_varbin_contigs_23_and_24_are_x_and_y():
    frame = simulate_diploid_cells(MALE_KARYOTYPE)
    contig_numbers = {name: str(number) for number, name in enumerate(CHROMOSOMES, 1)}
    result = run_fit(frame.assign(chr=frame.chr.map(contig_numbers)))
    assert (result.run["sex"], get_clone(result, "n").ploidy, get_clone(result, "n").normal) == ("male", 2, True)


def test_genome_option_sets_or_disables_the_build_and_rejects_a_mismatch():
    frame = simulate_diploid_cells()
    partial_frame = frame.query("chr == '1' and end <= 200_000_000")
    assert [run_fit(partial_frame, genome=name).run["genome"] for name in (None, "GRCh37")] == [None, "hg19"]
    fit_without_build = run_fit(frame, genome="none")
    assert fit_without_build.run["genome"] is None
    assert "unreadable" not in fit_without_build.bins["mask"].tolist()
    with pytest.raises(CopymixError, match="starts beyond the end of that chromosome in mm10"):
        run_fit(frame, genome="mm10")
