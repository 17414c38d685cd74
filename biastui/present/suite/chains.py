"""A suite's chains and covariances, as files for other programs."""

import io
from collections.abc import Iterable

import numpy as np

from biastui.present.render.csv import as_csv
from biastui.present.render.files import Files, slug
from biastui.present.suite.choices import symbol_of
from engine.renormalisation.results import Fit


def fit_files(fit: Fit, tracers: Iterable[str]) -> Files:
    """Its chain as GetDist reads it, and its covariance. The likelihood's column is left zero."""
    stem = "_".join([slug(fit.tracer, tracers), slug(f"{fit.cutoff:g}", ()), fit.scheme])
    names = list(fit.parameters)
    files = {f"covariances/{stem}.csv": as_csv([names, *fit.covariance.tolist()]).encode()}
    if len(fit.samples):
        np.savetxt(chain := io.BytesIO(), np.insert(fit.samples, [0, 0], [1, 0], axis=1), "%.7g")
        labels = "".join(f"{name}\t{symbol_of(name).strip('$')}\n" for name in names)
        files[f"chains/{stem}.txt"] = chain.getvalue()
        files[f"chains/{stem}.paramnames"] = labels.encode()
    return files
