"""The job's threads and memory, and its progress.

Compiled kernels and FFTs release the GIL, so plain threads use every core. Work that is spread
from inside spread work shares its parent's threads instead of multiplying them.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import pairwise
from typing import TypeVar

from engine.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, float, int], None]
"""Called with (stage, work done, work in all). Raising from it cancels the job."""

Advance = Callable[[float], None]
"""Called with the fraction of one task that is done."""

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def silent(stage: str, done: float, total: int) -> None:
    """Report no progress."""


def unheard(fraction: float) -> None:
    """An `Advance` that nobody listens to."""


class TaskWatcher(ABC):
    """A `Progress` callback that also wants to hear how far each named task has come."""

    @abstractmethod
    def on_tasks(self, fractions: Mapping[str, float]) -> None:
        """Take note of the fraction that is done of some tasks."""


class Tally:
    """Adds up the progress of tasks that may run side by side.

    `names` are the tasks' names, for a `TaskWatcher`. Any names beyond the number of `tasks` are of
    tasks that were finished earlier.
    """

    def __init__(
        self, progress: Progress, stage: str, tasks: int, names: Sequence[str] = ()
    ) -> None:
        self._progress, self._stage, self._names = progress, stage, names
        self._done = [0.0] * tasks
        self._watcher = progress if names and isinstance(progress, TaskWatcher) else None
        if self._watcher:
            self._watcher.on_tasks(dict.fromkeys(names, 1.0) | dict.fromkeys(names[:tasks], 0.0))
        if tasks:
            progress(stage, 0, tasks)

    def advance(self, task: int, fraction: float) -> None:
        """Record how much of one task is done."""
        self._done[task] = fraction
        if self._watcher:
            self._watcher.on_tasks({self._names[task]: fraction})
        self.repeat()

    def repeat(self) -> None:
        """Report the progress, which gives the callback a chance to cancel."""
        self._progress(self._stage, sum(self._done), len(self._done))

    def aside(self, stage: str, fraction: float) -> None:
        """Report on something else, which the tasks are held up by."""
        self._progress(stage, fraction, 1)


def thread_count() -> int:
    """Threads that the caller may use: by default, the cores given to this job."""
    if chosen := _threads.get():
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """Run the block on `count` threads; None keeps the current number."""
    if count is not None and not 1 <= count <= 4096:
        raise InputError(f"threads must be between 1 and 4096, not {count}")
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def stream(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    at_once: int | None = None,
    on_failure: Callable[[], None] = lambda: None,
) -> Iterator[Result]:
    """Yield `function` of each item in order, working on up to `at_once` items together.

    `on_failure` can tell long tasks to stop, once one has failed or the job is interrupted.
    """
    tasks = list(items)
    threads = thread_count()
    workers = min(threads, len(tasks), at_once or threads)
    if workers <= 1:
        yield from map(function, tasks)
        return

    def attempt(task: Item) -> Result:
        _threads.set(threads // workers)
        try:
            return function(task)
        except BaseException:
            on_failure()
            raise

    context = copy_context()  # so that each task is part of the caller's job
    with ThreadPoolExecutor(workers) as pool:
        try:
            yield from pool.map(lambda task: context.copy().run(attempt, task), tasks)
        except BaseException:
            on_failure()
            raise


def spread(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, computed on all threads."""
    return list(stream(function, items))


def shares(count: int, parts: int | None = None) -> list[slice]:
    """Split range(count) into near-equal, non-empty slices: by default, one per thread."""
    parts = max(1, min(parts or thread_count(), count))
    return [slice(*ends) for ends in pairwise(count * i // parts for i in range(parts + 1))]


def require_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than the machine has."""
    import psutil

    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{job} needs about {needed / 1e9:.3g} GB and this machine has {total / 1e9:.3g} GB; "
            f"{remedy}"
        )
