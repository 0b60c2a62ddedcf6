"""Tests of a fit with `--labels`, which imposes the user's clones."""

import numpy as np
import pandas as pd
import pytest
from cohorts import (
    PROFILE_A,
    PROFILE_B,
    get_cells,
    get_clone,
    get_clone_states,
    get_statuses,
    get_subclone_states,
    make_profile,
    repeat_profile,
    run_fit,
    simulate_count_table,
)

from copymix_cli import CopymixError, assign, read_fit, save_fit

NOISY_PROFILE = PROFILE_A * np.random.default_rng(0).gamma(2, 0.5, len(PROFILE_A))
OUTLIER_PROFILE = make_profile((30, 60, 1), (120, 170, 4), (200, 240, 1))
COUNT_TABLE = simulate_count_table(
    {
        "a": repeat_profile(PROFILE_A, 14),
        "b": repeat_profile(PROFILE_B, 8),
        "n": repeat_profile(NOISY_PROFILE, 1),
        "x": repeat_profile(OUTLIER_PROFILE, 1),
    }
)
TABLE_WITH_EMPTY_CELL = simulate_count_table({"a": repeat_profile(PROFILE_A), "e": repeat_profile(0 * PROFILE_A, 1)})


def label_cells(group_name, cell_indices, clone):
    """Return a map from the IDs of the group's cells `cell_indices` to `clone`."""
    return {f"{group_name}{index:02}": clone for index in cell_indices}


@pytest.fixture
def fit_with_labels(tmp_path):
    """Return a function that fits a count table with `labels`: a dict, or a list of (cell ID, clone) rows."""

    def fit_table(labels, frame=COUNT_TABLE):
        rows = labels.items() if isinstance(labels, dict) else labels
        pd.DataFrame(rows, columns=["cell_id", "clone"]).to_csv(tmp_path / "labels.tsv", sep="\t", index=False)
        return run_fit(frame, labels=tmp_path / "labels.tsv")

    return fit_table


def test_merged_clones_are_reported_as_subclones(fit_with_labels):
    result = fit_with_labels(label_cells("a", range(14), "all") | label_cells("b", range(8), "all"))
    assert result.clones[["clone", "cells"]].to_numpy().tolist() == [["all", 22]]
    np.testing.assert_array_equal(get_clone_states(result, "b"), PROFILE_A)
    (subclone,) = set(get_cells(result, "b").subclone) - set(get_cells(result, "a").subclone)
    np.testing.assert_array_equal(get_subclone_states(result, subclone), PROFILE_B)


def test_labels_split_a_clone_and_override_the_likelihood(fit_with_labels):
    labels = label_cells("a", range(9), "left") | label_cells("a", range(9, 14), "right")
    labels |= label_cells("b", range(7), "other") | {"b07": "left", "n00": "right"}
    result = fit_with_labels(labels)
    assert result.cells.set_index("cell_id").clone.dropna().to_dict() == labels
    np.testing.assert_array_equal(result.profile_matrix(), [PROFILE_A, PROFILE_B, PROFILE_A])


def test_unlabelled_cells_are_assigned_or_excluded_by_qc(fit_with_labels):
    result = fit_with_labels(label_cells("a", range(3), "first") | label_cells("b", range(3), "second") | {"a05": ""})
    assert [get_clone(result, name).name for name in "ab"] == ["first", "second"]
    assert get_statuses(result, "n") + get_statuses(result, "x") == ["noisy", "outlier"]


@pytest.mark.parametrize("table_format", ["tsv", "parquet"])
@pytest.mark.parametrize("clone_names", [("007", "NA1"), ("C1", "C1.1"), ("=1+1", 'a "b" / é'), ("state", "level")])
def test_arbitrary_clone_names_round_trip(fit_with_labels, tmp_path, clone_names, table_format):
    labels = label_cells("a", range(14), clone_names[0]) | label_cells("b", range(8), clone_names[1])
    save_fit(fit_with_labels(labels), tmp_path / "fit", format=table_format)
    result = read_fit(tmp_path / "fit")
    assert tuple(result.clones.clone) == tuple(result.subclones.subclone) == clone_names
    assert tuple(result.table("cell_posteriors").columns) == ("cell_id", *clone_names)
    assert tuple(assign(result, COUNT_TABLE, jobs=1).clone.dropna().unique()) == clone_names


def test_missing_value_markers_and_unicode_spaces_create_no_clone(fit_with_labels):
    labels = label_cells("a", range(14), "clone A") | label_cells("b", range(8), "0")
    labels |= {"a00": "NA", "a01": "clone\xa0A", "b00": "-1"}
    result = fit_with_labels({f"{cell_id}\u200b": clone for cell_id, clone in labels.items()})
    assert result.clones[["clone", "cells"]].to_numpy().tolist() == [["clone A", 14], ["0", 8]]


def test_subclone_names_do_not_collide_with_clone_names(fit_with_labels):
    labels = label_cells("a", range(10), "C1") | label_cells("b", range(8), "C1")
    result = fit_with_labels(labels | label_cells("a", range(10, 14), "C1.1"))
    assert result.subclones.subclone.is_unique
    assert len(result.subclones) > 2


def test_edited_cells_table_only_renames_a_clone(tmp_path):
    original = run_fit(COUNT_TABLE)
    save_fit(original, tmp_path / "fit")
    labels_path = tmp_path / "edited.tsv"
    labels_path.write_text((tmp_path / "fit/cells.tsv").read_text().replace("\tC2\t", "\trelapse\t"))
    relabelled = run_fit(COUNT_TABLE, labels=labels_path)
    assert relabelled.cells.clone.equals(original.cells.clone.replace("C2", "relapse"))
    assert relabelled.cells.status.equals(original.cells.status)
    assert relabelled.profiles.state.equals(original.profiles.state)
    assert relabelled.run["labels"] == str(labels_path)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"a00": "one", "z99": "one"}, "1 of its cells, such as z99, are not in the bin table"),
        ([("a00", "one"), ("a00", "two")], "cell a00 is labelled both 'one' and 'two'"),
        ({"a00": ""}, "no cell has a clone"),
        ({"a00": "cell_id"}, "a clone cannot be called cell_id"),
    ],
)
def test_invalid_labels_are_rejected(fit_with_labels, labels, message):
    with pytest.raises(CopymixError, match=rf"labels\.tsv: {message}"):
        fit_with_labels(labels)


def test_clone_with_only_an_empty_cell_is_dropped(fit_with_labels):
    result = fit_with_labels({"a00": "full", "e00": "none at all"}, TABLE_WITH_EMPTY_CELL)
    assert (result.clones.clone.tolist(), get_statuses(result, "e")) == (["full"], ["empty"])


def test_labels_for_only_empty_cells_are_rejected(fit_with_labels):
    with pytest.raises(CopymixError):
        fit_with_labels({"e00": "one"}, TABLE_WITH_EMPTY_CELL)
