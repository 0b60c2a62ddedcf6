"""The files of `copymix simulate` are consistent with each other and with the ground truth."""

import numpy as np
import pandas as pd
import pysam
import pytest
from click.testing import CliRunner

from copymix_cli.cli.main import main
from copymix_cli.simulation import SimulationSettings, cohort, simulate_cohort


def run_simulate(directory, options):
    result = CliRunner().invoke(main, ["simulate", "-o", str(directory), *options.split()])
    assert result.exit_code == 0, result.output
    return directory


def read_table(path):
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, sep="\t", dtype={"chr": str})


def join_true_segments(rows, directory, position_column):
    """Return `rows`, each joined to the true segment of its cell that contains `position_column`."""
    states = read_table(directory / "states.tsv").rename(columns={"start": "from", "end": "to"})
    joined = rows.merge(states, on=["cell_id", "chr"])
    return joined[joined[position_column].between(joined["from"], joined["to"])]


@pytest.mark.parametrize(("table_format", "job_count"), [("tsv", 1), ("parquet", 3)])
def test_files_written_in_blocks_equal_the_in_memory_simulation(tmp_path, monkeypatch, table_format, job_count):
    monkeypatch.setattr(cohort, "VALUES_PER_BLOCK", 500)
    directory = run_simulate(
        tmp_path / "out", f"--cells 30 --bins 120 --batches 2 --format {table_format} -j {job_count}"
    )
    simulation = simulate_cohort(SimulationSettings(cells=30, bins=120, batches=2))
    reads, states = (read_table(directory / f"{name}.{table_format}") for name in ("reads", "states"))
    assert list(reads) == ["cell_id", "chr", "start", "end", "reads", "gc", "map", "sample"]
    assert list(reads.cell_id[::120]) == list(simulation.cells.names)
    assert np.array_equal(reads.reads, simulation.draw_cohort().reads.ravel())
    segment_bin_counts = (states.end - states.start + 1) // reads.end[0]
    assert np.array_equal(np.repeat(states.state, segment_bin_counts), simulation.draw_cell_states().ravel())
    assert list(read_table(directory / "labels.tsv").clone) == list(simulation.labels)


def test_snv_counts_distinguish_clones_with_equal_copy_number(tmp_path):
    directory = run_simulate(tmp_path / "out", "--cells 40 --bins 100 --clones 1 --twin snv --snvs 300 --snv-depth 1")
    counts = read_table(directory / "snv_counts.tsv").merge(read_table(directory / "labels.tsv"))
    pooled_alt_counts = counts.groupby(["clone", "chr", "pos"]).alt_count.sum()
    true_mutations = set(read_table(directory / "mutations.tsv").set_index(["clone", "chr", "pos"]).index)
    assert len(set(pooled_alt_counts[pooled_alt_counts > 1].index) ^ true_mutations) < 0.05 * len(true_mutations)
    sites = [{site[1:] for site in true_mutations if site[0] == clone} for clone in "AB"]
    assert min(len(sites[0] - sites[1]), len(sites[1] - sites[0]), len(sites[0] & sites[1])) > 50


def test_allele_counts_follow_the_haplotypes_with_a_phase_for_each_bin(tmp_path):
    directory = run_simulate(tmp_path / "out", "--cells 10 --bins 100 --alleles")
    rows = join_true_segments(read_table(directory / "alleles.tsv"), directory, "start").query("state > 0 and a != b")
    observed_fraction = rows.a_count / (rows.a_count + rows.b_count)
    true_fraction = rows.a / rows.state
    assert np.abs(np.abs(observed_fraction - 0.5) - np.abs(true_fraction - 0.5)).mean() < 0.05
    phase_agreement = ((observed_fraction > 0.5) == (true_fraction > 0.5)).groupby([rows.chr, rows.start]).mean()
    assert 0.3 < phase_agreement.mean() < 0.7
    assert np.abs(phase_agreement - 0.5).mean() > 0.45


@pytest.mark.parametrize(("layout", "tag"), [("barcoded", "CB"), ("per-cell", "RG")])
def test_bam_read_counts_equal_the_count_table(tmp_path, layout, tag):
    directory = run_simulate(tmp_path / "out", f"--cells 10 --bins 100 --bin-size 1000 --bad-cells 0.5 --bams {layout}")
    rows = []
    for path in directory.rglob("*.bam"):
        with pysam.AlignmentFile(path) as bam:
            rows += [
                (read.get_tag(tag), read.reference_name, read.reference_start // 1000 * 1000 + 1)
                for read in bam.fetch()
                if read.mapping_quality >= 20 and not read.is_duplicate
            ]
    reads = read_table(directory / "reads.tsv")
    assert pd.Series(rows).value_counts().to_dict() == dict(
        reads.query("reads > 0").set_index(["cell_id", "chr", "start"]).reads.items()
    )
    with pysam.FastaFile(directory / "reference.fa") as fasta:
        for row in reads.head(100).query("gc > 0").itertuples():
            bases = fasta.fetch(row.chr, row.start - 1, row.end)
            assert (bases.count("G") + bases.count("C")) / 1000 == pytest.approx(row.gc, abs=0.001)


def test_reads_carry_the_variants_of_the_vcfs(tmp_path):
    directory = run_simulate(
        tmp_path / "out", "--cells 8 --bins 100 --bin-size 1000 --bams barcoded --snvs 300 --alleles"
    )

    def iter_read_alleles(vcf_name):
        """Yield (cell ID, contig, position, is ALT, first allele of GT) for each read at each site of a VCF."""
        with (
            pysam.VariantFile(directory / vcf_name) as vcf,
            pysam.AlignmentFile(directory / "cells.bam") as bam,
            pysam.FastaFile(directory / "reference.fa") as fasta,
        ):
            for site in vcf:
                assert fasta.fetch(site.chrom, site.start, site.stop) == site.ref
                for read in bam.fetch(site.chrom, site.start, site.stop):
                    is_alt = read.query_sequence[site.start - read.reference_start] == site.alts[0]
                    yield read.get_tag("CB"), site.chrom, site.pos, is_alt, site.samples[0]["GT"][0]

    columns = ["cell_id", "chr", "pos", "is_alt", "first_allele"]
    snps = join_true_segments(
        pd.DataFrame(iter_read_alleles("phased_snps.vcf"), columns=columns), directory, "pos"
    ).query("state > 0")
    haplotype_a_fraction = (
        (snps.is_alt == snps.first_allele).groupby(snps.a / snps.state).agg(["mean", "size"]).query("size > 100")
    )
    assert len(haplotype_a_fraction) >= 3
    assert np.allclose(haplotype_a_fraction["mean"], haplotype_a_fraction.index, atol=0.1)

    snvs = pd.DataFrame(iter_read_alleles("snvs.vcf"), columns=columns).merge(read_table(directory / "labels.tsv"))
    snvs = snvs.merge(read_table(directory / "mutations.tsv"), how="left")
    assert snvs.is_alt[snvs.alt.notna()].mean() > 0.4
    assert snvs.is_alt[snvs.alt.isna()].mean() < 0.01


def test_a_usage_error_writes_no_file(tmp_path):
    result = CliRunner().invoke(main, ["simulate", "-o", str(tmp_path / "out"), "--cells", "2"])
    assert result.exit_code == 2
    assert not list(tmp_path.iterdir())
