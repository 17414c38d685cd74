"""Writing a commented study for a user's files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from engine.cosmology.parameters import FLAT_LCDM
from engine.data import Halos
from engine.errors import InputError, concerning
from engine.formats.detect import examine, existing, open_source
from engine.formats.metadata.units import UNKNOWN
from engine.formats.source import Hints, Source, agreed_cosmology
from engine.formats.surveys.galaxies import is_on_the_sky, read_galaxies
from engine.renormalisation.suite import usual_cutoffs
from engine.runtime.atomic import write_text
from engine.study.validation import hints_of
from engine.study.writing import toml_line, toml_table
from engine.tracers.samples import usual_densities
from engine.workflows.linear_theory import theory_of
from engine.workflows.studies import study_from_text
from engine.workflows.suite.inputs import open_inputs, open_sources, role_of
from engine.workflows.suite.schema import Study
from engine.workflows.tools.find_outputs import discover

ROLES = ("matter", "initial", "halos")

_LINEAR = 0.2  # h/Mpc: the largest cutoff at which the expansion has been tested
_RADII = [4.0, 6.0, 8.0]
_APPLIES = {  # the keys that mean something to each kind of source
    "snapshot": ("length_unit", "types"),
    "halos": ("length_unit", "mass_unit", "mass", "columns", "dataset"),
    "table": ("length_unit", "columns", "dataset"),
    "mesh": ("dataset", "holds", "window", "centred", "raw", "skip", "order"),
    "modes": (),
}


@dataclass(frozen=True)
class Draft:
    """A study that was written, its realisations, and the bytes that measuring one takes."""

    study: Path
    kind: str
    realisations: list[str]
    memory: float | None
    text: str
    warnings: list[str]


@dataclass(frozen=True)
class Statements:
    """What the user has said: of any file that it suits, of the cosmology and its spectrum's
    table, and of the file of one role alone."""

    hints: Hints
    cosmology: Mapping[str, float]
    power: str | Path | None
    own: Mapping[str, Mapping[str, Any]]

    def require_roles(self, *roles: str) -> None:
        """Refuse keys for a file that the study does not have."""
        if unknown := set(self.own) - set(roles):
            raise InputError(
                f"there is no {unknown.pop()!r}; the files here are {', '.join(roles)}"
            )

    def hints_for(self, role: str) -> Hints:
        """All that has been said of a role's file."""
        own = hints_of(self.own.get(role, {}))
        return replace(self.hints, **{key: getattr(own, key) for key in self.own.get(role, ())})

    def table(self, role: str, path: str, keys: Sequence[str]) -> dict[str, Any] | str:
        """A source's table, with its own keys and those of `keys` that were stated."""
        hints, defaults = self.hints_for(role), Hints()
        named = {key: getattr(hints, key) for key in (*keys, *self.own.get(role, ()))}
        stated = {key: value for key, value in named.items() if value != getattr(defaults, key)}
        return {"path": path, **stated} if stated else path

    def lines(self, study: Path) -> list[str]:
        """The study's top-level keys."""
        top = {
            "box": self.hints.box,
            "redshift": self.hints.redshift,
            "power": self.power and _relative(str(self.power), study),
            "cosmology": self.cosmology or None,
        }
        return [toml_line(key, value) for key, value in top.items() if value is not None]


def _relative(pattern: str, study: Path) -> str:
    """A pattern as the study must spell it: with {id} for *, and from the study's directory."""
    pattern = str(Path(pattern).expanduser()).replace("*", "{id}")
    if Path(pattern).is_absolute():
        return pattern
    return os.path.relpath(Path.cwd() / pattern, study.parent.resolve())


def _require_new(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out}: exists, and is kept as it is; choose another --out, or delete it")


