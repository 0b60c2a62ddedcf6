"""`fit` and `assign` on a joint reference: each genome's cells are a cohort of their own. Axes: N cells, M bins."""

import logging
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from copymix_cli.core.data import Cohort, FloatArray, IntArray, StrArray
from copymix_cli.genome.joint_reference import ContigGroup
from copymix_cli.pipeline.assign import assign_cohort
from copymix_cli.pipeline.default_fit import fit_default_model
from copymix_cli.pipeline.fitted_model import FittedModel
from copymix_cli.pipeline.genome_partition import GenomeReads, find_genomes, select_cohort
from copymix_cli.pipeline.joined_tables import GenomeTables, join_cell_columns, join_tables
from copymix_cli.pipeline.model_inputs import FitInputs
from copymix_cli.pipeline.settings import Settings
from copymix_cli.pipeline.solution import Columns, Solution
from copymix_cli.pipeline.tables import build_cell_columns, build_result_tables
from copymix_cli.preprocess.cell_filtering import require_usable_cells
from copymix_cli.runtime.executor import Executor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TabulatedFit:
    """The content of a fit directory, from one solution or from one per genome."""

    tables: dict[str, Columns]
    run: dict[str, Any]  # the model's entries of `run.json`
    cell_copies: FloatArray  # [N, M]
    models: list[FittedModel]  # one per genome that has cells, the patient's first; the published model has none
    allele_counts: FloatArray | None  # [N, windows, 2]; None without alleles

    @classmethod
    def from_solution(cls, cohort: Cohort, solution: Solution) -> TabulatedFit:
        models = [solution.model] if solution.model else []
        tables = build_result_tables(cohort, solution)
        return cls(tables, solution.run, solution.cell_copies, models, solution.allele_counts)


def fit_each_genome(cohort: Cohort, inputs: FitInputs, settings: Settings, executor: Executor) -> TabulatedFit:
    """Return the default model's fit. On a joint reference, the clones of all genomes but the patient's are foreign."""
    genomes = find_genomes(cohort, inputs.status, settings.min_reads, settings.genome, executor)
    if genomes is None:
        return TabulatedFit.from_solution(cohort, fit_default_model(cohort, inputs, settings, executor))
    reads = GenomeReads.from_cohort(cohort, genomes, inputs.status, settings.min_reads, executor)
    cross_mapping, read_counts = reads.estimate_cross_mapping(), reads.counts.sum(axis=1)
    status = reads.get_status(cross_mapping)
    require_usable_cells(cohort, status, read_counts, settings.min_reads)

    parts: list[GenomeTables] = []
    fits, records, cell_copies = [], [], np.full(cohort.reads.shape, np.nan, np.float16)
    for index, genome in enumerate(genomes):
        rows = reads.find_cells(index, status)
        log.info("Contigs named %s*: %d of %d cells", genome.prefix, len(rows), len(status))
        records.append({"prefix": genome.prefix, "cells": len(rows), "cross_mapping": float(cross_mapping[index])})
        if not (status[rows] == "assigned").any():
            continue
        genome_cohort = select_cohort(cohort, rows, genome.has_bin)
        # The depth filter has been applied to the reads of all genomes, so it is not applied again.
        genome_settings = replace(_get_foreign_settings(settings) if parts else settings, min_reads=0)
        genome_inputs = _select_inputs(replace(inputs, status=status), rows, parts)
        solution = fit_default_model(genome_cohort, genome_inputs, genome_settings, executor)
        fit = TabulatedFit.from_solution(genome_cohort, solution)
        if parts:
            fit.tables["clones"]["foreign"] = np.ones(len(solution.clone_names), bool)
            del fit.tables["clones"]["node"], fit.tables["subclones"]["node"]  # the history is the patient's alone
        cell_copies[np.ix_(rows, np.flatnonzero(genome.has_bin))] = fit.cell_copies
        parts.append(GenomeTables(rows, genome.has_bin, fit.tables))
        fits.append(fit)
    tables, models = join_tables(cohort, parts, status, read_counts), [model for fit in fits for model in fit.models]
    allele_counts = None
    if (patient_counts := fits[0].allele_counts) is not None:
        allele_counts = np.zeros((len(status), *patient_counts.shape[1:]), patient_counts.dtype)
        allele_counts[parts[0].rows] = patient_counts
    return TabulatedFit(tables, fits[0].run | {"joint_reference": records}, cell_copies, models, allele_counts)


def assign_each_genome(
    cohort: Cohort,
    status: StrArray,
    genomes: list[ContigGroup],
    cross_mapping: FloatArray,
    models: list[FittedModel],
    min_reads: int,
    executor: Executor,
) -> Columns:
    """Return the `cells` table of further cells. `models` are those of the first `genomes`; the rest had no cells.

    A cell of a genome without a model is an outlier.
    """
    reads = GenomeReads.from_cohort(cohort, genomes, status, min_reads, executor)
    status, parts = reads.get_status(cross_mapping), []
    for index, (genome, model) in enumerate(zip(genomes, models, strict=False)):
        if len(rows := reads.find_cells(index, status)):
            genome_cohort = select_cohort(cohort, rows, genome.has_bin)
            results = assign_cohort(genome_cohort, status[rows], model, 0, executor)
            names = np.array(model.clones.names), model.clones.subclone_names
            parts.append(
                GenomeTables(rows, genome.has_bin, {"cells": build_cell_columns(genome_cohort, results, *names)})
            )
    status = np.where(status == "assigned", "outlier", status)
    return join_cell_columns(cohort, parts, status, reads.counts.sum(axis=1))


def _get_foreign_settings(settings: Settings) -> Settings:
    """Return `settings` without those that describe the patient."""
    return replace(settings, genome=None, sex=None, ploidy=None, reads_per_copy=None)


def _select_inputs(inputs: FitInputs, rows: IntArray, earlier_parts: list[GenomeTables]) -> FitInputs:
    """Return the `inputs` of the cells `rows`, such that no clone is named like one of `earlier_parts`.

    SNVs and alleles are the patient's, so only the first genome gets them.
    """
    used_names = [name for part in earlier_parts for name in part.tables["clones"]["clone"].tolist()]
    clones = None if inputs.clones is None else np.where(np.isin(inputs.clones, used_names), "", inputs.clones)[rows]
    used_numbers = [int(match[1]) for name in used_names if (match := re.match(r"C(\d+)", name))]
    return replace(
        replace(inputs, snvs=None, alleles=None) if earlier_parts else inputs,
        status=inputs.status[rows],
        clones=clones if clones is not None and (clones != "").any() else None,
        ploidy=None if inputs.ploidy is None else inputs.ploidy[rows],
        first_clone_number=max(used_numbers, default=0) + 1,
    )
