"""The words among which a key chooses.

They are apart from the code that acts on them, because the command must know them without
importing NumPy.
"""

from typing import Literal

Window = Literal["none", "ngp", "cic", "tsc"]
Assignment = Literal["cic", "tsc"]
Holds = Literal["delta", "density", "counts"]
Method = Literal["per-realisation", "suite-mean", "mode-counting", "mode-by-mode"]
AlphaMethod = Literal["extrapolated", "lowest-bin", "theory"]
Estimator = Literal["richardson-lucy", "gamma", "skewed-lognormal", "direct"]
MassFunction = Literal["sheth-tormen", "press-schechter", "watson", "watson-so"]
