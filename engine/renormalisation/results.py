"""What an analysis of a suite returns. Field names are the keys of its JSON."""

from dataclasses import dataclass, field, make_dataclass
from typing import Any

import numpy as np

from engine.choices import AlphaMethod, Method
from engine.cosmology.parameters import Cosmology
from engine.estimates import Curve, Estimate
from engine.fitting.least_squares import Goodness
from engine.operators.table import COUNTERTERMS
from engine.tracers.samples import Masses

CONVENTION = (
    "delta_h = b1 delta + bk2 k^2 delta + b2 delta^2 + bs2 s^2 + b3 delta^3 + bGamma3 Gamma3, with "
    "no factors of 1/2 or 1/6, and bk2 in (Mpc/h)^2. Only the coefficients that end in R are "
    "observables: the others depend on the cutoff and on the likelihood."
)


# Each counterterm is a key of the JSON. A result from before an operator was added has None.
_EachCounterterm: Any = make_dataclass(
    "_EachCounterterm", [(name, Estimate | None, None) for name in COUNTERTERMS], frozen=True
)


@dataclass(frozen=True, kw_only=True)
class Alpha(_EachCounterterm):
    """The counterterms at one cutoff, under their operators' names, and the variance of the
    filtered matter field. `theory` holds what windowed one-loop theory expects of each."""

    cutoff: float
    method: AlphaMethod
    variance: Estimate
    theory: dict[str, float]

    @property
    def counterterms(self) -> dict[str, Estimate]:
        """Each operator's alpha."""
        return {name: found for name in COUNTERTERMS if (found := vars(self)[name])}


@dataclass(frozen=True)
class CutoffSpectra:
    """Suite-mean spectra with the matter density at one cutoff, in (Mpc/h)^3.

    `renormalised` is P_O - alpha P_mm. With initial conditions there are also P_11 (`linear`),
    D_eff(k), and the split of each bare spectrum into alpha P_11 (`uv_sensitive`) and the rest.
    `theory` is windowed one-loop theory for the renormalised spectra, "gamma3" and "linear", and
    with initial conditions for the ratios "matter", P_mm/P_11, and "growth", D_eff/D. `over_matter`
    holds P_hm/P_mm for each tracer's field, and P_11/P_mm as "linear".
    """

    cutoff: float
    k: np.ndarray
    edges: np.ndarray
    modes: np.ndarray
    tracers: dict[str, Curve]
    bare: dict[str, Curve]
    renormalised: dict[str, Curve]
    linear: Curve | None
    effective_growth: Curve | None
    uv_sensitive: dict[str, Curve] | None
    renormalised_linear: dict[str, Curve] | None
    theory: dict[str, np.ndarray]
    over_matter: dict[str, Curve] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    """One tracer's coefficients at one cutoff, in one scheme.

    `error_parts` holds each contribution to the linear bias's error. `samples`, (S, d), are drawn
    from the posterior, and are left out of JSON.

    Only the paper's schemes fit a spectrum, so only they have a `likelihood`, a `goodness`, `terms`
    (the model's parts in each fitted bin) and a `residual` (what those leave of P_hm). `ie_terms`,
    on NR fits with initial conditions, is the same model with the alpha P_11 pieces split off.
    """

    tracer: str
    cutoff: float
    scheme: str
    likelihood: Method | None
    parameters: dict[str, Estimate]
    covariance: np.ndarray
    error_parts: dict[str, float]
    goodness: Goodness | None = None
    effective_samples: float = 0.0
    terms: dict[str, np.ndarray] = field(default_factory=dict)
    residual: Curve | None = None
    ie_terms: dict[str, np.ndarray] | None = None
    samples: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)


@dataclass(frozen=True)
class NoiseSpectrum(Curve):
    """A power spectrum times the number density, in bins whose mean wavenumbers are `k`, h/Mpc."""

    k: np.ndarray


@dataclass(frozen=True)
class Recommended:
    """The values to quote for a tracer, the fit that they are from, and what they are of.

    `drift` is each value's distance from that of the scheme's other cutoff. `covariance` matches
    the quoted errors, whose statistical and truncation parts are in `error_parts`. `noise` is
    n (P_hh - P_hm^2/P_mm) as k -> 0, and `field_noise` is n times the power that scheme field
    leaves; both are 1 for Poisson. A result of release 0.1.0 has nothing after `drift`.
    """

    tracer: str
    scheme: str
    cutoff: float
    parameters: dict[str, Estimate]
    drift: dict[str, float]
    covariance: np.ndarray | None = None
    error_parts: dict[str, dict[str, float]] | None = None
    noise: Estimate | None = None
    field_noise: Estimate | None = None
    field_noise_spectrum: NoiseSpectrum | None = None
    redshift: float | None = None
    cosmology: Cosmology | None = None
    realisations: int | None = None
    number_density: float | None = None
    masses: Masses | None = None


@dataclass(frozen=True)
class ModelScore:
    """One model's WAIC, and its excess over the best of the same tracer, cutoff and scheme.

    The `_by_mean` values use the other penalty. `reliable` is False where one point's ln L has a
    variance above 0.4.
    """

    tracer: str
    cutoff: float
    scheme: str
    operators: tuple[str, ...]
    waic: float
    delta_waic: float
    waic_by_mean: float
    delta_waic_by_mean: float
    reliable: bool


@dataclass(frozen=True)
class TracerSummary:
    """A sample's mean number density, (h/Mpc)^3, and the bias and the mean peak height
    1.686/sigma of halos with that abundance, by Tinker et al. 2008 and 2010."""

    name: str
    number_density: float | None
    tinker_bias: float | None
    peak_height: float | None = None


@dataclass(frozen=True)
class SuiteResult:
    """Growth, counterterms, fits and model comparison of a suite.

    `amplitude` is the factor that the cosmology's linear spectrum was scaled by to match the
    matter's: 1 unless the two clearly differ. `mass_definition` names the halos' column.
    """

    box: float
    redshift: float
    realisations: int
    cosmology: Cosmology
    seed: int
    amplitude: float
    theta_over_delta: float | None
    growth: Estimate | None
    growth_theory: float | None
    alpha: list[Alpha]
    tracers: list[TracerSummary]
    fits: list[Fit]
    models: list[ModelScore]
    spectra: list[CutoffSpectra]
    warnings: list[str]
    mass_definition: str | None = None
    convention: str = CONVENTION
    recommended: list[Recommended] = field(default_factory=list)

    def fit(self, tracer: str, cutoff: float, scheme: str = "RNL") -> Fit:
        """The fit of one tracer at one cutoff."""
        for each in self.fits:
            if (each.tracer, each.cutoff, each.scheme) == (tracer, cutoff, scheme):
                return each
        raise KeyError(f"no {scheme} fit of {tracer!r} at cutoff {cutoff:g}")
