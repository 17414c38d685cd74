"""Our suites beside those of Werner & Porciani (2020). Exits with 1 if a target is missed."""

import sys

import numpy as np

import biastui
from biastui.present.numbers import with_error
from engine.checks.outcome import Reading, relative
from engine.cosmology.published import bias_relations
from engine.operators.table import USUAL_MODEL
from tests.reproduction.suites import PAPER, paper_suite, print_table, simulated

CUTOFFS = PAPER["cutoffs"]


def matter():
    """The lowest bin depends on the box, so these have the paper's."""
    suite = simulated(box=1200, particles=128, realisations=40)
    result = biastui.run_study(suite, fit={"alpha": "lowest-bin"})
    rows = []
    for name, theirs in PAPER["matter"].items():
        rows.append([name])
        for alpha, value in zip(result.alpha, theirs, strict=True):
            ours = getattr(alpha, name)
            rows[-1] += [with_error(ours), value]
            limit = 0.04 if name == "variance" else 0.12
            yield relative(ours.value, value, limit, f"{name} at {alpha.cutoff}")
    print_table("Matter", ["", *(cell for c in CUTOFFS for cell in (str(c), "paper"))], rows)


def linear_bias(result):
    def b1r(tracer, scheme):
        return [result.fit(tracer.name, cutoff, scheme).parameters["b1R"] for cutoff in CUTOFFS]

    rows = []
    for tracer, best, theirs in zip(result.tracers, result.recommended, PAPER["b1R"], strict=True):
        quoted = best.parameters["b1R"]
        rnl, rl = (np.array([each.value for each in b1r(tracer, s)]) for s in ("RNL", "RL"))
        rows += [[tracer.name, *map(with_error, b1r(tracer, "RNL")), with_error(quoted), theirs]]
        rows[-1] += [f"{tracer.tinker_bias:.2f}"]
        yield Reading(np.ptp(rnl) / rnl.mean(), 0, 0.035, f"{tracer.name}: range of b1R")
        yield Reading(abs(rl / rnl - 1).max(), 0, 0.015, f"{tracer.name}: RL against RNL")
        yield relative(quoted.value, tracer.tinker_bias, 0.05, f"{tracer.name}: b1R against Tinker")
        if tracer is result.tracers[-1]:
            worst = rnl[abs(rnl - theirs).argmax()]
            yield relative(worst, theirs, 0.05, f"{tracer.name}: furthest b1R from the paper")
    print_table("b1R (RNL)", ["sample", *CUTOFFS, "recommended", "paper", "Tinker"], rows)


def heaviest_fits(result):
    rows = []
    for scheme, parameters in PAPER["heaviest"].items():
        fits = [result.fit(result.tracers[-1].name, cutoff, scheme) for cutoff in CUTOFFS]
        for name, values in parameters.items():
            rows.append([f"{name} ({scheme})"])
            for fit, theirs in zip(fits, values, strict=True):
                rows[-1] += [
                    with_error(fit.parameters[name]),
                    " ± ".join(map(str, np.ravel(theirs))),
                ]
    print_table("Heaviest", ["", *(cell for c in CUTOFFS for cell in (str(c), "paper"))], rows)


def higher_orders(result):
    rows = []
    for each in result.recommended:
        rows.append([each.tracer, *map(with_error, each.parameters.values())])
        relations = bias_relations(np.array(each.parameters["b1R"].value))
        first = (next(iter(sources.values())) for sources in relations.values())
        rows.append(["published", "", *(f"{value:.2f}" for value in first), ""])
    print_table("Recommended", ["sample", *result.recommended[0].parameters], rows)


def models(result):
    rows = []
    for tracer in result.tracers:
        for cutoff in CUTOFFS:
            excess = {
                each.operators: each.delta_waic
                for each in result.models
                if (each.tracer, each.cutoff, each.scheme) == (tracer.name, cutoff, "RNL")
            }
            best = " + ".join(min(excess, key=excess.get))
            linear, four = excess["delta",], excess[USUAL_MODEL]
            rows += [[tracer.name, cutoff, f"{linear:.1f}", f"{four:.1f}", best]]
        yield Reading(min(linear, 10), 10, 0, f"{tracer.name}: linear WAIC at {cutoff}, up to 10")
    print_table("WAIC above the best", ["sample", "cutoff", "linear", "four", "best"], rows)


def main():
    readings = [*matter()]
    result = biastui.run_study(suite := paper_suite())
    readings += linear_bias(result)
    heaviest_fits(result)
    higher_orders(result)
    readings += models(result)
    rows = [
        [each.case, *(f"{number:.4g}" for number in each[:3]), "met" if each.passed else "MISSED"]
        for each in readings
    ]
    print_table("Targets", ["", "measured", "target", "tolerance", ""], rows)
    print(f"\nFigures: {biastui.report(suite).directory / 'index.html'}")
    return not all(each.passed for each in readings)


if __name__ == "__main__":
    sys.exit(main())
