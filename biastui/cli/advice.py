"""The engine's messages, made to name only what the running command offers."""

import re
from collections.abc import Collection, Iterable

from biastui.cli.declared import options_of
from biastui.cli.file_keys import TABLE_KEYS, FileKeys
from engine.formats.keys import EVERY_KEY, SourceKeys, keys_describing
from engine.workflows.halos.schema import HaloSettings
from engine.workflows.suite.schema import SuiteSettings
from engine.workflows.survey.schema import MatterTable, SurveySettings, SurveyTable

_TABLES = SourceKeys, SuiteSettings, HaloSettings, SurveySettings, SurveyTable, MatterTable
_OPTION = r"--[a-z][a-z0-9-]*"
_ADVICE = (
    rf"`(?P<key>[\w.]+)`(?: \((?P<beside>{_OPTION})(?P<example>[^()]*)\))?"
    rf"|(?<![^\s(])(?P<alone>{_OPTION})"
)


def fitted(message: str, offered: Collection[str], arguments: Iterable[object] = ()) -> str:
    """A message in which each option that would not help has given way to what would.

    That is --key, for a file that the plain option does not describe, and else the study's key.
    The command has the `offered` options, and was called with these `arguments`.
    """
    role, takes = _file_of(message, arguments)

    def reworded(found: re.Match[str]) -> str:
        option = found["beside"] or found["alone"]
        key = found["key"] or _key_of(option)
        if role and key in EVERY_KEY and key not in takes:
            if option is None and _is_of_the_mesh(key, takes):
                return f"`{key}` ({options_of(SourceKeys)[key].option})"
            own = f"--key {role}.{key}=..."
            return f"`{key}` ({own})" if found["key"] else own
        if option is None or option in offered:
            return found[0]
        example = (found["example"] or "").strip()
        return f"`{key}` ({example})" if example else f"`{key}`"

    return re.sub(_ADVICE, reworded, message)


def _is_of_the_mesh(key: str, takes: Collection[str]) -> bool:
    """Whether a key in a message about a table must be that of a mesh which it is compared with."""
    return set(takes) <= set(TABLE_KEYS) and key not in keys_describing("halos", "snapshot")


def _key_of(option: str) -> str:
    """The key of a study that an option stands for."""
    for table in _TABLES:
        for name, key in options_of(table).items():
            if option in key.option.split("/"):
                return f"matter.{name}" if table is MatterTable else name
    return option.removeprefix("--").replace("-", "_")


def _file_of(message: str, arguments: Iterable[object]) -> tuple[str, Collection[str]]:
    """The role of the file that a message starts with, and the plain options that describe it."""
    for keys in (each for each in arguments if isinstance(each, FileKeys)):
        for path in sorted(keys.described, key=len, reverse=True):
            if message.startswith(path):
                return keys.described[path]
    return "", ()
