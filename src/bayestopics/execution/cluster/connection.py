"""A client of a Dask cluster, with its workers checked, and tasks that any of them may run."""

import asyncio
import secrets
import time
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, NamedTuple, Self

from bayestopics.errors import InputError
from bayestopics.execution.cluster.worker import USABLE_SHARE, pack, platform, run_task

_PATIENCE = 120  # Seconds to wait for a first worker, or for one to replace the last.
_GLANCE = 0.2  # Seconds between looks at anything else, while waiting for tasks.


class Worker(NamedTuple):
    """A worker that is fit for work."""

    address: str
    threads: int
    memory: float  # The bytes that it may use.


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError('a cluster needs Dask: pip install "bayestopics[dask]"') from None
    return distributed


def connect(address: str) -> Any:
    """Return a client of the scheduler at an address."""
    distributed = _distributed()
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("a scheduler's address looks like tcp://127.0.0.1:8786")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None


class Cluster:
    """One job's use of a client. When it ends, however it ends, the workers keep nothing of it."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, _distributed().Client) or client.asynchronous:
            raise InputError(f"client must be a blocking dask.distributed.Client; got {client!r}")
        if client.status != "running":
            raise InputError("the Dask client is closed")
        self._client = client
        self._prefix = f"bayestopics-{secrets.token_hex(8)}"
        self._n_tasks = 0
        self._checked: set[str] = set()

    def __enter__(self) -> Self:
        self.workers()
        return self

    def __exit__(self, *error: object) -> None:
        # A traceback may hold on to futures, so it is not enough to let them go.
        ours = [key for key in list(self._client.futures) if str(key).startswith(self._prefix)]
        if ours and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel([_distributed().Future(key, self._client) for key in ours])

    def workers(self) -> list[Worker]:
        """Return the workers, once there is one and all have been checked."""
        while True:
            self._await_worker()
            found = self._client.scheduler_info(n_workers=-1)["workers"]
            if new := sorted(set(found) - self._checked):
                self._ask(new)
            workers = [
                Worker(address, about["nthreads"], (about["memory_limit"] or 1e30) * USABLE_SHARE)
                for address, about in sorted(found.items())
                if address in self._checked
            ]
            if workers:
                return workers

    def addresses(self) -> set[str]:
        """Return the addresses of the workers that are there now."""
        if self._client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler was lost")
        return set(self._client.nthreads())

    def _await_worker(self) -> None:
        if self.addresses():
            return
        warnings.warn(f"the cluster has no worker: waiting {_PATIENCE} s for one", stacklevel=2)
        try:
            self._client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise ConnectionError("the cluster has no worker: start some") from None

    def _ask(self, addresses: list[str]) -> None:
        answers = self._client.run(platform, workers=addresses, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, dict):
                self._check(address, answer)
            elif address in self.addresses():  # Or else it has just died.
                raise InputError(
                    f"the worker at {address} cannot run bayestopics ({answer!r}): "
                    f"install version {platform()['bayestopics']} there"
                )

    def _check(self, address: str, theirs: dict[str, str]) -> None:
        if address in self._checked:
            return
        ours = platform()
        unlike = {name: theirs.get(name) for name in ours if theirs.get(name) != ours[name]}
        told = "; ".join(f"{name} {value}, not {ours[name]}" for name, value in unlike.items())
        if "bayestopics" in unlike:
            raise InputError(f"the worker at {address} has {told}: install the same version there")
        if unlike:
            warnings.warn(
                f"the worker at {address} has {told}, so the result is valid but may not have "
                "the same bits as a local one",
                stacklevel=2,
            )
        self._checked.add(address)

    def new_name(self) -> str:
        """Return a name that nothing else on the cluster has."""
        self._n_tasks += 1
        return f"{self._prefix}-{self._n_tasks}"

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Start a task, with the options of `Client.submit`, and return its future."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, key=self.new_name(), **options)

    def glance(self, futures: Collection[Any]) -> None:
        """Wait until any of the futures is done, but only for a moment."""
        deadline = time.monotonic() + _GLANCE
        while not any(future.done() for future in futures):
            if time.monotonic() > deadline:
                self._await_worker()
                return
            time.sleep(_GLANCE / 40)

    def gather(self, futures: Sequence[Any], meanwhile: Callable[[], None]) -> list[Any]:
        """Return the results of tasks. Until they come, call `meanwhile`, which may give up."""
        coroutine = self._client.gather(list(futures), asynchronous=True)
        fetching = asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)
        try:
            while not wait([fetching], _GLANCE).done:
                meanwhile()
            return list(fetching.result())
        finally:
            fetching.cancel()

    def share(self, value: Any) -> Any:
        """Send a value once, for the tasks that `start` runs with it."""
        return self.submit(bytes, pack(value))

    def start(self, function: Callable[..., Any], shared: Any, *arguments: Any) -> Any:
        """Run `function(shared, *arguments)` on any worker, and again if that worker is lost."""
        return self.submit(run_task, pack((function, arguments)), shared)

    def result(self, future: Any) -> Any:
        """Wait for what `start` began."""
        [(address, theirs, result)] = self.gather([future], self._await_worker)
        self._check(address, theirs)
        return result

    def map(self, function: Callable[..., Any], shared: Any, items: Iterable[Any]) -> Iterator[Any]:
        """Yield `function(shared, item)` in order, with few results waiting at a time."""
        sent, waiting = self.share(shared), deque[Any]()
        most = 2 * sum(worker.threads for worker in self.workers()) + 2
        for item in items:
            waiting.append(self.start(function, sent, item))
            if len(waiting) == most:
                yield self.result(waiting.popleft())
        while waiting:
            yield self.result(waiting.popleft())
