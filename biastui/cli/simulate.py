"""`biastui simulate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from biastui.cli import options
from biastui.cli.running import Answer, writing
from engine.runtime.parallel import Progress


@writing
def simulate(
    out: Annotated[Path, Option(help="Directory for the suite and its study.toml.")],
    box: Annotated[float, Option(help="Side of each box, Mpc/h.")] = 600.0,
    particles: Annotated[int, Option(help="Particles along one side.")] = 128,
    realisations: Annotated[int, Option(help="Number of boxes.")] = 8,
    seed: Annotated[int, Option(help="Seed of the whole suite.")] = 1,
    steps: Annotated[int, Option(help="Time steps.")] = 10,
    redshift: Annotated[float, Option(help="Redshift to stop at.")] = 0.0,
    halos: Annotated[
        Literal["fof", "virial"],
        Option(
            case_sensitive=False, help="Link friends at 0.2 spacings, or to the virial overdensity."
        ),
    ] = "fof",
    force_mesh: Annotated[
        int, Option(help="Cells of the force mesh in a particle spacing: 2 to 4.")
    ] = 2,
    planted: Annotated[
        list[str] | None,
        Option(help="A tracer of exactly known bias, as B1,TIDE,DENSITY: 2,0.3,1e-4. Repeatable."),
    ] = None,
    cutoff: Annotated[
        list[float] | None, Option(help="A cutoff for the study, h/Mpc. Repeatable.")
    ] = None,
    number_density: Annotated[
        list[float] | None,
        Option(help="A cumulative halo density for the study, (h/Mpc)^3. Repeatable."),
    ] = None,
    snapshots: Annotated[
        bool, Option("--snapshots", help="Also write Gadget HDF5 snapshots and initial conditions.")
    ] = False,
    *,
    universe: options.Universe,
    scheduler: options.Scheduler = None,
    progress: Progress,
) -> Answer:
    """Simulate a suite of boxes with halos, and write the study that analyses it. Resumes."""
    from engine.simulation.box import Recipe
    from engine.simulation.planted import Planted
    from engine.workflows.suite.simulate import simulate_suite

    theory, tracers = universe.theory(), tuple(map(Planted.spelled, planted or ()))
    report = simulate_suite(
        out,
        Recipe(box, particles, steps, redshift, theory.cosmology, halos, force_mesh, tracers),
        theory,
        realisations,
        seed,
        cutoffs=cutoff or (),
        number_densities=number_density or (),
        snapshots=snapshots,
        scheduler=scheduler,
        progress=progress,
    )
    summary = (
        f"Simulated {len(report.simulated)} box(es); {len(report.skipped)} were already there. "
        f"Particle mass: {report.particle_mass:.3g} Msun/h."
    )
    truths = [
        f"{name} has " + ", ".join(f"{key} = {value:.3f}" for key, value in truth.items())
        for name, truth in report.truth.items()
    ]
    return Answer(report, [summary, *truths, options.next_step(report.study)])
