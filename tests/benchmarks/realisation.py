"""One realisation, beside the best public pipeline: the same inputs, cores and run.

    BIASTUI_BASELINE=baseline.py python tests/benchmarks/realisation.py [PARTICLES_PER_SIDE]

The baseline paints with Pylians and transforms with FFTW. Exits with 1 if the spectra disagree.
"""

import importlib.util
import os
import sys
import time

import numpy as np

import biastui
from engine.cosmology.background import flow_rate

OURS = "tracer:0 tracer:1 tracer:2 delta k2_delta delta2 s2 gamma3 linear linear2 linear_s2"


def load_baseline():
    path = os.environ.get("BIASTUI_BASELINE") or sys.exit("set BIASTUI_BASELINE to baseline.py")
    spec = importlib.util.spec_from_file_location("baseline", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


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


def main(side=512, repeats=5):
    baseline = load_baseline()
    positions, flows, halos, linear = baseline.make_inputs(side)
    matter = biastui.Particles(
        positions, flows * np.float32(flow_rate(1, biastui.Cosmology().omega_m))
    )
    transforms = baseline.Transforms()

    def theirs():
        return baseline.spectra(transforms, baseline.paint(positions, flows, halos), linear)

    def ours():
        with biastui.use_threads(baseline.THREADS):
            return biastui.measure(
                matter,
                tracers={str(index): sample for index, sample in enumerate(halos)},
                initial=biastui.Mesh(linear, "none"),
                box=baseline.BOX,
                cutoffs=list(baseline.CUTOFFS),
                mesh=baseline.MESH,
                assignment="cic",
            )

    error = disagreement(ours(), theirs(), baseline.CUTOFFS)
    times = np.array([[timed(work)[0] for work in (theirs, ours)] for _ in range(repeats)])
    slow, fast = np.median(times, axis=0)
    print(f"{side}^3 particles, {baseline.THREADS} threads, median of {repeats} alternating runs")
    print(f"baseline {slow:.2f} s, biastui {fast:.2f} s, ratio {slow / fast:.1f}")
    print(f"largest difference: {error:.1e} of sqrt(P_ii P_jj)")
    return int(not error < 1e-4)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
