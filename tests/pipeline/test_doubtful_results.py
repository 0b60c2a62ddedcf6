"""Warnings about results that a library's wave or a wrong SNP list may have made."""

import numpy as np
import pytest
from cohorts import repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS

TUMOUR = GENOME_5MB.make_profile(TUMOUR_EVENTS)


@pytest.mark.parametrize(("amplitude", "is_warned"), [(0.75, True), (1, False)])
def test_clone_of_one_library_is_doubted_if_its_differences_are_not_whole_copies(caplog, amplitude, is_warned):
    events = {"2": 3, "4": 1, "6q": 3, "9": 1, "10": 3, "11": 1, "12": 3, "14": 1, "15": 3}
    change = GENOME_5MB.make_profile(events) - GENOME_5MB.make_profile()
    groups = {"a": repeat_profile(TUMOUR, 20), "b": repeat_profile(TUMOUR + amplitude * change, 15)}
    table = GENOME_5MB.simulate_count_table(groups)
    fit = run_fit(table.assign(sample=table.cell_id.str[0]), per_cell=False)
    assert len(fit.clones) == 2
    assert ("C2 is only in sample b, and its reads differ from those of C1" in caplog.text) == is_warned


@pytest.mark.parametrize("is_wrong_list", [True, False])
def test_balanced_reads_at_odd_copy_numbers_are_doubted(tmp_path, caplog, is_wrong_list):
    table = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR, 20)})
    a_fraction = np.full(len(TUMOUR), 0.5) if is_wrong_list else np.ceil(TUMOUR / 2) / np.maximum(TUMOUR, 1)
    a_counts = np.random.default_rng(0).binomial(30, np.tile(a_fraction, 20))
    alleles = table[["cell_id", "chr", "start", "end"]].assign(a_count=a_counts, b_count=30 - a_counts)
    alleles[(alleles.chr != "Y") & np.tile(GENOME_5MB.mappable_fraction == 1, 20)].to_parquet(
        tmp_path / "alleles.parquet"
    )
    run_fit(table, alleles=tmp_path / "alleles.parquet", per_cell=False)
    assert ("balanced even at odd copy numbers" in caplog.text) == is_wrong_list
