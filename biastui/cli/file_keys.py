"""The keys of a study's source table, as the options of every command that reads files."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from engine.errors import InputError
from engine.formats.keys import column_choice

TABLE_KEYS = ("length_unit", "mass_unit", "mass", "columns")
MATTER_KEYS = ("types", "dataset", "window", "holds", "centred", "raw", "skip", "order")
EVERY_KEY = TABLE_KEYS + MATTER_KEYS

Texts = list[str] | None


@dataclass(frozen=True)
class FileKeys:
    """What a user says of the files that a command reads.

    The command calls `describe` for each file. `described` remembers them, for its advice.
    """

    length_unit: Annotated[
        Texts, Option(help="Of positions: Mpc/h, kpc/h, Mpc or kpc, all comoving; or box.")
    ] = None
    mass_unit: Annotated[Texts, Option(help="Of halos: Msun/h, Msun, or 1e10 of either.")] = None
    mass: Annotated[
        Texts, Option(help="The halos' mass: vir, 200m, 200c, 500c, fof, or a column's name.")
    ] = None
    columns: Annotated[
        Texts,
        Option(help="Names in order, as in x,y,z,mass or ra,dec,cz; or choices, as in mass=M200b."),
    ] = None
    types: Annotated[
        list[int] | None, Option("--type", help="A particle type to use. Repeatable.")
    ] = None
    dataset: Annotated[Texts, Option(help="Which mesh or table of an HDF5 file.")] = None
    window: Annotated[Texts, Option(help="What made a mesh: none, ngp, cic or tsc.")] = None
    holds: Annotated[Texts, Option(help="A mesh's values: delta, density or counts.")] = None
    centred: Annotated[bool, Option("--centred", help="Meshes hold values at cell centres.")] = (
        False
    )
    raw: Annotated[Texts, Option(help="The type of a raw mesh's values: f4, f8, >f4 or >f8.")] = (
        None
    )
    skip: Annotated[Texts, Option(help="Bytes of header in a raw mesh.")] = None
    order: Annotated[Texts, Option(help="A mesh's order: c, where z runs fastest, or fortran.")] = (
        None
    )
    key: Annotated[
        Texts,
        Option(help="FILE.KEY=VALUE says one of these of one file, as in halos.length_unit=kpc/h."),
    ] = None
    described: dict[str, tuple[str, Collection[str]]] = field(default_factory=dict, init=False)

    def describe(
        self, role: str, path: Path | str, takes: Collection[str] = EVERY_KEY, place: int = -1
    ) -> dict[str, Any]:
        """The source table of a file, with the plain options that it `takes` and its own --key.

        Of an option that was given several times, it takes the one at `place`.
        """
        self.described[str(path)] = role, takes
        table: dict[str, Any] = {"path": str(path)}
        for name in takes:
            value = getattr(self, name)
            if value and name not in ("types", "centred"):
                value = _parsed(name, value[min(place, len(value) - 1)])
            if value:
                table[name] = value
        return table | self.assigned.get(role, {})

    def require_roles(self, *roles: str) -> None:
        """Refuse a --key for any file but these."""
        if unknown := set(self.assigned) - set(roles):
            raise InputError(
                f"--key names {unknown.pop()!r}; the files here are {', '.join(roles)}"
            )

    @property
    def assigned(self) -> dict[str, dict[str, object]]:
        """The keys that --key gives to each file."""
        found: dict[str, dict[str, object]] = {}
        for assignment in self.key or ():
            target, _, text = assignment.partition("=")
            role, _, name = target.strip().lower().replace("-", "_").partition(".")
            if name not in EVERY_KEY or not text:
                raise InputError(
                    f"--key takes FILE.KEY=VALUE, not {assignment!r}; the keys are "
                    f"{', '.join(EVERY_KEY)}"
                )
            found.setdefault(role, {})[name] = _parsed(name, text)
        return found


def _parsed(name: str, text: str) -> object:
    """A key's value as a study file would hold it. Empty text stands for nothing."""
    if not text:
        return None
    try:
        if name == "skip":
            return int(text)
        if name == "types":
            return [int(each) for each in text.split(",")]
        if name == "centred":
            return {"true": True, "false": False}[text.lower()]
    except (ValueError, KeyError):
        wanted = "true or false" if name == "centred" else "whole numbers"
        raise InputError(f"`{name}` takes {wanted}, not {text!r}") from None
    return column_choice(text) if name == "columns" else text
