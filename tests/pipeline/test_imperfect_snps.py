"""Tests of a fit whose SNP list has homozygous sites, is unphased, has gaps, or is not every cell's."""

import numpy as np
import pandas as pd
import pytest
from cohorts import get_cell_states, get_clone, get_clone_states, get_subclone_states, repeat_profile, run_fit
from human_cohorts import GENOME_5MB
from variant_files import write_allele_table

from copymix_cli.phylogeny.build import build_clone_tree

GENOME = GENOME_5MB
IS_MAPPABLE = GENOME.mappable_fraction == 1
IS_COPY_NEUTRAL_LOH = GENOME.get_region_mask("5:55-175")
A_EVENTS, B_EVENTS = {"1q": 2, "7": 2, "20": 2, "5:55-175": 2}, {"3p": 0, "8p": 0, "13": 0, "5:55-175": 0}
SNPS_PER_BIN = 1000


def make_haplotypes(a_events, b_events):
    return np.array([GENOME.make_profile(a_events, base=1), GENOME.make_profile(b_events, base=1)])


NORMAL, TUMOUR = make_haplotypes({}, {}), make_haplotypes(A_EVENTS, B_EVENTS)


def simulate_cells(groups):
    """Return the count table and the [N, M] fraction of haplotype A. `groups` maps names to (haplotypes, count)."""
    frame = GENOME.simulate_count_table(
        {name: repeat_profile(haplotypes.sum(axis=0), count) for name, (haplotypes, count) in groups.items()}
    )
    copies = np.array([haplotypes for haplotypes, count in groups.values() for _ in range(count)])
    return frame, (copies[:, 0] + 1e-9) / (copies.sum(axis=1) + 2e-9)


def fit_unphased_snps(directory, groups, homozygous_fractions, reads_per_bin=30):
    """Return the fit of `groups` with single SNPs. `homozygous_fractions` has one value per group."""
    rng, (frame, a_fractions) = np.random.default_rng(0), simulate_cells(groups)
    homozygous_fraction = np.repeat(homozygous_fractions, [count for _, count in groups.values()])
    depth = rng.poisson(reads_per_bin * (IS_MAPPABLE & (GENOME.contig != "Y")), a_fractions.shape)
    cells, bins = np.divmod(np.repeat(np.arange(depth.size), depth.ravel()), len(GENOME))
    snps = bins * SNPS_PER_BIN + rng.integers(SNPS_PER_BIN, size=len(cells))
    phase, zygosity = rng.random((2, len(GENOME) * SNPS_PER_BIN))[:, snps]
    fraction = np.where(zygosity < homozygous_fraction[cells], 1, a_fractions[cells, bins])
    is_ref = (rng.random(len(snps)) < 0.005 + 0.99 * fraction) == (phase < 0.5)
    entries, entry_indices = np.unique(snps * len(depth) + cells, return_inverse=True)
    bins, offsets, cells = np.unravel_index(entries, (len(GENOME), SNPS_PER_BIN, len(depth)))
    position = GENOME.bins.start.to_numpy()[bins] + 100 * offsets
    columns = {
        "cell_id": pd.Categorical(frame.cell_id.unique()).take(cells),
        "chr": pd.Categorical(GENOME.contig).take(bins),
        "start": position,
        "end": position,
        "a_count": np.bincount(entry_indices, is_ref).astype(int),
        "b_count": np.bincount(entry_indices, ~is_ref).astype(int),
    }
    pd.DataFrame(columns).to_parquet(directory / "alleles.parquet", index=False)
    return run_fit(frame, alleles=directory / "alleles.parquet")


def fit_blocks(directory, frame, a_fractions, has_reads=True):
    """Return the fit with one phased block per bin, in the cells and bins that `has_reads` [N, M]."""
    depth = 20 * GENOME.mappable_fraction.clip(0) * has_reads
    return run_fit(frame, alleles=write_allele_table(directory / "alleles.parquet", frame, a_fractions, depth=depth))


