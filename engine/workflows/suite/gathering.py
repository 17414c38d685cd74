"""Joining the measurements of many boxes into one suite, after checking that they belong to one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from engine.cosmology.background import epochs_differ
from engine.errors import InputError, concerning
from engine.guards import pairing, suites
from engine.guards.displacement import require_in_place
from engine.operators.table import COUNTERTERMS
from engine.renormalisation.error_budget import LEAST_BOXES
from engine.renormalisation.field_equations import FieldSums, joined
from engine.renormalisation.measurement import Measurement, Tracer, operators_for, tracer_field
from engine.renormalisation.suite import FIRST_BIN, Filtered, Suite, default_bin_width
from engine.spectrum import Spectra, stack
from engine.tracers.samples import Masses

_LOW_K_FIELDS = ("delta", "linear", *COUNTERTERMS, *(each.linear for each in COUNTERTERMS.values()))


def merged_notes(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each realisation's notes, with those that differ only in their numbers said once."""
    kinds: dict[str, dict[str, str]] = {}
    for name, said in notes.items():
        for note in said:
            kinds.setdefault(re.sub(r"(?<=\s)-?\d[\d.]*", "", note), {}).setdefault(note, name)
    firsts = [(*next(iter(versions.items())), len(versions)) for versions in kinds.values()]
    return [
        f"{note} (In realisation {name}; others are alike.)" if count > 1 else note
        for note, name, count in firsts
    ]


def gather_suite(
    measurements: Iterable[tuple[str, Measurement]], bin_width: float | None = None
) -> Suite:
    """Combine named measurements, holding only one in full at a time."""
    summaries: dict[str, Measurement] = {}
    reduced: dict[float, list[tuple[Spectra, Spectra]]] = {}
    for name, each in measurements:
        if summaries:
            _require_alike(name, each, *next(iter(summaries.items())), list(reduced))
        for cutoff, shells in each.spectra.items():
            low = shells.below(max(cutoff / 2, FIRST_BIN * 2 * np.pi / each.box))
            low = low.among([field for field in _LOW_K_FIELDS if field in low.names])
            binned = shells.binned(bin_width or default_bin_width(each.box))
            reduced.setdefault(cutoff, []).append((binned, low))
        # Only a suite of few boxes needs their sub-cubes.
        few = len(summaries) + 1 < LEAST_BOXES
        summaries[name] = replace(each, spectra={}, field=each.field if few else _whole(each))
    if not summaries:
        raise InputError("there are no realisations to fit")
    members = list(summaries.values())
    first = members[0]
    filtered = []
    for cutoff, pairs in sorted(reduced.items()):
        binned, low = map(_common_fields, zip(*pairs, strict=True))
        filtered.append(
            Filtered(cutoff, first.box, binned, low, first.gaussian_initial, first.matter_noise)
        )
    _require_one_ensemble(summaries, filtered[-1])
    tracers = map(_mean_tracer, zip(*(each.tracers for each in members), strict=True))
    notes = merged_notes({name: each.notes for name, each in summaries.items()})
    notes += _lacking(members, has_initial=filtered[0].has_initial)
    shortest = min(each.long.k[-1] for each in members) * (1 + 1e-6)
    ratios = [each.theta_over_delta for each in members if each.theta_over_delta is not None]
    return Suite(
        box=first.box,
        redshift=first.redshift,
        filtered=tuple(filtered),
        long=stack([each.long.below(shortest) for each in members]),
        field=_joined_fields(members),
        tracers=tuple(tracers),
        notes=tuple(notes),
        theta_over_delta=float(np.mean(ratios)) if ratios else None,
        initial_redshift=first.initial_redshift,
        mass_definition=first.mass_definition,
    )


def _whole(measurement: Measurement) -> dict[float, FieldSums]:
    return {cutoff: sums.whole() for cutoff, sums in measurement.field.items()}


def _joined_fields(members: Sequence[Measurement]) -> dict[float, FieldSums]:
    """The sums of scheme field, at those of its cutoffs that every box has."""
    boxes = [each.field if len(members) < LEAST_BOXES else _whole(each) for each in members]
    common = [cutoff for cutoff in boxes[0] if all(cutoff in each for each in boxes)]
    return {cutoff: joined([each[cutoff] for each in boxes]) for cutoff in common}


