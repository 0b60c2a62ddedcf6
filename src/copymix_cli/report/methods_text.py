"""Builds a methods paragraph for a paper, which describes only the steps that this fit ran."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from copymix_cli.phylogeny.stored_history import has_history
from copymix_cli.report.data import ReportData, format_count

CITATION = "CopyMix model (Safinianaini et al. 2024, doi:10.1016/j.compbiolchem.2024.108257)"
SNV_SENTENCE = "Reads at single-nucleotide variants also informed the clustering."


def build_methods_text(report_data: ReportData) -> str:
    """Return the paragraph: the input, the steps of the model that was fitted, and the result."""
    run = report_data.fit.run
    if report_data.is_paper_model:
        model_sentences = _describe_paper_model(report_data)
    elif report_data.fit.is_from_first_release:
        model_sentences = _describe_first_release_model(report_data)
    else:
        model_sentences = _describe_default_model(report_data)
    input_type = "corrected values" if run.get("counts") == "corrected" else "read counts"
    first_sentence = (
        f"Clones and their integer copy-number profiles were inferred from the {input_type} of "
        f"{format_count(len(report_data.cells), 'cell')} in {format_count(len(report_data.bins), 'bin')} with copymix "
        f"{run['version']}."
    )
    return " ".join([first_sentence, *model_sentences, *_describe_result(report_data)])


def _describe_paper_model(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on a fit with `--model paper`."""
    run = report_data.fit.run
    yield (
        f"The published {CITATION}, a mixture of hidden Markov chains, was fitted by variational inference, without "
        "bias correction or checks of the cells' quality."
    )
    if report_data.has_snvs:
        yield SNV_SENTENCE
    yield from _describe_ploidy_constraints(run)
    if max_clone_count := run["settings"].get("max_clones"):
        yield f"At most {format_count(max_clone_count, 'clone')} were allowed."


