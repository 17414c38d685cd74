"""Published fits for the abundance and bias of halos, evaluated by colossus."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from engine.choices import MassFunction
from engine.cosmology.background import matter_fraction, scale_factor, virial_overdensity
from engine.cosmology.linear import LinearPower
from engine.cosmology.parameters import Cosmology

COLLAPSE_THRESHOLD = 1.686

Numbers = TypeVar("Numbers", float, np.ndarray)

_WATSON_OMEGA_M = 0.27
_TINKER_OVERDENSITIES = 200, 3200  # the range of the mass function's fit, over the mean density

_colossus_in_use = threading.Lock()


@contextmanager
def _colossus(omega_m: float) -> Iterator[None]:
    """Give colossus a flat cosmology for the block, then restore the one the user had set.

    The fits that it evaluates here depend on no other parameter.
    """
    from colossus.cosmology import cosmology as module

    unused = {"H0": 70, "Ob0": 0.01, "sigma8": 0.8, "ns": 1}
    with _colossus_in_use:
        previous = module.current_cosmo
        module.setCurrent(
            module.Cosmology("biastui", Om0=omega_m, relspecies=False, persistence="", **unused)
        )
        try:
            yield
        finally:
            module.setCurrent(previous)


def mass_sigma(
    mass: np.ndarray, power: LinearPower, cosmology: Cosmology, redshift: float
) -> np.ndarray:
    """sigma(M, z) = D(z) sigma(R), the rms linear overdensity in spheres that hold these masses.

    Masses are in Msun/h, of any shape, and R is their Lagrangian radius. `power` is at z = 0.
    """
    radius = cosmology.lagrangian_radius(mass)
    power.require_range(min(0.01, 0.1 / radius.max()), 5 / radius.min())
    return np.sqrt(power.grown(cosmology, redshift).tophat_variance(radius))


def _watson_overdensity(sigma: np.ndarray, redshift: float) -> np.ndarray:
    """F of Watson et al. 2013 for halos of 178 times the mean density.

    Its parameters are multiples of Omega_m(z), which fit only the authors' cosmology, so that one
    is used. There are fits for z = 0, for z > 6 and for between. They miss each other by up to a
    quarter, so one fades into the next below z = 0.25 and from z = 5 to 6.
    """
    from colossus.lss import mass_function

    with _colossus(_WATSON_OMEGA_M):
        today, between, early = (
            mass_function.modelWatson13(sigma, z, "178m")
            for z in (0.0, float(np.clip(redshift, 1e-9, 6)), 7.0)
        )
    late_share, early_share = np.clip([1 - redshift / 0.25, redshift - 5], 0, 1)
    return late_share * today + (1 - late_share - early_share) * between + early_share * early


def multiplicity(name: MassFunction, sigma: np.ndarray, redshift: float) -> np.ndarray:
    """F in dn/dM = (rho/M) F |dln sigma/dM|, for sigma of any shape at the redshift.

    With nu = 1.686/sigma and v = 0.707 nu^2,

        press-schechter:  F = sqrt(2/pi) nu exp(-nu^2/2)
        sheth-tormen:     F = 0.3222 sqrt(2 v/pi) (1 + v^-0.3) exp(-v/2)
        watson:           F = A [(b/sigma)^a + 1] exp(-g/sigma^2)

    The last is from Watson et al. 2013, whose (A, a, b, g) are (0.282, 2.163, 1.406, 1.210) for
    friends-of-friends halos. "watson-so" is their fit for 178 times the mean density.
    """
    if name == "watson-so":
        return _watson_overdensity(sigma, redshift)
    if name == "watson":
        from colossus.lss import mass_function

        return mass_function.modelWatson13(sigma, redshift, "fof")
    # colossus's own versions of these two use a threshold that depends on the cosmology.
    nu_sq = (COLLAPSE_THRESHOLD / sigma) ** 2
    if name == "press-schechter":
        return np.sqrt(2 * nu_sq / np.pi) * np.exp(-nu_sq / 2)
    v = 0.707 * nu_sq
    return 0.3222 * np.sqrt(2 * v / np.pi) * (1 + v**-0.3) * np.exp(-v / 2)


def tinker_bias(peak_height: np.ndarray, cosmology: Cosmology, redshift: float) -> np.ndarray:
    """The linear bias of Tinker et al. 2010, at peak heights nu = dc/sigma of any shape.

        b1 = 1 - (1 + 0.24 y E) nu^a/(nu^a + dc^a) + 0.183 nu^1.5
             + (0.019 + 0.107 y + 0.19 E) nu^2.4

    Here y is log10 of the virial overdensity over the mean, E = exp[-(4/y)^4], a = 0.44 y - 0.88
    and dc = 1.686.
    """
    from colossus.lss import bias

    # The redshift enters only through the overdensity, which Omega_m(z) sets.
    with _colossus(min(matter_fraction(scale_factor(redshift), cosmology), 1.0)):
        return bias.modelTinker10(peak_height, 0.0, "vir")


def linear_bias_fits(
    peak_height: np.ndarray, cosmology: Cosmology, redshift: float
) -> dict[str, np.ndarray]:
    """Published linear biases by their source, each in the shape of nu = 1.686/sigma."""
    from colossus.lss import bias

    return {
        "Tinker et al. 2010": tinker_bias(peak_height, cosmology, redshift),
        "Sheth, Mo & Tormen 2001": bias.haloBiasFromNu(peak_height, model="sheth01"),
        "Cole & Kaiser 1989": bias.haloBiasFromNu(peak_height, model="cole89"),
    }


def second_order_bias(b1: Numbers) -> dict[str, Numbers]:
    """Published relations for b2 and bs2 at b1 of any shape, as coefficients of delta^2 and s^2.

        Lazeyras et al. 2016:  2 b2 = 0.412 - 2.143 b1 + 0.929 b1^2 + 0.008 b1^3
        Hoffmann et al. 2017:  2 b2 = 0.77 - 2.43 b1 + b1^2
        local Lagrangian:      bs2 = -(2/7)(b1 - 1)

    The two papers expand in delta^2/2, so their b2 is twice ours.
    """
    return {
        "b2_lazeyras2016": (0.412 - 2.143 * b1 + 0.929 * b1**2 + 0.008 * b1**3) / 2,
        "b2_hoffmann2017": (0.77 - 2.43 * b1 + b1**2) / 2,
        "bs2_local_lagrangian": -2 / 7 * (b1 - 1),
    }


def bias_relations(b1: np.ndarray) -> dict[str, dict[str, np.ndarray]]:
    """For each renormalised coefficient of halos, the published relations with b1, by source.

    Beside those of `second_order_bias`:

        Eggemeier et al. 2020:  bs2 = 0.524 - 0.547 b1 + 0.046 b1^2, from excursion sets
        coevolution:            bGamma3 = -(b1 - 1)/6 - (5/2) bs2
        Lazeyras et al. 2016:   6 b3 - (32/21) bGamma3 = -1.028 + 7.646 b1 - 6.227 b1^2 + 0.912 b1^3
    """
    second = second_order_bias(b1)
    tidal = {
        "local Lagrangian": np.asarray(second["bs2_local_lagrangian"]),
        "Eggemeier et al. 2020": 0.524 - 0.547 * b1 + 0.046 * b1**2,
    }
    gamma3 = {source: -(b1 - 1) / 6 - 5 / 2 * bs2 for source, bs2 in tidal.items()}
    separate_universe = -1.028 + 7.646 * b1 - 6.227 * b1**2 + 0.912 * b1**3
    return {
        "b2R": {"Lazeyras et al. 2016": np.asarray(second["b2_lazeyras2016"])},
        "bs2R": tidal,
        "b3R": {
            "Lazeyras et al. 2016": separate_universe / 6 + 16 / 63 * gamma3["local Lagrangian"]
        },
        "bGamma3R": gamma3,
    }


def tinker_sample(
    densities: np.ndarray, power: LinearPower, cosmology: Cosmology, redshift: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mean Tinker 2010 bias (...) and peak height (...) of samples of halos.

    A sample lies between a pair of cumulative number densities n, (..., 2) in (h/Mpc)^3, and

        <b> = int b dn/int dn

    The average runs over the virial mass function of Tinker et al. 2008, so the answer does not
    depend on how a catalogue defines mass. Beyond z = 1 the virial overdensity is under 200, where
    that fit ends, and 200 stands in. Halos too small for the spectrum's table give NaN. `power` is
    at z = 0.
    """
    from colossus.lss import mass_function
    from scipy.integrate import cumulative_trapezoid

    lightest = 4.2 * cosmology.mean_density * (5 / power.k[-1]) ** 3
    mass = np.geomspace(3e16, max(lightest, 1e7), 400)
    sigma = mass_sigma(mass, power, cosmology, redshift)
    virial = virial_overdensity(scale_factor(redshift), cosmology)
    definition = f"{round(np.clip(virial, *_TINKER_OVERDENSITIES))}m"
    with _colossus(cosmology.omega_m):
        fraction = mass_function.modelTinker08(sigma, redshift, definition)
    per_ln_sigma = fraction * cosmology.mean_density / mass
    bias = tinker_bias(COLLAPSE_THRESHOLD / sigma, cosmology, redshift)
    number = cumulative_trapezoid(per_ln_sigma, np.log(sigma), initial=0)

    def mean(values: np.ndarray) -> np.ndarray:
        weighted = cumulative_trapezoid(per_ln_sigma * values, np.log(sigma), initial=0)
        sums = np.interp(densities, number, weighted, right=np.nan)
        return (np.diff(sums) / np.diff(densities))[..., 0]

    return mean(bias), mean(COLLAPSE_THRESHOLD / sigma)
