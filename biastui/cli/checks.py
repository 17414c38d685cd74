"""`biastui verify` and `biastui compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import biastui
from biastui.cli import options
from biastui.cli.running import Quick, Writing
from engine.errors import InputError
from engine.runtime.parallel import Progress

if TYPE_CHECKING:
    from engine.checks.outcome import CheckList, Verification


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
    run: Writing,
) -> None:
    """Run the physics checks. Exits with 1 if any fails."""
    from biastui.present.tools.harness import check_list_tables, junit_report, verification_tables

    def work(progress: Progress) -> "Verification":
        from engine.checks import verify as checks
        from engine.runtime.atomic import write_text
        from engine.runtime.outputs import require_writable
        from engine.workflows.studies import load_study

        if junit:
            require_writable(junit, kind="junit")
        if study is None:
            theory = universe.theory(any_amplitude=True)
            result = checks.verify_product(theory, check or (), seed or 0, progress)
        elif str(study) in checks.PRODUCT_CHECKS and not study.exists():
            raise InputError(f"to run one check, write --check {study}")
        else:
            keys = universe.study_keys | {"fit": {"seed": seed}}
            result = checks.verify_study(load_study(study, keys), check or (), progress)
        if junit:
            write_text(junit, junit_report(result), "junit")
        return result

    if list_only:
        run.perform(_every_check, check_list_tables)
    elif not run.perform(work, verification_tables).passed:
        raise Exit(1)


def _every_check(_: Progress) -> "CheckList":
    from engine.checks.outcome import CheckList
    from engine.checks.verify import PRODUCT_CHECKS, STUDY_CHECKS

    return CheckList(product=PRODUCT_CHECKS, study=STUDY_CHECKS, warnings=[])


def compare(
    a: Annotated[Path, Argument(help="A command's JSON, a directory of results, or a study.")],
    b: Annotated[Path, Argument(help="The one to compare with it.")],
    sigma: Annotated[float | None, Option(help="Allowed move, in errors. Default: 1.")] = None,
    rtol: Annotated[
        float | None,
        Option(help="Allowed relative move. Default: 1e-5. Given alone, errors are ignored."),
    ] = None,
    *,
    run: Quick,
) -> None:
    """Name what moved between two results. Exits with 1 if anything did."""
    from biastui.present.tools.harness import comparison_tables

    result = run.perform(lambda _: biastui.compare(a, b, sigma=sigma, rtol=rtol), comparison_tables)
    if not result.passed:
        raise Exit(1)
