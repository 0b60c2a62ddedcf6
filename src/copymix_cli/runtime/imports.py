"""Stop numba and Arrow from importing slow optional modules merely to test whether they are installed."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class _ImportBlocker:
    """A `sys.meta_path` finder that fails the import of `module_name` in the thread that created it."""

    module_name: str
    thread_id: int = field(default_factory=threading.get_ident)

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == self.module_name and threading.get_ident() == self.thread_id:
            raise ModuleNotFoundError(name=name)


@contextmanager
def hide_module(module_name: str) -> Iterator[None]:
    """Make `module_name` unimportable in this thread within the block, unless it is already loaded."""
    sys.meta_path.insert(0, _ImportBlocker(module_name))
    try:
        yield
    finally:
        sys.meta_path.remove(_ImportBlocker(module_name))


def defer_numba_blas_import() -> None:
    """Import numba's array functions without `scipy.linalg`. numba then imports it when a function needs BLAS."""
    if "numba.np.arraymath" in sys.modules:
        return
    with hide_module("scipy.linalg"):
        arraymath: Any = importlib.import_module("numba.np.arraymath")
    # numba stores the result of its probe for the whole process. SciPy is a dependency, so BLAS is available.
    arraymath._HAVE_BLAS = True


def hide_pandas_from_arrow() -> None:
    """Make Arrow's probe for pandas fail. Arrow caches that for the whole process, so only the CLI may call this."""
    import pyarrow as pa

    with hide_module("pandas"):
        pa.array([0])


def register_pandas_with_arrow() -> None:
    """Undo `hide_pandas_from_arrow`. Arrow recognises data frames again once it has created one."""
    import pyarrow as pa

    pa.table({}).to_pandas()
