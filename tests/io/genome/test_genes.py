"""Reading genes from BED files, tables, and GTF and GFF3 files."""

import gzip

import pytest

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.genome.genes import read_genes


def test_bed_coordinates_are_zero_based_and_half_open(tmp_path):
    lines = [
        "\ufefftrack name=genes",
        "chr1\t0\t100\tBEFORE",
        "chr1\t99\t101\tIN\t0\t+",
        "1 199 300 IN",
        "1\t200\t300\tAFTER",
    ]
    (tmp_path / "genes.bed.gz").write_bytes(gzip.compress("\r\n".join([*lines, "2\t0\t900\tOTHER"]).encode()))
    assert read_genes(tmp_path / "genes.bed.gz").find_overlapping("1", 101, 200) == ["IN"]


@pytest.mark.parametrize(
    "text",
    [
        "1\t1e+08\t100000500\tstop\n2\t0\t9\tB\n",
        "Genes of interest, 2024 list\n\n1\t100000000\t100000500\tstop\ntrack name=more\n2\t0\t9\tB\n",
        "My genes,,,\nchr1,100000000,100000500,stop\nchr2,0,9,B\n",
        'gene;chrom;start;end\n"stop";1;100.000.000;100.000.500\nB;2;0;9\n',
        "#chrom txStart txEnd name2\n1 100000000 100000500 stop 0 +\n2 0 9 B\n",
    ],
)
def test_gene_table_is_read_in_any_text_dialect(tmp_path, text):
    (tmp_path / "genes").write_text(text)
    genes = read_genes(tmp_path / "genes")
    assert (genes.names.tolist(), genes.intervals.start.tolist()) == (["stop", "B"], [10**8 + 1, 1])


def format_gtf_row(feature, start, end, attributes, contig="chr1"):
    return f"{contig}\tsource\t{feature}\t{start}\t{end}\t.\t+\t.\t{attributes}\n"


ANNOTATIONS = {
    "GENCODE": [
        "##description: genes\n",
        format_gtf_row("gene", 101, 900, 'gene_id "E1"; gene_type "protein_coding"; gene_name "Z";'),
        format_gtf_row("exon", 101, 200, 'gene_id "E1"; gene_name "Z"; havana_gene "H";'),
        format_gtf_row("gene", 50, 70, 'gene_id "A"; havana_gene "H";'),
    ],
    "UCSC": [
        format_gtf_row("exon", 800, 900, 'gene_id "Z"; transcript_id "T";'),
        format_gtf_row("exon", 50, 70, 'gene_id "A";'),
        format_gtf_row("exon", 101, 200, 'gene_id "Z"; transcript_id "T";'),
    ],
    "NCBI": [
        format_gtf_row("gene", 101, 900, 'gene_id "Z_1"; gene "Z"; gene_synonym "Q";', "NC_000001.11"),
        format_gtf_row("gene", 50, 70, 'gene_id "A"; gene "A";', "NC_000001.11"),
    ],
    "GFF3": [
        "##gff-version 3\n",
        format_gtf_row("chromosome", 1, 9000, "ID=chromosome:1;Name=1"),
        format_gtf_row("gene", 101, 900, "ID=gene:E1;Name=Z;gene_id=E1"),
        format_gtf_row("ncRNA_gene", 50, 70, "ID=gene:E2;Name=A"),
    ],
}


@pytest.mark.parametrize("source", ANNOTATIONS)
def test_each_annotation_format_gives_one_interval_per_gene(tmp_path, source):
    (tmp_path / "genes.gz").write_bytes(gzip.compress("".join(ANNOTATIONS[source]).encode()))
    genes = read_genes(tmp_path / "genes.gz")
    rows = zip(genes.names, genes.intervals.contig, genes.intervals.start, genes.intervals.end, strict=True)
    assert list(rows) == [("Z", "1", 101, 900), ("A", "1", 50, 70)]


def test_distant_intervals_with_one_name_are_not_merged(tmp_path):
    (tmp_path / "genes.bed").write_text(
        "1\t0\t3000000\tU\n1\t5\t9\tU\n1\t3000100\t3000200\tU\n1\t9000000\t9000100\tU\n"
    )
    assert read_genes(tmp_path / "genes.bed").intervals.end.tolist() == [3_000_200, 9_000_100]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1\t0\t5\tA\n1\t0\t5\n", "line 2"),
        (b"1\t0\t5\tA\n1\tx\t5\tB\n", "line 2"),
        (format_gtf_row("gene", 1, 9, 'gene_id "A";').encode() + b"1\tx\tgene\t5\n", "line 2"),
        (format_gtf_row("gene", 9, 1, 'gene_id "A";').encode(), "line 1: expected a start and a larger end"),
        (format_gtf_row("gene", 1, 9, "").encode(), "no row has a gene_name"),
        (b"", "genes.bed"),
        (b"\x89\xff\0", "genes.bed"),
    ],
)
def test_invalid_gene_file_is_rejected(tmp_path, content, message):
    (tmp_path / "genes.bed").write_bytes(content)
    with pytest.raises(CopymixError, match=message):
        read_genes(tmp_path / "genes.bed")
