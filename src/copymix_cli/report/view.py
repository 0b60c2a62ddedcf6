"""The options of `copymix report`, and the view that results from resolving them against a fit."""

from dataclasses import dataclass

from copymix_cli.core.arrays import find_indices
from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.core.genes import Genes
from copymix_cli.report.data import ReportData
from copymix_cli.report.region import GeneLabel, Region, parse_region, select_gene_labels, select_genes_on_axis
from copymix_cli.report.tracks import AnnotationTrack, build_annotation_tracks

HTML_PAGE = "page"
HEATMAP_FIGURES = ("heatmap", "reads", "alleles", "baf")
GENOME_AXIS_FIGURES = (*HEATMAP_FIGURES, "profiles", "cell", "frequencies")
FIGURES = (*GENOME_AXIS_FIGURES, "tree", "fractions")


@dataclass(frozen=True)
class ReportOptions:
    """The content options of `copymix report`. Construction rejects an option that `figure` does not use."""

    figure: str = HTML_PAGE
    region: str | None = None
    genes: Genes | None = None
    labelled_genes: tuple[str, ...] = ()
    tracks: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    subclones: bool = False

    def __post_init__(self) -> None:
        if self.figure not in (HTML_PAGE, *FIGURES):
            raise UsageError(f"the figure must be one of {', '.join(FIGURES)}, not {self.figure}")
        option_scopes = [
            ("--region", self.region is not None, GENOME_AXIS_FIGURES),
            ("--genes", bool(self.genes), (HTML_PAGE, *GENOME_AXIS_FIGURES)),
            ("--gene", bool(self.labelled_genes), GENOME_AXIS_FIGURES),
            ("--track", bool(self.tracks), (HTML_PAGE, *HEATMAP_FIGURES)),
            ("--cell", bool(self.cells), ("cell",)),
            ("--subclones", self.subclones, ("tree",)),
        ]
        for option, is_given, supported_figures in option_scopes:
            if is_given and self.figure not in supported_figures:
                page_clause = "the .html page and to " if HTML_PAGE in supported_figures else ""
                figure_list = ", ".join(figure for figure in supported_figures if figure != HTML_PAGE)
                raise UsageError(f"{option} applies only to {page_clause}--figure {figure_list}")
        if self.labelled_genes and not self.genes:
            raise UsageError("--gene needs --genes, a BED or GTF file of gene coordinates")
        if self.figure == "cell" and not self.cells:
            raise UsageError("--figure cell needs --cell with the name of a cell")


@dataclass(frozen=True)
class ReportView:
    """`ReportOptions` with each name resolved to positions, indices or data of one fit."""

    figure: str
    region: Region
    genes: Genes | None  # only those on the genome axis
    gene_labels: list[GeneLabel]
    tracks: list[AnnotationTrack]
    cell_indices: list[int]  # into the fit's cells
    include_subclones: bool

    @classmethod
    def from_options(cls, report_data: ReportData, options: ReportOptions) -> ReportView:
        """Resolve `options`. Raise if the fit lacks a region, gene, column or cell that they name."""
        figure, axis = options.figure, report_data.axis
        genes = options.genes and select_genes_on_axis(options.genes, report_data)
        if figure == "alleles" and not report_data.fit.is_phased:
            cause = (
                "has only major and minor copies"
                if report_data.allele_column_names
                else "was made without allele counts"
            )
            raise CopymixError(f"this fit {cause}; --figure alleles needs a new `copymix fit --alleles`")
        if figure == "baf" and report_data.fit.allele_counts is None:
            raise CopymixError("this fit stores no allele counts; --figure baf needs a new `copymix fit --alleles`")
        region = (0, axis.length) if options.region is None else parse_region(options.region, report_data, genes)
        gene_labels = []
        if genes and figure != HTML_PAGE:
            gene_labels = select_gene_labels(genes, options.labelled_genes, options.region, axis, region)
        has_tracks = figure in (HTML_PAGE, *HEATMAP_FIGURES)
        tracks = build_annotation_tracks(report_data, options.tracks) if has_tracks else []
        cell_indices = _find_cell_indices(report_data, options.cells)
        return cls(figure, region, genes, gene_labels, tracks, cell_indices, options.subclones)


def _find_cell_indices(report_data: ReportData, requested_ids: tuple[str, ...]) -> list[int]:
    """Return the index of each of `requested_ids` in the fit's cells. Raise UsageError if one is absent."""
    cell_ids = report_data.cells["cell_id"]
    indices: list[int] = find_indices(cell_ids, requested_ids).tolist()
    if -1 in indices:
        unknown_id = requested_ids[indices.index(-1)]
        raise UsageError(f"--cell {unknown_id}: the fit has no such cell; its first is {cell_ids[0]}")
    return indices
