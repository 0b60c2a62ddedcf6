"""The clone fractions of each sample, as matrices for drawing. Axes: S samples, C clones in tree order."""

from dataclasses import dataclass

from copymix_cli.core.data import FloatArray, IntArray
from copymix_cli.report.data import ReportData
from copymix_cli.summaries.fractions import build_fraction_table


@dataclass(frozen=True)
class CloneFractions:
    """Each clone's fraction of the patient's assigned cells in each sample, with its 95% Wilson interval."""

    sample_labels: list[str]  # [S] labels, each with the sample's count of assigned cells
    cell_counts: IntArray  # [S, C] cell counts
    fraction: FloatArray  # [S, C]; NaN in a sample without assigned cells
    lower_bound: FloatArray  # [S, C] lower bound of the interval
    upper_bound: FloatArray  # [S, C] upper bound

    @classmethod
    def from_report_data(cls, report_data: ReportData) -> CloneFractions:
        """Pivot the table of `export --to fractions`, with the samples in display order."""
        table = build_fraction_table(report_data.fit).fillna({"sample": ""}).pivot(index="sample", columns="clone")
        table = table.loc[report_data.sample_names]
        cell_counts, fractions, lower_bounds, upper_bounds = (
            table[column][report_data.tree.clone_names].to_numpy() for column in ("cells", "fraction", "low", "high")
        )
        default_name = "No sample" if len(table) > 1 else "All cells"
        sample_labels = [
            f"{sample or default_name} (n = {assigned_count:,})"
            for sample, assigned_count in zip(table.index, cell_counts.sum(axis=1), strict=True)
        ]
        return cls(sample_labels, cell_counts, fractions, lower_bounds, upper_bounds)
