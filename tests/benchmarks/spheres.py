"""Counts in 1e6 spheres of three radii, beside cKDTree and Corrfunc.

Both peers build their own index, as we do. Exits with 1 if any count differs from cKDTree's.
Corrfunc places its own spheres and returns only P(N), so its mean count is compared instead.
"""

import numpy as np
from Corrfunc.theory import vpf
from scipy.spatial import cKDTree

import biastui
from tests.benchmarks.timing import agree, compare

BOX, RADII, SPHERES, THREADS = 420.0, (8 / 3, 16 / 3, 8.0), 1_000_000, 2


def main(count):
    rng = np.random.default_rng(1)
    clumps = rng.uniform(0, BOX, (count // 20, 3))
    points = (rng.choice(clumps, count) + rng.normal(0, 3, (count, 3))) % BOX
    centres = rng.uniform(0, BOX, (SPHERES, 3))

    def by_tree():
        tree = cKDTree(points, boxsize=BOX)
        return [
            tree.query_ball_point(centres, r, workers=THREADS, return_length=True) for r in RADII
        ]

    def by_corrfunc():
        most = int(count * 4e-4)
        return vpf(RADII[-1], 3, SPHERES, most, 1, *points.T.copy(), periodic=True, boxsize=BOX)[
            "pN"
        ]

    def ours():
        with biastui.use_threads(THREADS):
            return biastui.count_in_spheres(points, centres, RADII, box=BOX)

    title = f"spheres among {count:.0e} points"
    expected, probabilities, counts = compare(title, ours, cKDTree=by_tree, Corrfunc=by_corrfunc)
    agree("counts that differ from cKDTree's", np.sum(counts != expected), 0)
    mean = probabilities[-1] @ np.arange(len(probabilities[-1]))
    agree("mean count against Corrfunc's", abs(counts[-1].mean() / mean - 1), 0.01)


if __name__ == "__main__":
    main(1_000_000)
    main(10_000_000)
