"""Doublets with a normal cell, in cohorts from which sorting has removed the normal cells."""

import numpy as np
import pytest
from cohorts import get_clone, get_statuses, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

GERMLINE = GENOME_5MB.make_profile()
DIPLOID = GENOME_5MB.make_profile(TUMOUR_EVENTS)
TRIPLOID = GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3)


@pytest.mark.parametrize("doublet_count", [1, 6])
@pytest.mark.parametrize("tumour", [DIPLOID, TRIPLOID], ids=["diploid", "triploid"])
def test_doublets_with_an_unsequenced_normal_cell_form_no_clone(tumour, doublet_count):
    groups = {"a": repeat_profile(tumour, 30), "d": repeat_profile(tumour + GERMLINE, doublet_count)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_statuses(result, "d") == ["doublet"] * doublet_count
    assert get_statuses(result, "a") == ["assigned"] * 30


def test_doublets_are_found_though_they_outnumber_each_subclone_of_their_source():
    subclones = [GENOME_5MB.make_profile(TUMOUR_EVENTS, {region: 3}) for region in ("4p", "9p", "12p", "16q", "18q")]
    groups = {"a": np.repeat(subclones, 4, axis=0), "d": repeat_profile(DIPLOID + GERMLINE, 7)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_statuses(result, "d") == ["doublet"] * 7


def test_an_ancestral_clone_with_half_of_the_events_is_no_doublet():
    ancestor = GENOME_5MB.make_profile(dict(list(TUMOUR_EVENTS.items())[::2]))
    groups = {"a": repeat_profile(DIPLOID, 30), "b": repeat_profile(ancestor, 6)}
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert get_statuses(result, "b") == ["assigned"] * 6
    assert get_clone(result, "b").cells == 6
