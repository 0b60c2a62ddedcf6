"""The Python interface. docs/python.md describes it; the commands run the same workflows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from copymix_cli.core.errors import UsageError
from copymix_cli.core.genes import Genes
from copymix_cli.core.result import Fit
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.counts.reader import is_anndata, read_cohort_from_frame, stream_cohort
from copymix_cli.io.exports.cell_tree import format_cell_newick
from copymix_cli.io.exports.tree import format_newick, tabulate_events
from copymix_cli.io.fit_directory import read_fit, write_fit
from copymix_cli.io.genome.genes import read_genes
from copymix_cli.io.output_formats import DIRECTORY_FORMAT
from copymix_cli.io.tables.columns import find_columns
from copymix_cli.io.tables.frames import TableSource, open_frame
from copymix_cli.phylogeny.build import build_clone_tree
from copymix_cli.pipeline.settings import Settings
from copymix_cli.runtime.resources import start_executor
from copymix_cli.summaries import cell_events, event_rates
from copymix_cli.summaries.arms import build_arm_table
from copymix_cli.summaries.focal import build_focal_table
from copymix_cli.summaries.fractions import build_fraction_table
from copymix_cli.summaries.genes import build_gene_table
from copymix_cli.workflows.assign import assign_cohorts
from copymix_cli.workflows.fit import FitSources, run_fit
from copymix_cli.workflows.study import (
    FitSource,
    Study,
    compute_study_frequencies,
    load_fit,
    name_fit_directories,
    summarize_study,
)

if TYPE_CHECKING:
    from anndata import AnnData
    from matplotlib.figure import Figure

type PathArgument = str | os.PathLike[str]
type TableArgument = PathArgument | pd.DataFrame | pa.Table
type CountsArgument = TableArgument | Sequence[PathArgument] | AnnData
type FitArgument = Fit | PathArgument
type StudyArgument = FitArgument | Iterable[FitArgument] | Mapping[str, FitArgument]
type Names = str | Iterable[str]


def fit(
    table: CountsArgument,
    *,
    snv: PathArgument | None = None,
    alleles: PathArgument | None = None,
    cell_metrics: PathArgument | None = None,
    gc: PathArgument | None = None,
    map: PathArgument | None = None,
    reference: PathArgument | None = None,
    labels: TableArgument | pd.Series | None = None,
    metadata: TableArgument | None = None,
    ploidy: float | tuple[float, float] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Fit:
    """Fit a data frame, an AnnData or files. `settings` are the options of `copymix fit`, such as `max_clones`."""
    table_paths = _get_table_paths(table)
    sources = FitSources(
        tables=table_paths or (),
        data_frame=table if table_paths is None else None,
        gc_wig=_to_optional_path(gc, "gc"),
        map_wig=_to_optional_path(map, "map"),
        cell_metrics=_to_optional_path(cell_metrics, "cell_metrics"),
        snv=_to_optional_path(snv, "snv"),
        alleles=_to_optional_path(alleles, "alleles"),
        reference=_to_optional_path(reference, "reference"),
        labels=_to_cell_table(labels.to_frame("clone") if isinstance(labels, pd.Series) else labels, "labels"),
        metadata=_to_cell_table(metadata, "metadata"),
    )
    # NumPy scalars become built-in types, which run.json can store.
    settings = {name: value.item() if isinstance(value, np.generic) else value for name, value in settings.items()}
    fit_settings = Settings(ploidy=None if ploidy is None else _to_ploidy_range(ploidy), **settings)
    with start_executor(jobs, scheduler) as executor:
        return run_fit(sources, fit_settings, executor)


def assign(
    fit: FitArgument, table: CountsArgument, *, cell_metrics: PathArgument | None = None, jobs: int | None = None
) -> pd.DataFrame:
    """Assign new cells to a fit's clones, and return a data frame with the columns of `Fit.cells`."""
    table_paths = _get_table_paths(table)
    fit = fit if isinstance(fit, Fit) else read_fit(Path(fit))
    with start_executor(jobs) as executor:
        if table_paths is None:
            cohorts = iter([read_cohort_from_frame(table, executor)])
        else:
            cohorts = stream_cohort(table_paths, executor)
        batches = assign_cohorts(fit, cohorts, _to_optional_path(cell_metrics, "cell_metrics"), executor)
        return pa.concat_tables(batches).to_pandas()


