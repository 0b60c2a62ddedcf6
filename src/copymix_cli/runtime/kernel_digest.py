"""Hash the inputs that numba compiles into a kernel: its bytecode, its callees and the values of their constants."""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.extending import is_jitted

# These are identified by their version, so their code is not traversed.
LIBRARY_PACKAGES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
LIBRARY_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
CONSTANT_TYPES = (int, float, str, bytes, tuple, np.generic, np.ndarray)


def compute_kernel_digest(kernel: Any) -> str:
    """Return a hex digest of the numba dispatcher `kernel`. Comments and line numbers do not affect it."""
    tokens = [*LIBRARY_VERSIONS, *_iter_tokens(kernel, set())]
    return hashlib.sha256(repr(tokens).encode()).hexdigest()


@cache
def compute_source_digest(source_path: str) -> str:
    """Return a hex digest of the file at `source_path`, as it was at the first call in this process."""
    return hashlib.sha256(Path(source_path).read_bytes()).hexdigest()


def _iter_tokens(value: Any, visited: set[object]) -> Iterator[object]:
    """Yield tokens whose `repr` identifies `value`. `visited` holds the functions and modules already traversed."""
    if is_jitted(value):
        yield from _iter_tokens((value.targetoptions, value.locals), visited)
        yield from _iter_function_tokens(value.py_func, visited)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.strides, value.tobytes()
    elif isinstance(value, np.generic):  # its repr depends on NumPy's print options
        yield value.dtype, value.tobytes()
    elif isinstance(value, dict | set | frozenset):
        yield from _iter_tokens(sorted(value.items() if isinstance(value, dict) else value, key=repr), visited)
    elif isinstance(value, tuple | list):
        yield type(value).__name__, getattr(value, "_fields", None), len(value)
        for item in value:
            yield from _iter_tokens(item, visited)
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_exceptiontable, value.co_argcount, value.co_names, value.co_varnames
        yield from _iter_tokens(value.co_consts, visited)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif callable(value) and hasattr(value, "__qualname__"):
        yield value.__module__, value.__qualname__
        if not _is_library(value.__module__):
            yield from _iter_extension_tokens(inspect.unwrap(value), visited)
    else:
        yield value


def _iter_function_tokens(function: Any, visited: set[object]) -> Iterator[object]:
    """Yield tokens for the code, defaults and closure of `function`, and for each global that it refers to."""
    yield function.__module__, function.__qualname__
    if function in visited:
        return
    visited.add(function)
    closure_values = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _iter_tokens((function.__code__, function.__defaults__, closure_values), visited)
    names = sorted(_collect_names(function.__code__))
    namespaces = [function.__globals__]
    for namespace in namespaces:  # grows, to resolve `module.CONSTANT`
        for name in filter(namespace.__contains__, names):
            value = namespace[name]
            yield name
            yield from _iter_tokens(value, visited)
            is_project_module = isinstance(value, ModuleType) and not _is_library(value.__name__)
            if is_project_module and all(vars(value) is not other for other in namespaces):
                namespaces.append(vars(value))


def _iter_extension_tokens(definition: Any, visited: set[object]) -> Iterator[object]:
    """Yield tokens for an intrinsic, an overloaded function or a class, including its whole module.

    Such a module registers types and lowerings with numba at import, and no bytecode of a kernel refers to them.
    """
    if isinstance(definition, FunctionType):
        yield from _iter_function_tokens(definition, visited)
    module = sys.modules[definition.__module__]
    if module not in visited:
        visited.add(module)
        yield compute_source_digest(inspect.getfile(module))
        for name, value in sorted(vars(module).items()):
            if isinstance(value, CONSTANT_TYPES) and not name.startswith("__"):
                yield from _iter_tokens((name, value), visited)


def _collect_names(code: CodeType) -> set[str]:
    """Return the global and attribute names in `code` and in its nested functions."""
    return set(code.co_names).union(*(_collect_names(item) for item in code.co_consts if isinstance(item, CodeType)))


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in LIBRARY_PACKAGES
