"""Turning declared keys (see engine/keys.py) into the options of a command.

A command takes a whole group of options as one parameter:

    def count(observed: Annotated[Given, options_of(SurveyTable)]) -> Answer: ...

`observed.stated` then holds what the user gave, as a study file's [survey] would.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from inspect import Parameter, signature
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from engine.keys import Key


def options_of(
    table: type, only: Collection[str] = (), but: Collection[str] = ()
) -> dict[str, Key]:
    """The keys of a table that have help, by name, each with its `option` and type filled in."""
    return {
        each.name: replace(
            declared,
            option=declared.option or "--" + each.name.replace("_", "-"),
            typed=declared.typed or _as_typed(each.type),
        )
        for each in fields(table)
        if (declared := each.metadata.get(Key))
        and (each.name in only or not only)
        and each.name not in but
    }


def _as_typed(annotation: object) -> Any:
    """A key's type without its rules or None. Its table checks a choice, so that is any text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return _as_typed(arguments[0])
    if origin is list:
        return list[_as_typed(arguments[0])]  # type: ignore[misc]
    return str if origin is Literal else annotation


class Given:
    """A group of options, and what was `typed` for those that the user gave, by their keys."""

    def __init__(self, declared: Mapping[str, Key], typed: Mapping[str, Any]) -> None:
        self.declared, self.typed = declared, typed

    @property
    def stated(self) -> dict[str, Any]:
        """The value of each key that was given. Text that is no value raises InputError."""
        return {name: self.parsed(name, value) for name, value in self.typed.items()}

    def parsed(self, name: str, typed: object) -> object:
        """What was typed for a key, as a study file would hold it."""
        parse = self.declared[name].parse
        return parse(typed) if parse else typed


def spread(command: Callable[..., object]) -> Iterator[Parameter]:
    """A command's parameters as the parser takes them, with each group as its separate options.

    An option that the command declares itself takes the place of a group's of the same name.
    A parameter called `progress` is no option.
    """
    own = signature(command).parameters
    for name, parameter in own.items():
        match get_args(parameter.annotation):
            case (type(), dict() as declared):
                yield from (option_for(key) for key in declared.values() if _name(key) not in own)
            case _ if name != "progress":
                yield parameter.replace(kind=Parameter.KEYWORD_ONLY)


def gathered(command: Callable[..., object], parsed: Mapping[str, Any]) -> dict[str, Any]:
    """A command's arguments, from the values that the parser found for what was `spread`."""
    own = signature(command).parameters
    given = {name for name, value in parsed.items() if name not in own and value is not None}
    arguments = {name: parsed.get(name) for name in own}
    for name, parameter in own.items():
        match get_args(parameter.annotation):
            case (type() as group, dict() as keys):
                typed = {
                    each: parsed[_name(key)] for each, key in keys.items() if _name(key) in given
                }
                arguments[name] = group(keys, typed)
    return arguments


def _name(key: Key) -> str:
    """The name of an option's parameter: matter_sampled for --matter-sampled/--matter-whole."""
    return key.option.partition("/")[0].removeprefix("--").replace("-", "_")


@cache
def option_for(key: Key) -> Parameter:
    """An option is None unless it is given, so that a study's value or the key's default holds."""
    option = typer.Option(key.option, help=key.help, hidden=key.hidden, case_sensitive=False)
    annotation = Annotated[key.typed, option]  # type: ignore[name-defined]
    default = Parameter.empty if key.required else None
    return Parameter(_name(key), Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
