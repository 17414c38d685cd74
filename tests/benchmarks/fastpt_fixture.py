"""Write fixtures/fastpt.json from FAST-PT: python -m tests.benchmarks.fastpt_fixture"""

import json
from importlib.metadata import version

import numpy as np
from fastpt import FASTPT

from tests.support import FIXTURES
from tests.support.spectra import SPECTRA

SETTINGS = {"k_min": 1e-5, "k_max": 100, "points": 8000, "n_pad": 8000, "C_window": 0.75}


def rows(spectrum):
    k = np.geomspace(SETTINGS["k_min"], SETTINGS["k_max"], SETTINGS["points"])
    loops = FASTPT(k, n_pad=SETTINGS["n_pad"])
    matter, linear, d1d2, _, d1s2, _, _, _, sig3nl = loops.one_loop_dd_bias_b3nl(
        spectrum(k), C_window=SETTINGS["C_window"]
    )
    columns = {
        "k": k,
        "P22_delta2": d1d2,
        "P22_s2": d1s2,
        "B_s2_over_P11": -7.5 * sig3nl / linear,
        "B_gamma3_over_P11": -3 * sig3nl / linear,
        "P1loop_matter": matter,
    }
    chosen = np.searchsorted(k, [0.03, 0.15, 0.3, 0.6])
    return [{name: values[index] for name, values in columns.items()} for index in chosen]


if __name__ == "__main__":
    about = {"source": f"FAST-PT {version('fast-pt')}", "settings": SETTINGS}
    spectra = {name: rows(spectrum) for name, spectrum in SPECTRA.items()}
    (FIXTURES / "fastpt.json").write_text(json.dumps(about | {"spectra": spectra}, indent=1) + "\n")
