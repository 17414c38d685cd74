"""Timing a peer and biastui in turn."""

import time

import numpy as np


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def compare(title, peer, theirs, ours, repeats=3):
    """Print the median times, after one untimed call of ours, and return both last results."""
    ours()
    seconds, results = zip(timed(theirs), timed(ours), strict=True)
    times = [seconds]
    times += [[timed(work)[0] for work in (theirs, ours)] for _ in range(repeats - 1)]
    slow, fast = np.median(times, axis=0)
    print(
        f"{title}: {peer} {slow:.3g} s, biastui {fast:.3g} s, ratio {slow / fast:.3g}", flush=True
    )
    return results
