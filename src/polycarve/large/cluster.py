"""Passes that Dask runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from polycarve.errors import PolycarveError, require
from polycarve.files.source import results_of
from polycarve.files.stream import TablePart
from polycarve.large.parts import Job, OnThreads, Parts, Read, Say, merge_pairwise

T = TypeVar("T")
_CONNECT_SECONDS = 10
_MOST_WAITING = 16  # results of parts that are asked for before their turn


def _call(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


def opaque(value: Any) -> Any:
    """Return a value as one node of a graph: sent once, and sent again if its worker dies."""
    return require("dask", "dask").delayed(value, traverse=False, pure=False)


class OnDask(Parts):
    """Parts that Dask's current scheduler or client reads. Each piece is delayed."""

    def _run(self, job: Job, say: Say) -> Any:
        delayed = require("dask", "dask").delayed
        call, work, merge = delayed(_call, pure=False), opaque(job), opaque(job.merge)
        results = (call(work, number, piece) for number, piece in enumerate(self.pieces))
        return merge_pairwise(lambda a, b: call(merge, a, b), results).compute()


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`, which is Dask's default meanwhile."""
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise PolycarveError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the address that the scheduler printed, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, _CONNECT_SECONDS * 6)
            yield client
        except distributed.exceptions.WorkerStartTimeoutError:
            raise PolycarveError(
                f"The scheduler at {address} has no workers. Start some."
            ) from None
        except distributed.KilledWorker:
            raise PolycarveError(
                "One part of the table ended several workers in turn. Give the workers more "
                "memory or fewer threads, and see their logs."
            ) from None
        except distributed.client.FutureCancelledError as error:
            raise PolycarveError(
                f"The scheduler at {address} dropped the work ({error.reason}). "
                "Check that it is running, and try again."
            ) from None


class OnScheduler(OnDask):
    """Parts that the workers of the scheduler at an address read."""

    def __init__(self, pieces: Sequence[Any], read: Read, address: str) -> None:
        super().__init__([opaque(piece) for piece in pieces], read)
        self._address = address

    def _run(self, job: Job, say: Say) -> Any:
        with connect(self._address):
            return super()._run(job, say)


def file_parts(
    pieces: Sequence[TablePart[Any]],
    scheduler: str | None,
    n_jobs: int | None = None,
    read: Read = TablePart.read,
) -> Parts:
    """Return a file's parts, to be read here or by the workers of a scheduler."""
    if scheduler is None:
        return OnThreads(pieces, read, n_jobs)
    return OnScheduler(pieces, read, scheduler)


def in_order_on(client: Any, work: Callable[[Any], T], pieces: Iterable[Any]) -> Iterator[T]:
    """Map on a cluster, with a bounded number of results waiting."""
    shared = client.compute(opaque(work))
    futures = (client.submit(_call, shared, piece, pure=False) for piece in pieces)
    return results_of(futures, _MOST_WAITING)
