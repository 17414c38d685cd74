"""`biastui verify` and `biastui compare`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.running import Answer, quick, writing
from engine.errors import InputError
from engine.runtime.parallel import Progress


@writing
def verify(
    study: Annotated[
        Path | None, Argument(help="A study to check, instead of the product.")
    ] = None,
    check: Annotated[
        list[str] | None,
        Option(
            "--check", "--only", help="A check's name, or a pattern such as 'field-*'. Repeatable."
        ),
    ] = None,
    list_only: Annotated[bool, Option("--list", help="Name the checks and run none.")] = False,
    junit: Annotated[Path | None, Option(help="Also write a JUnit XML report here.")] = None,
    seed: Annotated[int | None, Option(help="Seed of the random fields and chains.")] = None,
    *,
    universe: options.Universe,
    progress: Progress,
) -> Answer:
    """Run the physics checks. Exits with 1 if any fails."""
    from biastui.present.tools.harness import check_list_tables, junit_report, verification_tables
    from engine.checks.verify import EVERY_CHECK, verify_product, verify_study
    from engine.runtime.atomic import write_text
    from engine.runtime.outputs import require_writable
    from engine.workflows.studies import load_study

    if list_only:
        return Answer(EVERY_CHECK, check_list_tables(EVERY_CHECK))
    if junit:
        require_writable(junit, kind="junit")
    if study is None:
        theory = universe.theory(any_amplitude=True)
        result = verify_product(theory, check or (), seed or 0, progress)
    elif str(study) in EVERY_CHECK.product and not study.exists():
        raise InputError(f"to run one check, write --check {study}")
    else:
        keys = universe.study_keys | {"fit": {"seed": seed}}
        result = verify_study(load_study(study, keys), check or (), progress)
    if junit:
        write_text(junit, junit_report(result), "junit")
    return Answer(result, verification_tables(result), result.passed)


@quick
def compare(
    a: Annotated[Path, Argument(help="A command's JSON, a directory of results, or a study.")],
    b: Annotated[Path, Argument(help="The one to compare with it.")],
    sigma: Annotated[float | None, Option(help="Allowed move, in errors. Default: 1.")] = None,
    rtol: Annotated[
        float | None,
        Option(help="Allowed relative move. Default: 1e-5. Given alone, errors are ignored."),
    ] = None,
) -> Answer:
    """Name what moved between two results. Exits with 1 if anything did."""
    from biastui.present.tools.harness import comparison_tables

    result = biastui.compare(a, b, sigma=sigma, rtol=rtol)
    return Answer(result, comparison_tables(result), result.passed)
