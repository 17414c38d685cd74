"""Guards against fields that do not belong together, which would give a plausible wrong bias."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from engine.data import Modes
from engine.errors import InputError
from engine.field.sphere import sphere_of
from engine.renormalisation.measurement import SIGNATURE_MODES

_LONG_MODES = 1000
_MISMATCH = "check that they are the same realisation, with the same origin and order of axes"


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a.astype(complex), b.astype(complex)).real)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return _dot(a, b) / np.sqrt(_dot(a, a) * _dot(b, b))


def require_structure(field: Modes) -> None:
    """Refuse a uniform field."""
    if not abs(field.delta).max() > 1e-12:
        raise InputError("the field is uniform")


def require_same_origin(field: Modes, matter: Modes, box: float) -> None:
    """Refuse a field that is displaced from the matter, as a mesh with the wrong `centred` is.

    A shift d turns the phase of the cross spectrum by k.d. It matters once it damps the cross
    spectrum by a percent at the largest k.
    """
    n = sphere_of(matter.radius).n[:, :20_000] * (2 * np.pi / box)
    cross = (matter.delta * field.delta.conj())[: n.shape[1]].astype(complex)
    response = n**2 @ cross.real
    if (abs(response) < 5 * np.sqrt(n**4 @ cross.imag**2)).any():
        return
    shift = n @ cross.imag / response
    error = np.sqrt(n**2 @ cross.imag**2) / abs(response)
    damping = (shift @ shift) * (2 * np.pi * matter.radius / box) ** 2 / 6
    if np.linalg.norm(shift / error) > 10 and damping > 0.01:
        raise InputError(
            f"it lies about ({', '.join(f'{s:.2g}' for s in shift)}) Mpc/h away from the matter; "
            "give both the same origin, and set `centred` on any mesh whose values are at the "
            "centres of its cells"
        )


def require_same_axes(field: Modes, matter: Modes) -> None:
    """Refuse a field that matches the matter clearly better with its axes in another order.

    The modes that a swap leaves alone still correlate, enough to pass for a weak tracer.
    """
    sphere = sphere_of(min(matter.radius, 8))
    side, count = 2 * sphere.reach + 2, len(sphere)
    ours, theirs = sphere.meshes(np.stack([field.delta[:count], matter.delta[:count]]), side)
    scale = np.linalg.norm(ours) * np.linalg.norm(theirs)
    same, *others = (
        abs(np.vdot(ours.transpose(axes), theirs)) / scale for axes in permutations(range(3))
    )
    if max(others) > max(1.3 * same, 5 / np.sqrt(2 * count)):
        raise InputError(
            f"it correlates with the matter at {same:.2f}, but at {max(others):.2f} with its axes "
            'in another order; index both [x, y, z] (a mesh from Fortran needs order = "fortran")'
        )


def require_initial_of(initial: Modes, matter: Modes) -> None:
    """Refuse initial conditions that did not grow into this matter field."""
    correlation = _correlation(initial.delta[:SIGNATURE_MODES], matter.delta[:SIGNATURE_MODES])
    if correlation < 0.45:
        raise InputError(
            f"its longest modes correlate with the matter's at only {correlation:.2f}; {_MISMATCH}"
        )


def require_tracer_of(tracer: Modes, matter: Modes, side: int) -> None:
    """Refuse a tracer, measured on a side^3 mesh, that is clustered, but not with this matter.

    Clustering beyond the shot noise says how well the two should correlate. A sample that is all
    shot noise passes: its fit has errors to match.
    """
    values, reference = tracer.delta[:_LONG_MODES], matter.delta[:_LONG_MODES]
    chance = 1 / np.sqrt(2 * len(values))
    correlation = abs(_correlation(values, reference))
    if tracer.shot_noise is None:
        wrong = correlation < min(4 * chance, 0.25)
    else:
        # Dividing out a window raises the shot noise, by no more than it does for NGP.
        raised = np.prod(np.sinc(sphere_of(tracer.radius).n[:, :_LONG_MODES] / side), axis=0) ** -2
        noise = tracer.shot_noise * raised.sum() / _dot(values, values)
        expected = np.sqrt(max(0, 1 - noise * (1 + 6 * chance)))
        wrong = correlation < 0.4 * expected and expected > 4 * chance and tracer.shot_noise < 0.01
    if wrong:
        raise InputError(
            f"its long modes correlate with the matter's at only {correlation:.2f}; {_MISMATCH}"
        )


def theta_over_delta(matter: Modes) -> float | None:
    """The regression of theta on delta over |n|^2 <= 3, where linear theory makes it 1."""
    if matter.theta is None:
        return None
    delta, theta = matter.delta[:13], matter.theta[:13]
    return _dot(theta, delta) / _dot(delta, delta)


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


def require_independent(signatures: Sequence[np.ndarray], names: Sequence[str]) -> None:
    """Refuse a suite that holds one realisation twice, which would shrink its errors."""
    vectors = np.array(signatures, complex).view(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for later in range(1, len(vectors)):
        correlations = vectors[:later] @ vectors[later]
        if correlations.max() > 0.98:
            raise InputError(
                f"realisations {names[correlations.argmax()]} and {names[later]} have the same "
                "large-scale modes; remove the repeat"
            )
