"""A ploidy that the user gives is met, or the error names the conflict."""

import numpy as np
import pandas as pd
import pytest
from cohorts import assert_calls_match, get_cells, get_clone, get_clone_states, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TRIPLOID_EVENTS, TUMOUR_EVENTS

from copymix_cli import CopymixError
from copymix_cli.ploidy.estimation import PloidyEstimate

TUMOUR = GENOME_5MB.make_profile(TUMOUR_EVENTS)


def write_metadata(directory, frame, ploidy_by_prefix):
    """Return the path of a table that gives each cell the ploidy of the first letter of its name."""
    cells = pd.DataFrame({"cell_id": frame.cell_id.unique()})
    cells.assign(ploidy=cells.cell_id.str[0].map(ploidy_by_prefix)).to_csv(directory / "cells.csv", index=False)
    return directory / "cells.csv"


def test_a_line_and_its_tetraploid_derivative_are_two_clones(tmp_path):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR, 20), "b": repeat_profile(2 * TUMOUR, 8)})
    result = run_fit(frame, metadata=write_metadata(tmp_path, frame, {"a": 2.0, "b": 4.1}))
    assert_calls_match(get_clone_states(result, "a"), TUMOUR)
    assert_calls_match(get_clone_states(result, "b"), 2 * TUMOUR)


def test_a_ploidy_that_no_integer_profile_has_is_an_error_that_names_the_clone():
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR, 20)})
    with pytest.raises(CopymixError, match=r"--ploidy 1.5 conflicts with the depth of clone C1 \(20 cells\).* 2\.0"):
        run_fit(frame, ploidy=1.5)


def test_such_a_ploidy_in_the_metadata_is_an_error_too(tmp_path):
    frame = GENOME_5MB.simulate_count_table({"a": repeat_profile(TUMOUR, 20)})
    with pytest.raises(CopymixError, match=r"the ploidy of 1.5 in --metadata conflicts"):
        run_fit(frame, metadata=write_metadata(tmp_path, frame, {"a": 1.5}))


def test_normal_cells_are_exempt_from_the_ploidy_of_the_tumour():
    triploid = GENOME_5MB.make_profile(TRIPLOID_EVENTS, base=3)
    groups = {"a": repeat_profile(triploid, 20), "n": repeat_profile(GENOME_5MB.make_profile())}
    result = run_fit(GENOME_5MB.simulate_count_table(groups), ploidy=3.0)
    assert get_clone(result, "a").ploidy == pytest.approx(3, abs=0.15)
    assert get_cells(result, "n").normal.all()


def test_a_called_ploidy_between_the_peaks_becomes_a_candidate_with_its_own_score():
    grid = np.linspace(1, 5, 41)
    scores = np.maximum(-10 * np.abs(grid - 2), -3 - 10 * np.abs(grid - 4))
    estimate = PloidyEstimate(np.array([2.0, 4.0]), np.array([0.0, -3.0]), False, None, grid, scores)
    assert estimate.include_ploidy(2.05) is estimate
    extended = estimate.include_ploidy(2.8)
    np.testing.assert_allclose(extended.candidates, [2, 4, 2.8])
    np.testing.assert_allclose(extended.scores, [0, -3, -8])
