"""The pooling of bins into columns, and the labels and segment lines along the genome axis."""

import numpy as np
from fit_factories import make_three_clone_fit, make_uniform_bins

from copymix_cli.report.data import ReportData
from copymix_cli.report.genome_axis import GenomeAxis, PooledBins


def test_pooling_stays_within_contigs_and_ignores_nan():
    columns = PooledBins.from_bins(make_uniform_bins({"1": 3, "2": 3}), 3)
    np.testing.assert_array_equal(columns.average_bins(np.array([[1, 2, 5, np.nan, 4, np.nan]])), [[1.5, 5, 4, np.nan]])
    assert columns.spans.end.tolist() == [2_000_000, 3_000_000] * 2


def test_contig_labels_are_limited_to_two_lines():
    axis = GenomeAxis.from_bins(make_uniform_bins({f"scaffold_{index}": 2 for index in range(500)}))
    labels = axis.get_contig_labels(characters_per_line=100)
    assert 100 < len("".join(labels.values())) < 250


def test_segment_lines_break_at_a_masked_bin():
    report_data = ReportData.from_fit(make_three_clone_fit())
    states = report_data.clone_states[report_data.tree.clone_names.index("C2")]
    x, y = report_data.axis.get_segment_lines(report_data.bins, states)
    is_called = ~np.isnan(y[::3])  # each line has three points: start, end and NaN
    line_megabases = x.reshape(-1, 3)[is_called, :2] / 1e6
    assert line_megabases.tolist() == [[0, 5], [6, 20], [20, 40], [40, 60]]


def test_segment_lines_break_at_a_gap_between_bins():
    bins = make_uniform_bins({"1": 5})[np.array([0, 1, 4])]
    x, _ = GenomeAxis.from_bins(bins).get_segment_lines(bins, np.full(3, 2.0))
    line_megabases = x.reshape(-1, 3)[:, :2] / 1e6
    assert line_megabases.tolist() == [[0, 2], [4, 5]]
