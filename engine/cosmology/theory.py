"""A cosmology with its linear spectrum, and a record of what had to be assumed about them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from engine.cosmology.linear import LinearPower, linear_power
from engine.cosmology.parameters import Cosmology


@dataclass(frozen=True)
class Theory:
    """The cosmology and linear spectrum that a job uses.

    `assumed` names the parameters that nobody stated. `table` is the user's own spectrum at z = 0,
    if there is one, and `table_notes` say how it was converted.
    """

    cosmology: Cosmology
    assumed: tuple[str, ...] = ()
    table: LinearPower | None = None
    table_notes: tuple[str, ...] = ()

    @cached_property
    def power(self) -> LinearPower:
        """The linear spectrum at z = 0: the user's table, or else CAMB's."""
        return self.table or linear_power(self.cosmology)

    def power_at(self, redshift: float) -> LinearPower:
        """The linear spectrum at a redshift."""
        return self.power.grown(self.cosmology, redshift)

    @property
    def notes(self) -> list[str]:
        """What was assumed or converted. With a table, omega_m is the one assumption reported."""
        relevant = ("omega_m",) if self.table else Cosmology().parameters
        used = [name for name in self.assumed if name in relevant]
        values = ", ".join(f"{name} = {getattr(self.cosmology, name):g}" for name in used)
        assumed = [f"Assumed from Planck 2015: {values}."] if used else []
        return [*assumed, *self.table_notes]


def completed_theory(stated: Mapping[str, float], table: LinearPower | None = None) -> Theory:
    """The theory with the stated parameters, and the rest from Planck 2015.

    If omega_b is not stated, it keeps Planck's baryon fraction omega_b/omega_m.
    """
    planck = Cosmology()
    omega_b = stated.get("omega_m", planck.omega_m) / planck.omega_m * planck.omega_b
    return Theory(
        cosmology=replace(planck, **{"omega_b": omega_b, **stated}),
        assumed=tuple(name for name in asdict(planck) if name not in stated),
        table=table,
    )


def tabulated_theory(
    stated: Mapping[str, float], table: LinearPower, redshift: float | None, notes: tuple[str, ...]
) -> Theory:
    """The theory for a user's table of P(k) at a redshift, which is grown to z = 0.

    If sigma8 is stated, the table is multiplied by (sigma8/its own sigma8)^2. What was done is
    added to the `notes`.
    """
    theory = completed_theory(stated)
    cosmology = theory.cosmology
    if redshift:
        table = table.grown(cosmology, 0.0, since=redshift)
        notes += (f"The linear spectrum is of z = {redshift:g}, and was grown to z = 0.",)
    if "sigma8" in stated:
        # The table is of cold matter, which clusters more than the whole if neutrinos have mass.
        wanted = linear_power(cosmology).sigma8 if cosmology.m_nu else cosmology.sigma8
        own = table.sigma8
        table = table.scaled((wanted / own) ** 2)
        if abs(wanted / own - 1) > 1e-3:
            notes += (f"The linear spectrum was scaled from sigma8 = {own:.4g} to {wanted:.4g}.",)
    return replace(theory, table=table, table_notes=notes)


def amplitude_fault(table: LinearPower) -> str | None:
    """Why a table's amplitude cannot be that of z = 0 in our units, or None if it can.

    A table that ends before k = 0.5 h/Mpc is too short to give sigma8, and is not judged.
    """
    if table.k[-1] <= 0.5 or 0.2 < table.sigma8 < 3:
        return None
    return (
        f"this spectrum has sigma8 = {table.sigma8:.3g}; it must be linear P(k) at z = 0, with k "
        "in h/Mpc and P in (Mpc/h)^3, unless you give `sigma8` (--sigma8) to have it rescaled"
    )
