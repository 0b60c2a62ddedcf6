"""Decorators that compile loops with numba. Importing numba takes half a second, so import this module late."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import is_jitted

from copymix_cli.runtime.imports import defer_numba_blas_import
from copymix_cli.runtime.kernel_cache import KernelCache

defer_numba_blas_import()


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` so that it is inlined into compiled callers."""
    return _jit_with_cache(function, inline="always")


def jit_fastmath[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` with fast-math flags that allow reordered sums, but keep the semantics of NaN and infinity."""
    return _jit_with_cache(function, fastmath={"contract", "reassoc", "arcp", "nsz"}, error_model="numpy")


def _jit_with_cache[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Return a numba dispatcher of `function` that releases the GIL and stores its machine code in a KernelCache."""
    kernel = numba.njit(function, nogil=True, **options)
    if is_jitted(kernel):  # false under NUMBA_DISABLE_JIT
        cast(Any, kernel)._cache = KernelCache(kernel)  # the attribute that `enable_caching` sets
    return cast(Function, kernel)
