"""What a running job is doing, in a file that any other process of the user can watch.

Journals live in the user's state directory, not among the results, so that a run that is refused
leaves nothing beside the study, and runs that overlap each have their own.
"""

import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Literal

from engine.runtime.parallel import Progress, TaskWatcher
from engine.study.state import folder_of, remember, replace_json

_BEAT = 0.5  # seconds between writes
_SILENCE = 60.0  # seconds without one after which a job on another host is taken to have died

State = Literal["running", "done", "cancelled", "failed", "lost"]


@dataclass(frozen=True)
class Stage:
    """A stage's progress: `first` was done at the time `started`, and `done` at `updated`."""

    done: float
    total: int
    first: float
    started: float
    updated: float

    @property
    def seconds_left(self) -> float | None:
        """The time that the rest will take at the pace so far, or None if there is no pace yet."""
        made = self.done - self.first
        return (self.updated - self.started) * (self.total - self.done) / made if made > 0 else None


@dataclass(frozen=True)
class Entry:
    """A job's state. `tasks` holds the fraction done of each realisation; `memory` is in bytes."""

    command: str
    directory: str
    host: str
    pid: int
    started: float
    updated: float
    state: State = "running"
    message: str = ""
    stages: dict[str, Stage] = field(default_factory=dict)
    tasks: dict[str, float] = field(default_factory=dict)
    memory: int = 0
    peak_memory: int = 0


class Journal(TaskWatcher):
    """A progress callback that also keeps the journal, and cancels the job when asked to."""

    def __init__(self, study: Path, command: str, progress: Progress) -> None:
        now, host = time.time(), socket.gethostname()
        self.entry = Entry(command, str(Path.cwd()), host, os.getpid(), now, now)
        self._path = folder_of(study) / f"{host}-{os.getpid()}.json"
        self._progress, self._lock, self._cancelled = progress, Lock(), False

    def __call__(self, stage: str, done: float, total: int) -> None:
        """Record a stage's progress."""
        if self._cancelled:
            raise KeyboardInterrupt
        now = time.time()
        with self._lock:
            earlier = self.entry.stages.get(stage)
            # A stage that goes back by more than one task has started again.
            if earlier is None or earlier.total != total or done < earlier.done - 1:
                earlier = Stage(done, total, done, now, now)
            self.entry.stages[stage] = replace(earlier, done=done, updated=now)
        self._progress(stage, done, total)

    def on_tasks(self, fractions: Mapping[str, float]) -> None:
        """Record how much of some realisations is done."""
        with self._lock:
            self.entry.tasks.update(fractions)

    def write(self, state: State = "running", message: str = "") -> None:
        """Publish the state, and look for a request to stop."""
        import psutil

        memory = psutil.Process().memory_info().rss
        with self._lock:
            peak = max(memory, self.entry.peak_memory)
            self.entry = replace(self.entry, updated=time.time(), memory=memory, peak_memory=peak)
            stated = asdict(replace(self.entry, state=state, message=message))
        replace_json(self._path, stated)
        with suppress(OSError):
            self._cancelled = self._path.with_suffix(".stop").exists()


@contextmanager
def journalled(study: Path, command: str, progress: Progress) -> Iterator[Journal]:
    """Keep a journal of the block, in place of those of jobs that have ended."""
    for path, entry in _entries(study).items():
        if entry.state != "running":
            with suppress(OSError):
                path.with_suffix(".stop").unlink(missing_ok=True)
                path.unlink()
    journal, ended = Journal(study, command, progress), Event()

    def beat() -> None:
        while not ended.wait(_BEAT):
            journal.write()

    journal.write()
    (heart := Thread(target=beat, daemon=True)).start()
    outcome: tuple[State, str] = "done", ""
    try:
        yield journal
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        outcome = ("cancelled", "") if interrupted else ("failed", str(error) or repr(error))
        raise
    finally:
        ended.set()
        heart.join()
        journal.write(*outcome)
        remember(study)


def _is_alive(entry: Entry) -> bool:
    """Whether a job's process still runs. One that began after the job has only reused its id."""
    if entry.host != socket.gethostname():
        return time.time() - entry.updated < _SILENCE
    import psutil

    try:
        process = psutil.Process(entry.pid)
        return (
            process.status() != psutil.STATUS_ZOMBIE and process.create_time() < entry.started + 2
        )
    except psutil.Error:
        return False


def _entries(study: Path) -> dict[Path, Entry]:
    """A study's readable journals. A job that died without a word is marked as lost."""
    found = {}
    for path in folder_of(study).glob("[!.]*.json"):
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
            stated = json.loads(path.read_bytes())
            stages = {name: Stage(**stage) for name, stage in stated["stages"].items()}
            entry = Entry(**stated | {"stages": stages})
            dead = entry.state == "running" and not _is_alive(entry)
            found[path] = replace(entry, state="lost") if dead else entry
    return found


def latest_entry(study: Path) -> Entry | None:
    """The job that is running on a study, or else the last one that was."""
    entries = _entries(study).values()
    return max(entries, key=lambda each: (each.state == "running", each.started), default=None)


def request_stop(study: Path) -> None:
    """Ask a study's running jobs, on any host, to stop. What they have finished is kept."""
    for path, entry in _entries(study).items():
        if entry.state == "running":
            path.with_suffix(".stop").touch()
