"""The demo's claim, on seeds of its own. Each takes a minute."""

import numpy as np
import pytest

from engine.workflows.all_jobs import run_demo


@pytest.mark.slow
def test_b1_runs_and_b1r_does_not_on_nine_seeds_of_ten(tmp_path):
    def apart(a, b):
        return (a.value - b.value) / np.hypot(a.error, b.error)

    def holds(seed):
        result = run_demo("suite", tmp_path / str(seed), seed)
        top = result.tracers[-1]
        bare = [result.fit(top.name, cutoff, "NR").parameters["b1"] for cutoff in (0.05, 0.1)]
        b1r = [result.fit(top.name, cutoff).parameters["b1R"] for cutoff in (0.05, 0.1, 0.2)]
        fall, spread = apart(*bare), max(apart(a, b) for a in b1r for b in b1r)
        offsets = [each.value / top.tinker_bias - 1 for each in b1r[1:]]
        print(f"seed {seed}: b1 falls {fall:.1f} sigma, b1R spreads {spread:.1f} sigma, ", end="")
        print(f"off Tinker by {offsets[0]:.1%} and {offsets[1]:.1%}")
        return fall > 2 and spread < 3 and max(map(abs, offsets)) < 0.06

    assert sum(map(holds, range(201, 211))) >= 9
