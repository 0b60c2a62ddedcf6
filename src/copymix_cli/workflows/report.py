"""Render a fit as an HTML page or as a single figure, or several fits as a figure of frequencies."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from copymix_cli.core.errors import UsageError
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.genome.genes import read_genes
from copymix_cli.io.output_formats import REPORT_FORMAT
from copymix_cli.io.tables.frames import TableSource
from copymix_cli.report.data import ReportData
from copymix_cli.report.html import write_html_report
from copymix_cli.report.html.context import build_template_context
from copymix_cli.report.view import HTML_PAGE, ReportOptions, ReportView
from copymix_cli.workflows.study import Study, compute_study_frequencies, get_only_fit, load_fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

HTML_SUFFIXES = (".html", ".htm")


def write_report(
    study: Study, output_path: Path, figure: str | None = None, force: bool = False, **content_options: Any
) -> None:
    """Write the HTML page or one `figure`, according to the extension of `output_path`.

    `content_options` are those of `create_options`.
    """
    is_html = str(output_path) == "-" or output_path.suffix.lower() in HTML_SUFFIXES
    if not is_html and output_path.suffix.lower() not in REPORT_FORMAT.extensions:
        raise UsageError(f"{output_path}: the name must end in .html, .png, .pdf or .svg")
    if is_html and figure:
        raise UsageError("--figure needs an output that ends in .png, .pdf or .svg")
    options = create_options(HTML_PAGE if is_html else figure, **content_options)
    with atomic_output(output_path, REPORT_FORMAT, force) as temporary_path:
        if is_html:
            _write_page(study, options, temporary_path)
        else:
            # Imported late, because loading Matplotlib takes longer than rendering the HTML page.
            from copymix_cli.report.figures.writer import save_figure

            save_figure(draw_figure(study, options), temporary_path)
    log.info("Wrote %s", output_path)


def create_options(figure: str | None, genes: TableSource | None = None, **fields: Any) -> ReportOptions:
    """Return the options of `figure`, or of the default figure. `fields` are further fields of `ReportOptions`."""
    default_figure = "cell" if fields.get("cells") else "heatmap"
    return ReportOptions(figure or default_figure, genes=read_genes(genes) if genes else None, **fields)


def draw_figure(study: Study, options: ReportOptions) -> Figure:
    """Return the figure that `options` describe. Only the frequencies take several fits."""
    from copymix_cli.report.figures import FIGURE_BUILDERS
    from copymix_cli.report.figures.frequencies import plot_frequencies
    from copymix_cli.report.figures.writer import use_figure_style

    if options.figure == "frequencies":
        frequencies, source = compute_study_frequencies(study)
        plot: Callable[[ReportData, ReportView], Figure] = partial(plot_frequencies, frequencies)
    else:
        source, plot = get_only_fit(study, f"--figure {options.figure}"), FIGURE_BUILDERS[options.figure]
    report_data = ReportData.from_fit(load_fit(source))
    with use_figure_style():
        return plot(report_data, ReportView.from_options(report_data, options))


def _write_page(study: Study, options: ReportOptions, path: Path) -> None:
    """Write the page of the one fit of `study`, with its name as the title, and log the page's warnings."""
    report_data = ReportData.from_fit(load_fit(get_only_fit(study, "the .html page")))
    template_context = build_template_context(report_data, ReportView.from_options(report_data, options))
    for message in template_context["qc_warnings"]:
        log.warning(message)
    write_html_report(template_context, next(iter(study)), path)
