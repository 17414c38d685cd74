PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEERS := .venv-peers

.PHONY: install demo test lint calibrate properties reproduce bench

install: $(VENV)/.installed

# The small run at the end compiles the numba kernels, once, into their cache.
$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/biastui simulate --out $(VENV)/warm-up --box 200 --particles 64 --realisations 2 --steps 3 >/dev/null 2>&1
	$(BIN)/biastui run $(VENV)/warm-up >/dev/null 2>&1
	rm -rf $(VENV)/warm-up
	touch $@

demo: install
	@$(BIN)/biastui demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

calibrate: install
	$(BIN)/pytest -q -s -m slow

properties: install
	BIASTUI_PROPERTIES=deep $(BIN)/pytest -q tests/properties

# About 100 minutes on two cores, in 5 GB. The boxes are kept in reproduction/, so it resumes.
reproduce: install
	$(BIN)/python -m tests.reproduction.simulator
	$(BIN)/python -m tests.reproduction.paper

# The peers get an environment of their own. Pylians and Corrfunc compile from source, which
# takes minutes, and Corrfunc needs GSL (libgsl-dev on Debian).
$(PEERS)/.installed: pyproject.toml
	$(PYTHON) -m venv $(PEERS)
	CYTHON_FORCE_REGEN=1 $(PEERS)/bin/python -m pip install --quiet Pylians==0.12 fast-pt Corrfunc abacusutils kdcount pysco-nbody jaxpm --editable .
	touch $@

BENCHMARKS ?= realisation painting spheres simulation models reading populate interface

bench: $(PEERS)/.installed
	set -e; for name in $(BENCHMARKS); do $(PEERS)/bin/python -B -m tests.benchmarks.$$name; done
