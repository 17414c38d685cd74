"""The cosmology and linear spectrum of a job, from whatever the user and the files state."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from engine.cosmology.background import Cosmology, growth_factor, scale_factor
from engine.cosmology.linear import LinearPower, linear_power
from engine.errors import InputError
from engine.formats.spectra import read_linear_power


@dataclass(frozen=True)
class Theory:
    """A cosmology, the names of its parameters that nobody stated, and any user's table."""

    cosmology: Cosmology
    assumed: tuple[str, ...] = ()
    table: LinearPower | None = None

    @cached_property
    def power(self) -> LinearPower:
        """The linear spectrum at z = 0."""
        return self.table or linear_power(self.cosmology)

    def power_at(self, redshift: float) -> LinearPower:
        """The linear spectrum at a redshift."""
        return self.power.scaled(growth_factor(scale_factor(redshift), self.cosmology.omega_m) ** 2)

    @property
    def notes(self) -> list[str]:
        """What was assumed, if it matters."""
        used = [name for name in self.assumed if self.table is None or name == "omega_m"]
        values = ", ".join(f"{name} = {getattr(self.cosmology, name):g}" for name in used)
        return [f"Assumed from Planck 2015: {values}."] if used else []


def theory_of(given: Mapping[str, float | None], power: Path | LinearPower | None = None) -> Theory:
    """Fill in what is not stated from Planck 2015, keeping its baryon fraction."""
    planck = Cosmology()
    stated = {name: value for name, value in given.items() if value is not None}
    baryons = {"omega_b": stated.get("omega_m", planck.omega_m) / planck.omega_m * planck.omega_b}
    cosmology = replace(planck, **(baryons | stated))
    if isinstance(power, Path) and "sigma8" in stated:
        raise InputError("a table of the linear spectrum fixes the amplitude, so leave out sigma8")
    table = read_linear_power(power) if isinstance(power, Path) else power
    return Theory(cosmology, tuple(name for name in asdict(planck) if name not in stated), table)


def require_present_day(theory: Theory, name: object) -> None:
    """Refuse a table whose amplitude cannot be that of z = 0 in our units."""
    if theory.table is not None and theory.table.k[-1] > 0.5:
        sigma8 = float(np.sqrt(theory.table.tophat_variance(8.0)))
        if not 0.2 < sigma8 < 3:
            raise InputError(
                f"{name}: this spectrum has sigma8 = {sigma8:.3g}; it must be linear P(k) at z = "
                "0, with k in h/Mpc and P in (Mpc/h)^3"
            )
