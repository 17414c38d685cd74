"""What is found for a sample at one radius. Field names are the keys of the JSON."""

from dataclasses import dataclass, replace

import numpy as np

from engine.choices import Estimator
from engine.counts_in_cells.sample import SampleKeys
from engine.estimates import Curve, Estimate


@dataclass(frozen=True)
class Moments:
    """b_hat and the nonlinearity b_tilde/b_hat, up to `delta_max`."""

    delta_max: float
    b_hat: Estimate
    nonlinearity: Estimate


@dataclass(frozen=True)
class Reconstruction:
    """What one estimator makes of the counts.

    `density` is the probability of each step of `Pdfs.edges`, and `counts` is the P(N) that it
    implies. `order` is that of the Gamma series.
    """

    b_hat: float
    nonlinearity: float
    density: np.ndarray
    counts: np.ndarray
    order: int | None


@dataclass(frozen=True)
class Pdfs:
    """The observed P(N) in groups that start at `counts`, and PDFs between `edges` of 1 + delta."""

    counts: np.ndarray
    observed: Curve
    edges: np.ndarray
    matter: np.ndarray
    estimators: dict[Estimator, Reconstruction]


@dataclass(frozen=True)
class BiasingCurve:
    """delta_g at each delta, and the moments if they stop there."""

    delta: np.ndarray
    delta_g: Curve
    b_hat: np.ndarray
    nonlinearity: np.ndarray


@dataclass(frozen=True)
class Conditional:
    """<delta_g | delta> measured sphere by sphere, and the scatter about it beyond shot noise."""

    delta: np.ndarray
    delta_g: np.ndarray
    scatter: np.ndarray
    b_hat: float


@dataclass(frozen=True)
class MockErrors:
    """Scatter among realistic mocks, scatter among their parents, and their mean difference."""

    random: float
    cosmic_variance: float
    systematic: float


@dataclass(frozen=True)
class CellBias(SampleKeys):
    """One sample at one radius; docs/survey.md describes each field."""

    radius: float
    mean: float
    spheres: int
    independent: float
    variance: Estimate
    matter_variance: float
    delta_max: float
    b_hat: Estimate
    b_tilde: Estimate
    nonlinearity: Estimate
    b_var: Estimate
    b_inv: Estimate
    delta_th: float | None
    linear_nonlinearity: float
    nonlinear: bool
    error_parts: dict[str, dict[str, float]]
    function: BiasingCurve
    pdfs: Pdfs
    mocks: dict[str, MockErrors] | None = None
    at_largest: Moments | None = None
    rescaled: Moments | None = None
    real_space: Moments | None = None
    redshift_space_shift: dict[str, float] | None = None
    conditional: Conditional | None = None


def rescaled(result: CellBias, sigma8: float, new_sigma8: float) -> CellBias:
    """A result with its moments for another sigma8, by the scalings of Di Porto et al. (2016).

        b_hat ~ 1/sigma8,   b_tilde/b_hat ~ sigma8^0.15

    The second could fall below 1, which no such ratio can, so it stops there.
    """
    change, ratio = new_sigma8 / sigma8, result.nonlinearity
    b_hat = Estimate(result.b_hat.value / change, result.b_hat.error / change)
    ratio = Estimate(max(1.0, ratio.value * change**0.15), ratio.error * change**0.15)
    return replace(result, rescaled=Moments(result.delta_max, b_hat, ratio))


def with_real_space(distorted: CellBias, real: CellBias) -> CellBias:
    """A result in redshift space, with the moments in real space and its excess over them."""
    shift = {
        "b_hat": distorted.b_hat.value - real.b_hat.value,
        "nonlinearity": distorted.nonlinearity.value - real.nonlinearity.value,
    }
    moments = Moments(real.delta_max, real.b_hat, real.nonlinearity)
    return replace(distorted, real_space=moments, redshift_space_shift=shift)
