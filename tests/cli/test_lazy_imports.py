"""Which libraries a command imports. Uses subprocesses, since other tests have imported every library."""

import subprocess
import sys
from pathlib import Path

READS_PATH = Path(__file__).parents[2] / "test_data/reads.tsv.gz"
PRINT_MODULES_SCRIPT = (
    "import sys; from copymix_cli.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
)


def get_imported_modules(*arguments):
    """Run a command in a new process, and return the names of the modules that it imported."""
    command = [sys.executable, "-c", PRINT_MODULES_SCRIPT, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_a_fit_loads_slow_libraries_only_for_an_input_that_needs_them(tmp_path):
    slow_modules = {"pandas", "scipy.linalg", "scipy.special", "scipy.sparse", "matplotlib", "pysam"}
    assert not slow_modules & get_imported_modules("fit", READS_PATH, "--restarts", 1, "-o", tmp_path / "first")
    get_imported_modules("export", tmp_path / "first", "--to", "h5ad", "-o", tmp_path / "cells.h5ad")
    assert "pandas" in get_imported_modules("fit", tmp_path / "cells.h5ad", "--restarts", 1, "-o", tmp_path / "second")
    assert (tmp_path / "first/segments.tsv").read_text() == (tmp_path / "second/segments.tsv").read_text()