def save_fit(fit: Fit, directory: PathArgument, *, format: str = "tsv", force: bool = False) -> None:
    """Write the directory that `copymix report`, `export`, `evaluate` and `assign` read."""
    with atomic_output(Path(directory), DIRECTORY_FORMAT, force) as temporary_path:
        write_fit(fit, temporary_path, format)


def gene_table(fit: FitArgument, genes: TableArgument, *, subclones: bool = False) -> pd.DataFrame:
    """Return each clone's copy number of each of `genes`, as `copymix export --to genes` writes it."""
    return build_gene_table(_load_fit(fit), read_genes(_to_table_source(genes, "genes")), subclones)


def arm_table(fit: FitArgument, *, subclones: bool = False) -> pd.DataFrame:
    """Return each clone's copy number of each chromosome arm, as `copymix export --to arms` writes it."""
    return build_arm_table(_load_fit(fit), subclones)


def focal_table(fit: FitArgument, genes: TableArgument | None = None, *, subclones: bool = False) -> pd.DataFrame:
    """Return amplifications and homozygous deletions with their carriers, as `copymix export --to focal` does."""
    return build_focal_table(_load_fit(fit), _read_optional_genes(genes), subclones)


def fraction_table(fit: FitArgument, *, subclones: bool = False) -> pd.DataFrame:
    """Return each clone's fraction of each sample's cells, as `copymix export --to fractions` writes it."""
    return build_fraction_table(_load_fit(fit), subclones)


def build_event_table(fit: FitArgument, genes: TableArgument | None = None, *, subclones: bool = False) -> pd.DataFrame:
    """Return the events on each branch of the clone tree, as `copymix export --to events` writes them."""
    table = tabulate_events(_load_fit(fit), subclones, _read_optional_genes(genes))
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}.get)


def build_cell_event_table(fit: FitArgument, *, subclones: bool = False) -> pd.DataFrame:
    """Return the events that each cell has and its subclone lacks, as `copymix export --to cell-events` writes them."""
    return cell_events.build_cell_event_table(_load_fit(fit), subclones)


def build_rate_table(fit: FitArgument, *, subclones: bool = False) -> pd.DataFrame:
    """Return the events per cell by sample, clone and class, as `copymix export --to rates` writes them."""
    return event_rates.build_rate_table(_load_fit(fit), subclones)


def build_summary_table(fits: StudyArgument) -> pd.DataFrame:
    """Return one row per fit and sample, as `copymix export --to summary` writes it."""
    return summarize_study(_to_study(fits))


def build_frequency_table(fits: StudyArgument) -> pd.DataFrame:
    """Return how often each bin is gained and lost, as `copymix export --to frequencies` writes it."""
    frequencies, _ = compute_study_frequencies(_to_study(fits))
    return frequencies.to_table()


def build_newick_tree(fit: FitArgument, *, subclones: bool = False) -> str:
    """Return the clone tree in Newick format, as `copymix export --to newick` writes it."""
    return format_newick(build_clone_tree(_load_fit(fit), subclones))


def build_cell_tree(fit: FitArgument) -> str:
    """Return the tree of all cells in Newick format, as `copymix export --to newick --cells` writes it."""
    return format_cell_newick(_load_fit(fit))


def plot_figure(fits: StudyArgument, figure: str | None = None, **options: Any) -> Figure:
    """Return a Matplotlib figure of `copymix report`. `options` are those of `save_report`, such as `region`."""
    from copymix_cli.report.figures.writer import use_figure_style
    from copymix_cli.workflows.report import create_options, draw_figure

    result = draw_figure(_to_study(fits), create_options(figure, **_to_report_options(**options)))
    with use_figure_style():
        result.draw_without_rendering()  # Matplotlib creates ticks when it first draws, in the style of that moment
    return result


def save_report(
    fits: StudyArgument, path: PathArgument, figure: str | None = None, *, force: bool = False, **options: Any
) -> None:
    """Write the page or one figure, as `copymix report` does. `options` are the command's, such as `region`."""
    from copymix_cli.workflows.report import write_report

    write_report(_to_study(fits), Path(path), figure, force, **_to_report_options(**options))


