"""The function that makes each view of a suite."""

from biastui.present.suite.bias import fit, peaks, posterior, running, waic
from biastui.present.suite.fields import slices
from biastui.present.suite.recommended import errors, relations
from biastui.present.suite.spectra import matter, operators, tracers
from biastui.present.view import by_name

VIEWS = by_name(
    slices, tracers, matter, operators, running, fit, waic, posterior, peaks, relations, errors
)
