"""One realisation, beside the best public pipeline: the same inputs, cores and run.

    BIASTUI_BASELINE=baseline.py python -m tests.benchmarks.realisation [PARTICLES_PER_SIDE]

The baseline paints with Pylians and transforms with FFTW. Exits with 1 if the spectra disagree.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import biastui
from engine.cosmology.background import flow_rate
from engine.data import Modes
from engine.field import fft
from engine.field.modes import deconvolution, velocity_divergence
from engine.field.sphere import sphere_of
from engine.study.store import Store
from tests.benchmarks.timing import agree, compare
from tests.support.gadget_files import write_binary

OURS = "tracer:0 tracer:1 tracer:2 delta k2_delta delta2 s2 gamma3 linear linear2 linear_s2"


def load_baseline():
    path = os.environ.get("BIASTUI_BASELINE") or sys.exit("set BIASTUI_BASELINE to baseline.py")
    spec = importlib.util.spec_from_file_location("baseline", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def disagreement(measurement, theirs, bins):
    """The largest difference in any spectrum, over sqrt(P_ii P_jj)."""
    signs = np.array([-1 if name == "k2_delta" else 1 for name in OURS.split()])
    worst = 0
    for cutoff, expected in theirs.items():
        ours = measurement.spectra[cutoff].among(OURS.split()).binned(cutoff / bins[cutoff]).power
        expected = expected[expected[:, 0, 0] > 0] * np.outer(signs, signs)
        scale = np.sqrt(np.einsum("bii,bjj->bij", expected, expected))
        worst = max(worst, abs((ours - expected) / scale).max())
    return worst


def measure(baseline, matter, tracers, linear):
    return biastui.measure(
        matter,
        tracers={str(index): sample for index, sample in enumerate(tracers)},
        initial=biastui.Mesh(linear, "none"),
        box=baseline.BOX,
        cutoffs=list(baseline.CUTOFFS),
        mesh=baseline.MESH,
        assignment="cic",
        scheme_field=False,
    )


def from_meshes(baseline, meshes, linear):
    """The API takes no meshes of momentum, so those go to the engine's FFT directly."""
    density, momenta, tracers = meshes[0], meshes[1:4], meshes[4:]
    radius = max(baseline.CUTOFFS) / baseline.K_F
    sphere = sphere_of(radius)

    def fill(planes, buffer):
        buffer[:, 0] = density[planes]
        inverse = 1 / np.maximum(buffer[:, 0], np.float32(1e-30))
        for axis, momentum in enumerate(momenta, 1):
            np.multiply(momentum[planes], inverse, out=buffer[:, axis])

    cube = fft.forward(fill, 4, baseline.MESH, sphere.reach)
    values = sphere.gather(cube, deconvolution(baseline.MESH, 2))
    theta = velocity_divergence(values[1:], sphere, baseline.BOX, 1)
    matter = Modes(radius, values[0] / cube[0, 0, 0, 0].real, theta)
    return measure(
        baseline, matter, [biastui.Mesh(each, "cic", "density") for each in tracers], linear
    )


def write_study(folder, baseline, positions, velocities, halos, linear):
    """Eight Gadget files, and .npy files of the rest."""
    count = len(positions)
    header = {"box": baseline.BOX, "totals": [0, count, 0, 0, 0, 0], "files": 8, "omega_m": 0.3089}
    mass = 27.7537 * 0.3089 * baseline.BOX**3 / count
    for part, (x, v) in enumerate(
        zip(np.split(positions, 8), np.split(velocities, 8), strict=True)
    ):
        write_binary(folder / f"snap.{part}", {1: x}, {1: v}, masses={1: mass}, **header)
    for name, values in (*enumerate(halos), ("linear", linear)):
        np.save(folder / f"{name}.npy", values)
    (folder / "study.toml").write_text(
        f'cutoffs = {list(baseline.CUTOFFS)}\nmesh = {baseline.MESH}\nassignment = "cic"\n'
        "scheme_field = false\n[suite]\n"
        'matter = "snap"\ninitial = { path = "linear.npy", window = "none" }\n'
        'tracers = { 0 = "0.npy", 1 = "1.npy", 2 = "2.npy" }\n'
    )


def read_study(folder, count, rate):
    """The baseline's inputs, read straight into their final arrays."""
    positions, velocities = both = np.empty((2, 8, count // 8, 3), "f4")
    for part in range(8):
        with (folder / f"snap.{part}").open("rb", 0) as file:
            for skipped, values in zip((268, 8), both, strict=True):
                file.seek(skipped, 1)
                file.readinto(values[part].data.cast("B"))
    velocities /= rate
    halos = [np.load(folder / f"{name}.npy") for name in range(3)]
    return (
        positions.reshape(-1, 3),
        velocities.reshape(-1, 3),
        halos,
        np.load(folder / "linear.npy"),
    )


def main(side=512):
    baseline = load_baseline()
    inputs = positions, flows, halos, linear = baseline.make_inputs(side)
    rate = np.float32(flow_rate(1, biastui.Cosmology()))
    matter, transforms = biastui.Particles(positions, flows * rate), baseline.Transforms()

    def theirs(positions, flows, halos, linear):
        return baseline.spectra(transforms, baseline.paint(positions, flows, halos), linear)

    def race(title, ours, peer, result=lambda measurement: measurement):
        expected, found = compare(title, ours, baseline=peer)
        agree("largest difference", disagreement(result(found), expected, baseline.CUTOFFS), 1e-4)

    race(
        f"{side}^3 particles in memory",
        lambda: measure(baseline, matter, halos, linear),
        lambda: theirs(*inputs),
    )
    meshes = baseline.paint(positions, flows, halos)
    race(
        "ready meshes",
        lambda: from_meshes(baseline, meshes, linear),
        lambda: baseline.spectra(transforms, meshes, linear),
    )
    with tempfile.TemporaryDirectory() as name:
        write_study(folder := Path(name), baseline, positions, matter.velocities, halos, linear)
        store = Store(folder / "study-results")

        def command():
            store.path_of("0").unlink(missing_ok=True)
            words = [sys.executable, "-m", "biastui", "measure", folder]
            subprocess.run(words, check=True, capture_output=True)

        def call():
            store.path_of("0").unlink(missing_ok=True)
            biastui.measure_study(folder)

        for title, ours in (("with our start-up", command), ("once started", call)):
            race(
                f"`measure` on cached files, {title}",
                ours,
                lambda: theirs(*read_study(folder, side**3, rate)),
                lambda _: store.load("0").measurement,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
