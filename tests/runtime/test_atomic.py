"""File systems with no locks, and writers that are killed."""

import errno
import fcntl
import os
import subprocess
import sys

import pytest

from engine.runtime.atomic import write_text
from engine.study.store import Store

WRITER = """
import sys, pathlib, engine.runtime.atomic
with engine.runtime.atomic.replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_no_lock_outlives_its_run(tmp_path, monkeypatch, code):
    def missing(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", missing)
    (tmp_path / ".lock").write_text("1\nanother-host\n")  # as a killed release left it
    with Store(tmp_path).exclusive(), Store(tmp_path).exclusive():
        write_text(tmp_path / "file", "written")
    assert (tmp_path / "file").read_text() == "written"


def test_the_next_writer_clears_a_killed_ones_draft_and_not_a_living_ones(tmp_path):
    arguments = [sys.executable, "-c", WRITER, tmp_path / "grid.npy"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        (draft,) = tmp_path.glob("*partial*")
        os.utime(draft, (0, 0))
        write_text(tmp_path / "other.txt", "")
        assert draft.exists()
        writer.kill()
    write_text(tmp_path / "other.txt", "")
    assert not draft.exists()
