"""The threads of one fit, its progress line, and stopping it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from numbers import Integral
from typing import Any, Self, TypeVar

from tqdm import tqdm

from polycarve.errors import PolycarveError

T = TypeVar("T")
_QUIET_SECONDS = 2  # a fit shorter than this shows no progress unless asked
_thread = threading.local()


def stop_if_asked() -> None:
    """End a worker's task once its fit has been interrupted."""
    stop = getattr(_thread, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


def count_threads(n_jobs: int | None) -> int:
    """Return the threads to use. As in joblib, -1 is one a core and -2 is one fewer."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise PolycarveError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    from joblib import cpu_count  # it counts a container's quota, but is slow to import

    if n_jobs is not None:
        return max(cpu_count() + 1 + n_jobs, 1)
    # This is how joblib and Dask give each of their workers a share of the cores.
    share = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    return max(min(int(share), cpu_count()), 1) if share.isdecimal() else cpu_count()


@cache
def _blas() -> Any:
    """Find the BLAS libraries, which takes milliseconds. Kernels call SciPy's."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """Keeps BLAS to one thread while any fit runs, since the limit is the whole process's.

    The learner's matrices are small, so BLAS's own threads only get in the way of the pool's,
    and their number would change the last digits of a result.
    """

    def __init__(self) -> None:
        self._lock, self._fits, self._limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._fits:
                self._limit.enter_context(_blas().limit(limits=1))
            self._fits += 1
        try:
            yield
        finally:
            with self._lock:
                self._fits -= 1
                if not self._fits:
                    self._limit.close()


one_blas_thread = _BlasLimit().held


class ThreadPool:
    """Runs independent tasks and returns their results in order, so threads never change one."""

    def __init__(self, n_jobs: int | None = None, verbose: bool | str = False) -> None:
        threads = count_threads(n_jobs)
        self._stop = threading.Event()
        self._executor = None
        if threads > 1:
            self._executor = ThreadPoolExecutor(
                threads, "polycarve", setattr, (_thread, "stop", self._stop)
            )
        self._verbose = verbose
        self._line: Any = None

    def __enter__(self) -> Self:
        if self._verbose:
            automatic = self._verbose == "auto"  # on a terminal, once the fit has proved long
            self._line = tqdm(
                bar_format="polycarve: {desc} [{elapsed}]",
                desc="starting",
                disable=None if automatic else False,
                delay=_QUIET_SECONDS if automatic else 0,
                leave=False,
                miniters=1,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._executor:
            self._executor.shutdown(cancel_futures=True)
        if self._line is not None:
            self._line.close()
            self._line = None

    def map(self, work: Callable[[Any], T], tasks: Iterable[Any], light: bool = False) -> list[T]:
        """Run `work` on each task.

        `light` tasks spend their time in the interpreter, which threads cannot share, so they
        stay on this thread.
        """
        tasks = list(tasks)
        if self._executor is None or light or len(tasks) < 2:
            return list(map(work, tasks))
        return list(self._executor.map(work, tasks))

    def say(self, doing: str) -> None:
        """Show what the fit is doing."""
        if self._line is not None:
            self._line.set_description_str(doing, refresh=False)
            self._line.update()
