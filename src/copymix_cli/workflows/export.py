"""Export one or several fits as a summary table, or one in the file format of another tool."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from copymix_cli.core.errors import UsageError, raise_first_usage_error
from copymix_cli.core.result import Fit
from copymix_cli.genome.fit_layout import get_fit_layout, infer_fit_sex
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.exports.cell_tree import write_cell_newick
from copymix_cli.io.exports.cells import write_h5ad, write_signals
from copymix_cli.io.exports.clones import write_bedgraph, write_seg
from copymix_cli.io.exports.medicc2 import write_medicc2
from copymix_cli.io.exports.tree import write_events, write_newick
from copymix_cli.io.genome.genes import read_genes
from copymix_cli.io.output_formats import ANNDATA_FORMAT, BEDGRAPH_FORMAT, NEWICK_FORMAT, SEG_FORMAT, TABLE_FORMAT
from copymix_cli.io.tables.frames import TableSource
from copymix_cli.io.tables.writer import write_table
from copymix_cli.summaries.arms import build_arm_table
from copymix_cli.summaries.cell_events import build_cell_event_table
from copymix_cli.summaries.event_rates import build_rate_table
from copymix_cli.summaries.focal import build_focal_table
from copymix_cli.summaries.fractions import build_fraction_table
from copymix_cli.summaries.genes import build_gene_table
from copymix_cli.workflows.study import (
    FitSource,
    Study,
    compute_study_frequencies,
    get_only_fit,
    load_fit,
    summarize_study,
)

log = logging.getLogger(__name__)

TARGETS_WITH_FOREIGN_CLONES = ("bedgraph", "h5ad", "signals")  # they have no root, baseline or fraction
OUTPUT_FORMAT_BY_TARGET = {
    "seg": SEG_FORMAT,
    "bedgraph": BEDGRAPH_FORMAT,
    "h5ad": ANNDATA_FORMAT,
    "newick": NEWICK_FORMAT,
}  # every other target has TABLE_FORMAT
TABLE_BUILDER_BY_TARGET: dict[str, Callable[..., pd.DataFrame]] = {
    "genes": build_gene_table,
    "arms": build_arm_table,
    "focal": build_focal_table,
    "fractions": build_fraction_table,
}
INSTABILITY_TABLE_BUILDER_BY_TARGET: dict[str, Callable[[Fit, bool], pd.DataFrame]] = {
    "cell-events": build_cell_event_table,
    "rates": build_rate_table,
}
STUDY_TABLE_BUILDER_BY_TARGET: dict[str, Callable[[Study], pd.DataFrame]] = {
    "summary": summarize_study,
    "frequencies": lambda study: compute_study_frequencies(study)[0].to_table(),
}
TARGETS = (
    *TABLE_BUILDER_BY_TARGET,
    "events",
    *INSTABILITY_TABLE_BUILDER_BY_TARGET,
    *STUDY_TABLE_BUILDER_BY_TARGET,
    *OUTPUT_FORMAT_BY_TARGET,
    "medicc2",
    "signals",
)


@dataclass(frozen=True)
class ExportOptions:
    """The options of `copymix export`."""

    target: str
    clones: Sequence[str] = ()  # empty selects all clones
    subclones: bool = False
    genes: TableSource | None = None
    total: bool = False
    cells: bool = False

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise UsageError(f"--to must be one of {', '.join(TARGETS)}, not {self.target}")
        supports_alleles = self.target in ("medicc2", "h5ad", "signals")
        has_unused_subclones = self.subclones and self.target == "signals"
        supports_genes = self.target in ("genes", "focal", "events")
        selects_groups = self.clones or self.subclones
        condition_by_message = {
            "--total applies only to --to medicc2, h5ad and signals": self.total and not supports_alleles,
            "--genes applies only to --to genes, focal and events": self.genes and not supports_genes,
            "--cells applies only to --to newick": self.cells and self.target != "newick",
            "--cells and --subclones select different trees; give one": self.cells and self.subclones,
            "--to genes needs --genes, a BED or GTF file of the fit's build": self.target == "genes" and not self.genes,
            "--subclones does not apply to --to signals, which names no groups": has_unused_subclones,
            f"--clone and --subclones do not apply to --to {self.target}, which covers all tumour cells": (
                selects_groups and self.target in STUDY_TABLE_BUILDER_BY_TARGET
            ),
        }
        raise_first_usage_error(condition_by_message)


def export_study(study: Study, options: ExportOptions, output_path: Path, force: bool = False) -> None:
    """Write `options.target` to `output_path`. Only a table of STUDY_TABLE_BUILDER_BY_TARGET takes several fits."""
    if options.target in STUDY_TABLE_BUILDER_BY_TARGET:
        with atomic_output(output_path, TABLE_FORMAT, force) as temporary_path:
            _write_frame(STUDY_TABLE_BUILDER_BY_TARGET[options.target](study), temporary_path)
    else:
        export_fit(get_only_fit(study, f"--to {options.target}"), options, output_path, force)


def export_fit(source: FitSource, options: ExportOptions, output_path: Path, force: bool = False) -> None:
    """Write the fit of `source` to `output_path` in the format `options.target`."""
    output_format = OUTPUT_FORMAT_BY_TARGET.get(options.target, TABLE_FORMAT)
    with atomic_output(output_path, output_format, force) as temporary_path:
        fit = load_fit(source)
        clone_names = fit.clones["clone"].tolist()
        if unknown_names := [name for name in options.clones if name not in clone_names]:
            raise UsageError(f"--clone {unknown_names[0]}: the clones of this fit are {', '.join(clone_names)}")
        if options.target not in TARGETS_WITH_FOREIGN_CLONES:
            fit = _drop_foreign_clones(fit, options)
        if options.target in TABLE_BUILDER_BY_TARGET:
            _write_summary_table(fit, options, temporary_path)
        elif options.target in INSTABILITY_TABLE_BUILDER_BY_TARGET:
            selected_fit = fit.select_clones(options.clones) if options.clones else fit
            build_table = INSTABILITY_TABLE_BUILDER_BY_TARGET[options.target]
            _write_frame(build_table(selected_fit, options.subclones), temporary_path)
        else:
            _write_external_format(fit, options, temporary_path)


def _write_summary_table(fit: Fit, options: ExportOptions, path: Path) -> None:
    """Write a summary table. Rows are filtered by clone last, so that fractions and loci are those of the whole fit."""
    gene_arguments = {"genes": read_genes(options.genes)} if options.genes else {}
    table = TABLE_BUILDER_BY_TARGET[options.target](fit, subclones=options.subclones, **gene_arguments)
    if options.clones:
        table = table[table["clone"].isin(options.clones)]
    _write_frame(table, path)


def _write_frame(table: pd.DataFrame, path: Path) -> None:
    write_table(pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata(), path)


def _write_external_format(fit: Fit, options: ExportOptions, path: Path) -> None:
    """Write the selected clones and their cells with the `io.exports` writer of `options.target`."""
    cell_indices = np.arange(len(fit.cells))
    if options.clones:
        cell_indices = cell_indices[fit.cells["clone"].isin(options.clones)]
        fit = _select_clones(fit, options.clones)
    subclones, total = options.subclones, options.total
    writer_by_target: dict[str, Callable[[Fit, Path], None]] = {
        "seg": partial(write_seg, subclones=subclones),
        "bedgraph": partial(write_bedgraph, subclones=subclones),
        "medicc2": partial(write_medicc2, subclones=subclones, total=total),
        "h5ad": partial(write_h5ad, cell_indices=cell_indices, subclones=subclones, total=total),
        "signals": partial(write_signals, cell_indices=cell_indices, total=total),
        "newick": partial(write_cell_newick, cell_indices=cell_indices)
        if options.cells
        else partial(write_newick, subclones=subclones),
        "events": partial(
            write_events, subclones=subclones, genes=read_genes(options.genes) if options.genes else None
        ),
    }
    writer_by_target[options.target](fit, path)


def _select_clones(fit: Fit, clone_names: Sequence[str]) -> Fit:
    """Return a copy of `fit` whose per-clone tables hold only the rows of `clone_names`."""
    sex = infer_fit_sex(fit, get_fit_layout(fit))  # from all clones: the selected ones may have lost Y
    return replace(fit.select_clones(clone_names), run=fit.run | {"sex": sex})


def _drop_foreign_clones(fit: Fit, options: ExportOptions) -> Fit:
    """Return `fit` without its foreign clones, and log them. Raise UsageError if `options.clones` names one."""
    if selected_names := [name for name in options.clones if name in fit.foreign_clone_names]:
        raise UsageError(
            f"--clone {selected_names[0]}: this clone is foreign, and --to {options.target} covers only the patient's"
        )
    if fit.foreign_clone_names and not options.clones:
        log.info("Foreign clones are left out: %s", ", ".join(fit.foreign_clone_names))
    return fit.drop_foreign_clones()
