"""Checks and comparisons as tables, and as JUnit XML."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from biastui.present.numbers import cell
from biastui.present.parts import Cell, Part, Table

if TYPE_CHECKING:
    from engine.checks.compare import Comparison
    from engine.checks.outcome import CheckList, Outcome, Verification

_MOST_ROWS = 60


def _number(value: float | None, form: str, absent: str = "-") -> str:
    return absent if value is None else format(value, form)


def outcome_cells(outcome: "Outcome") -> list[Cell]:
    """A check's name, its three numbers and its verdict."""
    return [
        Cell(outcome.name),
        cell(outcome.measured, ".6g"),
        cell(outcome.expected, ".6g"),
        cell(outcome.tolerance, ".2g"),
        Cell("pass", "good") if outcome.passed else Cell("FAIL", "bad"),
    ]


def outcomes_table(outcomes: Sequence["Outcome"]) -> Table:
    """Each check's numbers and verdict."""
    headings = "check", "measured", "expected", "tolerance", "verdict"
    return Table(headings, [outcome_cells(each) for each in outcomes])


def verification_tables(result: "Verification") -> Iterator[Part]:
    """The outcomes, then what the failed ones assert."""
    yield outcomes_table(result.checks)
    failed = [each for each in result.checks if not each.passed]
    for each in failed:
        yield f"{each.name}: {each.description}"
    yield f"{len(result.checks) - len(failed)} passed, {len(failed)} failed"


def check_list_tables(listed: "CheckList") -> Iterator[Part]:
    """Every check's name and what it asserts."""
    for title, checks in (
        ("biastui verify", listed.product),
        ("biastui verify STUDY", listed.study),
    ):
        yield Table(
            ["check", "asserts"], [*checks.items()], title=title, labels=2, whole_names=True
        )


def junit_report(result: "Verification") -> str:
    """The report that CI services read."""
    failures = sum(not each.passed for each in result.checks)
    root = ElementTree.Element("testsuites")
    counts = {"tests": str(len(result.checks)), "failures": str(failures), "errors": "0"}
    suite = ElementTree.SubElement(root, "testsuite", {"name": "biastui verify", **counts})
    for each in result.checks:
        name = "".join(letter if letter.isprintable() else " " for letter in each.name)
        case = ElementTree.SubElement(suite, "testcase", classname="biastui", name=name)
        facts = "measured {}, expected {}, tolerance {}".format(*outcome_cells(each)[1:4])
        if not each.passed:
            ElementTree.SubElement(case, "failure", message=facts).text = each.description
        ElementTree.SubElement(case, "system-out").text = facts
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def comparison_tables(result: "Comparison") -> Iterator[Part]:
    """What moved, then a count."""
    if result.moved:
        rows = []
        for each in result.moved[:_MOST_ROWS]:
            values = (_number(value, ".6g", "missing") for value in (each.a, each.b))
            moves = _number(each.sigmas, "+.1f"), _number(each.relative, "+.2g")
            rows.append([each.name, *values, *moves])
        yield Table(["quantity", "A", "B", "sigmas", "relative"], rows)
    if len(result.moved) > _MOST_ROWS:
        yield f"Only the first {_MOST_ROWS} are shown; --json lists them all."
    limits = f"{result.sigma:g} sigma and " if result.sigma is not None else ""
    count = f"{len(result.moved)} of {result.compared} quantities"
    yield f"{count} moved by more than {limits}{result.rtol:g} of their value."
