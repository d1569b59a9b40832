"""The one way that kernels are compiled."""

import functools
import inspect
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache

from polycarve.errors import PolycarveError


class _OptionalCache(FunctionCache):
    """A cache only saves time, so a damaged file or a full disk must not stop the work."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving first reads the index, which may be the damaged file
            super().save_overload(sig, data)


def is_disabled() -> bool:
    """Say whether `NUMBA_DISABLE_JIT` has turned compiling off."""
    return bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]


def kernel(uses: Sequence[Any] = (), **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile with Numba on the first call, cached on disk and free of the interpreter lock.

    `uses` lists the other modules whose code the kernel calls, and the numbers that it takes from
    elsewhere. Numba does not notice when one changes, so their checksum names the cache file.
    """
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_function(function: Callable[..., Any]) -> Any:
        if is_disabled():
            return _interpreted(function)
        if uses:
            sources = b"".join(map(_content, uses))
            function.__qualname__ += f"_{zlib.crc32(sources):08x}"
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no folder can be written to
            compiled._cache = _OptionalCache(function)  # type: ignore[attr-defined]
        return compiled

    return compile_function


def _content(used: Any) -> bytes:
    is_module = isinstance(used, ModuleType)
    return Path(inspect.getfile(used)).read_bytes() if is_module else repr(used).encode()


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*args: Any) -> Any:
        try:
            return function(*args)
        except NotImplementedError:  # vector instructions exist only in compiled code
            raise PolycarveError(
                "Fitting needs Numba's compiler, which NUMBA_DISABLE_JIT turns off. Unset that "
                "variable. Loading a model and predicting work without it."
            ) from None

    return run
