import pytest
from cohorts import get_clone, repeat_profile, run_fit
from human_cohorts import GENOME_5MB, TUMOUR_EVENTS

from copymix_cli.core.errors import UsageError
from copymix_cli.io.fit_directory import write_fit
from copymix_cli.report.data import ReportData
from copymix_cli.summaries.fractions import build_fraction_table
from copymix_cli.workflows.export import ExportOptions, export_fit
from copymix_cli.workflows.report import write_report


@pytest.fixture(scope="module")
def result():
    groups = {
        "tumour": repeat_profile(GENOME_5MB.make_profile(TUMOUR_EVENTS), 15),
        "normal": repeat_profile(GENOME_5MB.make_profile(), 5),
        "control": repeat_profile(GENOME_5MB.make_profile({"X": 1, "Y": 1}), 8),
    }
    result = run_fit(GENOME_5MB.simulate_count_table(groups))
    assert result.foreign_clone_names == [get_clone(result, "control").name] == ["C2"]
    return result


@pytest.fixture(scope="module")
def fit_directory(result, tmp_path_factory):
    directory = tmp_path_factory.mktemp("foreign") / "fit"
    write_fit(result, directory)
    return directory


@pytest.mark.parametrize("target", ["newick", "seg", "medicc2", "arms", "fractions", "bedgraph"])
def test_only_exports_without_a_root_or_baseline_have_the_foreign_clone(fit_directory, tmp_path, target):
    export_fit(fit_directory, ExportOptions(target), tmp_path / "output")
    text = (tmp_path / "output").read_text()
    assert ("C1" in text, "C2" in text, "C3" in text) == (True, target == "bedgraph", True)


def test_selecting_a_foreign_clone_for_the_tree_is_rejected(fit_directory, tmp_path):
    with pytest.raises(UsageError, match="--clone C2: this clone is foreign"):
        export_fit(fit_directory, ExportOptions("newick", clones=["C2"]), tmp_path / "output")


def test_fractions_are_of_the_patients_cells(result):
    assert build_fraction_table(result).fraction.tolist() == [0.75, 0.25]


def test_report_marks_the_foreign_clone_and_lists_it_after_the_tree(result, fit_directory, tmp_path):
    report_data = ReportData.from_fit(result)
    assert (sorted(report_data.tree.clone_names), report_data.clone_names[-1]) == (["C1", "C3"], "C2")
    (tmp_path / "genes.bed").write_text("8\t128748314\t128753680\tMYC\n")
    write_report({"fit": fit_directory}, tmp_path / "report.html", genes=tmp_path / "genes.bed")
    assert "C2, foreign: 8 cells" in (tmp_path / "report.html").read_text()
