"""Reading cached files, beside plain reads: python -m tests.benchmarks.reading [DIRECTORY for 4 GB
of files]

A Gadget snapshot in kpc/h, converted to our units, against its bytes read whole or into one buffer;
and a 1 GB Rockstar list against numpy.loadtxt of the same five columns.
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

import biastui
from tests.benchmarks.timing import compare
from tests.support.gadget_files import write_binary

PARTICLES, FILES, BOX = 512**3 // 2, 8, 1000.0
NAMES = "ID DescID Mvir Vmax Vrms Rvir Rs Np X Y Z VX VY VZ" + " other" * 26 + " PID"
FORMAT = (
    "%d %d %.4e %.2f %.2f %.3f %.3f %d %.5f %.5f %.5f %.2f %.2f %.2f" + " %.3e %.5f" * 13 + " %d"
)


def snapshots(folder, rng):
    for index in range(FILES):
        positions, velocities = rng.random((2, PARTICLES // FILES, 3), "f4") * 1e6
        options = {"box": 1e3 * BOX, "masses": {1: 1.0}, "redshift": 1.0, "files": FILES}
        totals = [0, PARTICLES, 0, 0, 0, 0]
        write_binary(
            folder / f"snap.{index}", {1: positions}, {1: velocities}, totals=totals, **options
        )

    def raw():
        buffer = np.empty(12 << 20, "u1")
        for path in folder.glob("snap.*"):
            with path.open("rb", buffering=0) as file:
                for _ in range(24 * PARTICLES // FILES // len(buffer)):  # all but the IDs
                    file.readinto(buffer)

    def ours():
        chunks = biastui.read(folder / "snap", box=BOX).chunks(True)
        return sum(chunk.count for chunk in chunks)

    def whole():
        for path in folder.glob("snap.*"):
            np.fromfile(path, "u1", 24 * PARTICLES // FILES)

    compare("1.6 GB Gadget snapshot", ours, 9, fromfile=whole)
    _, count = compare("1.6 GB Gadget snapshot", ours, 9, reads_into_one_buffer=raw)
    return count == PARTICLES


def rockstar(folder, rng):
    rows = rng.uniform(0, BOX, (100_000, 41))
    rows[:, 2], rows[:, 14:] = 10 ** rng.uniform(11, 15, len(rows)), rows[:, 14:] / BOX
    rows[:, -1] = np.where(rng.random(len(rows)) < 0.85, -1, 7)
    np.savetxt(path := folder / "out_4.list", rows, FORMAT)
    body = path.read_bytes()
    path.write_bytes(f"#{NAMES}\n".encode() + body * (10**9 // len(body) + 1))
    theirs, ours = compare(
        "1 GB Rockstar list",
        lambda: biastui.read(path, "halos"),
        loadtxt=lambda: np.loadtxt(path, usecols=(8, 9, 10, 2, 40)),
    )
    tracemalloc.start()
    biastui.read(path, "halos")
    peak = tracemalloc.get_traced_memory()[1]
    print(f"  peak memory {peak / 1e6:.0f} MB, for {theirs.nbytes / 1e6:.0f} MB of needed columns")
    return np.array_equal(theirs[theirs[:, 4] < 0, :4], np.c_[ours.positions, ours.masses])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as name:
        agreed = [job(Path(name), np.random.default_rng(1)) for job in (snapshots, rockstar)]
    sys.exit(0 if all(agreed) else "the results differ")
