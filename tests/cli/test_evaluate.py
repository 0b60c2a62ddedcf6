"""The metrics and input formats of `copymix evaluate`."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from fit_factories import make_three_clone_fit
from sklearn.metrics import f1_score, v_measure_score
from subclone_fits import CELL_STATES, SUBCLONE_FIT

from copymix_cli.cli.main import main
from copymix_cli.io.fit_directory import write_fit

FIT = make_three_clone_fit()
LABELS = FIT.cells[["cell_id"]].assign(clone=FIT.cells.clone.map({"C1": "NA1", "C2": "007", "C3": "x"}))
PROFILES = FIT.profiles[["clone", "chr", "start", "end", "state"]].dropna()
PERFECT_METRICS = {"equal_calls": 1, "total_variation": 0, "breakpoint_precision": 1, "breakpoint_recall": 1}


@pytest.fixture
def invoke_evaluate(tmp_path):
    """Return a function that runs `evaluate`. Each keyword table is written to a file and passed as that option."""

    def run(*options, fit=FIT, **tables):
        directory = tmp_path / f"fit{len(list(tmp_path.iterdir()))}"
        write_fit(fit, directory)
        for name, table in tables.items():
            (tmp_path / name).write_bytes(table if isinstance(table, bytes) else table.to_csv(index=False).encode())
            options += (f"--{name}", str(tmp_path / name))
        return CliRunner().invoke(main, ["evaluate", str(directory), *options])

    return run


@pytest.fixture
def compute_metrics(invoke_evaluate):
    """Return a function that runs `evaluate --json` and returns the parsed metrics."""

    def run(*options, **inputs):
        result = invoke_evaluate("--json", *options, **inputs)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


def expand_to_cells(profiles):
    """Return the rows of each clone in `profiles`, repeated for each of its cells."""
    return FIT.cells[["cell_id", "clone"]].merge(profiles).drop(columns="clone")


def pivot_to_wide(table, column_name):
    return table.pivot(index=["chr", "start", "end"], columns=column_name, values="state").reset_index()


def test_a_fit_without_truth_gets_only_internal_metrics(invoke_evaluate, compute_metrics):
    metrics = compute_metrics()
    assert (metrics["cells"], metrics["unassigned"], metrics["clones"]) == (30, 2, 3)
    assert metrics["silhouette"] > 0.5
    assert "v_measure" not in metrics
    assert [line.split()[0] for line in invoke_evaluate().stdout.splitlines()] == list(metrics)


def test_labels_are_joined_by_cell_id_and_unmatched_cells_are_counted(compute_metrics):
    labels = pd.concat([LABELS[3:], pd.DataFrame({"cell_id": ["unmatched"], "clone": "x"})])[::-1]
    metrics = compute_metrics(labels=labels)
    assert (metrics["v_measure"], metrics["ari"], metrics["likelihood_ratio"], metrics["bic_difference"]) == (
        1,
        1,
        0,
        0,
    )
    assert (metrics["cells_matched"], metrics["cells_only_in_fit"], metrics["cells_only_in_labels"]) == (27, 3, 1)


def test_unassigned_cells_form_one_additional_cluster(compute_metrics):
    labels = LABELS.fillna("x").replace("007", "NA1")
    metrics = compute_metrics(labels=labels)
    assert metrics["v_measure"] == pytest.approx(v_measure_score(labels.clone, FIT.cells.clone.fillna("")))
    assert metrics["bic_difference"] < 0 < metrics["likelihood_ratio"]
    assert metrics["silhouette"] > metrics["labels_silhouette"]


def test_chisel_unassigned_cells_are_not_a_clone(compute_metrics):
    mapping = LABELS.fillna("None").set_axis(["#CELL", "CLONE"], axis=1)
    mapping.insert(1, "CLUSTER", range(len(mapping)))
    metrics = compute_metrics(labels=mapping)
    assert (metrics["labels_clones"], metrics["v_measure"]) == (3, 1)


@pytest.mark.parametrize("marker", ["NA", "-1", "unassigned"])
def test_missing_value_markers_score_like_empty_labels(compute_metrics, marker):
    assert compute_metrics(labels=LABELS.fillna(marker)) == compute_metrics(labels=LABELS)


def test_names_match_across_unicode_encodings(compute_metrics):
    states = pivot_to_wide(expand_to_cells(PROFILES), "cell_id")
    edited_states = states.rename(columns={cell: f"{cell}\u200b" for cell in LABELS.cell_id})
    edited_labels = LABELS.assign(cell_id="\u200e" + LABELS.cell_id)
    assert compute_metrics(labels=edited_labels, states=edited_states) == compute_metrics(labels=LABELS, states=states)


def test_true_segments_of_noise_cells_are_ignored(compute_metrics):
    segments = FIT.segments[["clone", "chr", "start", "end", "state"]]
    noise_segments = segments[segments.clone == "C1"].assign(clone="-1")
    truth = segments[segments.clone != "C1"]
    assert compute_metrics(states=pd.concat([truth, noise_segments])) == compute_metrics(states=truth)


def test_a_spreadsheet_export_of_labels_gives_the_same_metrics(compute_metrics):
    rows = [f'"{cell}";"{clone}"' for cell, clone in LABELS.fillna("").to_numpy()]
    csv_bytes = "\r\n".join(["\ufeffClones of patient 1;", ";", "Cell ID;Cluster", *rows, ";", ""]).encode()
    assert compute_metrics(labels=csv_bytes) == compute_metrics(labels=LABELS)


@pytest.mark.parametrize("has_labels", [False, True])
@pytest.mark.parametrize("layout", ["cell bins", "cell segments", "wide", "clone segments", "chr prefix from zero"])
def test_every_layout_of_true_states_is_read(compute_metrics, layout, has_labels):
    segments = FIT.segments[["clone", "chr", "start", "end", "state"]]
    states = {
        "cell bins": expand_to_cells(PROFILES).assign(reads=1),
        "cell segments": expand_to_cells(segments),
        "wide": pivot_to_wide(expand_to_cells(PROFILES), "cell_id"),
        "clone segments": segments.replace({"C1": "NA1", "C2": "007", "C3": "x"})[::-1],
        "chr prefix from zero": expand_to_cells(segments.assign(chr="chr" + segments.chr, start=segments.start - 1)),
    }[layout]
    metrics = compute_metrics(states=states, **({"labels": LABELS} if has_labels else {}))
    assert metrics.items() >= (PERFECT_METRICS | {"clones_matched": 3}).items()


def test_a_shifted_breakpoint_matches_only_within_the_margin(compute_metrics):
    truth = PROFILES.copy()
    truth.loc[(truth.clone == "C3") & (truth.chr == "1") & (truth.start == 9_000_001), "state"] = 3
    metrics = compute_metrics(states=pivot_to_wide(truth, "clone"), labels=FIT.cells[["cell_id", "clone"]])
    assert metrics["equal_calls"] == pytest.approx(1 - 6 / (28 * 59))
    assert 0 < metrics["total_variation"] < 0.01
    assert metrics["breakpoint_recall"] == 1
    assert compute_metrics("--margin", "0", states=truth)["breakpoint_recall"] == 3 / 4


def test_single_cell_calls_are_scored(compute_metrics):
    cell_states = expand_to_cells(PROFILES)
    cell_states.loc[0, "state"] = 5
    metrics = compute_metrics(
        fit=replace(FIT, tables=FIT.tables | {"cell_segments": pa.table(cell_states)}), states=cell_states
    )
    assert metrics["equal_calls"] < metrics["equal_cell_calls"] == 1


def test_each_label_is_matched_among_clones_and_among_subclones(compute_metrics):
    cells = SUBCLONE_FIT.cells
    labels = cells[["cell_id"]].assign(clone=cells.subclone.replace({"x.1": "sub", "inner": "sub"}))
    metrics = compute_metrics(fit=SUBCLONE_FIT, labels=labels)
    best_f1_scores = [
        max(f1_score(labels.clone == label, cells.clone == clone) for clone in SUBCLONE_FIT.clones.clone)
        for label in labels.clone.dropna().unique()
    ]
    assert metrics["clone_f1"] == pytest.approx(np.mean(best_f1_scores))
    assert metrics["clone_f1"] < metrics["subclone_f1"] == 1
    assert metrics["subclones"] == 2


def build_true_state_table(states):
    """Return `states` [cells, bins] as a wide table with the bins and cell IDs of SUBCLONE_FIT."""
    return SUBCLONE_FIT.bins[["chr", "start", "end"]].join(pd.DataFrame(states.T, columns=SUBCLONE_FIT.cells.cell_id))


def test_concordance_increases_from_clone_to_subclone_to_cell_calls(compute_metrics):
    metrics = compute_metrics(fit=SUBCLONE_FIT, states=build_true_state_table(CELL_STATES))
    assert metrics["equal_calls"] < metrics["equal_subclone_calls"] < metrics["equal_cell_calls"] == 1


def test_high_copy_numbers_are_compared_without_a_cap(compute_metrics):
    metrics = compute_metrics(
        fit=SUBCLONE_FIT, states=build_true_state_table(np.where(CELL_STATES > 150, 150, CELL_STATES))
    )
    assert metrics["cap"] is None
    assert metrics["equal_cell_calls"] < 1


@pytest.mark.parametrize(
    ("max_true_state", "options", "expected_cap"), [(11, [], 11), (6, ["--cap", "6"], 6), (11, ["--cap", "0"], None)]
)
def test_the_cap_state_matches_all_higher_states(compute_metrics, max_true_state, options, expected_cap):
    metrics = compute_metrics(
        *options, fit=SUBCLONE_FIT, states=build_true_state_table(np.minimum(CELL_STATES, max_true_state))
    )
    assert metrics["cap"] == expected_cap
    assert (metrics["equal_cell_calls"] == 1) == bool(expected_cap)


def test_a_cap_inconsistent_with_the_truth_is_rejected(invoke_evaluate):
    assert (
        "not capped at 6"
        in invoke_evaluate("--cap", "6", fit=SUBCLONE_FIT, states=build_true_state_table(CELL_STATES)).stderr
    )
    assert "--cap needs --states" in invoke_evaluate("--cap", "6").stderr


def test_undefined_scores_are_null(compute_metrics):
    metrics = compute_metrics(labels=LABELS.assign(clone=np.nan), states=expand_to_cells(PROFILES))
    assert metrics["silhouette"] is metrics["likelihood_ratio"] is metrics["total_variation"] is None


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"labels": LABELS.assign(cell_id="X" + LABELS.cell_id)}, "none of its cells (such as Xcell00000)"),
        ({"labels": pd.concat([LABELS, LABELS[:1].assign(clone="y")])}, "cell00000 is labelled both"),
        ({"labels": LABELS.drop(columns="clone")}, "no column named clone"),
        ({"states": expand_to_cells(PROFILES).replace("cell", "other", regex=True)}, "neither cells of the fit"),
        ({"states": PROFILES.assign(chr="scaffold" + PROFILES.chr)}, "no state lies in a bin"),
        ({"states": PROFILES.assign(state=-1)}, "negative"),
        ({"states": PROFILES.assign(clone="")}, "a row has no clone"),
        ({"states": PROFILES.assign(state=1.37)}, "1.37"),
        ({"states": pd.concat([PROFILES, PROFILES[:1].assign(state=7)])}, "C1 has two states"),
        ({"states": expand_to_cells(PROFILES).assign(**{"cor.gc": 1.0})}, "3 means two copies"),
    ],
)
def test_invalid_labels_and_states_are_rejected(invoke_evaluate, tables, message):
    result = invoke_evaluate(**tables)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
