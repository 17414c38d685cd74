import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from typer.testing import CliRunner

import biastui
from biastui.cli import app_for
from tests.support import FIXTURES

settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.register_profile("deep", max_examples=500, deadline=None)
settings.load_profile(os.environ.get("BIASTUI_PROPERTIES", "quick"))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(2020)


@pytest.fixture(scope="session")
def planck():
    return biastui.LinearPower(*np.loadtxt(FIXTURES / "pk_planck2015_z0.txt").T)


@pytest.fixture(scope="session")
def data():
    """The directory of real public files."""
    if not os.environ.get("BIASTUI_DATA"):
        pytest.skip("BIASTUI_DATA is not set")
    return Path(os.environ["BIASTUI_DATA"])


class Command:
    def __call__(self, *arguments):
        words = list(map(str, arguments))
        return CliRunner().invoke(app_for(words), words, catch_exceptions=False)

    def json(self, *arguments):
        result = self(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout, parse_constant=pytest.fail)

    def refusal(self, *arguments):
        """The one line with which the command stops."""
        result = self(*arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        (message,) = result.stderr.splitlines()
        return message


@pytest.fixture(scope="session")
def command():
    return Command()


@pytest.fixture(scope="session")
def simulated(tmp_path_factory, private_cache):
    """Eight small boxes with Gadget files, measured from their modes. Never changed by a test."""
    out = tmp_path_factory.mktemp("simulated")
    biastui.simulate_suite(
        out,
        box=300,
        particles=64,
        realisations=8,
        seed=11,
        steps=5,
        cutoffs=[0.1, 0.2],
        number_densities=[1e-5],
        snapshots=True,
    )
    biastui.measure_study(out)
    return out


@pytest.fixture
def suite(simulated, tmp_path):
    """A copy of the simulated suite, without its particles, that a test may change."""
    ignored = shutil.ignore_patterns("snapshot*", "ics.hdf5")
    return Path(shutil.copytree(simulated, tmp_path / "suite", ignore=ignored))
