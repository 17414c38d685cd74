"""Independent tasks: on this process's threads by default, or on the workers of a Dask cluster.

A worker runs as many tasks at once as it has threads, each on one. Tasks read and write large files
themselves, by absolute paths, and one whose worker dies is run again on another.
"""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from engine.errors import InputError
from engine.runtime.parallel import Advance, Tally, stream, unheard, use_threads

if TYPE_CHECKING:
    from distributed import Client, SpecCluster

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL = 0.05  # seconds
_ROLL_CALL = 2.0  # seconds between looks for workers
_PRIVATE = "127.0.0.1:0"  # for Dask's web pages, which ask for no password


class _Cluster:
    """A study's [cluster] table. It connects, or submits jobs, only when there is a task."""

    def __init__(self, table: Mapping[str, Any], shared: Path, cleanup: ExitStack) -> None:
        self.table, self._shared, self._cleanup = table, shared, cleanup

    @cached_property
    def client(self) -> "Client":
        from distributed import Client

        address = self.table.get("scheduler")
        try:
            target = address or self._cleanup.enter_context(self._jobs())
            return self._cleanup.enter_context(Client(target, timeout=10, set_as_default=False))
        except (OSError, ValueError, RuntimeError) as error:
            what = (
                f"reach a Dask scheduler at {address}" if address else "submit the [cluster] jobs"
            )
            raise InputError(f"cannot {what}: {' '.join(str(error).split())[:400]}") from None

    def _jobs(self) -> "SpecCluster":
        """Submit the batch jobs. Others share the network, so this run makes its own TLS keys."""
        import dask
        import dask_jobqueue

        keys = dict(self.table)
        name = keys.pop("kind")
        kind = {"slurm": dask_jobqueue.SLURMCluster, "pbs": dask_jobqueue.PBSCluster}[name]
        configured = dask.config.get(f"jobqueue.{name}.worker-extra-args", None) or []
        self._shared.mkdir(parents=True, exist_ok=True)
        private = self._cleanup.enter_context(TemporaryDirectory(prefix=".", dir=self._shared))
        return kind(
            n_workers=keys.pop("jobs"),
            job_extra_directives=keys.pop("directives"),
            job_script_prologue=keys.pop("prologue"),
            processes=1,
            job_name="biastui",
            log_directory=str(self._shared / "logs"),
            security=True,
            shared_temp_directory=private,
            scheduler_options={"dashboard": False, "dashboard_address": _PRIVATE},
            worker_extra_args=[*configured, "--no-dashboard", "--dashboard-address", _PRIVATE],
            **keys,
        )


_cluster: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def use_cluster(table: Mapping[str, object] | str | None, shared: Path) -> Iterator[None]:
    """Send the block's tasks to any cluster, given by its table or its scheduler's address.

    Batch jobs keep their logs in the `shared` folder.
    """
    table = {"scheduler": table} if isinstance(table, str) else table
    if table and not (find_spec("distributed") and find_spec("dask_jobqueue")):
        raise InputError("a cluster needs Dask: in the checkout, pip install '.[cluster]'")
    with ExitStack() as cleanup:
        token = _cluster.set(_Cluster(table, shared.absolute(), cleanup) if table else None)
        cleanup.callback(_cluster.reset, token)
        yield


def cluster_slots() -> int:
    """How many tasks the cluster can run at once; zero without one."""
    if (cluster := _cluster.get()) is None:
        return 0
    if cluster.table.get("scheduler"):
        return max(1, sum(cluster.client.nthreads().values()))
    return cluster.table["jobs"] * cluster.table["cores"]


def farm(
    work: Callable[[Item, Advance], Result],
    items: Sequence[Item],
    finish: Callable[[int, Result], object],
    tally: Tally,
    at_once: int,
    *,
    here: bool = False,
) -> None:
    """Do `work(item, advance)` for each item, and hand its place and result to `finish` here.

    Without a cluster, or if told to stay `here`, up to `at_once` run side by side.
    """

    def locally(task: int) -> None:
        finish(task, work(items[task], partial(tally.advance, task)))
        tally.advance(task, 1)

    if here or not items or (cluster := _cluster.get()) is None:
        list(stream(locally, range(len(items)), at_once))
        return
    for task, result in _remotely(cluster.client, work, items, tally):
        finish(task, result)
        tally.advance(task, 1)


def _on_a_worker(item: Item, work: Callable[[Item, Advance], Result], release: str) -> Result:
    if (own := version("biastui")) != release:
        raise InputError(f"a worker has biastui {own}, and this is {release}; install the same")
    with use_threads(1):
        return work(item, unheard)


def _await_workers(client: "Client", tally: Tally) -> None:
    """Return once the scheduler has a worker, and say so if that means waiting."""
    if client.nthreads():
        return
    logging.getLogger("biastui").warning(
        "Waiting for workers: the Dask scheduler at %s has none. Ctrl-C stops, and loses nothing.",
        client.scheduler.address,
    )
    while not client.nthreads():
        tally.aside("Waiting for workers", 0)
        time.sleep(10 * _POLL)
    tally.aside("Waiting for workers", 1)


def _remotely(
    client: "Client", work: Callable[[Item, Advance], Result], items: Sequence[Item], tally: Tally
) -> Iterator[tuple[int, Result]]:
    """Each item's place and result, in the order in which the workers finish them."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, as_completed
    from distributed.comm import CommClosedError

    task = partial(_on_a_worker, work=work, release=version("biastui"))
    # Each item goes inside a function, or Dask would search it for tasks of its own.
    futures = client.map(lambda call: call(), [partial(task, each) for each in items], pure=False)
    places = {future.key: place for place, future in enumerate(futures)}
    unfinished = as_completed(futures, loop=client.loop)
    del futures  # so that a worker forgets each result once it has been fetched
    called = time.monotonic()
    try:
        while not unfinished.is_empty():
            if unfinished.has_ready():
                future = next(unfinished)
                yield places[future.key], future.result()
            elif time.monotonic() - called > _ROLL_CALL:
                _await_workers(client, tally)
                called = time.monotonic()
            else:
                tally.repeat()
                time.sleep(_POLL)
    except KilledWorker:
        raise InputError(
            "a task killed several workers in turn; give each more memory or fewer threads"
        ) from None
    except (CancelledError, CommClosedError):
        raise InputError("the Dask scheduler was lost; the same command resumes") from None
