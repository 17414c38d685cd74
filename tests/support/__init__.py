"""Independent answers and hand-made inputs that the tests share."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
REFERENCE = json.loads((FIXTURES / "reference.json").read_text())


def error_without_drift(fit):
    """The error of a fit's b1R, less its allowance for higher orders."""
    return (fit.parameters["b1R"].error ** 2 - fit.error_parts.get("drift", 0) ** 2) ** 0.5
