"""Regression of one result against another."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.errors import InputError
from engine.formats.source import reading
from engine.operators.table import COUNTERTERMS
from engine.runtime.json_values import Json
from engine.study.store import FORMAT_VERSION, Store, require_intact
from engine.workflows.studies import load_study

_LARGEST_FILE = 1 << 30
_DEFAULT_SIGMA, _DEFAULT_RTOL = 1.0, 1e-5

# The keys that say which row of a list this is, so that order does not matter.
_IDENTITY = (
    "name",
    "tracer",
    "cutoff",
    "scheme",
    "operators",
    "z_range",
    "magnitude_cut",
    "radius",
    "cell_size",
    "redshift",
)
_IGNORED = {"warnings", "biastui", "format_version", "provenance", "checksum"}
_SURVEY_VALUES = "variance", "matter_variance", "b_hat", "b_tilde", "nonlinearity", "b_var", "b_inv"
# A stored result does not name its kind. These keys mark a survey, halos in cells and a suite.
_STUDY_KEYS = {"results", "calibration", "fits"}


@dataclass(frozen=True)
class Change:
    """A quantity that moved, or that only one result has (the other's value is then None).

    `sigmas` is the difference over both errors in quadrature, where the quantity has errors.
    """

    name: str
    a: float | None
    b: float | None
    sigmas: float | None = None
    relative: float | None = None


@dataclass(frozen=True)
class Comparison:
    """How many quantities were compared, under which limits, and those that exceeded them."""

    passed: bool
    compared: int
    sigma: float | None
    rtol: float
    moved: list[Change]
    warnings: list[str]


def load_result(path: Path) -> dict[str, Json]:
    """A command's JSON, or the last fit in a directory of results or of a study."""
    if path.suffix == ".toml" or (
        (path / "study.toml").exists() and not Store(path).result_path.exists()
    ):
        path = load_study(path).output
        if not path.is_dir():
            raise InputError(f"{path}: holds no result yet; run the study first")
    if path.is_dir():
        path = Store(path).result_path
    with reading(path):
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError("is too large to be a result")
        try:
            result = json.loads(path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"is not JSON ({error}); give the output of --json, or a study"
            ) from None
        if not isinstance(result, dict) or "error" in result:
            raise InputError("is not the JSON of a command that succeeded")
        if _is_number(version := result.get("format_version", 0)) and version > FORMAT_VERSION:
            raise InputError("was written by a newer biastui; upgrade to read it")
        if "checksum" in result or "provenance" in result:
            require_intact(result)
    return result


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float)


def _headline(result: dict[str, Json]) -> dict[str, Json]:
    """Of a study, the numbers that are published; of any other result, everything."""

    def rows(key: str, *kept: str) -> list[dict[str, Json]]:
        return [
            {name: row[name] for name in (*_IDENTITY, *kept) if name in row}
            for row in result.get(key, [])
        ]

    if "results" in result:
        return {"results": rows("results", *_SURVEY_VALUES)}
    if "calibration" in result:
        return {"counts": rows("counts", "halos", "mean_ratio", "fitted")}
    if "fits" not in result:
        return {key: value for key, value in result.items() if key not in _IGNORED}
    models = rows("models", "delta_waic")
    for row in models:
        # A difference of deviances D scatters by about 2 sqrt(D) between two sets of data.
        row["delta_waic"] = {
            "value": row["delta_waic"],
            "error": math.sqrt(2 + 2 * abs(row["delta_waic"])),
        }
    return {
        "growth": result.get("growth"),
        "alpha": rows("alpha", *COUNTERTERMS),
        "fits": rows("fits", "parameters"),
        # A tracer's values are compared whichever scheme and cutoff they came from.
        "recommended": [
            {key: value for key, value in row.items() if key not in ("scheme", "cutoff")}
            for row in rows("recommended", "parameters", "noise", "field_noise")
        ],
        "models": models,
    }


def _label(row: Json, index: int) -> str:
    """What a row of a list is called: by the keys that identify it, or else by its place."""
    parts = [row.get(key) for key in _IDENTITY] if isinstance(row, dict) else []
    words = ["+".join(map(str, part)) if isinstance(part, list) else part for part in parts]
    return ", ".join(str(word) for word in words if word is not None) or str(index)


def _quantities(node: Json, name: str = "") -> Iterator[tuple[str, tuple[float, float | None]]]:
    """Each number below a node: its name, value and any error."""
    if isinstance(node, dict) and _is_number(node.get("value")) and _is_number(node.get("error")):
        yield name, (node["value"], node["error"])
    elif isinstance(node, dict):
        for key, child in node.items():
            if key not in _IDENTITY or not name:
                below = name if key == "parameters" else f"{name}.{key}".lstrip(".")
                yield from _quantities(child, below)
    elif isinstance(node, list):
        for index, child in enumerate(node):
            yield from _quantities(child, f"{name}[{_label(child, index)}]")
    elif _is_number(node):
        yield name, (float(node), None)


def _field(name: str) -> str:
    """A quantity's name without the labels of its rows."""
    return re.sub(r"\[.*?\]", "", name)


def compare_results(
    a: dict[str, Json], b: dict[str, Json], sigma: float | None = None, rtol: float | None = None
) -> Comparison:
    """Find what moved from `a` to `b`.

    A quantity passes if it agrees to `rtol` of the larger value or, where it has errors, to
    `sigma`. By default these are 1e-5 and 1; giving only `rtol` ignores the errors.
    """
    if not all(limit is None or 0 <= limit < math.inf for limit in (sigma, rtol)):
        raise InputError("sigma and rtol must be finite and not negative")
    sigma = _DEFAULT_SIGMA if sigma is None and rtol is None else sigma
    rtol = _DEFAULT_RTOL if rtol is None else rtol
    try:
        before, after = (dict(_quantities(_headline(result))) for result in (a, b))
    except (KeyError, TypeError, AttributeError):
        raise InputError("one of these is not laid out as a biastui result is") from None
    if not before.keys() & after.keys():
        raise InputError("the results have no quantity in common; give two of the same kind")
    # The fields that a command has gained, as in a later release, are no regression.
    added = set() if _STUDY_KEYS & a.keys() else {*map(_field, after)} - {*map(_field, before)}
    after = {name: quantity for name, quantity in after.items() if _field(name) not in added}
    notes = [f"Only the second result has {', '.join(sorted(added))}."] if added else []
    moved = []
    for name in before | after:
        if name not in before or name not in after:
            first, second = (each[name][0] if name in each else None for each in (before, after))
            moved.append(Change(name, a=first, b=second))
            continue
        (old, old_error), (new, new_error) = before[name], after[name]
        error, scale = math.hypot(old_error or 0, new_error or 0), max(abs(old), abs(new))
        # This is written so that a NaN or an infinity counts as having moved.
        if not abs(new - old) <= max(rtol * scale, (sigma or 0) * error) < math.inf:
            sigmas = (new - old) / error if error else None
            relative = (new - old) / scale if scale else None
            moved.append(Change(name, a=old, b=new, sigmas=sigmas, relative=relative))
    return Comparison(
        passed=not moved,
        compared=len(before | after),
        sigma=sigma,
        rtol=rtol,
        moved=moved,
        warnings=notes,
    )
