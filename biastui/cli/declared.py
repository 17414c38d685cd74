"""Turning declared keys (see engine/keys.py) into the options of a command.

A command takes a whole group of options as one parameter, and is wrapped by `with_options`:

    def count(observed: Annotated[Given, options_of(SurveyTable)]) -> None: ...

`observed.stated` then holds what the user gave, as a study file's [survey] would.
"""

from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from functools import cache, wraps
from inspect import Parameter, Signature, signature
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


@dataclass(frozen=True)
class Invocation:
    """The options that the running command has, and its groups as they were filled in."""

    options: frozenset[str]
    groups: tuple[Given, ...]


invocation: ContextVar[Invocation] = ContextVar("invocation")


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each group among a command's parameters as its separate options.

    An option that the command declares itself takes the place of a group's of the same name.
    """
    own = signature(command).parameters
    parameters = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    groups: dict[str, tuple[type[Given], Mapping[str, Key]]] = {}
    for name, parameter in own.items():
        match get_args(parameter.annotation):
            case (type() as group, dict() as declared):
                groups[name] = group, declared
                parameters += [
                    _parameter(key) for key in declared.values() if _name(key) not in own
                ]
            case _:
                parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command)
    def gathered(context: typer.Context, **values: Any) -> None:
        filled = {}
        for name, (group, declared) in groups.items():
            typed = {
                each: values[_name(key)]
                for each, key in declared.items()
                if _name(key) not in own and values[_name(key)] is not None
            }
            filled[name] = group(declared, typed)
        spellings = (each.opts + each.secondary_opts for each in context.command.params)
        options = frozenset(option for each in spellings for option in each)
        invocation.set(Invocation(options, tuple(filled.values())))
        command(**{name: filled[name] if name in filled else values[name] for name in own})

    gathered.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered


def _name(key: Key) -> str:
    """The name of an option's parameter: matter_sampled for --matter-sampled/--matter-whole."""
    return key.option.partition("/")[0].removeprefix("--").replace("-", "_")


@cache
def _parameter(key: Key) -> Parameter:
    """An option is None unless it is given, so that a study's value or the key's default holds."""
    option = typer.Option(key.option, help=key.help, hidden=key.hidden)
    annotation = Annotated[key.typed, option]  # type: ignore[name-defined]
    default = Parameter.empty if key.required else None
    return Parameter(_name(key), Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
