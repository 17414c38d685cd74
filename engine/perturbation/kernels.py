"""Second-order kernels of two wave vectors, with lengths a and b and the cosine x between them."""

import numpy as np


def f2(a: np.ndarray, b: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The density kernel, 5/7 + (x/2)(a/b + b/a) + (2/7) x^2."""
    return 5 / 7 + x / 2 * (a / b + b / a) + 2 / 7 * x**2


def s2(x: np.ndarray) -> np.ndarray:
    """The tidal kernel, x^2 - 1/3."""
    return x**2 - 1 / 3
