"""Start-up beside bare Typer and Textual apps, and how long keys wait while the interface computes.

python -m tests.benchmarks.interface
"""

import os
import pty
import select
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks.timing import compare, timed
from tests.support import FIXTURES

BIASTUI = str(Path(sys.executable).with_name("biastui"))
TYPER = """
import typer
app = typer.Typer()
@app.command()
def one(name: str = "x"): ...
@app.command()
def two(name: str = "x"): ...
app()
"""
TEXTUAL = """
from textual.app import App
from textual.widgets import Footer, Static
class Bare(App):
    def compose(self):
        yield Static("New study")
        yield Footer()
Bare().run()
"""


@contextmanager
def terminal(*command):
    """Yields a function that types keys at a command, then waits for some text."""
    ours, theirs = pty.openpty()
    settings = os.environ | {"TERM": "xterm-256color", "COLUMNS": "160", "LINES": "48"}

    def ask(keys, text):
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 1 << 16)
        os.write(ours, keys)
        shown = b""
        while text not in shown:
            assert select.select([ours], [], [], 60)[0], f"{text} never appeared"
            shown += os.read(ours, 1 << 16)

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=settings) as app:
        try:
            yield ask
        finally:
            app.kill()


def until_shown(text, *command):
    def work():
        with terminal(*command) as ask:
            ask(b"", text)

    return work


def key_delays(ask):
    """The slowest and the median of twenty round trips to the list of keys and back."""
    steps = [(b"?", b"esc closes"), (b"?", b"Start")] * 10
    delays = sorted(time.sleep(0.1) or timed(lambda step=step: ask(*step))[0] for step in steps)
    return f"median {delays[10] * 1e3:.0f} ms, slowest {delays[-1] * 1e3:.0f} ms"


def main():
    bare = until_shown(b"Commands", sys.executable, "-c", TYPER, "--help")
    compare("--help", until_shown(b"Commands", BIASTUI, "--help"), 9, bare_Typer=bare)
    bare = until_shown(b"New study", sys.executable, "-c", TEXTUAL)
    compare("first screen", until_shown(b"New study", BIASTUI), 9, bare_Textual=bare)
    with terminal(
        BIASTUI, "tui", shutil.copytree(FIXTURES / "results-version-1/suite", "s")
    ) as ask:
        print(f"a study's first plot: {timed(lambda: ask(b'', b'Tinker'))[0]:.2f} s")
        print("a key, at rest:", key_delays(ask))
        ask(b"9", b"passed")
        ask(b"\t", b"working")
        print("a key, while `verify` runs:", key_delays(ask))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_STATE_HOME"] = folder
        main()