def _lacking(members: Sequence[Measurement], *, has_initial: bool) -> Iterator[str]:
    """Notes on what these measurements cannot give, though others might."""
    wanted = operators_for(has_initial=has_initial, has_tracers=bool(members[0].tracers))
    if old := [name for name in wanted if any(name not in each.operators for each in members)]:
        what = ", ".join(
            "scheme field (b2R, bs2R and the third order)" if name == "field" else name
            for name in old
        )
        yield f"These stored measurements lack {what}; measuring again (`biastui run`) adds that."
    elif len({tuple(each.field) for each in members}) > 1:
        yield "Scheme field leaves out the cutoffs that the files of only some boxes resolve."


def _common_fields(realisations: Sequence[Spectra]) -> Spectra:
    """The spectra among the fields that every box has. A note says why any is left out: that of a
    box without velocities, or the suite's on a box that was stored before an operator was added."""
    first, *others = realisations
    names = [name for name in first.names if all(name in each.names for each in others)]
    return stack([each.among(names) for each in realisations])


def _require_one_ensemble(members: Mapping[str, Measurement], widest: Filtered) -> None:
    """Refuse what only the boxes together can show."""
    names, binned = list(members), widest.binned
    suites.require_independent([each.signature for each in members.values()], names)
    for field, kind in (("delta", "matter"), ("linear", "initial")):
        if field in binned.names:
            power = binned[field, field]
            suites.require_like_amplitudes(power, binned.modes, widest.box, names, kind)
    tracers = list(zip(*(each.tracers for each in members.values()), strict=True))
    # The samples of halos share a catalogue, so together they show whether it belongs.
    of_halos = [
        each.evidence for versions in tracers for each in versions if each.rank and each.evidence
    ]
    with concerning("the catalogue of halos"):
        pairing.require_detected(of_halos, halos=True)
    for versions in tracers:
        tracer = versions[0]
        # Boxes stored by release 0.1.0 kept no evidence.
        evidence = {name: t.evidence for name, t in zip(names, versions, strict=True) if t.evidence}
        with concerning(f"tracer {tracer.name}"):
            pairing.require_in_every_box(evidence)
            spectra = binned.among(["delta", tracer_field(tracer.name)]).power
            suites.require_like_bias(spectra, binned.modes, widest.box, names)
            if tracer.rank:
                counts = np.array([each.density for each in versions]) * widest.box**3
                suites.require_like_counts(counts, spectra, binned.modes, widest.box, names)
            else:
                pairing.require_detected(list(evidence.values()), halos=False)
            if displacements := [each.displacement for each in evidence.values()]:
                require_in_place(displacements, pairing.harmless_offset(widest.cutoff))


class _Epoch(Protocol):
    @property
    def box(self) -> float: ...
    @property
    def redshift(self) -> float: ...


def require_same_epoch(name: str, each: _Epoch, first_name: str, first: _Epoch) -> None:
    """Refuse two realisations of different size or redshift."""
    if abs(each.box / first.box - 1) > 1e-6 or epochs_differ(each.redshift, first.redshift, 5e-3):
        raise InputError(
            f"realisation {name} is {each.box:g} Mpc/h at z = {each.redshift:.4g}, but "
            f"{first_name} is {first.box:g} Mpc/h at z = {first.redshift:.4g}; a suite shares one "
            "box and output"
        )


def _require_alike(
    name: str, each: Measurement, first_name: str, first: Measurement, cutoffs: list[float]
) -> None:
    require_same_epoch(name, each, first_name, first)
    definitions = {m.mass_definition.lower() for m in (each, first) if m.mass_definition}
    differences = {
        "cutoffs": list(each.spectra) != cutoffs,
        "tracers": [t.name for t in each.tracers] != [t.name for t in first.tracers],
        "mass definition": len(definitions) > 1,
        "initial conditions": each.gaussian_initial != first.gaussian_initial
        or not np.isclose(each.initial_redshift or 0, first.initial_redshift or 0, rtol=1e-3),
    }
    for quantity, differs in differences.items():
        if differs:
            raise InputError(f"realisations {first_name} and {name} differ in their {quantity}")


def _mean_tracer(versions: Sequence[Tracer]) -> Tracer:
    densities = [each.density for each in versions if each.density is not None]
    ranks = [each.rank for each in versions if each.rank is not None]
    masses = [each.masses for each in versions if each.masses is not None]
    return Tracer(
        name=versions[0].name,
        density=float(np.mean(densities)) if densities else None,
        rank=tuple(np.mean(ranks, axis=0).tolist()) if ranks else None,
        masses=_joined_masses(masses, densities) if len(masses) == len(versions) else None,
    )


def _joined_masses(boxes: Sequence[Masses], densities: Sequence[float]) -> Masses:
    mean = float(np.average([each.mean for each in boxes], weights=densities))
    return Masses(min(each.least for each in boxes), mean, max(each.greatest for each in boxes))
