"""What tells a survey's samples apart, and what each was made from."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from biastui.present.parts import Paragraph

if TYPE_CHECKING:
    from engine.counts_in_cells.sample import Cut, SampleKeys, Selection


def keys_of(row: "SampleKeys") -> dict[str, str]:
    """A sample's redshifts, magnitudes and ranges as text, which is empty where it has none."""
    limits = (row.bright_limit, row.magnitude_cut)
    return {
        "z": "{:g}-{:g}".format(*row.z_range) if row.z_range else "",
        "M0": " to ".join(f"{limit:g}" for limit in limits if limit is not None),
        "range": row.ranges,
    }


def name_of(keys: dict[str, str]) -> str:
    """Some of a sample's keys in a few words, such as "z 0.5-0.7 M0 -19.9"."""
    limits = " ".join(f"{key} {text}" for key, text in keys.items() if text and key != "range")
    return ", ".join(filter(None, [limits, keys.get("range")]))


def varying(rows: Sequence["SampleKeys"]) -> list[str]:
    """The keys in which some rows differ."""
    keys = [*map(keys_of, rows)]
    return [name for name in keys[0] if len({each[name] for each in keys}) > 1]


def has_long_labels(rows: Sequence["SampleKeys"]) -> bool:
    """Whether bins or ranges leave too little of 80 characters for a table's usual columns."""
    return len(rows) > 1 and any(row.ranges or row.bright_limit is not None for row in rows)


def _removed(cuts: Sequence["Cut"]) -> str:
    return "; ".join(f"{cut.removed} {cut.name}" for cut in cuts if cut.removed)


def selection_lines(samples: Sequence["Selection"]) -> Iterator[Paragraph]:
    """What was used and what was removed: first for all the samples, and then for each."""
    first = samples[0]
    shared = [said for said in first.used if all(said in each.used for each in samples)]
    if shared:
        area = f"The footprint covers {first.area:.5g} square degrees. " if first.area else ""
        yield Paragraph(area + " ".join(shared), lead="Selection function: ")
    alike = len(samples) > 1
    common = [cut for cut in first.cuts if alike and all(cut in each.cuts for each in samples)]
    if removed := _removed(common):
        yield Paragraph(f"Removed from every sample: {removed}.")
    for each in samples:
        sentences = [f"{each.galaxies} points, {each.number_density:.3g} (h/Mpc)^3."]
        if removed := _removed([cut for cut in each.cuts if cut not in common]):
            sentences.append(f"Removed: {removed}.")
        sentences += [said for said in each.used if said not in shared]
        yield Paragraph(": ".join(filter(None, [each.label, " ".join(sentences)])))
