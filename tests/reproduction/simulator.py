"""What the simulator's halo bias depends on, and over what range it follows Tinker et al. 2010."""

import json
from dataclasses import replace

import numpy as np

import biastui
from engine.cosmology.linear import halofit_power
from engine.field.modes import Painting, modes_of
from engine.runtime.atomic import write_text
from engine.simulation.box import LEAST_MEMBERS, Recipe, simulate_box
from engine.simulation.friends import friends_of_friends
from engine.tracers.samples import select_samples
from tests.reproduction.suites import HOME, PAPER, SEED, paper_suite, print_table, simulated

SMALL = Recipe(300.0, 128)  # the paper's particle mass
SMALL_BOXES = 24
GRAVITY = [(10, 2), (40, 2), (10, 3), (10, 4)]  # steps, and force cells in a particle spacing


def small_box(index, steps, cells):
    """For each kind of halo, the paper's samples' P_hm and P_mm at k < 0.1, and least sizes."""
    box, recipe = SMALL.box, replace(SMALL, steps=steps, force_mesh=cells)
    matter = simulate_box(recipe, biastui.linear_power(SMALL.cosmology), SEED, index).matter

    def long_modes(points):
        return modes_of(points, box, 0.1 * box / (2 * np.pi), Painting(32, "tsc", True)).delta

    delta, found = long_modes(matter), {}
    for kind in ("fof", "virial"):
        length = replace(SMALL, halos=kind).linking_length
        halos = biastui.Halos(*friends_of_friends(matter.positions, box, length, LEAST_MEMBERS))
        samples = select_samples(halos, box, number_densities=PAPER["number_densities"]).values()
        found[kind] = [
            [float(np.vdot(delta, long_modes(each.field)).real) for each in samples],
            [float(np.vdot(delta, delta).real)] * len(samples),
            [int(halos.masses[round(each.rank[1] * box**3) - 1]) for each in samples],
        ]
    return found


def stored_small_box(*which):
    path = HOME / "gravity" / "{}-{}-{}.json".format(*which)
    if not path.exists():
        write_text(path, json.dumps(small_box(*which)))
    return json.loads(path.read_text())


def dependence():
    """Every variant has the same initial fields, so sample variance cancels in the changes."""
    rows, usual = [], None
    for steps, cells in GRAVITY:
        boxes = [stored_small_box(index, steps, cells) for index in range(SMALL_BOXES)]
        for kind in ("fof", "virial"):
            cross, matter, sizes = np.array([box[kind] for box in boxes]).swapaxes(0, 1)
            bias = cross / matter.mean(axis=0)
            usual = bias if usual is None else usual
            change = bias.mean(axis=0) / usual.mean(axis=0)
            error = (
                (bias - change * usual).std(axis=0, ddof=1) / usual.mean(axis=0) / len(bias) ** 0.5
            )
            changes = (f"{c - 1:+.1%} ± {e:.1%}" for c, e in zip(change, error, strict=True))
            least = ", ".join(f"{size:.0f}" for size in sizes.mean(axis=0))
            rows += [[kind, steps, cells, *changes, least]]
    headings = [
        "halos",
        "steps",
        "force cells",
        "lightest",
        "middle",
        "heaviest",
        "least particles",
    ]
    print_table("Change in P_hm/P_mm at k < 0.1", headings, rows)


def validity():
    fine, coarse = [1.6e-4, *PAPER["number_densities"], 3e-6], [1e-5, 3e-6, 1e-6]
    suites = [
        (simulated(box=600, particles=256, realisations=16), 256, fine),
        (paper_suite(), 256, fine),
        (simulated(box=600, particles=128, realisations=40), 128, coarse),
        (simulated(box=600, particles=128, realisations=40, halos="virial"), 128, coarse),
    ]
    halos, spectra = [], []
    for suite, particles, densities in suites:
        result = biastui.run_study(suite, number_densities=densities, output="validity-results")
        masses = np.sort(biastui.read(suite / "boxes/0/halos.txt", "halos").masses)[::-1]
        for density, tracer, best in zip(
            densities, result.tracers, result.recommended, strict=True
        ):
            least = masses[round(density * 600**3) - 1] / Recipe(600, particles).particle_mass
            b1r, tinker = best.parameters["b1R"], tracer.tinker_bias
            offset = f"{b1r.value / tinker - 1:+.1%} ± {b1r.error / tinker:.1%}"
            halos += [[suite.name, tracer.name, f"{least:.0f}", f"{tinker:.2f}", offset]]
        spectra += [[suite.name, *against_halofit(result)]]
    print_table("b1R against Tinker", ["suite", "sample", "least particles", "Tinker", ""], halos)
    print_table("P_mm against halofit", ["suite", "k to 0.05", "to 0.1", "to 0.2"], spectra)


def against_halofit(result):
    """Over the same boxes' linear power, so that sample variance cancels."""
    spectra, cosmology = result.spectra[-1], result.cosmology
    k, modes = spectra.k, spectra.modes
    ours = spectra.bare["delta"].value / spectra.linear.value
    ours *= (result.growth.value / result.growth_theory) ** 2
    ratio = ours * biastui.linear_power(cosmology)(k) / halofit_power(cosmology, 0.0)(k)
    for low, high in ((0, 0.05), (0.05, 0.1), (0.1, 0.2)):
        yield f"{np.average(ratio, weights=modes * (k > low) * (k <= high)) - 1:+.1%}"


if __name__ == "__main__":
    validity()
    dependence()
