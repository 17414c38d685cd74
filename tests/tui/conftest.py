import json
import shutil
from pathlib import Path

import pytest

import biastui
from biastui.tui.helper import Helper, Helpers
from tests.support import FIXTURES
from tests.support.terminal import use


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    """A directory that holds a stored result of each kind, without its inputs."""
    return shutil.copytree(FIXTURES / "results-version-1", tmp_path_factory.mktemp("tui") / "desk")


@pytest.fixture(scope="session")
def fitted(simulated, tmp_path_factory):
    """A suite with its inputs and its result, and that result."""
    ignored = shutil.ignore_patterns("snapshot*", "ics.hdf5")
    study = shutil.copytree(simulated, tmp_path_factory.mktemp("tui") / "fitted", ignore=ignored)
    return study, biastui.fit_study(study)


@pytest.fixture(scope="session")
def helpers():
    """Shared by all tests, because each takes a second to start."""
    started = Helpers(Helper(), Helper(), Helper())
    yield started
    for helper in started:
        helper.close()


@pytest.fixture
def opening(desk, helpers, monkeypatch, tmp_path):
    """A decorator that runs its steps at once, in the interface opened on a path."""
    monkeypatch.chdir(desk)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    return lambda path, **keys: lambda steps: use(helpers, path and Path(path), steps, **keys)


@pytest.fixture
def stored():
    return lambda study: json.loads(Path(study, "study-results/result.json").read_text())
