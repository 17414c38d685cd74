"""Runs as processes of their own, which outlive the interface and the connection."""

import shlex
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from engine.study.journal import Entry, latest_entry
from engine.study.state import folder_of


class Runs:
    """Starts a study's runs, and says what the latest is doing, whoever started it."""

    def __init__(self) -> None:
        self._started: dict[Path, tuple[subprocess.Popen[bytes], Entry]] = {}

    def start(self, study: Path, words: list[str], directory: str = ".") -> None:
        """Run `biastui WORDS` in a session of its own, which a hang-up does not reach."""
        (folder := folder_of(study)).mkdir(parents=True, exist_ok=True)
        with (folder / "log.txt").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "biastui", *words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=directory,
                start_new_session=True,
            )
        now = time.time()
        command = shlex.join(["biastui", *words])
        self._started[study] = process, Entry(command, directory, "", process.pid, now, now)

    def resume(self, study: Path) -> None:
        """Repeat a command that did not finish, with its options; otherwise run the study."""
        last = self.latest(study)
        if last and last.state in ("cancelled", "lost") and Path(last.directory).is_dir():
            self.start(study, shlex.split(last.command)[1:], last.directory)
        else:
            self.start(study, ["run", str(study)])

    def latest(self, study: Path) -> Entry | None:
        """From the journal, or for a process that has not begun one, from what is known of it."""
        process, launch = self._started.get(study, (None, None))
        status = process.poll() if process else None
        entry = latest_entry(study)
        if launch is None or (
            entry and (entry.started >= launch.started or entry.state == "running")
        ):
            return entry
        if status is None:
            return launch
        lines = (folder_of(study) / "log.txt").read_text(errors="replace").splitlines()
        return replace(launch, state="failed", message=" ".join(lines[-1:]))
