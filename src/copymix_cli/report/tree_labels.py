"""The tip labels, branch labels and caption of a dendrogram."""

from copymix_cli.report.data import ReportData, format_count
from copymix_cli.report.dendrogram import Dendrogram, TreeLabel

MIN_DOMINANT_SAMPLE_FRACTION = 0.95  # of a clone's cells; tolerates a few misassigned ones
UNDECIDED_MARK = "ploidy?"


def build_tip_labels(report_data: ReportData, dendrogram: Dendrogram) -> list[TreeLabel]:
    """Return a label with the name and cell count of each group.

    In a fit of several samples, a label adds the clone's dominant sample, if it has one. It adds the SNV count of the
    group's branch if that branch has no label, and UNDECIDED_MARK if the clone's doubling is undecided.
    """
    cells, root = report_data.cells, dendrogram.root
    sample_fractions = cells.groupby("clone")["sample"].value_counts(normalize=True)
    is_dominant = (sample_fractions >= MIN_DOMINANT_SAMPLE_FRACTION) & (cells["sample"].nunique() > 1)
    sample_by_clone = dict(sample_fractions.index[is_dominant].tolist())
    labelled_rows = {y for _, y, _ in select_branch_labels(dendrogram)}
    snv_texts = {
        node.name: f"+{format_count(node.snv_count, 'SNV')}" for node in root.iter_preorder() if node.snv_count
    }
    name_labels = dendrogram.get_tip_labels(dict(report_data.subclones["cells"]))
    undecided_marks = dict.fromkeys(_find_undecided_clones(report_data), UNDECIDED_MARK)
    labels = []
    for group, (x, y, text) in zip(root.group_names, name_labels, strict=True):
        snv_text = None if y in labelled_rows else snv_texts.get(group)
        parts = [text, undecided_marks.get(group), sample_by_clone.get(group), snv_text]
        labels.append((x, y, "  ".join(filter(None, parts))))
    return labels


def select_branch_labels(dendrogram: Dendrogram) -> list[TreeLabel]:
    """Return the event count labels. Rows of subclones are too close for them, so then only ancestors keep theirs."""
    tip_rows = {dendrogram.y[name] for name in dendrogram.root.group_names}
    has_only_clones = len(tip_rows) == len(dendrogram.root.clone_names)
    return [(x, y, text) for x, y, text in dendrogram.get_event_count_labels() if has_only_clones or y not in tip_rows]


def build_tree_caption(report_data: ReportData, dendrogram: Dendrogram) -> str:
    """Return sentences that explain the labels that `dendrogram` has, and list any parallel losses."""
    nodes = list(dendrogram.root.iter_preorder())
    snv_clause = ", and the SNVs that arose there" if any(node.snv_count for node in nodes) else ""
    sentences = [f"The longer branches show the copies gained (+) and lost (\N{MINUS SIGN}){snv_clause}."]
    if dendrogram.get_clade_support_labels():
        sentences.append("Blue figures are the bootstrap support of each clade.")
    if dendrogram.get_wgd_positions().size:
        sentences.append("Red figures are the support for a genome doubling on that branch.")
    if _find_undecided_clones(report_data):
        sentences.append(f"A clone marked “{UNDECIDED_MARK}” could have twice or half its ploidy.")
    if parallel_loss_contigs := {event.contig for node in nodes for event in node.events if event.parallel}:
        names = [contig.removeprefix("chr") for contig in report_data.axis.contigs if contig in parallel_loss_contigs]
        sentences.append(f"Chromosomes on which two lineages lost opposite haplotypes: {', '.join(names)}.")
    return " ".join(sentences)


def build_cell_tree_caption(shown_count: int, leaf_count: int) -> str:
    """Return sentences that describe a drawing of `shown_count` of the `leaf_count` cells of the history."""
    caption = "The fitted tree. Within a subclone, cells are joined by the events that they share."
    if shown_count < leaf_count:
        caption += f" It shows an even sample of {shown_count:,} of its {leaf_count:,} cells."
    return caption


def _find_undecided_clones(report_data: ReportData) -> list[str]:
    """Return the clones of the tree whose `doubling_undecided` is true."""
    is_undecided = report_data.clones["doubling_undecided"].eq(True)
    return [name for name in report_data.tree.clone_names if is_undecided[name]]
