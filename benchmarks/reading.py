"""Time the reading of a long table into a cells x bins matrix, against pandas and Polars."""

import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import COPYMIX, measure_command, print_table, run_command

CELL_COUNT, BIN_COUNT = 890, 6200

# Each snippet reads `path` into `matrix`, inside PROGRAM_TEMPLATE.
READER_SNIPPETS = {
    "copymix": """
from copymix_cli.io.counts.reader import read_cohort
from copymix_cli.runtime.resources import start_executor
with start_executor(2) as executor:
    matrix = read_cohort([path], executor).reads
""",
    # Scattering by integer codes is several times faster than either library's pivot.
    "pandas": """
import numpy as np, pandas as pd
csv_options = {"sep": "\\t", "engine": "pyarrow", "dtype": {"cell_id": "category"}}
table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, **csv_options)
cell_indices = table["cell_id"].factorize()[0]
bin_indices = pd.factorize(table["chr"].factorize()[0] << 40 | table["start"])[0]
matrix = np.full((cell_indices.max() + 1, bin_indices.max() + 1), np.nan, "float32")
matrix[cell_indices, bin_indices] = table["reads"]
""",
    "polars": """
import numpy as np, polars as pl
csv_options = {"separator": "\\t", "schema_overrides": {"chr": pl.String}}
table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, **csv_options)
def factorize_columns(*names):
    keys = table.select(names)
    return keys.join(keys.unique().with_row_index(), names, maintain_order="left")["index"].to_numpy()
cell_indices, bin_indices = factorize_columns("cell_id"), factorize_columns("chr", "start")
matrix = np.full((cell_indices.max() + 1, bin_indices.max() + 1), np.nan, "float32")
matrix[cell_indices, bin_indices] = table["reads"].to_numpy()
""",
}
PROGRAM_TEMPLATE = f"""
import sys, pathlib
path = pathlib.Path(sys.argv[1])
{{}}
assert matrix.shape == ({CELL_COUNT}, {BIN_COUNT})
"""
CONVERSION_SNIPPET = """
from copymix_cli.io.counts.reader import read_cohort
from copymix_cli.io.counts.writer import write_cohort
from copymix_cli.runtime.executor import Executor
cohort = read_cohort([path], Executor())
matrix = cohort.reads
for output_path in sys.argv[2:]:
    write_cohort(cohort, pathlib.Path(output_path))
"""


def main():
    programs = {
        name: PROGRAM_TEMPLATE.format(snippet)
        for name, snippet in READER_SNIPPETS.items()
        if name == "copymix" or find_spec(name)
    }
    with tempfile.TemporaryDirectory() as directory:
        cohort_directory = Path(directory, "cohort")
        run_command(COPYMIX, "simulate", "-o", cohort_directory, "--cells", CELL_COUNT, "--bins", BIN_COUNT)
        paths = [cohort_directory / name for name in ("reads.tsv", "reads.tsv.gz", "reads.parquet")]
        run_command(sys.executable, "-c", PROGRAM_TEMPLATE.format(CONVERSION_SNIPPET), *paths)
        rows = []
        for path in paths:
            for name, program in programs.items():
                usage = measure_command(sys.executable, "-c", program, path, repeat_count=1)
                rows.append([path.name, path.stat().st_size / 1e6, name, usage.seconds, usage.peak_mib])
    heading = f"Reading {CELL_COUNT} cells x {BIN_COUNT:,} bins into a matrix, start-up included"
    print_table(heading, ["File", "MB", "Reader", "Seconds", "MiB"], rows)


if __name__ == "__main__":
    main()
