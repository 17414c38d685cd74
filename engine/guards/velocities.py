"""Whether the matter's velocities can be trusted."""

from dataclasses import replace

import numpy as np

from engine.data import Modes


def theta_over_delta(matter: Modes) -> float | None:
    """The regression of theta on delta over |n|^2 <= 3, where linear theory makes it 1."""
    if matter.theta is None:
        return None
    delta, theta = matter.delta[:13].astype(complex), matter.theta[:13].astype(complex)
    return float(np.vdot(theta, delta).real / np.vdot(delta, delta).real)


def with_trusted_velocities(matter: Modes) -> Modes:
    """The matter field, less its velocities unless theta follows delta on the largest scales."""
    ratio = theta_over_delta(matter)
    if ratio is None:
        return replace(matter, no_theta=matter.no_theta or "the matter field has no velocities")
    if 0.75 < ratio < 1.2:
        return matter
    reason = (
        f"on the largest scales theta/delta is {ratio:.2g}, not 1, so either the box is nonlinear "
        "or the velocity unit, redshift or omega_m is wrong"
    )
    return replace(matter, theta=None, no_theta=reason)