def draft_suite(
    out: Path, patterns: Mapping[str, str], directory: Path | None, statements: Statements
) -> Draft:
    """Write a study of the files that match the patterns; `directory` is searched for the rest.

    The first realisation's headers and halos are read, so that what is written will run.
    """
    _require_new(out)
    if directory and (lacking := [role for role in ROLES if role not in patterns]):
        with concerning(directory):
            patterns = discover(directory, statements.hints, lacking) | dict(patterns)
    if "matter" not in patterns:
        raise InputError("give a directory of simulations, or --matter with a pattern of files")
    paths = {role: _relative(patterns[role], out) for role in ROLES if role in patterns}

    def study_of(text: str) -> Study:
        study = study_from_text(out, text)
        assert isinstance(study, Study)
        return study

    out.parent.mkdir(parents=True, exist_ok=True)
    study = study_of(toml_table("suite", paths))
    if not (names := study.realisations()):
        raise InputError(f"no file matches {patterns['matter']}; quote it, with {{id}} or * in it")
    files = {
        role: study.file_of(each, names[0]) for role, each in study.settings.suite.sources.items()
    }
    statements.require_roles(*files)
    tables = {
        role: statements.table(
            role, paths[role], _keys_for(role, files, statements.hints_for(role))
        )
        for role in files
    }
    study = study_of("\n".join([*statements.lines(out), toml_table("suite", tables)]))
    sources, known = open_sources(study, names[0])
    if "halos" in sources and _in_kiloparsecs(sources["halos"], known.box or 0):
        table = tables["halos"]
        table = table if isinstance(table, dict) else {"path": table}
        tables["halos"] = table | {"length_unit": "kpc/h"}
    text = _suite_text(study, sources, known, tables, len(names))
    study = study_of(text)
    for name, (role, source) in product(names, study.settings.suite.sources.items()):
        existing(study.file_of(source, name), role_of(role))
    inputs = open_inputs(study, names[0])
    _, notes = inputs.point_samples()
    if min(inputs.setup.cutoffs) > _LINEAR:
        notes += (f"A box of {inputs.setup.box:g} Mpc/h has too few long waves for a linear bias.",)
    write_text(out, text)
    return Draft(out, "suite", names, inputs.bytes_needed, text, [*inputs.notes, *notes])


def _keys_for(role: str, files: Mapping[str, Path], hints: Hints) -> list[str]:
    """Which of the user's statements concern a source. Those of tables go to the halos first, and a
    length unit only to a file that has none of its own."""
    taken = {"dataset", "columns"} if "halos" in files and role != "halos" else set()
    stated = replace(
        hints, length_unit=None, role=role_of(role), mass=hints.mass if role == "halos" else None
    )
    for dropped in (taken, set()):
        try:
            source = examine(files[role], replace(stated, **dict.fromkeys(dropped)))  # type: ignore[arg-type]
            break
        except InputError:
            if not dropped:
                raise
    unit = source.units.get("length")
    own = unit and unit is not UNKNOWN and unit.origin != "assumed"
    keys = _APPLIES["halos" if role == "halos" else source.kind]
    return [key for key in keys if key not in dropped and not (own and key == "length_unit")]


def _in_kiloparsecs(halos: Source, box: float) -> bool:
    """Whether a table that states no unit spans the box only if it is in kpc/h."""
    if halos.units["length"].origin != "assumed":
        return False
    positions = halos.field().positions  # type: ignore[union-attr]
    return bool(len(positions)) and 900 < np.ptp(positions) / box < 1010


def _suite_text(
    study: Study, sources: dict[str, Source], known: Hints, tables: Mapping[str, Any], count: int
) -> str:
    box, settings = known.box or 0.0, study.settings
    sides = [
        s.side or (s.radius and 2 * s.radius) or np.cbrt(sum(s.species)) for s in sources.values()
    ]
    cutoffs = usual_cutoffs(box, min(filter(None, sides), default=np.inf))
    redshift = round(known.redshift or 0.0, 6)
    lines = [
        f"# A suite of {count} realisation(s). Paths are relative to this file, and {{id}} ranges",
        "# over the realisations found. A line that is commented out shows a default, or what",
        "# the files state.",
        "",
        toml_line("cutoffs", cutoffs, "h/Mpc; b1 runs with the cutoff, and b1R should not"),
        *(_sample_lines(sources["halos"], box) if "halos" in sources else ()),
        toml_line("box", float(f"{box:.8g}"), "Mpc/h", active=settings.box is not None),
        toml_line("redshift", redshift, active=settings.redshift is not None),
        toml_line(
            "power",
            settings.power or "pk.txt",
            "a linear spectrum, instead of CAMB's",
            active=bool(settings.power),
        ),
        "",
        "[cosmology]",
    ]
    given = settings.cosmology.stated
    agreed = agreed_cosmology(given, sources.values())
    for name, value in asdict(theory_of(agreed).cosmology).items():
        default = "flat LCDM's" if name in FLAT_LCDM else "Planck 2015's"
        origin = "from the files" if name in agreed else f"{default}: state your own"
        comment = "" if name in given else origin
        lines.append(toml_line(name, float(f"{value:.6g}"), comment, active=name in given))
    lines += ["", "[suite]"]
    for role, table in tables.items():
        source = sources[role]
        unit = table.get("length_unit") if isinstance(table, dict) else None
        facts = [source.format]
        facts += [source.units["length"].name] if "length" in source.units and not unit else []
        facts += [source.columns["mass"]] if "mass" in source.columns else []
        facts += [] if source.redshift is None else [f"z = {round(source.redshift, 6):.4g}"]
        lines.append(toml_line(role, table, ", ".join(facts)))
    if "initial" not in tables:
        why = "optional: gives the growth and measured counterterms"
        lines.append(toml_line("initial", "sims/{id}/ics", why, active=False))
    if "halos" not in tables:
        lines.append(toml_line("halos", "sims/{id}/halos.txt", "needed for a bias", active=False))
    return "\n".join(lines) + "\n"


