"""What a user may say of a file that the file does not say of itself.

A field added to `SourceKeys` is at once a key of every source in a study, an option and a --key of
every command that reads files, an argument of `read`, `inspect` and `init`, one of the settings
that a measurement is stored with, and an attribute of the `Hints` that each reader is given.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from engine.choices import Holds, Window
from engine.errors import InputError
from engine.keys import ANY_CASE, SEVERAL, Key, Rule, Table, key, one_of


def column_choice(text: str) -> list[str] | dict[str, str | int]:
    """`columns` as people type them: "ra,dec,cz" in order, or "z=zspec,flag=3" by role."""
    parts = [part.strip() for part in text.split(",")]
    if "=" not in text:
        return parts
    pairs = (part.partition("=") for part in parts)
    return {
        role.strip().lower(): int(name) if name.isdecimal() else name.strip() or role
        for role, _, name in pairs
    }


@dataclass(frozen=True, kw_only=True)
class SourceKeys(Table):
    """The keys of a source's table, other than its path. docs/study-file.md describes each.

    A key `describes` some of these kinds of file: "snapshot", "mesh", a "table" of points, and a
    table of "halos". That decides which file it goes to when one command reads several.
    """

    length_unit: str | None = key(
        None,
        "Of positions: Mpc/h, kpc/h, Mpc or kpc, all comoving; or box.",
        describes=("snapshot", "table", "halos"),
    )
    mass_unit: str | None = key(
        None, "Of halos: Msun/h, Msun, or 1e10 of either.", describes=("halos",)
    )
    mass: Annotated[str, Rule(min_length=1)] | None = key(
        None,
        "The halos' mass: vir, 200m, 200c, 500c, fof, or a column's name.",
        describes=("halos",),
    )
    columns: list[str] | dict[str, str | int] | None = key(
        None,
        "Names in order, as in x,y,z,mass or ra,dec,cz; or choices, as in mass=M200b.",
        typed=str,
        parse=column_choice,
        describes=("table", "halos"),
    )
    types: Annotated[list[int], SEVERAL] | None = key(
        None, "A particle type to use. Repeatable.", option="--type", describes=("snapshot",)
    )
    dataset: str | None = key(
        None, "Which mesh or table of an HDF5 file.", describes=("mesh", "table", "halos")
    )
    window: Annotated[Window, ANY_CASE] | None = key(
        None, f"What made a mesh: {one_of(Window)}.", describes=("mesh",)
    )
    holds: Annotated[Holds, ANY_CASE] | None = key(
        None, f"A mesh's values: {one_of(Holds)}.", describes=("mesh",)
    )
    centred: bool = key(False, "Meshes hold values at cell centres.", describes=("mesh",))
    raw: str | None = key(
        None, "The type of a raw mesh's values: f4, f8, >f4 or >f8.", describes=("mesh",)
    )
    skip: Annotated[int, Rule(ge=0)] = key(0, "Bytes of header in a raw mesh.", describes=("mesh",))
    order: Annotated[Literal["c", "fortran"], ANY_CASE] | None = key(
        None, "A mesh's order: c, where z runs fastest, or fortran.", describes=("mesh",)
    )


def keys_describing(*kinds: str) -> tuple[str, ...]:
    """The names of the keys that mean something to any of these kinds of file."""
    return tuple(
        each.name for each in fields(SourceKeys) if set(kinds) & set(each.metadata[Key].describes)
    )


def require_roles(described: Iterable[str], roles: Sequence[str]) -> None:
    """Refuse keys that were given for a file with none of these roles, such as "matter"."""
    if unknown := set(described) - set(roles):
        raise InputError(
            f"keys are given for {unknown.pop()!r}, but the files here are {', '.join(roles)}"
        )


EVERY_KEY = tuple(each.name for each in fields(SourceKeys))
