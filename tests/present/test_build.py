"""Finding a result's views and tables, without the other jobs' engines."""

import subprocess
import sys

import pytest

from biastui.present.build import build
from biastui.present.halos import figures as halos
from biastui.present.sections import SECTIONS
from biastui.present.suite import figures as suites
from biastui.present.survey import figures as survey
from biastui.present.theory import figures as theory
from engine.errors import InputError


@pytest.mark.parametrize(
    ("kind", "figures"), [("suite", suites), ("survey", survey), ("halos", halos), (None, theory)]
)
def test_the_views_that_are_listed_are_those_that_can_be_made(kind, figures):
    listed = {name for each in SECTIONS.values() if each.kind == kind for name in each.views}
    assert listed == set(figures.VIEWS)


def test_a_view_of_another_kind_of_study_is_refused():
    with pytest.raises(InputError, match="needs a study of kind survey"):
        build("moments", None, {}, strict=True)


def test_fitting_a_suite_imports_neither_the_other_jobs_nor_matplotlib(suite):
    code = (
        "import sys, biastui.cli; biastui.cli.app_for(sys.argv)(standalone_mode=False); "
        "print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, "fit", suite], text=True).split()
    assert "Counterterms" in printed
    others = ("engine.counts_in_cells.", "engine.excursion_set.", "matplotlib")
    options = {"engine.counts_in_cells.mocks", "engine.counts_in_cells.mocks.recipe"}  # no NumPy
    assert {name for name in printed if name.startswith(others)} <= options
