"""The values that `ReportData` derives from a fit."""

from dataclasses import replace

import pyarrow as pa
from fit_factories import make_capped_amplification_fit, make_three_clone_fit

from copymix_cli.report.data import ReportData


def test_clone_named_like_a_status_is_a_separate_group():
    fit = make_three_clone_fit()
    renamed_tables = {name: pa.table(fit.table(name).replace("C1", "noisy")) for name in fit.tables}
    group_sizes = ReportData.from_fit(replace(fit, tables=renamed_tables)).cells["group"].value_counts()
    assert (group_sizes["noisy"], group_sizes["noisy (set aside)"]) == (12, 2)


def test_capped_state_is_replaced_by_measured_copy_number():
    report_data = ReportData.from_fit(make_capped_amplification_fit())
    assert report_data.clone_states[0, 29:33].tolist() == [2, 91, 91, 2]
    assert report_data.find_amplification_peaks() == [(31_500_000, 91)]
