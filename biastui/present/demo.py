"""The demo's result, told for someone who has not read the paper."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from biastui.present.intervals import IntervalPlot
from biastui.present.style import table, with_error
from engine.renormalisation.results import Estimate, SuiteResult


def demo_summary(result: SuiteResult) -> Iterator[RenderableType]:
    """The bare and renormalised linear bias of the heaviest sample, as a table and a plot."""
    tracer = result.tracers[-1]
    cutoffs = [alpha.cutoff for alpha in result.alpha]
    bare = [result.fit(tracer.name, cutoff, "NR").parameters["b1"] for cutoff in cutoffs]
    renormalised = [result.fit(tracer.name, cutoff).parameters["b1R"] for cutoff in cutoffs]
    yield Text(
        f"\nHow much more strongly than matter do the heaviest halos ({tracer.name} (h/Mpc)^3) "
        f"cluster? That ratio is their linear bias. It was fitted to {result.realisations} "
        f"simulated boxes of {result.box:g} Mpc/h, using only the waves with k below a cutoff."
    )
    rows = table("", "cutoff [h/Mpc]", "bare b1", "renormalised b1R")
    for cutoff, *estimates in zip(cutoffs, bare, renormalised, strict=True):
        rows.add_row(f"{cutoff:g}", *map(with_error, estimates))
    yield rows
    lines: list[tuple[str, Estimate | None, str]] = []
    for title, estimates, colour in (
        ("bare b1", bare, "red"),
        ("renormalised b1R", renormalised, "green"),
    ):
        lines.append((title, None, f"bold {colour}"))
        lines += [(f"  cutoff {c:g}", e, colour) for c, e in zip(cutoffs, estimates, strict=True)]
    expected = tracer.tinker_bias
    yield IntervalPlot(
        lines, (f"published fit (Tinker 2010): {expected:.2f}", expected) if expected else None
    )
    yield Text(
        "\nThe cutoff is our choice, so a property of the halos cannot depend on it. The bare b1 "
        "does; b1R should not, within its error bars, and it is the number to quote.\n"
    )
