"""The events of single cells, their probabilities, and their rates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import build_cell_bin_table, run_fit
from fit_factories import make_fit, make_uniform_bins, replace_run_metadata
from history_fits import add_allele_counts
from scipy.stats import chi2
from subclone_fits import BINS, CELL_STATES, CELL_STATES_B, SUBCLONE_FIT, make_fit_without_table, make_segment_table
from summary_helpers import get_rows

import copymix_cli
from copymix_cli.calling.states import find_state_segments
from copymix_cli.core import arrays
from copymix_cli.core.errors import CopymixError
from copymix_cli.io.tables.writer import build_arrow_table
from copymix_cli.pipeline.tables import build_position_columns, build_segment_columns

HG19_BINS = make_uniform_bins({"1": 249, "2": 243, "3": 198, "4": 191})  # the centromere of 1 is at 123 Mb
CELL_COUNT = 20


def make_cell_fit(founder, states, noise=0.1, bias=0):
    """Return a fit of one clone on HG19_BINS, whose cells are called as `states` and measured with `bias` added."""
    fit = replace_run_metadata(make_fit(founder[None], HG19_BINS, [0] * len(states)), {"genome": "hg19"})
    segments = find_state_segments(states.astype(int), HG19_BINS.is_contig_start, None)
    columns = build_segment_columns("cell_id", fit.cells.cell_id.to_numpy(str), HG19_BINS, segments, False)
    copy = states + bias + np.random.default_rng(0).normal(0, noise, states.shape)
    return replace(fit, tables=fit.tables | {"cell_segments": build_arrow_table(columns)}, copy=copy)


def make_states():
    """Return a founder with a deletion and an amplification on contig 2, and the states of its unchanged cells."""
    founder = np.full(len(HG19_BINS), 2.0)
    founder[300:305], founder[350:353] = 0, 30
    return founder, np.tile(founder, (CELL_COUNT, 1))


def test_events_have_their_intervals_and_classes(monkeypatch):
    founder, states = make_states()
    states[0, :115] += 1  # 93% of 1p
    states[1, :105] -= 1  # 85% of it
    states[2, 249:492] += founder[249:492] > 0  # across the deletion and the amplification
    states[3, 350:353] = 60
    states[4, 492:690] += 1
    states[4, 500:520] += 1
    states[5] *= 2
    states[5, 690:] -= 1
    monkeypatch.setattr(arrays, "BLOCK_ELEMENT_COUNT", 1)
    table = copymix_cli.build_cell_event_table(make_cell_fit(founder, states))
    assert get_rows(table, "cell_id", "chr", "start", "end", "change", "class") == [
        ["cell00000", "1", 1, 115e6, 1, "arm"],
        ["cell00001", "1", 1, 105e6, -1, "segment"],
        ["cell00002", "2", 1, 243e6, 1, "chromosome"],
        ["cell00004", "3", 1, 198e6, 1, "chromosome"],
        ["cell00004", "3", 8e6 + 1, 28e6, 1, "segment"],
        ["cell00005", "4", 1, 191e6, -1, "chromosome"],
    ]
    assert table.probability.min() > 0.99
    assert "haplotype" not in table


def test_an_event_among_waves_has_low_probability():
    founder, states = make_states()
    states[:2, 520:550] += 1
    bias = np.zeros(states.shape)
    bias[1] = 0.6 * np.sin(np.arange(len(founder)) / 15)
    bias[:2, 520:550] = -0.2
    clean, wavy = copymix_cli.build_cell_event_table(make_cell_fit(founder, states, bias=bias)).probability
    assert clean > 0.99
    assert wavy < 0.05


def test_haplotypes_and_copy_neutral_events():
    b_states = CELL_STATES_B.copy()
    b_states[10:12, 30:60] = 4  # 2+2 becomes 0+4; only cell 10 has reads that show it
    fit = add_allele_counts(SUBCLONE_FIT)
    fit.allele_counts[10, 3:6] = 0, 20
    segments = make_segment_table("cell_id", fit.cells.cell_id, CELL_STATES, b_states)
    fit = replace(fit, tables=fit.tables | {"cell_segments": segments})
    table = copymix_cli.build_cell_event_table(fit)
    assert get_rows(table.assign(probability=table.probability.round()), "change", "haplotype", "probability") == [
        *[[-1, "a", 1]] * 2,
        *[[-2, "a", 1], [2, "b", 1]],
        *[[-2, "a", 0], [2, "b", 0]],
        [1, "b", 1],
    ]
    assert table.end.iloc[-1] == BINS.end[59]  # across the masked bin
    assert copymix_cli.build_rate_table(fit).events.sum() == pytest.approx(1, abs=0.01)  # only that last gain


def test_rate_of_clear_events_has_the_exact_poisson_interval():
    founder, states = make_states()
    states[:8, 690:] += 1
    states[8, 10:19] += 1  # under 10 Mb
    fit = make_cell_fit(founder, states)
    rates = copymix_cli.build_rate_table(fit).set_index("class")
    assert rates.cells.tolist() == [CELL_COUNT] * 3
    assert rates.events.tolist() == [8, 0, 0]
    expected = np.array([8, chi2.ppf(0.025, 16) / 2, chi2.ppf(0.975, 18) / 2]) / CELL_COUNT
    assert rates.loc["chromosome", ["rate", "low", "high"]].tolist() == pytest.approx(expected, abs=1e-3)
    assert copymix_cli.build_summary_table(fit).event_rate.tolist() == pytest.approx([8 / CELL_COUNT], abs=1e-3)


def test_rate_is_empty_where_noise_hides_the_class():
    fit = make_cell_fit(*make_states(), noise=2.2)
    assert copymix_cli.build_rate_table(fit).rate.isna().tolist() == [False, False, True]
    assert copymix_cli.build_summary_table(fit).event_rate.isna().all()


def test_rate_of_a_shallow_fit_counts_the_events_that_were_not_called():
    rng, bins, cell_count = np.random.default_rng(0), make_uniform_bins(dict.fromkeys("abcdefghij", 150)), 200
    states = np.full((cell_count, len(bins)), 2)
    states[:, :150], states[:, 150:300] = 3, 1
    for cell_states in states:
        length = round(10 * 2 ** rng.uniform(0, 2))
        start = 150 * rng.integers(2, 10) + rng.integers(150 - length)
        cell_states[start : start + length] += rng.choice([-1, 1])
    frame = build_cell_bin_table({"a": states}, pd.DataFrame(build_position_columns(bins)))
    rates = copymix_cli.build_rate_table(run_fit(frame.assign(reads=rng.poisson(2.5 * states).ravel())))
    (segment,) = rates[rates["class"] == "segment"].itertuples()
    assert segment.events < 0.7 * cell_count
    assert segment.low < 1 < segment.high < 1.4


def test_fit_without_cell_calls_has_no_events_and_empty_rates():
    fit = make_fit_without_table("cell_segments")
    with pytest.raises(CopymixError, match="no calls of single cells"):
        copymix_cli.build_cell_event_table(fit)
    rates = copymix_cli.build_rate_table(fit)
    assert get_rows(rates[::3], "sample", "clone", "cells", "rate") == [
        ["p", "x", 5, None],
        ["q", "x", 5, None],
        ["q", "y.2", 4, None],
    ]


@pytest.mark.parametrize(
    ("target", "column", "expected"), [("cell-events", "cell_id", "cell00013"), ("rates", "clone", "y.2")]
)
def test_export_selects_clones(tmp_path, target, column, expected):
    copymix_cli.save_export(SUBCLONE_FIT, tmp_path / "out.csv", target, clone="y.2")
    assert set(pd.read_csv(tmp_path / "out.csv")[column]) == {expected}


def test_subclones_include_the_cells_of_their_descendants():
    rates = copymix_cli.build_rate_table(SUBCLONE_FIT, subclones=True).query("sample == 'q'")
    assert get_rows(rates[::3], "subclone", "cells") == [["x", 5], ["x.1", 3], ["inner", 2], ["y.2", 4]]
    assert copymix_cli.build_cell_event_table(SUBCLONE_FIT, subclones=True).subclone.tolist() == ["x", "x", "y.2"]
