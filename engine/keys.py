"""How a setting is declared once, for the study file, the command and the Python API.

A table of settings is a frozen dataclass that derives from `Table`. Each field is one key:

    coverage: Annotated[float, Rule(gt=0, lt=1)] = key(0.6, "Keep spheres covered more than this.")

The annotation gives its type and limits, which `engine.study.validation` enforces wherever the
value came from. A key with help is also an option, here --coverage, of each command that offers
its table. The command reads the declarations as it starts, so a module that holds any must import
neither NumPy nor pydantic.
"""

from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar, get_args

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler
    from pydantic_core import CoreSchema

Value = TypeVar("Value")

REQUIRED: Any = MISSING
"""The default of a key that has none."""


@dataclass(frozen=True)
class Key:
    """How a key is offered on the command line.

    The `option` is its name with dashes, unless another is given here. It is `typed` as the key
    is, unless another type is given here; `parse` then turns what was typed into the key's value.
    A source's key also says which kinds of file it `describes`.
    """

    help: str
    option: str = ""
    typed: Any = None
    parse: Callable[[Any], object] | None = None
    describes: tuple[str, ...] = ()
    required: bool = False
    hidden: bool = False


def key(default: Value, help: str, **offered: Any) -> Value:  # noqa: A002
    """A field that commands may offer as an option. `offered` holds the rest of its `Key`."""
    metadata = {Key: Key(help, required=default is REQUIRED, **offered)}
    if isinstance(default, list | dict):
        return field(default_factory=default.copy, metadata=metadata)  # type: ignore[return-value]
    return field(default=default, metadata=metadata)


class Rule:
    """In an annotation, the limits of a value, as `pydantic.Field` takes them.

    `before` prepares the value as it was given. `after` checks it or raises ValueError. Both return
    the value. Pydantic sees a rule as a group of its own annotations, and only then is imported.
    """

    __is_annotated_types_grouped_metadata__ = True

    def __init__(
        self,
        *,
        before: Callable[[Any], object] | None = None,
        after: Callable[[Any], object] | None = None,
        **limits: Any,
    ) -> None:
        self.before, self.after, self.limits = before, after, limits

    def __iter__(self) -> Iterator[object]:
        import pydantic

        yield from pydantic.Field(**self.limits).metadata
        if self.before:
            yield pydantic.BeforeValidator(self.before)
        if self.after:
            yield pydantic.AfterValidator(self.after)


@dataclass(frozen=True)
class Table:
    """A table of settings: strictly typed, with no unknown keys.

    A rule that concerns several keys raises ValueError from `__post_init__`.
    """

    __pydantic_config__ = {"extra": "forbid", "strict": True}

    @classmethod
    def __get_pydantic_core_schema__(
        cls, kind: type, handler: "GetCoreSchemaHandler"
    ) -> "CoreSchema":
        # Only the values are held strictly to their types. The table itself arrives as a dict.
        schema = handler(kind)
        handler.resolve_ref_schema(schema)["strict"] = False  # type: ignore[index]
        return schema

    def changed(self) -> dict[str, Any]:
        """The keys that are not at their defaults, as a study file would hold them."""
        values = vars(self)
        return {
            each.name: _as_written(values[each.name])
            for each in fields(self)
            if values[each.name] != default_of(each)
        }


def default_of(declared: Field[Any]) -> object:
    """A field's default, or `REQUIRED`."""
    return declared.default if declared.default_factory is MISSING else declared.default_factory()


def _as_written(value: object) -> object:
    if isinstance(value, dict):
        return {name: _as_written(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    return value.changed() if isinstance(value, Table) else value


def one_of(choices: object, default: str = "") -> str:
    """The values of a Literal as prose, for a key's help: "a (default), b or c"."""
    *others, last = (f"{word} (default)" if word == default else word for word in get_args(choices))
    return f"{', '.join(others)} or {last}"


def listed(value: object) -> object:
    """One value as a list of one."""
    return value if isinstance(value, list) else [value]


SEVERAL = Rule(before=listed)
ANY_CASE = Rule(before=lambda value: value.lower() if isinstance(value, str) else value)
POSITIVE = Rule(gt=0, allow_inf_nan=False)
