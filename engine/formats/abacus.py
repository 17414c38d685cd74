"""AbacusSummit's particles, CompaSO halos and initial field, through abacusutils."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

import numpy as np

from engine.cosmology.parameters import NEUTRINO_MASS_PER_DENSITY
from engine.data import Mesh, Particles, Snapshot
from engine.errors import InputError
from engine.formats.catalogues.catalogue import Catalogue
from engine.formats.meshes.mesh import require_cubic, with_keys
from engine.formats.metadata.header_cosmology import require_expansion, stated_parameters
from engine.formats.metadata.units import Unit
from engine.formats.numbered_files import missing_parts, numbered_like
from engine.formats.snapshots.chunks import rescaled
from engine.formats.source import Hints, Role, Source, optional_module, reading, refusing
from engine.formats.tables.table import array_table

ASDF_START = b"#ASDF"

_SLAB = re.compile(r"(?:slab|\w+_)(?P<index>\d{3,})(?:\.\w+\.pack9)?\.asdf")
_FAMILIES = {  # particles in halos and outside them are stored apart, and only together are fair
    "whole": ("field_pack9", "L0_pack9"),
    "A": ("field_rv_A", "halo_rv_A"),
    "B": ("field_rv_B", "halo_rv_B"),
}
_NEEDED = ("BoxSize", "BoxSizeHMpc", "Redshift", "Omega_M", "H0", "NP", "ParticleMassHMsun")
_NEEDED_BY_MESH = ("BoxSize", "InitialRedshift")
_COSMOLOGY = {
    "omega_m": "Omega_M",
    "omega_l": "Omega_DE",
    "omega_k": "Omega_K",
    "w0": "w0",
    "wa": "wa",
    "n_s": "n_s",
}
_ONE_AT_A_TIME = RLock()  # neither Blosc nor a filter of warnings is safe between threads
_VELOCITY = Unit(1.0, "peculiar km/s", "abacusutils")
_COMPASO = "abacusnbody.data.compaso_halo_catalog"
_HALO_COLUMNS = {"x_L2com": (3,), "v_L2com": (3,), "N": (1,), "x_com": (3,), "v_com": (3,)}

Header = dict[str, Any]


def first_slab(directory: Path, role: Role) -> Path | None:
    """A file of the output that a directory such as halos/z0.500 or slices/z0.500 holds."""
    folders = [field for field, _ in _FAMILIES.values()]
    if role != "matter":
        folders.insert(0, "halo_info")
    slabs = (sorted(directory.glob(f"{folder}/*.asdf")) for folder in (".", *folders))
    return next((found[0] for found in slabs if found), None)


@contextmanager
def _library(module: str) -> Iterator[ModuleType]:
    """Import a module of the extra, and turn any error in using it into an input error."""
    library = optional_module(module, "AbacusSummit files", "formats")
    damage = refusing("is damaged, or is not Abacus's", Exception)  # ASDF's, YAML's or Blosc's
    with damage, _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        yield library


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with (
        _library("abacusnbody.data"),
        _library("asdf") as asdf,
        asdf.open(path, lazy_load=True) as file,
    ):
        yield file


def _head(path: Path) -> tuple[Header, dict[str, int]]:
    """A file's header, and the length of each of its arrays."""
    with reading(path):
        with _opened(path) as file:
            header = dict(file["header"])
            lengths = {name: array.shape[0] for name, array in file["data"].items()}
        if header.get("OutputType") == "LightCone" or "lc_" in path.name:
            raise InputError("is a light cone, not a periodic box")
        if "displacements" in lengths:
            raise InputError("holds displacements; name the ic_dens file beside it")
        needed = _NEEDED_BY_MESH if _is_mesh(lengths) else _NEEDED
        if lacking := [key for key in needed if not isinstance(header.get(key), int | float)]:
            raise InputError(f"is an ASDF file with no {lacking[0]}, so it is not Abacus's")
    return header, lengths


def _is_mesh(arrays: dict[str, int]) -> bool:
    return list(arrays) == ["density"]


