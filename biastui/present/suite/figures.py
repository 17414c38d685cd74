"""The function that makes each view of a suite."""

from biastui.present.suite import bias, fields, spectra
from biastui.present.view import Views
from engine.workflows.suite.opened import OpenedSuite

VIEWS: Views[OpenedSuite] = {
    "slices": fields.slices,
    "tracers": spectra.tracers,
    "matter": spectra.matter,
    "operators": spectra.operators,
    "running": bias.running,
    "fit": bias.fit,
    "waic": bias.waic,
    "posterior": bias.posterior,
    "peaks": bias.peaks,
}
