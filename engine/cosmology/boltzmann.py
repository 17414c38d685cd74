"""What CAMB computes for a cosmology, kept in the user's cache directory."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from engine.cosmology.parameters import Cosmology
from engine.errors import InputError
from engine.runtime.atomic import replacing
from engine.runtime.outputs import protecting

if TYPE_CHECKING:
    from camb import CAMBparams

POWER_K = np.geomspace(1e-5, 100, 2801)  # h/Mpc
HISTORY_A = np.geomspace(1 / 2001, 1, 400)
GROWTH_K = 0.1  # h/Mpc: where one growth factor is taken, if it depends on the scale

_NEUTRINO_K = np.geomspace(1e-3, 10, 17)  # h/Mpc; on either side, growth is free of the scale

_camb_in_use = Lock()  # it keeps global state, so two threads inside it crash the process


def growth_wavenumbers(cosmology: Cosmology) -> np.ndarray:
    """Where `history` follows the growth, h/Mpc. Only neutrinos make it depend on the scale."""
    return _NEUTRINO_K if cosmology.m_nu else np.array([GROWTH_K])


def history(cosmology: Cosmology) -> np.ndarray:
    """CAMB's expansion and growth at the scale factors `HISTORY_A`: (1 + wavenumbers, times).

    The first row is E = H/H0. The others are D = delta(k, a)/delta(k, 1) of cold dark matter and
    baryons, at each of `growth_wavenumbers`.
    """
    cosmology = replace(cosmology, sigma8=1, n_s=1)  # neither changes the growth
    k = growth_wavenumbers(cosmology)

    def compute() -> np.ndarray:
        import camb

        redshifts = 1 / HISTORY_A - 1
        with _parameters(cosmology, kmax=1.1 * k[-1] * cosmology.h) as parameters:
            results = camb.get_background(parameters)
            rate = results.hubble_parameter(redshifts) / parameters.H0
            delta = results.get_redshift_evolution(k * cosmology.h, redshifts, ["delta_nonu"])
        return np.vstack([rate, delta[..., 0] / delta[:, -1]])

    return _cached("history", cosmology, (1 + len(k), len(HISTORY_A)), compute)


def linear_spectra(cosmology: Cosmology) -> np.ndarray:
    """CAMB's linear P at z = 0 and A_s = 2e-9, in (Mpc/h)^3: (2, len(POWER_K)).

    The first row is of cold dark matter and baryons, and the second of all matter.
    """
    cosmology = replace(cosmology, sigma8=1)
    return _cached("linear", cosmology, (2, len(POWER_K)), lambda: _spectra(cosmology))


def halofit_spectrum(cosmology: Cosmology, redshift: float, amplitude: float) -> np.ndarray:
    """The cold matter's nonlinear P on `POWER_K`, in (Mpc/h)^3, for A_s = 2e-9 `amplitude`.

    It is CAMB's halofit, in the version of Takahashi et al. 2012.
    """
    key = cosmology, redshift
    return _cached("halofit", key, POWER_K.shape, lambda: _spectra(*key, amplitude)[0])


def _cached(
    kind: str, key: object, shape: tuple[int, ...], compute: Callable[[], np.ndarray]
) -> np.ndarray:
    """The table stored under this key and version of CAMB. A lost or damaged one is computed."""
    digest = hashlib.sha256(repr((version("camb"), key)).encode()).hexdigest()[:24]
    path = platformdirs.user_cache_path("biastui") / f"{kind}-{digest}.npy"
    try:
        return np.load(path).reshape(shape)
    except (OSError, ValueError, EOFError):
        with _camb_in_use:
            table = compute()
    with suppress(OSError), protecting(overwrite=True), replacing(path) as draft:
        np.save(draft, table)
    return table


@contextmanager
def _parameters(cosmology: Cosmology, **more: object) -> Iterator["CAMBparams"]:
    """CAMB's form of a cosmology, for a block in which its failures are input errors."""
    import camb

    c = cosmology
    try:
        parameters = camb.set_params(
            H0=100 * c.h,
            ombh2=c.omega_b * c.h**2,
            omch2=(c.omega_cold - c.omega_b) * c.h**2,
            omk=c.omega_k,
            mnu=c.m_nu,
            num_massive_neutrinos=3 if c.m_nu else 0,
            w=c.w0,
            wa=c.wa,
            dark_energy_model="ppf" if c.wa else "fluid",
            ns=c.n_s,
            WantCls=False,
            **more,
        )
        yield parameters
    except (camb.CAMBError, camb.CAMBValueError) as error:
        stated = ", ".join(f"{name} = {value:g}" for name, value in c.parameters.items())
        raise InputError(f"CAMB cannot compute {stated} ({error}); check them") from None


def _spectra(
    cosmology: Cosmology, redshift: float = 0.0, halofit_at: float | None = None
) -> np.ndarray:
    """P of cold matter and of all matter: linear, or halofit for a multiple of A_s = 2e-9."""
    import camb

    with _parameters(
        cosmology,
        As=2e-9 * (halofit_at or 1),
        redshifts=[redshift],
        kmax=1.1 * POWER_K[-1] * cosmology.h,
        halofit_version="takahashi",
    ) as parameters:
        parameters.NonLinear = "NonLinear_pk" if halofit_at else "NonLinear_none"
        results = camb.get_results(parameters)
    # CAMB starts at 5e-5/Mpc, or at the scale of the curvature. Longer waves keep the primordial
    # slope.
    longest = max(5.1e-5 / cosmology.h, 10 * np.sqrt(abs(cosmology.omega_k)) / 2997.9)
    k = POWER_K[np.searchsorted(POWER_K, longest) :]
    spectra = []
    for matter in ("delta_nonu", "delta_tot"):
        power = results.get_matter_power_spectrum(k[0], k[-1], len(k), matter, matter)[2][0]
        spectra.append(np.append(power[0] * (POWER_K[: -len(k)] / k[0]) ** cosmology.n_s, power))
    return np.array(spectra)
