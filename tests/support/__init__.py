"""Independent answers and hand-made inputs that the tests share."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "fixtures"
REFERENCE = json.loads((FIXTURES / "reference.json").read_text())
