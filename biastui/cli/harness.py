"""`biastui verify` and `biastui compare`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import biastui
from biastui.cli import options
from biastui.cli.job import perform
from engine.errors import InputError
from engine.runtime.parallel import Progress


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
    overwrite: options.Overwrite = False,
    threads: options.Threads = None,
    json: options.Json = False,
) -> None:
    """Run the physics checks. Exits with 1 if any fails."""

    def work(progress: Progress) -> Any:
        from biastui.present.tools.harness import junit_report
        from engine.checks import verify as checks
        from engine.checks.outcome import CheckList
        from engine.runtime.atomic import write_text
        from engine.runtime.outputs import require_writable
        from engine.workflows.studies import load_study

        if list_only:
            return CheckList(checks.PRODUCT_CHECKS, checks.STUDY_CHECKS, [])
        if junit:
            require_writable(junit, kind="junit")
        if study is None:
            result = checks.verify_product(
                universe.theory(any_amplitude=True), check or (), seed or 0, progress
            )
        elif str(study) in checks.PRODUCT_CHECKS and not study.exists():
            raise InputError(f"to run one check, write --check {study}")
        else:
            keys = universe.study_keys | {"fit": {"seed": seed}}
            result = checks.verify_study(load_study(study, keys), check or (), progress)
        if junit:
            write_text(junit, junit_report(result), "junit")
        return result

    def show(result: Any) -> Iterator[Any]:
        from biastui.present.tools.harness import check_list_tables, verification_tables

        return check_list_tables(result) if list_only else verification_tables(result)

    perform(work, show, as_json=json, overwrite=overwrite, threads=threads)


def compare(
    a: Annotated[Path, Argument(help="A command's JSON, a directory of results, or a study.")],
    b: Annotated[Path, Argument(help="The one to compare with it.")],
    sigma: Annotated[float | None, Option(help="Allowed move, in errors. Default: 1.")] = None,
    rtol: Annotated[
        float | None,
        Option(help="Allowed relative move. Default: 1e-5. Given alone, errors are ignored."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Name what moved between two results. Exits with 1 if anything did."""

    from biastui.present.tools.harness import comparison_tables

    perform(
        lambda _: biastui.compare(a, b, sigma=sigma, rtol=rtol),
        comparison_tables,
        as_json=json,
    )
