"""Gene tables from a GTF or GFF3 file, whose declared assembly and contigs must match those of the fit."""

import numpy as np
import pytest
from click.testing import CliRunner
from fit_factories import make_fit, make_three_clone_fit
from human_cohorts import GENOME_1MB

from copymix_cli import CopymixError, focal_table, gene_table, save_fit
from copymix_cli.cli.main import main
from copymix_cli.core.data import Bins

BINS = Bins(GENOME_1MB.contig, GENOME_1MB.bins.start.to_numpy(), GENOME_1MB.bins.end.to_numpy())
HG19_FIT = make_fit(np.array([GENOME_1MB.make_profile({"17:37-38": 20})]), BINS, [0])
GENCODE_HEADER = "##description: evidence-based annotation of the {} genome ({}), version 38 (Ensembl 104)"
TAXON_HEADER = "##species https://www.ncbi.nlm.nih.gov/Taxonomy/Browser/wwwtax.cgi?id={}"


def format_gene_row(name="ERBB2", contig="17", start=37_844_167, feature="gene"):
    return f'{contig}\tsource\t{feature}\t{start}\t{start + 999}\t.\t+\t.\tgene_name "{name}";'


def write_annotation(directory, *lines):
    path = directory / "genes.gtf"
    path.write_text("\r\n".join(lines) + "\r\n")
    return path


@pytest.mark.parametrize(
    "header",
    [
        "#!genome-build GRCh37.p13\n#!genome-version GRCh37",
        "##gff-version 3\n##genome-build NCBI B37",
        GENCODE_HEADER.format("human", "GRCh37"),
        GENCODE_HEADER.format("human", "GRCh38") + ", mapped to GRCh37 with gencode-backmap",
        TAXON_HEADER.format(9606),
        "# converted from GRCh38",
    ],
)
def test_annotation_of_the_same_build_is_accepted(tmp_path, header):
    assert gene_table(HG19_FIT, write_annotation(tmp_path, header, format_gene_row()))["state"].tolist() == [20]


@pytest.mark.parametrize(
    ("header", "assembly"),
    [
        ("#!genome-build GRCh38.p14", "GRCh38.p14"),
        ("\ufeff#!genome-build GRCh38.p14", "GRCh38.p14"),
        ("##gff-version 3\n" + "##sequence-region 1 1 9\n" * 900 + "#!genome-build  GRCh38.p13", "GRCh38.p13"),
        ("#gtf-version 2.2\n#!genome-build T2T-CHM13v2.0\n" + TAXON_HEADER.format(9606), "T2T-CHM13v2.0"),
        ("#!genome-build GRCz11", "GRCz11"),
        (GENCODE_HEADER.format("human", "GRCh38"), "GRCh38"),
        (GENCODE_HEADER.format("mouse", "GRCm39"), "GRCm39"),
        (TAXON_HEADER.format(10090), "NCBI taxon 10090"),
    ],
    ids=lambda text: text[-20:],
)
@pytest.mark.parametrize("build_table", [gene_table, focal_table])
def test_annotation_of_another_build_is_rejected(tmp_path, header, assembly, build_table):
    with pytest.raises(CopymixError, match=f"genes.gtf: the header declares {assembly}, but the fit is on hg19"):
        build_table(HG19_FIT, write_annotation(tmp_path, header, format_gene_row()))


def test_report_rejects_another_build(tmp_path):
    save_fit(HG19_FIT, tmp_path / "fit")
    path = write_annotation(tmp_path, "#!genome-build GRCh38.p14", format_gene_row())
    result = CliRunner().invoke(main, ["report", str(tmp_path / "fit"), "--genes", str(path), "-o", "-"])
    assert result.exit_code == 1
    assert "GRCh38.p14" in result.stderr


def test_unknown_fit_build_gives_a_warning(tmp_path, caplog):
    path = write_annotation(tmp_path, "#!genome-build GRCz11", format_gene_row(contig="1", start=15_000_000))
    assert gene_table(make_three_clone_fit(), path)["state"].tolist() == [3, 2, 3]
    assert "GRCz11" in caplog.text


def test_duplicate_on_a_patch_contig_has_no_row(tmp_path):
    patch = "NW_003315950.2"
    rows = [format_gene_row(contig=patch), format_gene_row(contig="NC_000017.10"), format_gene_row("PATCH_ONLY", patch)]
    table = gene_table(HG19_FIT, write_annotation(tmp_path, *rows))
    assert table[["gene", "state"]].fillna({"state": -1}).to_numpy().tolist() == [["ERBB2", 20], ["PATCH_ONLY", -1]]


@pytest.mark.parametrize("feature", ["gene", "exon"])
@pytest.mark.parametrize("directive", [["##FASTA"], []])
def test_fasta_section_ends_the_features(tmp_path, feature, directive):
    lines = ["##gff-version 3", format_gene_row(feature=feature), *directive, ">17 gene\tregion", "ACGT"]
    assert gene_table(HG19_FIT, write_annotation(tmp_path, *lines))["state"].tolist() == [20]
