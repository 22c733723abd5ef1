PYTHON ?= python3
BIN := .venv/bin
CORE := $(wildcard src_ext/*) setup.py

.PHONY: build demo test lint benchmark clean

build: .venv/built

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml $(CORE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@

demo: build
	$(BIN)/kriging grid data/meuse.gpkg --value zinc --resolution 40 -o zinc.tif

test: build
	$(BIN)/python -m pytest -q

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint src_ext/*.pyx src_ext/*.pxi

.venv/peers: pyproject.toml | build
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	touch $@

benchmark: build .venv/peers
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv build *.egg-info kriging/core/*.so
