"""What a check is, and what it finds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Generic, NamedTuple, TypeVar

from engine.errors import InputError
from engine.runtime.parallel import Progress

Subject = TypeVar("Subject")


class Reading(NamedTuple):
    """One comparison. The tolerance is absolute; `case` tells apart the readings of one check."""

    measured: float
    expected: float
    tolerance: float
    case: str = ""

    @property
    def passed(self) -> bool:
        """Whether it is within its tolerance, which NaN never is."""
        return abs(float(self.measured) - float(self.expected)) <= float(self.tolerance)


Check = Callable[[Subject], Iterable[Reading]]


def relative(measured: float, expected: float, fraction: float, case: str = "") -> Reading:
    """A reading whose tolerance is a fraction of the expected value."""
    return Reading(measured, expected, fraction * abs(expected), case)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A check passes if |measured - expected| <= tolerance. The numbers are None if it broke."""

    name: str
    measured: float | None = None
    expected: float | None = None
    tolerance: float | None = None
    passed: bool
    description: str


@dataclass(frozen=True)
class Verification:
    """The outcome of every check that ran."""

    checks: list[Outcome]
    passed: bool
    warnings: list[str]


@dataclass(frozen=True)
class CheckList:
    """What each check asserts, by name: those of the product, and those of a study."""

    product: dict[str, str]
    study: dict[str, str]
    warnings: list[str]


class Checks(Generic[Subject]):
    """Named checks of one kind of subject.

    A check is a function that yields its readings, or none if it does not apply. Its name is the
    function's, with hyphens, and its docstring is its description.
    """

    def __init__(self) -> None:
        self._functions: dict[str, Check[Subject]] = {}

    def add(self, function: Check[Subject]) -> Check[Subject]:
        """Register a check."""
        self._functions[function.__name__.replace("_", "-")] = function
        return function

    @property
    def descriptions(self) -> dict[str, str]:
        """What each check asserts, by name."""
        return {
            name: " ".join((function.__doc__ or name).split())
            for name, function in self._functions.items()
        }

    def run(self, subject: Subject, names: Sequence[str], progress: Progress) -> Iterator[Outcome]:
        """The outcomes of those of `names` that are here, as each is known."""
        mine = [name for name in self._functions if name in names]
        for done, name in enumerate(mine):
            progress("Verifying", done, len(mine))
            description = self.descriptions[name]
            try:
                readings = list(self._functions[name](subject))
            except InputError as error:
                yield Outcome(
                    name=name, passed=False, description=f"{description} It broke: {error}"
                )
                continue
            for each in readings:
                yield Outcome(
                    name=f"{name}[{each.case}]" if each.case else name,
                    measured=float(each.measured),
                    expected=float(each.expected),
                    tolerance=float(each.tolerance),
                    passed=each.passed,
                    description=description,
                )


def select(available: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """The names that match any pattern, or all of them. A case in brackets is ignored."""
    names, wanted = list(available), set()
    for pattern in patterns:
        wildcard = pattern.partition("[")[0].lower()
        if not (matches := [name for name in names if fnmatchcase(name, wildcard)]):
            raise InputError(f"no check is called {pattern!r}; choose from {', '.join(names)}")
        wanted.update(matches)
    return [name for name in names if name in wanted or not patterns]
