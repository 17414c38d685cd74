"""How a result was made, and whom to credit."""

import json
import platform
from importlib.metadata import version

from engine.workflows.job import Opened

_LIBRARIES = (
    "biastui",
    "numpy",
    "scipy",
    "numba",
    "pyfftw",
    "emcee",
    "camb",
    "colossus",
    "matplotlib",
)
_CAMB = "Lewis, Challinor & Lasenby (2000), for CAMB, unless a table gave the linear spectrum"
_COLOSSUS = "Diemer (2018), for colossus, which evaluates the published fits"
PAPERS = {
    "suite": [
        "Werner & Porciani (2020), for the renormalisation of halo bias in simulations",
        "Foreman-Mackey et al. (2013), for emcee",
        "Watanabe (2010), for WAIC",
        "Tinker et al. (2008, 2010), Sheth, Mo & Tormen (2001), Cole & Kaiser (1989), Lazeyras "
        "et al. (2016) and Eggemeier et al. (2020), if you show their fits",
        _CAMB,
        _COLOSSUS,
    ],
    "survey": [
        "Di Porto et al. (2016), for the biasing function from counts in cells",
        "Dekel & Lahav (1999), for its moments",
        "Takahashi et al. (2012), for halofit, if it gave the matter's variance in real space",
        _CAMB,
    ],
    "halos": [
        "Ahn et al. (2015), for the abundance of halos in cells of a given density",
        "Saslaw & Hamilton (1984), for the distribution of the counts",
        "the mass function that is named in the result",
        _CAMB,
        _COLOSSUS,
    ],
}


def facts_of(opened: Opened) -> dict[str, str]:
    """The conventions, cosmology, seed, versions and study."""
    result = opened.result
    if opened.kind == "halos":
        convention = "[N] is the mean count in cubic cells of overdensity delta."
        seed = "nothing here is random"
    else:
        convention, seed = result.convention, str(result.seed)
    cosmology = [f"{name} = {value:g}" for name, value in result.cosmology.parameters.items()]
    flat = "; flat, with no radiation" if result.cosmology.is_flat_lcdm else ""
    settings = opened.study.settings.changed()
    libraries = [f"{name} {version(name)}" for name in _LIBRARIES]
    return {
        "Units": "Comoving Mpc/h, Msun/h and peculiar km/s. Errors are 68% intervals.",
        "Conventions": convention,
        "Cosmology": ", ".join(cosmology) + flat,
        "Seed": seed,
        "Versions": ", ".join([*libraries, f"Python {platform.python_version()}"]),
        "Settings": json.dumps(settings, ensure_ascii=False, separators=(",", ":")),
    }