def _cosmology(header: Header) -> dict[str, float]:
    """A header's cosmology, in our terms.

    Its Omega_M counts the neutrinos, Omega_Smooth, which have no particles. Its omega_b and
    omega_ncdm are physical densities, Omega h^2.
    """
    with refusing("its cosmology is not all numbers", TypeError, ValueError):
        found = {ours: float(header[name]) for ours, name in _COSMOLOGY.items() if name in header}
        if h := header.get("H0", 0) / 100:
            found |= {"h": h, "omega_b": round(header.get("omega_b", 0) / h**2, 6)}
        if h and {"omega_ncdm", "Omega_Smooth"} & set(header):
            smooth = np.sum(header.get("omega_ncdm", 0)) or header.get("Omega_Smooth", 0) * h**2
            found["m_nu"] = round(NEUTRINO_MASS_PER_DENSITY * float(smooth), 4)
        if "HubbleNow" in header and "Redshift" in header:
            require_expansion(found, header["Redshift"], [float(header["HubbleNow"])])
    return stated_parameters(found)


def _length(header: Header) -> Unit:
    size = header["BoxSizeHMpc"] / header["BoxSize"]
    return Unit(size, "Mpc/h" if size == 1 else "Mpc", "abacusutils")


def open_asdf(path: Path, hints: Hints, *, whole_output: bool) -> Source | Catalogue:
    """The halos, particles or mesh that a file belongs to. A `whole_output` has both subsamples."""
    header, lengths = _head(path)
    if "x_L2com" in lengths:
        return _open_halos(path, header, hints)
    if _is_mesh(lengths):
        return _open_initial(path, header, hints)
    return _open_particles(path, header, both_subsamples=whole_output)