@pytest.mark.parametrize("homozygous_fraction", [0, 0.1, 0.55])
def test_unphased_snps_give_the_ploidy_and_copy_neutral_loh(tmp_path, homozygous_fraction):
    result = fit_unphased_snps(tmp_path, {"n": (NORMAL, 12), "t": (TUMOUR, 18)}, [homozygous_fraction] * 2)
    assert get_clone(result, "n").normal
    assert get_clone(result, "t").ploidy == pytest.approx(2, abs=0.1)
    minor = get_clone_states(result, "t", "minor")
    assert (minor[IS_COPY_NEUTRAL_LOH] == 0).mean() > 0.9
    assert (minor[TUMOUR.min(axis=0) > 0] == 0).mean() < 0.01


def test_cells_of_another_individual_are_a_foreign_clone_whose_alleles_are_not_used(tmp_path, caplog):
    groups = {"d": (NORMAL, 8), "n": (NORMAL, 8), "t": (TUMOUR, 12)}
    result = fit_unphased_snps(tmp_path, groups, [0.55, 0.03, 0.03])
    assert "the SNPs of 8 cells show another individual" in caplog.text
    assert [get_clone(result, name).foreign for name in groups] == [True, False, False]
    assert get_clone(result, "d").normal
    assert np.isnan(get_clone_states(result, "d", "baf")).all()
    assert np.isnan(get_clone_states(result, "d", "minor")[GENOME.contig != "Y"]).all()


def test_loh_of_most_of_the_genome_is_not_another_individual(tmp_path):
    near_haploid = make_haplotypes({}, {str(contig): 0 for contig in range(1, 14)})
    result = fit_unphased_snps(tmp_path, {"n": (NORMAL, 8), "t": (near_haploid, 12)}, [0, 0])
    assert not result.clones.foreign.any()
    assert get_clone(result, "t").ploidy == pytest.approx(1.25, abs=0.1)


def test_a_region_without_allele_reads_has_no_haplotypes(tmp_path):
    result = fit_blocks(tmp_path, *simulate_cells({"t": (TUMOUR, 12)}), has_reads=~IS_COPY_NEUTRAL_LOH)
    is_called = np.isfinite(get_clone_states(result, "t")) & (GENOME.contig != "Y")
    for calls in (
        get_clone_states(result, "t", "minor"),
        get_subclone_states(result, "C1", "a"),
        get_cell_states(result, "t00", "a"),
    ):
        assert np.count_nonzero((np.isnan(calls) != IS_COPY_NEUTRAL_LOH) & is_called) <= 2
    assert build_clone_tree(result, include_subclones=True).children


def test_a_clone_without_allele_reads_has_only_the_haplotypes_that_it_shares(tmp_path):
    groups = {
        "l": (make_haplotypes(A_EVENTS | {"4": 2, "6": 2}, B_EVENTS), 15),
        "r": (make_haplotypes(A_EVENTS | {"9": 2, "10": 2, "2": 2}, B_EVENTS | {"2": 0}), 15),
    }
    result = fit_blocks(tmp_path, *simulate_cells(groups), has_reads=np.arange(30)[:, None] < 15)
    minor = get_clone_states(result, "r", "minor")
    assert (minor[GENOME.get_region_mask("7") & IS_MAPPABLE] == 1).all()
    for contig in "2", "9":
        assert np.isnan(minor[GENOME.get_region_mask(contig)]).all()
        assert np.isnan(get_cell_states(result, "r00", "a")[GENOME.get_region_mask(contig)]).all()
    assert len(build_clone_tree(result, include_subclones=True).children) == 1


def test_a_male_x_has_no_loh(tmp_path):
    male = make_haplotypes({"Y": 1}, {"X": 0, "13": 0})
    profiles = fit_blocks(tmp_path, *simulate_cells({"t": (male, 8)})).profiles.dropna(subset="state")
    assert set(profiles.chr[profiles.loh.astype(bool)]) == {"13"}
