"""Counts in 1e6 spheres of three radii, beside cKDTree and Corrfunc: python spheres.py [POINTS]

Both peers build their own index, as we do. Exits with 1 if any count differs from cKDTree's.
Corrfunc places its own spheres and returns only P(N), so its mean count is compared instead.
"""

import sys
import time

import numpy as np
from Corrfunc.theory import vpf
from scipy.spatial import cKDTree

import biastui

BOX, RADII, SPHERES, THREADS = 420.0, (8 / 3, 16 / 3, 8.0), 1_000_000, 2


def best_of(repeats, work):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return np.median(times), result


def main(count=1_000_000):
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

    ours()
    tree, expected = best_of(1, by_tree)
    corrfunc, probabilities = best_of(1, by_corrfunc)
    fast, counts = best_of(5, ours)
    print(f"{count} points: cKDTree {tree:.2f} s, Corrfunc {corrfunc:.2f} s, biastui {fast:.3f} s")
    print(f"ratio to the faster peer {min(tree, corrfunc) / fast:.1f}")
    print(
        f"mean count {counts[-1].mean():.2f}, Corrfunc's "
        f"{probabilities[-1] @ np.arange(len(probabilities[-1])):.2f}"
    )
    return int(not np.array_equal(counts, expected))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
