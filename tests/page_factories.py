"""Writes the HTML report of a fit, for the tests in each browser."""

import numpy as np

from copymix_cli.core.data import Bins
from copymix_cli.core.genes import Genes
from copymix_cli.report.data import ReportData
from copymix_cli.report.html import write_html_report
from copymix_cli.report.html.context import build_template_context
from copymix_cli.report.view import ReportOptions, ReportView

MARKUP_TEXT = "</script><b>'\"&amp;%{x}{{1}}"  # HTML and template syntax, which the page must display literally
GENE_LENGTH_BASES = 1000
START_BY_GENE = {
    "MYCN": 10_000_001,
    "CMYC": 40_000_001,
    "MYC": 20_001,
    "AMP": 30_000_001,
    f"gene{MARKUP_TEXT}": 12_000_001,
}


def _make_genes():
    """Return the genes of `START_BY_GENE`, all on contig 1."""
    starts = np.array(list(START_BY_GENE.values()))
    intervals = Bins(np.full(len(starts), "1"), starts, starts + GENE_LENGTH_BASES - 1)
    return Genes(intervals, np.array(list(START_BY_GENE)))


def write_test_page(fit, output_directory):
    """Write the report of `fit`, with the test genes and `MARKUP_TEXT` as its title, and return its path."""
    report_data, path = ReportData.from_fit(fit), output_directory / "report.html"
    view = ReportView.from_options(report_data, ReportOptions(genes=_make_genes()))
    write_html_report(build_template_context(report_data, view), MARKUP_TEXT, path)
    return path
