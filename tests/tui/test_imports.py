"""The interface starts quickly."""

import subprocess
import sys


def test_help_and_the_first_screen_import_no_numerics():
    code = "import sys, biastui.cli, biastui.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "pydantic", "matplotlib"} & set(loaded)
