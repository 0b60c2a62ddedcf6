"""`--cells` matches the cell IDs of alignments in any Unicode form, and the output keeps the alignments' spelling."""

import pysam
import pytest
from alignment_files import SamRecord, invoke_command, run_expecting_success, write_bam, write_fit_with_clones

NON_BREAKING_SPACE_ID = "cell\N{NO-BREAK SPACE}1"
DECOMPOSED_ID = "cafe\N{COMBINING ACUTE ACCENT}"

with_id_spellings = pytest.mark.parametrize(
    ("cell_id", "listed_id"),
    [
        (NON_BREAKING_SPACE_ID, NON_BREAKING_SPACE_ID),
        (NON_BREAKING_SPACE_ID, "cell 1"),
        ("cell 1", NON_BREAKING_SPACE_ID),
        (DECOMPOSED_ID, DECOMPOSED_ID),
        ("cell  1", "cell  1"),
    ],
)
with_input_layouts = pytest.mark.parametrize("is_barcoded", [False, True])


def write_inputs(directory, cell_id, listed_id, is_barcoded):
    """Write 3 reads of `cell_id` and 2 of an unlisted cell, and return the arguments that select `listed_id`."""
    reads_by_cell = {cell_id: [SamRecord(1, cell_id)] * 3, "unlisted": [SamRecord(1, "unlisted")] * 2}
    (directory / "cells.txt").write_text(f"cell_id,note\n{listed_id},x\n", encoding="utf-8")
    arguments = [directory / "bams", "--cells", directory / "cells.txt"]
    if is_barcoded:
        write_bam(directory / "bams/all.bam", reads_by_cell[cell_id] + reads_by_cell["unlisted"])
        return [*arguments, "--cell-tag", "CB"]
    for name, reads in reads_by_cell.items():
        write_bam(directory / "bams" / f"{name}.bam", reads, tag=None)
    return arguments


@with_id_spellings
@with_input_layouts
def test_bin_counts_the_listed_cell_once(tmp_path, cell_id, listed_id, is_barcoded):
    table, _ = run_expecting_success("bin", tmp_path, *write_inputs(tmp_path, cell_id, listed_id, is_barcoded))
    assert table.groupby("cell_id").reads.sum().to_dict() == {cell_id: 3}


@with_id_spellings
@with_input_layouts
def test_split_writes_the_listed_cell(tmp_path, cell_id, listed_id, is_barcoded):
    arguments = write_inputs(tmp_path, cell_id, listed_id, is_barcoded)
    fit_directory = write_fit_with_clones(tmp_path / "fit", {cell_id: "C1", "unlisted": "C1"})
    result = invoke_command("split", tmp_path / "clones", *arguments, "--fit", fit_directory)
    assert result.exit_code == 0, result.stderr
    with pysam.AlignmentFile(tmp_path / "clones/C1.bam") as alignments:
        assert alignments.mapped == 3
