"""Hiding a module from a library has no effect on the caller's own code."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from copymix_cli.runtime.imports import hide_module

USER_SCRIPT = """
import sys
import copymix_cli

copymix_cli.fit(sys.argv[1], restarts=1, jobs=1)
import numba, numpy as np, pandas as pd, pyarrow as pa

values = np.random.default_rng(0).random(100_000, np.float32)
print(repr(numba.njit(lambda x: np.correlate(x, x)[0])(values)))
print(repr(numba.njit(lambda x: np.dot(x, x))(values)))
print(pa.table(pd.DataFrame({"x": [1.0, np.nan]}))["x"].null_count, pa.array(pd.Series([1.0, np.nan])).null_count)
print(sum(type(finder).__module__.startswith("copymix_cli") for finder in sys.meta_path))
"""


def test_a_fit_does_not_change_numba_or_arrow_for_the_caller():
    reads_path = Path(__file__).parents[2] / "test_data/reads.tsv.gz"
    output = subprocess.check_output([sys.executable, "-c", USER_SCRIPT, reads_path], text=True)
    correlation, dot_product, null_counts, finder_count = output.splitlines()
    assert correlation == dot_product  # without BLAS, np.correlate sums in another order
    assert (null_counts, finder_count) == ("1 1", "0")


def test_a_module_is_hidden_only_from_the_calling_thread(tmp_path, monkeypatch):
    (tmp_path / "optional_module.py").write_text("VALUE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    with hide_module("optional_module"), ThreadPoolExecutor(1) as executor:
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module("optional_module")
        assert executor.submit(importlib.import_module, "optional_module").result().VALUE == 1
    del sys.modules["optional_module"]
