PYTHON ?= python3
BIN := .venv/bin
CORE := $(wildcard src_ext/*.* src_ext/*/*.*) setup.py

.PHONY: build demo test coverage lint docs wheel sanitize fuzz benchmark clean

build: .venv/built

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml $(CORE) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[test,lint,docs]"
	touch $@

demo: build
	$(BIN)/kriging grid data/meuse.gpkg --value zinc --resolution 40 -o zinc.tif

test: build
	$(BIN)/python -m pytest -q

# Of the Python code. The least share that passes is in pyproject.toml.
coverage: build
	$(BIN)/python -m pytest -q --cov=kriging --cov-report=term-missing:skip-covered

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/stubtest --concise --mypy-config-file pyproject.toml \
	--allowlist src_ext/stubtest_allowlist.txt kriging.core.baseline
	$(BIN)/lint-imports --no-cache --no-logo
	PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint src_ext/*.pyx src_ext/*.pxi src_ext/*/*.pxi

docs: build
	$(BIN)/mkdocs build --strict --quiet --site-dir build/site

# Builds the sdist and from it the wheel, and runs the main job from that in a new environment.
wheel: build
	rm -rf dist build/installed
	$(BIN)/python -m pip install --quiet build
	$(BIN)/python -m build --quiet
	$(PYTHON) -m venv build/installed
	build/installed/bin/python -m pip install --quiet dist/*.whl
	build/installed/bin/python tests/installed.py

# The tests, on a copy whose core has bounds checks and AddressSanitizer. It needs GCC on Linux.
sanitize: build
	rm -rf build/sanitize && mkdir -p build/sanitize
	git ls-files | tar -c -T - | tar -x -C build/sanitize
	cd build/sanitize && $(CURDIR)/$(BIN)/python -m pip install --quiet "setuptools>=77" "Cython>=3.1" \
	&& KRIGING_SANITIZE=1 $(CURDIR)/$(BIN)/python setup.py --quiet build_ext --inplace \
	&& ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	$(CURDIR)/$(BIN)/python -m pytest -q -m "not resources" --capture=sys $(ONLY)

fuzz: build
	$(BIN)/python -m pytest -q tests/robustness/test_fuzzing.py --hypothesis-profile=long $(ONLY)

.venv/peers: pyproject.toml | build
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	touch $@

benchmark: build .venv/peers
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf .venv build *.egg-info kriging/core/*.so kriging/core/variants/*.so
