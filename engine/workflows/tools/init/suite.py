"""Writing the study of a suite of simulations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np

from engine.cosmology.parameters import FLAT_LCDM
from engine.data import Halos
from engine.errors import InputError, concerning
from engine.formats.detect import examine, existing
from engine.formats.keys import keys_describing, require_roles
from engine.formats.metadata.units import UNKNOWN
from engine.formats.source import Hints, Source, agreed_cosmology
from engine.renormalisation.suite import usual_cutoffs
from engine.runtime.atomic import write_text
from engine.study.writing import toml_line, toml_table
from engine.tracers.samples import suggested_samples
from engine.workflows.linear_theory import theory_of
from engine.workflows.studies import study_from_text
from engine.workflows.suite.inputs import open_inputs, open_sources, role_of
from engine.workflows.suite.schema import Study
from engine.workflows.tools.init.draft import Draft, Statements, relative_to_study
from engine.workflows.tools.init.find_outputs import discover

ROLES = ("matter", "initial", "halos")

_LINEAR = 0.2  # h/Mpc: the largest cutoff at which the expansion has been tested


def draft_suite(
    out: Path, patterns: Mapping[str, str], directory: Path | None, statements: Statements
) -> Draft:
    """Write a study of the files that match the patterns; `directory` is searched for the rest.

    The first realisation's headers and halos are read, so that what is written will run.
    """
    if directory and (lacking := [role for role in ROLES if role not in patterns]):
        with concerning(directory):
            patterns = discover(directory, statements.hints, lacking) | dict(patterns)
    if "matter" not in patterns:
        raise InputError("give a directory of simulations, or --matter with a pattern of files")
    paths = {role: relative_to_study(patterns[role], out) for role in ROLES if role in patterns}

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
    require_roles(statements.own, list(files))
    keys = {role: _keys_for(role, files, statements.hints_for(role)) for role in files}
    if "halos" in keys and not any("length_unit" in each for each in keys.values()):
        keys["halos"].append("length_unit")  # A unit that was given is never just dropped.
    tables = {role: statements.table(role, paths[role], keys[role]) for role in files}
    study = study_of("\n".join([*statements.lines(out), toml_table("suite", tables)]))
    sources, known = open_sources(study, names[0])
    if "halos" in sources and _in_kiloparsecs(sources["halos"], known.box or 0):
        table = tables["halos"] if isinstance(tables["halos"], dict) else {"path": paths["halos"]}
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
    return Draft(
        study=out,
        kind="suite",
        realisations=names,
        memory=inputs.bytes_needed,
        text=text,
        warnings=[*inputs.notes, *notes],
    )


def _keys_for(role: str, files: Mapping[str, Path], hints: Hints) -> list[str]:
    """Which of the user's statements concern a source.

    `dataset` and `columns` are taken to be meant for the halos, unless another file cannot be
    opened without them. A length unit goes only to a file that states none of its own.
    """
    dropped = {"dataset", "columns"} if "halos" in files and role != "halos" else set()
    foreign = "raw" if role == "halos" else "mass"  # It would change how this file is read.
    stated = replace(hints, length_unit=None, role=role_of(role), **{foreign: None})  # type: ignore[arg-type]
    try:
        source = examine(files[role], replace(stated, **dict.fromkeys(dropped)))  # type: ignore[arg-type]
    except InputError:
        source, dropped = examine(files[role], stated), set()
    unit = source.units.get("length")
    own = unit and unit is not UNKNOWN and unit.origin != "assumed"
    keys = keys_describing("halos" if role == "halos" else source.kind)
    return [key for key in keys if key not in dropped and not (own and key == "length_unit")]


def _in_kiloparsecs(halos: Source, box: float) -> bool:
    """Whether a table that states no unit spans the box only if it is in kpc/h."""
    if halos.units["length"].origin != "assumed":
        return False
    positions = halos.field().positions  # type: ignore[union-attr]
    return len(positions) > 0 and 900 < np.ptp(positions) / box < 1010


def _cells_a_side(source: Source) -> float:
    """The side of a mesh that is as fine as this source. A table sets no limit."""
    if source.radius:
        return 2 * source.radius
    return source.side or np.cbrt(sum(source.species)) or np.inf


def _suite_text(
    study: Study,
    sources: dict[str, Source],
    known: Hints,
    tables: Mapping[str, Mapping[str, object] | str],
    count: int,
) -> str:
    box, settings = known.box or 0.0, study.settings
    cutoffs = usual_cutoffs(box, min(map(_cells_a_side, sources.values())))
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
        *_cosmology_lines(settings.cosmology.stated, sources.values()),
        "",
        "[suite]",
        *(_source_line(role, table, sources[role]) for role, table in tables.items()),
    ]
    if "initial" not in tables:
        why = "optional: gives the growth and measured counterterms"
        lines.append(toml_line("initial", "sims/{id}/ics", why, active=False))
    if "halos" not in tables:
        lines.append(toml_line("halos", "sims/{id}/halos.txt", "needed for a bias", active=False))
    return "\n".join(lines) + "\n"


def _cosmology_lines(given: Mapping[str, float], sources: Iterable[Source]) -> Iterator[str]:
    """Every parameter. One that the user did not give is commented out, and says its origin."""
    agreed = agreed_cosmology(given, sources)
    for name, value in asdict(theory_of(agreed).cosmology).items():
        default = "flat LCDM's" if name in FLAT_LCDM else "Planck 2015's"
        origin = "from the files" if name in agreed else f"{default}: state your own"
        comment = "" if name in given else origin
        yield toml_line(name, float(f"{value:.6g}"), comment, active=name in given)


def _source_line(role: str, table: Mapping[str, object] | str, source: Source) -> str:
    """A source's key, with a comment that says how its file was understood."""
    facts = [source.format]
    if "length" in source.units and (isinstance(table, str) or "length_unit" not in table):
        facts.append(source.units["length"].name)
    if "mass" in source.columns:
        facts.append(source.columns["mass"])
    if source.redshift is not None:
        facts.append(f"z = {round(source.redshift, 6):.4g}")
    return toml_line(role, table, ", ".join(facts))


def _sample_lines(source: Source, box: float) -> list[str]:
    halos = source.load()
    if not isinstance(halos, Halos) or not len(halos.masses):
        raise InputError(f"{source.files[0]}: is not a table of halos, or holds none")
    densities, edges = suggested_samples(halos.masses, box)
    lightest, heaviest = halos.masses.min(), halos.masses.max()
    ends = f"Msun/h, instead; the first catalogue has {lightest:.3g} to {heaviest:.3g}"
    return [
        toml_line(
            "number_densities", densities, "of the heaviest, (h/Mpc)^3", active=bool(densities)
        ),
        toml_line("mass_edges", edges, ends, active=False),
    ]
