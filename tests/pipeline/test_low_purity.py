from cohorts import get_clone, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS


def test_many_normal_cells_do_not_merge_the_clones_of_a_tumour():
    clones = {
        name: GENOME_5MB.simulate_private_events(GENOME_5MB.make_profile(TUMOUR_EVENTS, events), cell_count, 1, seed)
        for seed, (name, events, cell_count) in enumerate([("a", {}, 20), ("b", {"6": 3}, 12), ("c", {"9": 1}, 12)])
    }
    result = run_fit(GENOME_5MB.simulate_count_table(clones | {"n": repeat_profile(GENOME_5MB.make_profile(), 500)}))
    assert len({get_clone(result, name).name for name in "abcn"}) == 4
