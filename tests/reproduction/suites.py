"""The suites that `make reproduce` simulates, once, and how it prints its tables."""

import subprocess
import sys
import tomllib
from pathlib import Path

from tests.support import FIXTURES

HOME = Path("reproduction")
SEED = 2020
PAPER = tomllib.loads((FIXTURES / "werner_porciani_2020.toml").read_text())


def simulated(*, box, particles, realisations, halos="fof", force_mesh=2, densities=()):
    """The directory of a suite, once any boxes that it lacks have been simulated."""
    directory = HOME / f"{box}-{particles}-{halos}-{force_mesh}"
    options = {"box": box, "particles": particles, "realisations": realisations, "halos": halos}
    words = [f"--{name}={value}" for name, value in options.items()]
    words += [f"--force-mesh={force_mesh}"]
    words += [f"--out={directory}", f"--seed={SEED}", *(f"--number-density={n}" for n in densities)]
    subprocess.run([sys.executable, "-m", "biastui", "simulate", *words], check=True, stdout=2)
    return directory


def paper_suite():
    """Boxes of the paper's particle mass, with virial halos as Rockstar's are, and finer forces."""
    options = {"halos": "virial", "force_mesh": 3, "densities": PAPER["number_densities"]}
    return simulated(box=600, particles=256, realisations=40, **options)


def print_table(title, headings, rows):
    """As Markdown, which is how the manual quotes it."""
    print(f"\n{title}\n")
    for cells in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, cells)), "|")
