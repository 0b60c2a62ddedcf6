"""The options for regions, gene labels and tracks are resolved against a fit."""

import numpy as np
import pytest
from fit_factories import make_three_clone_fit, replace_columns, replace_run_metadata

from copymix_cli.core.data import Bins
from copymix_cli.core.errors import UsageError
from copymix_cli.core.genes import Genes
from copymix_cli.genome.assemblies import load_builds
from copymix_cli.report.data import ReportData
from copymix_cli.report.view import ReportOptions, ReportView

REPORT_DATA = ReportData.from_fit(make_three_clone_fit(contigs=("chr1", "chr2", "chrX")))
MB = 1_000_000


def make_genes(*rows):
    """Return genes of 1 kb from rows of name, contig and start."""
    names, contigs, starts = map(np.array, zip(*rows, strict=True))
    return Genes(Bins(contigs, starts, starts + 999), names)


GENES = make_genes(
    ("MYC", "2", 5 * MB + 1), ("MYCN", "1", MB + 1), ("PAST_END", "1", 25 * MB), ("OTHER_CONTIG", "7", 1)
)


def resolve_view(report_data=REPORT_DATA, **options):
    return ReportView.from_options(report_data, ReportOptions("heatmap", **options))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2", (20 * MB, 40 * MB)),
        ("chrx", (40 * MB, 60 * MB)),
        ("chr2:1,000,001-3,000,000", (21 * MB, 23 * MB)),
        ("2:1.5-3Mb", (21.5 * MB - 1, 23 * MB)),
        ("2:500kb-99M", (20.5 * MB - 1, 40 * MB)),
        ("2:5-8", (25 * MB - 1, 28 * MB)),
        ("2:50-80", (20 * MB + 49, 20 * MB + 80)),  # in Mb it would lie beyond the contig
        ("2:5,000,000", (20 * MB, 40 * MB)),
        ("myc", (20 * MB, 40 * MB)),
    ],
)
def test_region_text_is_parsed_to_axis_positions(text, expected):
    assert resolve_view(region=text, genes=GENES).region == expected


def test_arm_region_ends_at_the_centromere():
    hg38 = next(build for build in load_builds() if build.name == "hg38")
    centromere = sum(hg38.match_contigs(["21"])[0].centromere) / 2
    report_data = ReportData.from_fit(
        replace_run_metadata(make_three_clone_fit(contigs=("21", "22", "X")), {"genome": "hg38"})
    )
    assert resolve_view(report_data, region="21p").region == (0, pytest.approx(centromere, abs=MB / 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"region": "9"}, "such as chr1"),
        ({"region": "2:3-2Mb"}, "beyond the start"),
        ({"region": "2:30-40Mb"}, "run from 1 to 20,000,000"),
        ({"region": "2:30Mb"}, "end at 20,000,000"),
        ({"region": "2q"}, "no bin is known to be on that arm"),
        ({"genes": GENES, "labelled_genes": ("MYCC",)}, "did you mean MYC"),
        ({"genes": GENES, "labelled_genes": ("MYC",), "region": "1"}, "chr2:5,000,001, outside"),
        ({"genes": make_genes(*((f"G{i}", "1", i + 1) for i in range(51)))}, "51 genes"),
    ],
)
def test_invalid_options_raise_usage_error(options, message):
    with pytest.raises(UsageError, match=message):
        resolve_view(**options)


def test_only_genes_on_the_axis_are_labelled():
    assert resolve_view(genes=GENES).gene_labels == [(MB + 500, "MYCN"), (25 * MB + 500, "MYC")]


def test_region_gene_is_the_only_label_if_there_are_too_many():
    dense_genes = make_genes(*((f"G{i}", "1", 1000 * i + 1) for i in range(2000)))
    assert [name for _, name in resolve_view(genes=dense_genes, region="G7").gene_labels] == ["G7"]


def test_metadata_track_codes_index_the_matching_legend_labels():
    dose = np.append(np.random.default_rng(1).uniform(0, 7, 28), [np.nan, np.inf])
    columns = {"dose": dose, "day": [2, 10] * 15, "site": ["s10", "s2", None] * 10, "blank": np.nan}
    fit = replace_run_metadata(
        replace_columns(make_three_clone_fit(), "cells", **columns), metadata=dict.fromkeys(columns)
    )
    doses, days, sites = resolve_view(ReportData.from_fit(fit)).tracks
    assert (list(days.legend), days.codes[:2].tolist()) == (["2", "10"], [0, 1])
    assert (list(sites.legend), sites.codes[:3].tolist()) == (["s2", "s10"], [1, 0, -1])
    assert doses.codes[-2:].tolist() == [-1, -1]
    for value, code in zip(dose[:-2], doses.codes, strict=False):
        low, high = list(doses.legend)[code].replace("under", "0 to").replace("or more", "to 7").split(" to ")
        assert float(low) <= value < float(high)