def _sample_lines(source: Source, box: float) -> list[str]:
    halos = source.load()
    if not isinstance(halos, Halos) or not len(halos.masses):
        raise InputError(f"{source.files[0]}: is not a table of halos, or holds none")
    # The lightest halos of a catalogue are the least well resolved.
    densities = usual_densities(0.6 * len(halos.masses), box)
    descending = np.sort(halos.masses)[::-1]
    edges = sorted({float(f"{descending[int(n * box**3)]:.2g}") for n in densities})
    ends = f"Msun/h, instead; the first catalogue has {descending[-1]:.3g} to {descending[0]:.3g}"
    return [
        toml_line(
            "number_densities", densities, "of the heaviest, (h/Mpc)^3", active=bool(densities)
        ),
        toml_line("mass_edges", [*edges, np.inf], ends, active=False),
    ]


def draft_survey(
    out: Path,
    catalogue: Path,
    footprint: Mapping[str, Sequence[str | Path]],
    rectangles: Sequence[Sequence[float]],
    statements: Statements,
) -> Draft:
    """Write a study of counts in cells. `footprint` holds the files under each key."""
    from engine.workflows.survey.inputs import open_survey

    _require_new(out)
    statements.require_roles("catalogue")
    hints = statements.hints_for("catalogue")
    lines = [
        "# The biasing function of a catalogue. Paths are relative to this file.",
        "",
        toml_line("kind", "survey"),
        toml_line("radii", _RADII, "of the spheres, Mpc/h"),
    ]
    if on_the_sky := not hints.box and is_on_the_sky(catalogue, hints.columns, hints.dataset):
        redshifts = read_galaxies(catalogue, hints.columns, hints.dataset).redshift
        edges = [float(f"{z:.3g}") for z in np.quantile(redshifts[redshifts > 0], [0.02, 0.98])]
        lines += [
            toml_line("redshift_edges", edges, "the middle 96%; more edges give more bins"),
            toml_line("magnitude_cuts", [-20.0], "a flux-limited sample needs one", active=False),
        ]
    else:
        open_source(catalogue, hints)
    lines += [*statements.lines(out), "", "[survey]"]
    keys = ("columns", "dataset") if on_the_sky else (*_APPLIES["halos"], "types")
    path = _relative(str(catalogue), out)
    lines.append(toml_line("catalogue", statements.table("catalogue", path, keys)))
    for key, example in (("randoms", "randoms.fits"), ("mask", "mask.ply"), ("veto", "stars.ply")):
        files = [_relative(str(file), out) for file in footprint[key]]
        lines.append(toml_line(key, files or [example], active=bool(files)))
    limits, why = np.array(rectangles, float).tolist(), "RA from, to, Dec from, to"
    example_limits = [[30.0, 39.0, -6.0, -4.0]]
    lines.append(toml_line("rectangles", limits or example_limits, why, active=bool(limits)))
    out.parent.mkdir(parents=True, exist_ok=True)
    text = "\n".join(lines) + "\n"
    inputs = open_survey(study_from_text(out, text))  # type: ignore[arg-type]
    write_text(out, text)
    return Draft(out, "survey", [], None, text, inputs.notes)