def _describe_first_release_model(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on a fit that the first release made with its robust model."""
    run = report_data.fit.run
    yield from _describe_preprocessing(report_data)
    yield (
        "The robust model was used, which finds clones by clustering and estimates each cell's noise and each clone's "
        f"ploidy. Clone profiles are the variational posteriors of hidden Markov chains, after the {CITATION}."
    )
    if report_data.has_snvs:
        yield SNV_SENTENCE
    if report_data.allele_column_names:
        yield "Major and minor copies were called from phased allele counts."
    yield from _describe_ploidy_constraints(run)
    if thresholds := _format_clone_thresholds(run["settings"]):
        yield f"Clones were found with {thresholds}."


def _describe_default_model(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on a fit of the default model, whose stages are in `pipeline.default_fit`."""
    yield from _describe_genome_and_sex(report_data.fit.run)
    yield from _describe_preprocessing(report_data)
    if "background" in report_data.cells and "background" not in report_data.fit.run.get("metadata", {}):
        yield from _describe_background(report_data.cells["background"].dropna())
    yield from _describe_tree_search(report_data)
    yield from _describe_clone_definition(report_data.fit.run)
    yield from (_describe_history if has_history(report_data.fit) else _describe_calling)(report_data)


def _describe_background(fractions: pd.Series) -> Iterator[str]:
    """Yield the sentence on background reads, unless no cell has an estimate of their fraction."""
    if len(fractions):
        yield (
            "Background reads, which do not follow copy number, were estimated together with the ploidy and "
            f"subtracted (median {fractions.median():.0%} of a cell's reads)."
        )


def _describe_tree_search(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on the model, the ploidy, the search, and the rules of `inference.overrides`."""
    has_alleles = bool(report_data.allele_column_names)
    yield (
        "Each cell was modelled as the integer copy-number profile of its group plus events of its own, which were "
        "summed over with a hidden Markov model. The groups formed a tree, with the same prior on the events of its "
        "branches."
    )
    ploidy_evidence = {
        "the spacing of copy-number levels": True,
        "the sizes of single cells' events": True,
        "allelic ratios": has_alleles,
        "agreement between any similar clusters": True,
        "a prior that favours near-diploid genomes": True,
    }
    yield f"Ploidy was first estimated for preliminary clusters of cells, from {_join_applicable(ploidy_evidence)}."
    yield from _describe_ploidy_constraints(report_data.fit.run)
    data_types = {
        "read depth": True,
        "allele counts": has_alleles,
        "reads at single-nucleotide variants": report_data.has_snvs,
    }
    yield (
        "Starting from these clusters, a greedy search added, revised and removed groups, guided by a penalised "
        f"likelihood of {_join_applicable(data_types)}. Heuristic rules could override this likelihood, for example to "
        "merge a group into another if it had too few cells or differed only in the position of a breakpoint."
    )
    if report_data.has_snvs:
        yield "Strong evidence from the variants in any one cell was down-weighted."


def _describe_clone_definition(run: dict[str, Any]) -> Iterator[str]:
    """Yield the sentences on how cells were assigned, and on how `inference.clone_selection` made the clones."""
    if run.get("labels"):
        yield (
            "The clones and their members were given, and were imposed after the search. Cells that were not listed "
            "were placed in these clones or set aside."
        )
        return
    yield (
        "Cells were assigned to their most probable group, with safeguards against a spuriously high ploidy, unless "
        "separate quality checks set them aside."
    )
    thresholds = _format_clone_thresholds(run["settings"]) or "the default rule for their size and difference"
    yield (
        "Similar groups were then merged into clones by agglomerative clustering along the tree, with "
        f"{thresholds}, and each group was finally moved to the clone with the closest profile."
    )


def _describe_history(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on how `calling` built the history, from which all profiles follow."""
    yield (
        "The events on the tree's branches were then refined in the unmasked bins, from the pooled cells of each "
        "group, and the profiles of clones and subclones were derived from them; copy numbers above the model's "
        "highest state were estimated by segmenting and rounding the depth."
    )
    if report_data.has_cell_calls:
        yield (
            "Within each subclone, cells were resolved into a tree by the events that they share, and each cell's "
            "profile is the result of the events above it, so the calls of different cells are not independent."
        )
    yield from _describe_outliers_and_haplotypes(report_data)


def _describe_calling(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on how a fit without a history decoded the profiles of clones, subclones and cells."""
    yield (
        "Each clone's copy number was called in each unmasked bin from its pooled cells, by variational inference "
        f"after the {CITATION}; copy numbers above the model's highest state were estimated by segmenting and "
        "rounding the depth."
    )
    if report_data.has_subclones:
        yield "Each subclone was called as changes from its parent."
    if report_data.has_cell_calls:
        yield (
            "Each assigned cell was called as changes from the profile of its clone or subclone, so the calls of "
            "different cells are not independent."
        )
    yield from _describe_outliers_and_haplotypes(report_data)


def _describe_outliers_and_haplotypes(report_data: ReportData) -> Iterator[str]:
    """Yield a sentence each on the calls of outliers and of haplotypes, if the fit has them."""
    if report_data.has_cell_calls and (report_data.cells["status"] == "outlier").any():
        yield "Outliers were called as changes from the germline genome, doubled if their ploidy was high."
    if report_data.allele_column_names:
        yield "Copies were divided between the two parental haplotypes on the chromosomes that had allele counts."


def _describe_genome_and_sex(run: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence each on the genome build and the sex, if known, saying whether it was given or inferred."""
    inference_phrases = {"genome": "recognised from the bins as", "sex": "inferred from the cells to be"}
    for key, inference_phrase in inference_phrases.items():
        if run.get(key):
            yield f"The {key} was {'given as' if run['settings'].get(key) else inference_phrase} {run[key]}."


def _describe_preprocessing(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on the bin mask, the read filter and the bias corrections."""
    fit, run = report_data.fit, report_data.fit.run
    count_type = run.get("counts", "raw")
    if masked_count := int(fit.is_masked_bin.sum()):
        yield f"Of the bins, {masked_count:,} {'was' if masked_count == 1 else 'were'} masked."
    if count_type != "corrected" and run["settings"].get("min_reads"):
        exception = ", unless they were given a clone" if run.get("labels") else ""
        yield f"Cells needed at least {run['settings']['min_reads']:,} reads{exception}."
    if count_type == "corrected":
        yield "The values had been corrected for bias beforehand, so no read filter or GC correction was applied."
    elif count_type == "with bias":
        yield "Counts were divided by the bias that the input gave for each cell and bin."
    bias_factor_count = run.get("waves", 0)
    corrections = {
        "the bias that all cells share": "bias" in fit.bins and fit.bins["bias"].nunique() > 1,
        "each cell's GC curve": count_type == "raw" and "gc_curves" in fit.tables,
        f"{format_count(bias_factor_count, 'wave')} learnt from the cohort": bias_factor_count > 0,
    }
    if correction_list := _join_applicable(corrections):
        yield f"{'Counts were' if count_type == 'raw' else 'What remained was'} corrected for {correction_list}."


def _describe_ploidy_constraints(run: dict[str, Any]) -> Iterator[str]:
    """Yield a sentence on each constraint that the user put on the ploidy or on the reads per copy."""
    settings = run["settings"]
    if ploidy_range := settings.get("ploidy"):
        min_ploidy, max_ploidy = ploidy_range
        if min_ploidy == max_ploidy:
            yield f"The tumour's ploidy was given as about {min_ploidy:g}."
        else:
            yield f"The tumour's ploidy was given as between {min_ploidy:g} and {max_ploidy:g}."
    if settings.get("reads_per_copy"):
        yield f"The scale was given as about {settings['reads_per_copy']:g} reads per bin and copy."
    if "given_ploidy" in run.get("metadata", {}) and settings["model"] != "paper":
        yield "Ploidies given for single cells were used as bounds on the ploidy of their clusters."


def _format_clone_thresholds(settings: dict[str, Any]) -> str:
    """Return the thresholds on clones that the user set, as an English list; empty if all have their defaults."""
    phrases = []
    if settings.get("min_difference"):
        phrases.append(f"a least difference between clones of {100 * settings['min_difference']:g}% of the genome")
    if settings.get("min_cells"):
        phrases.append(f"at least {format_count(settings['min_cells'], 'cell')} in a clone")
    if settings.get("max_clones"):
        phrases.append(f"at most {format_count(settings['max_clones'], 'clone')}")
    return _join_phrases(phrases)


def _describe_result(report_data: ReportData) -> Iterator[str]:
    """Yield the sentences on the restarts, the numbers of clones and cells, and how the clone tree was built."""
    run, status, clone_count = report_data.fit.run, report_data.cells["status"], len(report_data.clones)
    yield f"The fit used {format_count(len(run['restarts']), 'restart')} and seed {run['seed']}."

    unassigned_counts = status[status != "assigned"].value_counts()
    assigned_count = len(status) - unassigned_counts.sum()
    sentence = f"It assigned {format_count(assigned_count, 'cell')} to {format_count(clone_count, 'clone')}"
    if report_data.has_subclones:
        sentence += f" with {format_count(len(report_data.subclones) - clone_count, 'subclone')}"
    if not unassigned_counts.empty:
        breakdown = ", ".join(f"{count:,} {name}" for name, count in unassigned_counts.items())
        sentence += f", and set aside {unassigned_counts.sum():,} ({breakdown})"
    yield f"{sentence}."

    if foreign_names := report_data.fit.foreign_clone_names:
        yield (
            f"Clones of another individual or species ({', '.join(foreign_names)}) were left out of the tree and "
            "of the clone fractions."
        )
    if len(report_data.tree.clone_names) > 1 and has_history(report_data.fit):
        yield (
            "The clone tree that is shown is the part of the fitted tree that connects the clones to the germline. A "
            "clade's support is from a local bootstrap of its events."
        )
    elif len(report_data.tree.clone_names) > 1:
        event_types = {
            "whole-genome doublings": True,
            "SNVs": any(node.snv_count is not None for node in report_data.tree.iter_preorder()),
            "copy-number events on each haplotype" if report_data.fit.is_phased else "copy-number events": True,
        }
        yield (
            "The clone tree that is shown was rooted at a diploid genome and built from the clones by maximum "
            f"parsimony over {_join_applicable(event_types)}, with support from a local bootstrap."
        )


def _join_applicable(is_applicable_by_phrase: dict[str, bool]) -> str:
    """Return the phrases whose value is true, as an English list."""
    return _join_phrases(phrase for phrase, is_applicable in is_applicable_by_phrase.items() if is_applicable)


def _join_phrases(phrases: Iterable[str]) -> str:
    """Return `phrases` as an English list, such as "a, b and c"; empty if there are none."""
    *leading, last = [*phrases] or [""]
    return f"{', '.join(leading)} and {last}" if leading else last
