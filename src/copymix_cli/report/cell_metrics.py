"""The descriptions that the page gives of each cell status and each per-cell metric."""

from typing import NamedTuple

from copymix_cli.report.data import ReportData


class MetricDescription(NamedTuple):
    """How the page labels, formats and explains one numeric column of the cells table."""

    label: str
    decimal_count: int
    description: str
    has_chart: bool = False


STATUS_DESCRIPTIONS = {
    "assigned": "Belongs to a clone.",
    "empty": "No reads, or hardly any.",
    "shallow": "Too few reads to place.",
    "noisy": "Its noise is far above that of its sample, or it fits neither a clone nor any whole copy numbers.",
    "replicating": "Looks like a cell in S phase.",
    "doublet": "Looks like a mixture of two clones.",
    "outlier": "Fits none of the clones.",
    "flagged": "Marked as bad in the input.",
}
METRIC_DESCRIPTIONS = {
    "reads": MetricDescription("Reads", 0, "In all bins.", has_chart=True),
    "probability": MetricDescription(
        "Probability", 2, "That it belongs to its clone, if it belongs to one of those found."
    ),
    "ploidy": MetricDescription("Ploidy", 2, "The mean of its own calls on the autosomes."),
    "breakpoints": MetricDescription("Breakpoints", 0, "Changes of copy number within its chromosomes."),
    "private_events": MetricDescription(
        "Private events", 0, "Gains and losses that its subclone lacks.", has_chart=True
    ),
    "noise": MetricDescription(
        "Noise", 2, "Scatter between neighbouring bins beyond counting noise, relative to the mean.", has_chart=True
    ),
    "misfit": MetricDescription(
        "Misfit", 2, "Its typical long-range departure from its clone, in copies. 0 is a match.", has_chart=True
    ),
    "replication_score": MetricDescription(
        "Replication score",
        1,
        "Its lean towards DNA that is copied early in S phase, in standard deviations.",
        has_chart=True,
    ),
    "doublet_score": MetricDescription(
        "Doublet score", 2, "The share of its misfit that a blend of two clones explains, from 0 to 1.", has_chart=True
    ),
    "residual_gc": MetricDescription(
        "Residual GC", 2, "Correlation with GC content after correction. It should be near 0.", has_chart=True
    ),
}


def get_available_metrics(report_data: ReportData) -> dict[str, MetricDescription]:
    """Return the descriptions, by column name, of the metrics that at least one cell has a value for."""
    cells = report_data.cells
    return {name: metric for name, metric in METRIC_DESCRIPTIONS.items() if name in cells and cells[name].notna().any()}
