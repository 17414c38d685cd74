"""The keys that an HDF5 mesh states of itself: its window, contents, order and origin."""

from dataclasses import replace

from engine.errors import InputError
from engine.formats.metadata.key_values import plain
from engine.formats.metadata.stated_facts import Metadata
from engine.formats.source import Hints

_NAMES = {
    "window": ("window", "mas", "resampler", "assignment", "massassignment", "assignmentscheme"),
    "holds": ("holds", "quantity", "field", "contents"),
    "order": ("order", "axisorder", "axes"),
}
_WORDS = {
    "window": {"none": "none", "deconvolved": "none", "compensated": "none"}
    | {"ngp": "ngp", "nnb": "ngp", "nearest": "ngp", "nearestgridpoint": "ngp"}
    | {"cic": "cic", "cloudincell": "cic", "tsc": "tsc", "triangularshapedcloud": "tsc"},
    "holds": {"delta": "delta", "overdensity": "delta", "densitycontrast": "delta"}
    | {"density": "density", "1delta": "density", "rho": "density", "counts": "counts"},
    "order": {"c": "c", "xyz": "c", "f": "fortran", "fortran": "fortran", "zyx": "fortran"},
}
_CENTRED = ("centred", "centered", "cellcentred", "cellcentered")


def stated_keys(stated: Metadata) -> dict[str, str | bool]:
    """Those of `window`, `holds`, `order` and `centred` that some attributes give."""
    texts = {
        key: plain("".join(each for each in stated.values(*names) if isinstance(each, str)))
        for key, names in _NAMES.items()
    }
    found: dict[str, str | bool] = {
        key: _WORDS[key][text] for key, text in texts.items() if text in _WORDS[key]
    }
    if stated.number("compensated", "deconvolved"):
        found["window"] = "none"
    elif texts["window"] and "window" not in found:
        raise InputError(
            f"its window is {texts['window'][:40]}, and only ngp, cic and tsc can be divided out; "
            "divide it out yourself, and set the attribute `compensated`"
        )
    if set(texts["order"]) == set("xyz") and "order" not in found:
        raise InputError(f"its axes are in the order {texts['order']}; transpose it to xyz")
    if (centred := stated.number(*_CENTRED)) is not None:
        found["centred"] = bool(centred)
    return found


def with_keys(hints: Hints, keys: dict[str, str | bool]) -> Hints:
    """The user's keys and the file's, which must agree."""
    for key, value in keys.items():
        if (given := getattr(hints, key)) and given != value:
            raise InputError(
                f"states that `{key}` is {str(value).lower()}, but you stated "
                f"{str(given).lower()}; leave out `{key}` (--{key}), or correct the file"
            )
    return replace(hints, **keys)  # type: ignore[arg-type]
