"""Reading, validating and writing the SNV likelihood table."""

import subprocess
import sys

import numpy as np
import pytest
from variant_files import write_tsv

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.variants.snv_tables import read_snv_likelihoods, write_snv_likelihoods

VERSION_1_TABLE = """cell_id chr pos ref alt ref_count alt_count log_ref log_het log_hom
NA 10 5 A C 1 0 -0.001 -0.69 -8.0
007 10 5 A C 0 1 -8.0 -0.69 -0.001
NA 2 70 G T 2 0 -0.002 -1.39 -16.0
"""


@pytest.mark.parametrize("file_name", ["x.parquet", "x.tsv", "x.csv.gz"])
def test_likelihoods_are_sorted_and_unchanged_by_a_round_trip(tmp_path, file_name):
    write_snv_likelihoods(
        iter([read_snv_likelihoods(write_tsv(tmp_path / "in.tsv", VERSION_1_TABLE))]), tmp_path / file_name, {}
    )
    snvs = read_snv_likelihoods(tmp_path / file_name)
    assert snvs.cells[snvs.cell_indices].tolist() == ["007", "NA", "NA"]
    assert snvs.sites.contig.tolist() == ["2", "10"]
    assert snvs.sites.position[snvs.site_indices].tolist() == [5, 70, 5]
    assert np.array_equal([snvs.ref_count, snvs.log_hom], [[0, 2, 1], [-0.001, -16, -8]])
    assert snvs.sources[0].checksum


@pytest.mark.parametrize(
    ("original_text", "replacement", "message"),
    [
        ("007", "NA", "row 2 repeats"),
        ("-16.0", "16.0", "row 3 has a log_hom"),
        ("T 2", "T -2", "row 3 has a negative ref_count"),
        ("007", "", "row 2 has no cell_id"),
        ("log_het", "other", "--counts"),
    ],
)
def test_invalid_likelihood_table_is_rejected(tmp_path, original_text, replacement, message):
    with pytest.raises(CopymixError, match=message):
        read_snv_likelihoods(write_tsv(tmp_path / "x.tsv", VERSION_1_TABLE.replace(original_text, replacement)))


def test_reading_does_not_import_pysam(tmp_path):
    script = (
        "import sys, pathlib\n"
        "from copymix_cli.io.variants.snv_tables import read_snv_likelihoods\n"
        "read_snv_likelihoods(pathlib.Path(sys.argv[1]))\n"
        "assert 'pysam' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, write_tsv(tmp_path / "x.tsv", VERSION_1_TABLE)], check=True)
