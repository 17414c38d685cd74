"""The schemes that every fit runs."""

from engine.renormalisation.schemes import field, paper, regression
from engine.renormalisation.schemes.interface import Scheme

# A tracer's recommended values are those of the last scheme here that offers any.
SCHEMES: tuple[Scheme, ...] = (paper.fit, regression.fit, field.fit)
