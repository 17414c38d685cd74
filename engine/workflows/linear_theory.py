"""The cosmology and linear spectrum of a job, from whatever the user and the files state."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from engine.cosmology.linear import LinearPower, linear_power
from engine.cosmology.parameters import Cosmology
from engine.errors import InputError, concerning
from engine.formats.functions.spectra import read_spectrum
from engine.formats.source import merged_cosmology


@dataclass(frozen=True)
class Theory:
    """A cosmology, the names of its parameters that nobody stated, and any user's table, with what
    was done to it."""

    cosmology: Cosmology
    assumed: tuple[str, ...] = ()
    table: LinearPower | None = None
    table_notes: tuple[str, ...] = ()

    @cached_property
    def power(self) -> LinearPower:
        """The linear spectrum at z = 0."""
        return self.table or linear_power(self.cosmology)

    def power_at(self, redshift: float) -> LinearPower:
        """The linear spectrum at a redshift."""
        return self.power.grown(self.cosmology, redshift)

    @property
    def notes(self) -> list[str]:
        """What was assumed, if it matters."""
        matters = ("omega_m",) if self.table else Cosmology().parameters
        used = [name for name in self.assumed if name in matters]
        values = ", ".join(f"{name} = {getattr(self.cosmology, name):g}" for name in used)
        assumed = [f"Assumed from Planck 2015: {values}."] if used else []
        return [*assumed, *self.table_notes]


def _completed(stated: Mapping[str, float]) -> tuple[Cosmology, tuple[str, ...]]:
    """A cosmology with the rest from Planck 2015, keeping its baryon fraction; and their names."""
    planck = Cosmology()
    baryons = {"omega_b": stated.get("omega_m", planck.omega_m) / planck.omega_m * planck.omega_b}
    assumed = tuple(name for name in asdict(planck) if name not in stated)
    return replace(planck, **(baryons | dict(stated))), assumed


def theory_of(given: Mapping[str, float | None], power: Path | LinearPower | None = None) -> Theory:
    """The theory for the parameters that are given, and those in the header of any table."""
    stated = {name: value for name, value in given.items() if value is not None}
    if not isinstance(power, Path):
        return Theory(*_completed(stated), power)
    found = read_spectrum(power, stated.get("h"))
    if not found.has_h:
        raise InputError(f"{power}: its k is in 1/Mpc, so converting it needs `h` (--h)")
    with concerning(power):
        stated = merged_cosmology(stated, found.cosmology)
    cosmology, assumed = _completed(stated)
    table, notes = found.power, found.notes
    if found.redshift:
        table = table.grown(cosmology, 0.0, since=found.redshift)
        notes += (f"The linear spectrum is of z = {found.redshift:g}, and was grown to z = 0.",)
    if "sigma8" in stated:
        with concerning(power):
            table.require_range(1e-2, 2.0)
        # The table is of cold matter, which clusters more than the whole if neutrinos have mass.
        wanted = linear_power(cosmology).sigma8 if cosmology.m_nu else cosmology.sigma8
        own = table.sigma8
        table = table.scaled((wanted / own) ** 2)
        if abs(wanted / own - 1) > 1e-3:
            notes += (f"The linear spectrum was scaled from sigma8 = {own:.4g} to {wanted:.4g}.",)
    return Theory(cosmology, assumed, table, notes)


def amplitude_fault(table: LinearPower) -> str | None:
    """Why a table's amplitude cannot be that of z = 0 in our units, if so."""
    if table.k[-1] <= 0.5 or 0.2 < table.sigma8 < 3:
        return None
    return (
        f"this spectrum has sigma8 = {table.sigma8:.3g}; it must be linear P(k) at z = 0, with k "
        "in h/Mpc and P in (Mpc/h)^3, unless you give `sigma8` (--sigma8) to have it rescaled"
    )


def require_present_day(theory: Theory, name: object) -> None:
    """Refuse a table that has an `amplitude_fault`."""
    if theory.table and (fault := amplitude_fault(theory.table)):
        raise InputError(f"{name}: {fault}")
