"""The parameters of a cosmology, each of which is also a key of a study and an option."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.keys import key

if TYPE_CHECKING:
    import numpy as np

CRITICAL_DENSITY = 2.77536627e11  # (Msun/h)/(Mpc/h)^3
NEUTRINO_MASS_PER_DENSITY = 93.14  # the summed mass, in eV, for Omega_nu h^2 = 1

FLAT_LCDM = {"w0": -1.0, "wa": 0.0, "omega_k": 0.0, "m_nu": 0.0}
SPECTRUM_ONLY = ("omega_b", "sigma8", "n_s")  # These leave the expansion and the growth alone.

_SCALES = {"wa": 1.0, "omega_k": 0.3, "m_nu": 1.0}
_RANGES = {
    "omega_m": (0.02, 1.0),
    "omega_b": (0.005, 0.2),
    "h": (0.2, 1.5),
    "sigma8": (0.01, 5.0),
    "n_s": (0.3, 2.0),
    "w0": (-3.0, -0.2),
    "wa": (-5.0, 3.0),
    "omega_k": (-0.5, 0.95),
    "m_nu": (0.0, 3.0),
}


def require_in_range(parameters: Mapping[str, float]) -> None:
    """Refuse a value that no plausible cosmology has."""
    for name, value in parameters.items():
        low, high = _RANGES[name]
        if not low <= value <= high:
            raise InputError(f"{name} must lie in [{low}, {high}], not {value:g}")


@dataclass(frozen=True)
class Cosmology:
    """A cosmology. The defaults are Planck 2015, flat and with massless neutrinos.

    `omega_m` and `sigma8` are of all the matter, massive neutrinos included. Dark energy has
    w = w0 + wa (1 - a), and `m_nu` is the sum of three equal neutrino masses, in eV.
    """

    omega_m: float = key(0.3089, "Matter density today, with neutrinos. Default: Planck 2015.")
    omega_b: float = key(0.0486, "Baryon density today.")
    h: float = key(0.677, "H0 in 100 km/s/Mpc.")
    sigma8: float = key(0.816, "Linear amplitude today. Default: Planck 2015.")
    n_s: float = key(0.967, "Primordial spectral index.")
    w0: float = key(-1.0, "Dark energy's w today. Default: -1.")
    wa: float = key(0.0, "In w = w0 + wa (1 - a). Default: 0.")
    omega_k: float = key(0.0, "Curvature. Default: 0.")
    m_nu: float = key(0.0, "Summed neutrino mass, eV. Default: 0.")

    def __post_init__(self) -> None:
        require_in_range(vars(self))
        if self.omega_b >= self.omega_cold:
            raise InputError(
                "omega_m counts the baryons and any massive neutrinos too, so it must exceed them"
            )
        if self.w0 + self.wa >= 0:
            raise InputError("w0 + wa must be negative, or dark energy rules the early universe")

    @property
    def is_flat_lcdm(self) -> bool:
        """Whether it is flat, with a cosmological constant and massless neutrinos."""
        return all(getattr(self, name) == value for name, value in FLAT_LCDM.items())

    @property
    def parameters(self) -> dict[str, float]:
        """The five of flat LCDM, and those of the others that depart from it."""
        return {name: value for name, value in asdict(self).items() if FLAT_LCDM.get(name) != value}

    @property
    def omega_cold(self) -> float:
        """Omega_m - m_nu/(93.14 eV h^2): cold dark matter and baryons, of which halos are made."""
        return self.omega_m - self.m_nu / NEUTRINO_MASS_PER_DENSITY / self.h**2

    @property
    def mean_density(self) -> float:
        """rho = Omega_cold rho_crit, the comoving density of cold matter, (Msun/h)/(Mpc/h)^3."""
        return CRITICAL_DENSITY * self.omega_cold

    def lagrangian_radius(self, mass: "np.ndarray | float") -> "np.ndarray":
        """R = [3 M/(4 pi rho)]^(1/3) in comoving Mpc/h, for masses of any shape in Msun/h."""
        import numpy as np  # The command reads this module as it starts, without NumPy.

        return np.cbrt(3 * mass / (4 * np.pi * self.mean_density))


MATTER_ONLY = Cosmology(omega_m=1.0)


def conflicting(
    stated: Mapping[str, float], others: Mapping[str, float], tolerance: float
) -> str | None:
    """A parameter on which two statements differ by more than a fraction, if there is one.

    Those that are zero in flat LCDM are compared on the scale at which they begin to matter.
    """
    for name in filter(others.__contains__, stated):
        scale = max(abs(stated[name]), _SCALES.get(name, 0))
        if not abs(stated[name] - others[name]) <= tolerance * scale:
            return name
    return None
