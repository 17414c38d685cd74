"""Gaussian random fields."""

from collections.abc import Callable

import numpy as np

from engine.field.sphere import Sphere


def gaussian_modes(
    sphere: Sphere,
    box: float,
    power: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
    *,
    fixed_amplitude: bool = False,
) -> np.ndarray:
    """Modes (M,) with <|delta|^2> = P(k)/L^3; `power` maps k in h/Mpc to (Mpc/h)^3.

    Long modes are drawn first, so one seed gives the same structures at every resolution.
    """
    noise = rng.standard_normal((len(sphere), 2), np.float32).view(np.complex64)[:, 0]
    noise /= abs(noise) if fixed_amplitude else np.float32(np.sqrt(2))
    k = 2 * np.pi / box * np.sqrt(np.arange(1, len(sphere.starts) - 1))
    amplitudes = np.sqrt(power(k) / box**3).astype(np.float32)
    return noise * np.repeat(amplitudes, np.diff(sphere.starts[1:]))
