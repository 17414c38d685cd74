"""Calibrating the model on one small box at high redshift, and testing it on another."""

from pathlib import Path

import numpy as np

from engine.cosmology.linear import linear_power
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.excursion_set.cubes import sums_in_cubes
from engine.formats.catalogues.catalogue import write_halos
from engine.runtime.atomic import replacing, write_text
from engine.runtime.parallel import Progress, Tally, spread
from engine.simulation.box import Recipe, simulate_box
from engine.study.writing import toml_table
from engine.workflows.simulated_directory import claimed

RECIPE = Recipe(
    6.3, 256, 8, 10.0, Cosmology(omega_m=0.27, omega_b=0.044, h=0.7, sigma8=0.8, n_s=0.96)
)
CELLS, _LEAST_MEMBERS = 14, 20
_STUDIES = ("calibrate.toml", "study.toml")


def _study_text(index: int) -> str:
    lightest = float(f"{(_LEAST_MEMBERS - 0.5) * RECIPE.particle_mass:.3g}")
    bins = (
        'calibration = "calibrate-results"'
        if index
        else f"mass_edges = [{lightest:g}, inf]  # Msun/h"
    )
    return f"""kind = "halos"
cells = [{CELLS // 2}, {CELLS}]  # along each side of the box
{bins}

{toml_table("cosmology", RECIPE.cosmology.parameters)}

[halos]
matter = {{ path = "boxes/{index}/density.npy", window = "ngp", centred = true }}
catalogue = "boxes/{index}/halos.txt"
"""


def write_demo(directory: Path, seed: int, progress: Progress) -> list[Path]:
    """Simulate two boxes. One study calibrates on the first, and another scores the second."""
    if seed < 0:
        raise InputError("the seed must not be negative")
    power, mesh = linear_power(RECIPE.cosmology), 4 * CELLS

    def simulate(task: int) -> None:
        index = pending[task]
        box = simulate_box(
            RECIPE, power, seed, index, advance=lambda done: tally.advance(task, done)
        )
        with replacing(directory / f"boxes/{index}/density.npy") as draft:
            np.save(
                draft, sums_in_cubes(box.matter.positions, RECIPE.box, mesh).reshape((mesh,) * 3)
            )
        write_halos(directory / f"boxes/{index}/halos.txt", box.halos, RECIPE.box, RECIPE.redshift)
        write_text(directory / _STUDIES[index], _study_text(index))

    with claimed(directory, RECIPE.description | {"seed": seed}, "boxes"):
        pending = [index for index, name in enumerate(_STUDIES) if not (directory / name).exists()]
        tally = Tally(progress, "Simulating", len(pending))
        spread(simulate, range(len(pending)))
    return [directory / name for name in _STUDIES]
