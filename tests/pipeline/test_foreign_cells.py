import numpy as np
import pytest
from cohorts import get_cells, get_clone, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

from copymix_cli.core.data import Bins
from copymix_cli.genome.layout import annotate_bins
from copymix_cli.genome.patient_sex import compute_y_log_odds, is_patient_heterogametic

XY, X0 = {"X": 1, "Y": 1}, {"X": 1}
PROFILES = {
    "woman": GENOME_5MB.make_profile(),
    "man": GENOME_5MB.make_profile(XY),
    "man_without_y": GENOME_5MB.make_profile(X0),
    "xx_tumour": GENOME_5MB.make_profile(TUMOUR_EVENTS),
    "xy_tumour": GENOME_5MB.make_profile(TUMOUR_EVENTS, XY),
    "x0_tumour": GENOME_5MB.make_profile(TUMOUR_EVENTS, X0),
    "male_line": GENOME_5MB.make_profile(TRIPLOID_EVENTS, XY, base=3),
}
LAYOUT = annotate_bins(Bins(GENOME_5MB.contig, GENOME_5MB.bins.start.to_numpy(), GENOME_5MB.bins.end.to_numpy()))


def simulate_depth(cell_counts, reads_per_bin=200, mismapped_copies=0.01):
    copies = np.repeat([PROFILES[name] for name in cell_counts], list(cell_counts.values()), axis=0)
    rate = np.maximum(copies, mismapped_copies) / copies.mean(axis=1, keepdims=True)
    return np.random.default_rng(0).poisson(rate * reads_per_bin) / reads_per_bin


def fit_groups(cell_counts, **options):
    groups = {name: repeat_profile(PROFILES[name], count) for name, count in cell_counts.items()}
    return run_fit(GENOME_5MB.simulate_count_table(groups), **options)


@pytest.mark.parametrize(
    ("cell_counts", "is_male"),
    [
        ({"xx_tumour": 40, "man": 3}, False),
        ({"xx_tumour": 10, "woman": 2, "man": 60}, False),
        ({"xx_tumour": 40, "male_line": 10}, False),
        ({"x0_tumour": 40, "woman": 10, "man": 3}, False),
        ({"woman": 40, "man": 3}, False),
        ({"x0_tumour": 40, "man": 3}, True),
        ({"xx_tumour": 40, "man": 30}, True),
        ({"xx_tumour": 40, "xy_tumour": 3}, True),
        ({"xy_tumour": 10, "woman": 60}, True),
        ({"man": 40, "woman": 3}, True),
        ({"man": 10, "man_without_y": 40}, True),
    ],
    ids=str,
)
def test_sex_is_that_of_the_individual_with_the_tumour(cell_counts, is_male):
    assert is_patient_heterogametic(simulate_depth(cell_counts), LAYOUT) is is_male


@pytest.mark.parametrize("reads_per_bin", [2, 200])
def test_reads_mismapped_to_y_are_no_evidence_of_a_foreign_cell(reads_per_bin):
    depth = simulate_depth({"woman": 500}, reads_per_bin, mismapped_copies=0.35)
    assert compute_y_log_odds(depth, np.full(500, 1 / reads_per_bin), np.ones(len(GENOME_5MB)), LAYOUT).max() < 10


@pytest.mark.parametrize(("control_count", "options"), [(1, {}), (3, {}), (3, {"max_clones": 1, "min_cells": 5})])
def test_male_controls_form_a_normal_foreign_clone(control_count, options):
    result = fit_groups({"xx_tumour": 20, "woman": 12, "man": control_count}, **options)
    controls = get_clone(result, "man")
    assert (result.run["sex"], controls.foreign, controls.normal) == ("female", True, True)
    assert (controls.cells, result.clones.foreign.sum()) == (control_count, 1)
    assert get_cells(result, "man").normal.all()


@pytest.mark.parametrize(("given_sex", "is_foreign"), [(None, False), ("female", True)])
def test_male_cells_beside_a_tumour_with_one_x_are_foreign_only_if_the_sex_is_given(given_sex, is_foreign):
    result = fit_groups({"x0_tumour": 20, "man": 4}, sex=given_sex)
    assert (get_clone(result, "man").foreign, get_clone(result, "x0_tumour").foreign) == (is_foreign, False)
