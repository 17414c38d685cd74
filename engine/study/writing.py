"""The text of study files that biastui writes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from tomlkit.items import Item


def _item(value: object) -> "Item":
    """A value for tomlkit, with tables inline, and with masses and densities as 4.4e13 and 1e-5."""
    import tomlkit  # It is slow to import, and most runs write no study.

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, list | tuple):
        return tomlkit.item([_item(each) for each in value])
    if isinstance(value, float) and value > 0 and not 1e-3 < value < 1e6:
        digits = np.format_float_scientific(value, trim="-", exp_digits=1)
        return tomlkit.value(digits.replace("+", ""))
    return tomlkit.item(value)


def toml_line(key: str, value: object, comment: str = "", *, active: bool = True) -> str:
    """One key, which is commented out unless it is `active`."""
    import tomlkit

    line = f"{tomlkit.key(key).as_string()} = {_item(value).as_string()}"
    # A comment may quote a user's file, so nothing in it may end the line.
    if words := "".join(each if each.isprintable() else " " for each in comment).split():
        line += f"  # {' '.join(words)}"
    return line if active else f"# {line}"


def toml_table(name: str, values: Mapping[str, object]) -> str:
    """A table's heading and keys."""
    return "\n".join([f"[{name}]", *(toml_line(key, value) for key, value in values.items())])