def _open_initial(path: Path, header: Header, hints: Hints) -> Source:
    """The linear overdensity at the first redshift, with no window, as in ic_dens_N576.asdf.

    Its first node is at -L/2, the corner of the box that Abacus's positions span. Ours is at zero.
    """
    with _opened(path) as file:
        side = require_cubic(file["data"]["density"])
    box = float(header["BoxSize"])
    if not header.get("hMpc", 1):
        box *= header["H0"] / 100

    def load() -> Mesh:
        with reading(path), _opened(path) as file:
            values = np.roll(file["data"]["density"], side // 2, (0, 1, 2))
        return Mesh(values, "none", "delta", centred=side % 2 == 1)

    with_keys(hints, {"window": "none", "holds": "delta", "order": "c", "centred": False})
    return Source(
        format="Abacus initial field",
        kind="mesh",
        files=(path,),
        load=load,
        box=box,
        redshift=float(header["InitialRedshift"]),
        cosmology=_cosmology(header),
        side=side,
        origins={"attributes": "window = none, holds = delta", "redshift": "InitialRedshift"},
    )


def _slabs(path: Path) -> tuple[list[Path], tuple[str, ...]]:
    found = numbered_like(path, _SLAB)
    if not found:
        raise InputError(f"{path}: is not named as Abacus names its slabs; restore the name")
    return list(found.values()), missing_parts(found, _SLAB)


def _family_slabs(output: Path, family: str) -> tuple[list[Path], tuple[str, ...]]:
    """The slabs of both of a family's folders, and any fault."""
    found = [sorted((output / folder).glob("*.asdf")) for folder in _FAMILIES[family]]
    (outside, faults), (inside, more) = (_slabs(each[0]) if each else ([], ()) for each in found)
    if not faults + more and len(outside) != len(inside):
        field, halo = _FAMILIES[family]
        held = f"{field} has {len(outside)} and {halo} has {len(inside)}"
        faults = (f"the matter needs every slab of two folders, but {held}",)
    return outside + inside, faults + more


def _open_particles(path: Path, header: Header, *, both_subsamples: bool) -> Source:
    """A time slice, or the subsample that a file belongs to, or perhaps both subsamples."""
    folder = path.absolute().parent
    output = path.parent.parent if path.parent.name else folder.parent
    chosen = [family for family, folders in _FAMILIES.items() if folder.name in folders]
    if not chosen:
        raise InputError(
            f"{path}: is not in one of Abacus's folders of positions, such as field_rv_A or "
            "field_pack9; restore the layout"
        )
    if both_subsamples and chosen == ["A"] and all((output / f).is_dir() for f in _FAMILIES["B"]):
        chosen.append("B")
    families = [_family_slabs(output, family) for family in chosen]
    files = [file for slabs, _ in families for file in slabs]
    faults = tuple(fault for _, found in families for fault in found)
    notes: tuple[str, ...] = ()
    count = int(header["NP"])
    if sampled := chosen != ["whole"]:
        fraction = sum(header[f"ParticleSubsample{family}"] for family in chosen)
        expected, count = fraction * count, sum(_head(file)[1]["rvint"] for file in files)
        notes += (
            f"The particles are subsample {' and '.join(chosen)}, {fraction:.0%} of the run.",
        )
        if not faults and abs(count - expected) > 5 * np.sqrt(expected) + 0.005 * expected:
            faults = (
                f"its slabs hold {count} particles, not about {expected:.0f}; one is missing",
            )

    def slab(file: Path, velocities: bool) -> Particles:
        names = ("pos", "vel") if velocities else ("pos",)
        with reading(file), _library("abacusnbody.data.read_abacus") as library:
            table = library.read_asdf(file, load=names, verbose=False)
        positions = rescaled(np.asarray(table["pos"]), _length(header).size)
        return Particles(positions, np.asarray(table["vel"]) if velocities else None)

    return Source(
        format="Abacus particles",
        kind="snapshot",
        files=tuple(files),
        load=lambda: Snapshot([partial(slab, file) for file in files], (count,), True, sampled),
        box=float(header["BoxSizeHMpc"]),
        redshift=float(header["Redshift"]),
        cosmology=_cosmology(header),
        species=(count,),
        units={"length": _length(header), "velocity": _VELOCITY},
        notes=notes,
        faults=faults,
    )


def _has_cleaning(output: Path) -> bool:
    """Whether the nearest `cleaning` folder has this run's output, where abacusutils looks."""
    for root in output.parents[1:]:
        if (root / "cleaning").is_dir():
            return (
                root / "cleaning" / (output.parents[1] / output.name).relative_to(root)
            ).is_dir()
    return False


def _open_halos(path: Path, header: Header, hints: Hints) -> Catalogue:
    """Every slab of a CompaSO catalogue: cleaned, if the run's `cleaning` folder is found."""
    files, faults = _slabs(path)
    cleaned = _has_cleaning(path.absolute().parent.parent)

    def fetch(names: Sequence[str]) -> list[np.ndarray]:
        with _library(_COMPASO) as library:
            fields = list({"N", *names})
            halos = library.CompaSOHaloCatalog(files, cleaned=cleaned, fields=fields).halos
        kept = np.asarray(halos["N"]) > 0  # cleaning merges some halos into others
        return [np.asarray(halos[name])[kept] for name in names]

    shapes = dict(_HALO_COLUMNS)
    if hints.properties:  # they may be any of the fields that abacusutils can unpack
        with _library(_COMPASO) as library:
            shapes |= {name: library.user_dt[name].shape for name in library.user_dt.names}
    uncleaned = "The CompaSO halos are not cleaned: no `cleaning` folder above has this output."
    return Catalogue(
        table=array_table("CompaSO halos", shapes.items(), {}, fetch),
        files=tuple(files),
        box=float(header["BoxSizeHMpc"]),
        redshift=float(header["Redshift"]),
        cosmology=_cosmology(header),
        units={
            "length": _length(header),
            "mass": Unit(header["ParticleMassHMsun"], "particles", "ParticleMassHMsun"),
            "velocity": _VELOCITY,
        },
        names={"position": "x_L2com", "velocity": "v_L2com", "mass": "N"},
        hosts_only=True,
        notes=() if cleaned else (uncleaned,),
        faults=faults,
    )
