"""A disk cache of compiled kernels, in which every failure is a cache miss.

numba's own cache hashes only the kernel's file, updates a shared index without a lock, and propagates I/O errors.
Here each entry is one file, named by its key, written atomically and verified by a checksum. There is no index.
"""

import hashlib
import inspect
import pickle
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import caching, config, serialize
from numba.core.compiler import CompileResult

from copymix_cli.runtime.kernel_digest import compute_kernel_digest, compute_source_digest

ENTRY_SUFFIX = ".kernel"
DIGEST_LENGTH = 20  # hex digits of each digest in a file name: 80 bits
CHECKSUM_BYTES = hashlib.sha256().digest_size
# Per directory. Bounds the entries of removed kernels. One CPU type needs about 10 entries of 100 kB.
MAX_ENTRY_COUNT = 300
# The numba settings that change the machine code, other than those in `magic_tuple`.
CODEGEN_SETTINGS = ("OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "USING_SVML", "DEBUGINFO_DEFAULT")


class KernelCache(caching.NullCache):
    """The cache of the numba dispatcher `kernel`. Entries are named `kernel-sourcedigest-targetdigest.kernel`."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._kernel_name = f"{kernel.py_func.__module__}.{kernel.py_func.__qualname__}"
        self._source_path = inspect.getfile(kernel.py_func)
        with suppress(OSError):  # hash at import: an upgrade may replace the file before the first call
            compute_source_digest(self._source_path)

    def load_overload(self, signature: Any, target_context: Any) -> CompileResult | None:
        """Return the compiled kernel for `signature`, or None if no directory has a valid entry."""
        target_context.refresh()
        for directory in self._get_directories():
            with suppress(Exception):
                payload = _read_entry(directory / self._get_entry_name(signature, target_context))
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Store `result` in the first directory that accepts it, if any does."""
        if result.library.has_dynamic_globals:  # the code contains addresses of this process
            return
        for directory in self._get_directories():
            with suppress(Exception):
                entry_path = directory / self._get_entry_name(signature, result.target_context)
                self._evict_entries(directory)
                _write_entry(entry_path, serialize.dumps(result._reduce()))
                return

    def _get_entry_prefix(self) -> str:
        """Return `kernel-sourcedigest-`. It is computed late, since a kernel may use globals defined after it."""
        return f"{self._kernel_name}-{compute_kernel_digest(self._kernel)[:DIGEST_LENGTH]}-"

    def _get_entry_name(self, signature: Any, target_context: Any) -> str:
        """Return the file name of the entry for `signature`, this CPU and the current numba settings."""
        settings = [getattr(config, name, None) for name in CODEGEN_SETTINGS]
        target = repr((signature, target_context.codegen().magic_tuple(), settings))  # triple, CPU name and features
        target_digest = hashlib.sha256(target.encode()).hexdigest()[:DIGEST_LENGTH]
        return self._get_entry_prefix() + target_digest + ENTRY_SUFFIX

    def _get_directories(self) -> list[Path]:
        """Return NUMBA_CACHE_DIR's subdirectory if that is set; otherwise `__pycache__`, then the user's cache."""
        default_locators: list[Any] = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        locators: list[Any] = (
            [caching.UserProvidedCacheLocator] if getattr(config, "CACHE_DIR", "") else default_locators
        )
        return [Path(locator(self._kernel.py_func, self._source_path).get_cache_path()) for locator in locators]

    def _evict_entries(self, directory: Path) -> None:
        """Delete this kernel's entries of other sources, then the oldest entries in excess of MAX_ENTRY_COUNT."""
        current_prefix, retained_entries = self._get_entry_prefix(), []
        for path in directory.glob(f"*{ENTRY_SUFFIX}"):
            with suppress(OSError):  # deleted concurrently, or owned by another user
                if path.name.startswith(f"{self._kernel_name}-") and not path.name.startswith(current_prefix):
                    path.unlink()
                else:
                    retained_entries.append((path.stat().st_mtime_ns, path))
        for _, path in sorted(retained_entries, reverse=True)[MAX_ENTRY_COUNT - 1 :]:
            with suppress(OSError):
                path.unlink()


def _read_entry(path: Path) -> bytes:
    """Return the payload of the entry at `path`. Raise ValueError if its checksum does not match."""
    content = path.read_bytes()
    checksum, payload = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if checksum != _compute_checksum(path, payload):
        raise ValueError(f"{path}: checksum mismatch")
    return payload


def _write_entry(path: Path, payload: bytes) -> None:
    """Write the checksum and `payload` to `path` atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The prefix and suffix are those of an entry, so eviction also covers the temporary file of a killed process.
    temporary_path = path.with_stem(f"{path.stem}-{secrets.token_hex(8)}")
    try:
        temporary_path.write_bytes(_compute_checksum(path, payload) + payload)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _compute_checksum(path: Path, payload: bytes) -> bytes:
    """Return the SHA-256 of the file name and `payload`, so that an entry under another key's name is rejected."""
    return hashlib.sha256(path.name.encode() + payload).digest()