def save_export(
    fits: StudyArgument,
    path: PathArgument,
    to: str,
    *,
    clone: Names = (),
    subclones: bool = False,
    genes: TableArgument | None = None,
    total: bool = False,
    cells: bool = False,
    force: bool = False,
) -> None:
    """Write any file of `copymix export`. The arguments from `to` on are the command's options."""
    from copymix_cli.workflows.export import ExportOptions, export_study

    gene_source = None if genes is None else _to_table_source(genes, "genes")
    options = ExportOptions(to, _to_names(clone), subclones, gene_source, total, cells)
    export_study(_to_study(fits), options, Path(path), force)


def _to_report_options(
    *,
    region: str | None = None,
    genes: TableArgument | None = None,
    gene: Names = (),
    track: Names = (),
    cell: Names = (),
    subclones: bool = False,
) -> dict[str, Any]:
    """Return the options of `copymix report` under the names that its workflow takes."""
    return {
        "region": None if region is None else str(region),
        "genes": None if genes is None else _to_table_source(genes, "genes"),
        "labelled_genes": _to_names(gene),
        "tracks": _to_names(track),
        "cells": _to_names(cell),
        "subclones": subclones,
    }


def _to_names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _to_study(fits: StudyArgument) -> Study:
    """Return `fits` by name: a mapping's keys, the shortest unique suffix of a directory, or else fit1, fit2, ..."""
    if isinstance(fits, Mapping):
        study = {str(name): _to_fit_source(fit) for name, fit in fits.items()}
    else:
        sources = [_to_fit_source(fit) for fit in ([fits] if isinstance(fits, Fit | str | os.PathLike) else fits)]
        paths = [source for source in sources if isinstance(source, Path)]
        numbered_sources = {f"fit{number}": source for number, source in enumerate(sources, 1)}
        study = dict(name_fit_directories(paths)) if len(paths) == len(sources) else numbered_sources
    if not study:
        raise UsageError("no fit was given")
    return study


def _to_fit_source(fit: FitArgument) -> FitSource:
    if not isinstance(fit, Fit | str | os.PathLike):
        raise UsageError(f"a fit must be a Fit or the path of its directory, not a {type(fit).__name__}")
    return fit if isinstance(fit, Fit) else Path(fit)


def _load_fit(fit: FitArgument) -> Fit:
    return load_fit(_to_fit_source(fit))


def _read_optional_genes(genes: TableArgument | None) -> Genes | None:
    return None if genes is None else read_genes(_to_table_source(genes, "genes"))


def _to_cell_table(table: TableArgument | None, parameter_name: str) -> TableSource | None:
    """Return the source of a table of cells. A data frame without a `cell_id` column has the names in its index."""
    if isinstance(table, pd.DataFrame):
        table = table.rename(columns=str)
        has_id_column = find_columns(list(table.columns), ["cell_id"], parameter_name)
        if table.index.nlevels == 1 and not isinstance(table.index, pd.RangeIndex):
            table = table.reset_index(drop=True) if has_id_column else table.rename_axis("cell_id")
    return None if table is None else _to_table_source(table, parameter_name)


def _to_table_source(table: TableArgument, parameter_name: str) -> TableSource:
    if isinstance(table, str | os.PathLike):
        return Path(table)
    if not isinstance(table, pd.DataFrame | pa.Table):
        raise UsageError(f"{parameter_name} must be a path or a data frame, not a {type(table).__name__}")
    return open_frame(table, f"{parameter_name} data frame")


def _to_optional_path(path: PathArgument | None, parameter_name: str) -> Path | None:
    if not isinstance(path, str | os.PathLike | None):
        raise UsageError(f"{parameter_name} must be a path, not a {type(path).__name__}")
    return None if path is None else Path(path)


def _to_ploidy_range(ploidy: float | tuple[float, float]) -> tuple[float, float]:
    """Return (minimum, maximum) from a pair, or from one value that is both."""
    minimum, maximum = np.broadcast_to(np.asarray(ploidy, float), 2).tolist()
    return minimum, maximum


def _get_table_paths(table: CountsArgument) -> list[Path] | None:
    """Return the paths that `table` names, or None if it is an in-memory table."""
    if isinstance(table, str | os.PathLike):
        return [Path(table)]
    if isinstance(table, pa.Table) or hasattr(table, "reset_index") or is_anndata(table):
        return None
    if isinstance(table, Sequence) and all(isinstance(path, str | os.PathLike) for path in table):
        return [Path(path) for path in table]
    raise UsageError("the table must be a path, a list of paths, or one pandas data frame, Arrow table or AnnData")
