"""`halos populate` on a grid on disk, beside NumPy's Poisson draws.

    python -m tests.benchmarks.populate [SIDE]

The command's time includes starting, reading and writing. NumPy's is for the draws alone.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def populate(folder, *options):
    """Seconds, and peak memory in MB."""
    arguments = [
        folder / "grid.npy",
        "--holds",
        "delta",
        "--cell-size",
        1,
        "--redshift",
        10,
        *options,
    ]
    began = time.perf_counter()
    command = [sys.executable, "-m", "biastui", "halos", "populate", "--out", folder / "out.npy"]
    process = subprocess.Popen(
        [*map(str, command + arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main(largest=512):
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for side in (largest // 2, largest):
            with (folder / "grid.npy").open("wb") as file:
                np.lib.format.write_array_header_1_0(
                    file, {"descr": "<f4", "fortran_order": False, "shape": (side,) * 3}
                )
                for _ in range(side):
                    np.expm1(0.45 * rng.standard_normal(side**2, "f4") - 0.1).tofile(file)
            populate(folder, "--output", "mean")
            numpy_time = 0
            for index in np.ndindex(3, side):
                means = np.load(folder / "out.npy", mmap_mode="r")[0][index].astype(float)
                began = time.perf_counter()
                rng.poisson(means)
                numpy_time += time.perf_counter() - began
            for label, options in (("Poisson", []), ("Saslaw-Hamilton", ["--beta", 0.2])):
                seconds, memory = populate(folder, *options)
                print(
                    f"{side}^3 cells, 3 bins, {label}: NumPy {numpy_time:.1f} s, biastui "
                    f"{seconds:.1f} s, ",
                    end="",
                )
                print(f"{seconds / numpy_time:.2f} of its time; {memory:.0f} MB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
