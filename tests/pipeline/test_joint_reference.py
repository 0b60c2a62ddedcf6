import numpy as np
import pandas as pd
import pytest
from cohorts import get_cells, get_clone, get_clone_states, run_fit
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS

import copymix_cli
from copymix_cli.core.data import Bins
from copymix_cli.genome.build_detection import get_build_by_name
from copymix_cli.genome.layout import annotate_bins

BIN_WIDTH = 5_000_000
MOUSE_BINS = pd.DataFrame(
    [
        (chromosome.name, start + 1, min(start + BIN_WIDTH, chromosome.length))
        for chromosome in get_build_by_name("mm10").chromosomes
        for start in range(0, chromosome.length, BIN_WIDTH)
        if chromosome.name != "MT"
    ],
    columns=["chr", "start", "end"],
)
HUMAN_BIN_COUNT = len(GENOME_5MB)
TUMOUR = np.pad(GENOME_5MB.make_profile(TUMOUR_EVENTS), (0, len(MOUSE_BINS)))
MOUSE = np.pad(np.where(MOUSE_BINS.chr.isin(["X", "Y"]), 1, 2), (HUMAN_BIN_COUNT, 0))
PROFILES = {"tumour": TUMOUR, "mouse": MOUSE, "doublet": TUMOUR + MOUSE, "shallow": MOUSE / 1000}


def simulate_joint_table(cell_counts, prefixes=("GRCh37_", "mm10___chr"), seed=0):
    """Return a long table in which about 2% of each cell's reads are cross-mapped."""
    genomes = zip((GENOME_5MB.bins, MOUSE_BINS), prefixes, strict=True)
    bins = pd.concat([bins.assign(chr=prefix + bins.chr) for bins, prefix in genomes])
    exposure = np.append(GENOME_5MB.mappable_fraction.clip(0), (MOUSE_BINS.end - MOUSE_BINS.start + 1) / BIN_WIDTH)
    copies = np.repeat([PROFILES[name] for name in cell_counts], list(cell_counts.values()), axis=0)
    rate = 200 * (copies + 0.02 * copies.mean(axis=1, keepdims=True)) * exposure
    names = [f"{name}{index:02}" for name, count in cell_counts.items() for index in range(count)]
    table = pd.DataFrame({"cell_id": names}).merge(bins, how="cross")
    return table.assign(reads=np.random.default_rng(seed).poisson(rate).ravel())


@pytest.fixture(scope="module")
def xenograft():
    return run_fit(simulate_joint_table({"tumour": 10, "mouse": 20, "doublet": 2, "shallow": 1}))


def test_host_majority_is_a_normal_foreign_clone(xenograft):
    tumour, host = get_clone(xenograft, "tumour"), get_clone(xenograft, "mouse")
    assert (xenograft.run["genome"], xenograft.run["sex"]) == ("hg19", "female")
    assert (tumour.foreign, tumour.normal, tumour.cells) == (False, False, 10)
    assert (host.foreign, host.normal, host.cells, host.ploidy) == (True, True, 20, 2)
    assert xenograft.clones.fraction.sum() == pytest.approx(1)


def test_clone_has_calls_only_in_its_own_genome(xenograft):
    is_human = xenograft.bins.chr.str.startswith("GRCh37_").to_numpy()
    tumour, host = get_clone_states(xenograft, "tumour"), get_clone_states(xenograft, "mouse")
    assert (tumour[is_human] == TUMOUR[:HUMAN_BIN_COUNT]).mean() > 0.9
    assert np.isnan(tumour[~is_human]).all()
    assert np.isnan(host[is_human]).all()


def test_mixed_and_shallow_cells_are_reported(xenograft):
    assert get_cells(xenograft, "doublet").status.tolist() == ["doublet"] * 2
    assert get_cells(xenograft, "shallow").status.tolist() == ["shallow"]


def test_assign_treats_each_genome_as_the_fit_did(xenograft):
    cells = copymix_cli.assign(xenograft, simulate_joint_table({"doublet": 1, "mouse": 1, "tumour": 1}, seed=1))
    assert cells.status.tolist() == ["doublet", "assigned", "assigned"]
    assert cells.clone.tolist()[1:] == [get_clone(xenograft, name).name for name in ("mouse", "tumour")]


@pytest.mark.parametrize(("name", "build", "unused_prefix"), [("tumour", "hg19", "mm10_"), ("mouse", "mm10", "chr")])
def test_genome_without_cells_is_masked(name, build, unused_prefix):
    result = run_fit(simulate_joint_table({name: 8}, prefixes=("chr", "mm10_")))
    assert (result.run["genome"], result.clones.foreign.tolist()) == (build, [False])
    assert (result.bins["mask"].eq("other_genome") == result.bins.chr.str.startswith(unused_prefix)).all()


def test_prefixed_contigs_that_every_cell_covers_are_one_genome():
    result = run_fit(simulate_joint_table({"doublet": 8}, prefixes=("left_", "right_")).query("end <= 60_000_000"))
    assert "joint_reference" not in result.run
    assert (result.cells.status == "assigned").all()


@pytest.mark.parametrize("prefix", ["GRCh37_", "hg19_chr", "human___chr"])
def test_build_and_sex_chromosomes_are_recognised_behind_a_prefix(prefix):
    contigs, starts, ends = np.strings.add(prefix, GENOME_5MB.contig), GENOME_5MB.bins.start, GENOME_5MB.bins.end
    layout = annotate_bins(Bins(contigs, starts.to_numpy(), ends.to_numpy()))
    assert layout.build == "hg19"
    assert (layout.is_y_or_w == (GENOME_5MB.contig == "Y")).all()
