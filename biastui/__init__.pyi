# The public names and their homes. Type checkers read this file, and so does __init__.py.

from biastui.api.checks import compare as compare
from biastui.api.checks import verify as verify
from biastui.api.files import init as init
from biastui.api.files import inspect as inspect
from biastui.api.files import read as read
from biastui.api.halos import measure_halos as measure_halos
from biastui.api.halos import populate_halos as populate_halos
from biastui.api.halos import predict_halos as predict_halos
from biastui.api.power import power as power
from biastui.api.reports import report as report
from biastui.api.studies import fit_study as fit_study
from biastui.api.studies import measure_study as measure_study
from biastui.api.studies import run_study as run_study
from biastui.api.studies import simulate_suite as simulate_suite
from biastui.api.suite import fit as fit
from biastui.api.suite import measure as measure
from biastui.api.suite import simulate_box as simulate_box
from biastui.api.survey import biasing_function as biasing_function
from biastui.api.survey import count_in_spheres as count_in_spheres
from biastui.api.theory import loop_integrals as loop_integrals
from biastui.api.theory import published_bias as published_bias
from engine.cosmology.linear import LinearPower as LinearPower
from engine.cosmology.linear import linear_power as linear_power
from engine.cosmology.parameters import Cosmology as Cosmology
from engine.counts_in_cells.catalogue.galaxies import Galaxies as Galaxies
from engine.data import Halos as Halos
from engine.data import Mesh as Mesh
from engine.data import Particles as Particles
from engine.errors import InputError as InputError
from engine.perturbation.halo_matter import Bias as Bias
from engine.renormalisation.measurement import Measurement as Measurement
from engine.renormalisation.results import SuiteResult as SuiteResult
from engine.runtime.json_values import plain as plain
from engine.runtime.parallel import use_threads as use_threads
from engine.simulation.planted import Planted as Planted

__version__: str
