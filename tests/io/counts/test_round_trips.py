"""Property tests of write-read round trips, and fuzz tests of the parsers."""

import gzip
import os
from contextlib import suppress
from unittest import mock

import numpy as np
import pytest
from bin_tables import (
    assert_cohort_matches_frame,
    create_long_frame,
    format_wig,
    pivot_to_wide_frame,
    read_test_cohort,
    write_frame,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from copymix_cli.core.errors import CopymixError
from copymix_cli.io.counts import resizable_matrix
from copymix_cli.io.counts.reader import read_state_matrix
from copymix_cli.io.counts.writer import write_cohort
from copymix_cli.io.tables import text_table
from copymix_cli.io.tables.reader import read_cell_ids

FILE_NAMES = ["t.tsv", "t.csv", "t.tsv.gz", "t.csv.gz", "t.parquet"]
CELL_ID_STRATEGY = st.text("aZ07é中 ,;\"'#=-.", min_size=1, max_size=6).map(str.strip).filter(bool) | st.sampled_from(
    ["NA", "1e5"]
)
DETERMINISTIC_SETTINGS = settings(deadline=None, derandomize=True, database=None)


@settings(DETERMINISTIC_SETTINGS, max_examples=40)
@given(
    st.lists(CELL_ID_STRATEGY, min_size=1, max_size=9, unique=True),
    st.integers(1, 40),
    *[st.sampled_from(FILE_NAMES)] * 2,
    st.booleans(),
)
def test_round_trip_preserves_cohort_for_any_row_order_and_format(
    tmp_path_factory, cells, bins_per_contig, input_name, output_name, is_shuffled
):
    directory = tmp_path_factory.mktemp("round_trip")
    frame = create_long_frame(cells, bins_per_contig).astype({"reads": float})
    frame.loc[1::7, "reads"] = np.nan
    rows = frame.sample(frac=1, random_state=bins_per_contig) if is_shuffled else frame.sort_values(["start", "chr"])
    if "parquet" not in input_name:
        rows = rows.assign(
            cell_id=[f"'{name}" if name.lstrip("'")[:1] in ("=", "-") else name for name in rows.cell_id]
        )
    with (
        mock.patch.object(text_table, "BLOCK_BYTES", 1),
        mock.patch.object(resizable_matrix, "MAX_SMALL_MATRIX_ENTRIES", 64),
    ):
        cohort = read_test_cohort(write_frame(rows, directory / input_name), job_count=2)
    assert_cohort_matches_frame(cohort, frame)
    write_cohort(cohort, directory / output_name, {"bias": cohort.reads / 3})
    reread_cohort = read_test_cohort(directory / output_name)
    assert_cohort_matches_frame(reread_cohort, frame)
    np.testing.assert_array_equal(reread_cohort.bias, cohort.reads / 3)


FRAME = create_long_frame(["a", "b"], 2)
VALID_INPUTS = [
    FRAME.to_csv(index=False).encode(),
    FRAME.to_csv(sep=";", decimal=",").encode(),
    FRAME.to_parquet(),
    gzip.compress(FRAME.to_csv(sep="\t").encode(), mtime=0),
    pivot_to_wide_frame(FRAME).to_csv(sep=" ", index=False).encode(),
    format_wig(FRAME, "reads").encode(),
    b"cell\t1:1-1000\t1:1001-2000\tX:1\na\t1\t2\t3\nb\t4\t5\t6\n",
    b",a,b\n1_1_1000,1,2\n1_1001_2000,3,4\n",
    b"clone,chr,start,end,state\nA,1,1,900,2\nB,1,1,400,1\nB,1,401,900,3\n",
]
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b'\0\xff\n\r\t,;" -.:#=0e%'),
    b"",
    b"NA",
    b"inf",
    b"9" * 25,
    b"1e99",
    b"chr",
    b"\n\n",
]


@pytest.mark.filterwarnings("error")
@settings(DETERMINISTIC_SETTINGS, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 300)))
@given(st.sampled_from(VALID_INPUTS), st.randoms(use_true_random=True))
def test_mutated_input_gives_valid_cohort_or_copymix_error(tmp_path_factory, content, random):
    for _ in range(random.randint(1, 4)):
        offset = random.randint(0, len(content))
        token = random.choice(MUTATION_TOKENS)
        deleted_byte_count = random.choice([0, 1, 1, 3, 9, 40, 9999])
        content = content[:offset] + token + content[offset + deleted_byte_count :]
    path = tmp_path_factory.getbasetemp() / "mutated"
    path.write_bytes(content)
    with suppress(CopymixError):
        assert all(read_cell_ids(path))
    for read_file in read_test_cohort, read_state_matrix:
        with suppress(CopymixError):
            cohort = read_file(path)
            assert cohort.reads.shape == (len(set(cohort.cells)), len(cohort.bins))
            assert not (cohort.reads < 0).any()
            assert (cohort.bins.start >= 1).all()
            assert (cohort.bins.width >= 1).all()
