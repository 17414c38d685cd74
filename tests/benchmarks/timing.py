"""Timing a peer and biastui in turn."""

import time

import numpy as np


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def compare(title, ours, repeats=3, **peers):
    """Print the median times of runs in turn, after an untimed one, whose results are returned.

    The ratio is to the fastest peer. A peer that takes over 20 s is run only that once.
    """
    works = {name.replace("_", " "): work for name, work in peers.items()} | {"biastui": ours}
    first = {name: timed(work) for name, work in works.items()}
    results = {name: result for name, (_, result) in first.items()}
    times = {name: [seconds] * (seconds > 20) for name, (seconds, _) in first.items()}
    for _ in range(repeats):
        for name, work in works.items():
            if first[name][0] <= 20:
                times[name].append(timed(work)[0])
    *slow, fast = medians = [np.median(each) for each in times.values()]
    listed = ", ".join(f"{name} {t:.3g} s" for name, t in zip(works, medians, strict=True))
    print(f"{title}: {listed}; ratio {min(slow) / fast:.3g}", flush=True)
    return list(results.values())


def agree(what, difference, tolerance):
    """Print how far two results differ, and stop if it is too far."""
    print(f"    {what}: {difference:.2g}", flush=True)
    if not difference <= tolerance:
        raise SystemExit(f"that is over {tolerance:g}")
