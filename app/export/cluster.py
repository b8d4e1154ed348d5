"""Spreading independent frames, tiles or rows over Dask workers. They compute; this process alone writes."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Generic, Protocol, Self, TypeVar

from simloupe.export.job import Cancelled
from simloupe.kernels import driver
from simloupe.scenes.errors import InputError

try:
    import distributed
except ImportError:
    raise InputError('--cluster needs Dask. Install Simloupe with its extra: pip install ".[cluster]".') from None

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60
_FRAMES_FOR_A_WORKER = 2
_NO_WORKERS = "The cluster has no workers. Start some, then go on with --resume."
_LOOPBACK = "127.0.0.1"
Made_co = TypeVar("Made_co", covariant=True)


class Maker(Protocol[Made_co]):
    """Makes a job's frames or tiles, by their numbers."""

    def make(self, index: int, /) -> Made_co | None: ...


_maker: tuple[Any, Maker[Any]] | None = None  # a worker's, with its job


@cache
def _device_thread() -> ThreadPoolExecutor:
    """Taichi must be used from the thread that started it, and a Dask worker has many."""
    return ThreadPoolExecutor(1)


def _make(job: Any, maker_for: Callable[[Any], Maker[Any]], method: str, *arguments: Any) -> Any:
    global _maker
    if _maker is None or _maker[0] != job:
        _maker = (job, maker_for(job))
    return getattr(_maker[1], method)(*arguments)


def _make_on_worker(*arguments: Any) -> Any:
    return _device_thread().submit(_make, *arguments).result()


def _local_cluster(backend: str) -> Any:
    """One worker for each card, or one for the CPU, whose kernels use every core."""
    count = len(driver.cards_for(backend))
    cards = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")[:count]
    quiet = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    options = quiet | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
    workers = {
        str(number): {"cls": distributed.Nanny, "options": options | {"env": env}}
        for number, env in enumerate([{"CUDA_VISIBLE_DEVICES": card} for card in cards] or [{}])
    }
    scheduler = {"cls": distributed.Scheduler, "options": quiet | {"port": 0}}
    return distributed.SpecCluster(workers, scheduler, silence_logs=logging.ERROR)


class Cluster(Generic[Made_co]):
    """The Dask workers of one job.

    As a context, it holds a connection to a Dask scheduler, which it starts for `local`.
    """

    def __init__(self, job: Any, maker_for: Callable[[Any], Maker[Made_co]]) -> None:
        """The job has a `cluster` and a `backend`."""
        self._job, self._maker_for = job, maker_for
        self._shares: dict[str, Any] = {}  # the latest that each worker was asked for

    def __enter__(self) -> Self:
        address = self._job.cluster
        self._local = _local_cluster(self._job.backend) if address == "local" else None
        try:
            self._client = distributed.Client(self._local or address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Give its address as tcp://HOST:PORT, or use --cluster local."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        if self._local:
            self._local.close()

    def made(self, indices: Iterable[int], cancelled: Cancelled) -> Iterator[Made_co]:
        """In order, with few enough under way that memory stays flat. Dask makes a lost worker's frames again."""
        under_way: deque[Any] = deque()
        upcoming = deque(indices)
        while upcoming or under_way:
            while upcoming and len(under_way) < _FRAMES_FOR_A_WORKER * max(len(self._client.nthreads()), 1):
                under_way.append(self._submit(upcoming.popleft()))
            if (made := self._result(under_way.popleft(), cancelled)) is None:
                return
            yield made

    def _submit(self, index: int) -> Any:
        """For a `RowMaker`, each worker that is there at the start has a part, and any one puts a frame together."""
        submit = partial(self._client.submit, _make_on_worker, self._job, self._maker_for, pure=False)
        if not hasattr(self._maker_for, "share"):
            return submit("make", index)
        self._shares = self._shares or dict.fromkeys(self._workers()[: self._job.scene.parameters.dimensions[0]])
        for part, (worker, earlier) in enumerate(self._shares.items()):
            given = index, part, len(self._shares), earlier
            self._shares[worker] = submit("share", *given, workers=[worker], allow_other_workers=True)
        return submit("join", index, list(self._shares.values()))

    def _workers(self) -> list[str]:
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_WITHOUT_WORKERS)
        except TimeoutError:
            raise InputError(_NO_WORKERS) from None
        return list(self._client.nthreads())

    def _result(self, future: Any, cancelled: Cancelled) -> Made_co | None:
        seconds_alone = 0
        while not cancelled():
            try:
                made: Made_co | None = future.result(timeout=1)
                return made
            except TimeoutError:
                seconds_alone = 0 if self._client.nthreads() else seconds_alone + 1
                if seconds_alone > _SECONDS_WITHOUT_WORKERS:
                    raise InputError(_NO_WORKERS) from None
            except (distributed.KilledWorker, distributed.client.FutureCancelledError, ImportError) as error:
                raise InputError(
                    f"The cluster could not make a frame ({error}). "
                    "Check that it is up and that its workers have this version of Simloupe, then go on with --resume."
                ) from None
        return None
