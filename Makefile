# Every target creates .venv and installs what it needs first.
PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

SOURCES := meson.build meson.options pyproject.toml $(shell find src examples/data -type f -not -name '*.pyc')

# The arguments of pytest, as in: make test-lowest TESTS="tests/cli -k fit"
TESTS ?= -n auto --dist worksteal

.PHONY: demo test lint docs bench performance accuracy sanitize check-install clean
.PHONY: test-lowest test-newest test-arm test-windows

demo: .venv/installed .venv/extra-plot
	python examples/demo.py

test: .venv/installed .venv/extra-test
	pytest $(TESTS)

# mypy reads the types of the optional libraries too.
lint: .venv/installed .venv/extra-lint .venv/extra-test
	ruff check .
	ruff format --check .
	mypy
	cython-lint src/bnnmc/_core
	PYTHONPATH=src lint-imports

# From nothing, since Sphinx would not repeat a warning, nor run an example whose script is unchanged.
GENERATED := build/docs docs/gallery docs/tutorial docs/reference/generated
docs: .venv/installed .venv/extra-docs
	rm -rf $(GENERATED)
	sphinx-build --fail-on-warning --quiet docs build/docs
	@echo Open build/docs/index.html

bench: .venv/installed .venv/extra-test .venv/extra-peers
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE pytest -o addopts= benchmarks --benchmark-columns=min

performance: .venv/installed .venv/extra-peers
	python -m benchmarks.performance

accuracy: .venv/installed
	python -m benchmarks.accuracy

# The core's tests under AddressSanitizer and UBSan. Needs gcc on Linux.
sanitize: .venv/extra-test
	$(BIN)/pip install --quiet --no-build-isolation --no-deps --upgrade --target build/sanitized . \
	  -Cbuild-dir=build/sanitize -Csetup-args=-Doptimization=1 -Csetup-args=-Demulate_avx512=true \
	  -Csetup-args=-Db_sanitize=address,undefined -Csetup-args=-Db_lundef=false
	PYTHONPATH=build/sanitized LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=halt_on_error=1 pytest --capture=sys tests/_core

# The last commit as a wheel, an sdist and a git URL, each in a clean environment. Needs Linux.
PYTHONS ?= $(PYTHON)
check-install: .venv/extra-packaging
	python tests/packaging/check_install.py $(PYTHONS)

# The oldest libraries that pyproject.toml allows, and the newest Python with its newest libraries.
OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
test-lowest: INTERPRETER = $(OLDEST_PYTHON)
test-lowest: RESOLUTION = lowest-direct
test-newest: INTERPRETER = $(NEWEST_PYTHON)
test-newest: RESOLUTION = highest
test-lowest test-newest: build/wheel .venv/uv
	uv venv --quiet --clear --python $(INTERPRETER) build/$@
	uv pip install --python build/$@ --resolution $(RESOLUTION) -r pyproject.toml --extra test build/wheel/*.whl
	build/$@/bin/pytest $(TESTS)

# A test that takes the fixture instruction_set compares a kernel with the plain calculation.
KERNEL_TESTS = $(shell grep -rlw instruction_set tests --include='test_*.py')
test-arm: TESTS = $(KERNEL_TESTS) -k baseline
test-windows: TESTS = $(KERNEL_TESTS) -k 'baseline or avx'
test-arm test-windows: test-%: .venv/uv
	python tests/packaging/cross/emulate.py $* $(TESTS)

clean:
	rm -rf .venv build dist output $(GENERATED)

.venv/tools:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet meson-python cython ninja
	touch $@

.venv/uv: | .venv/tools
	$(BIN)/pip install --quiet uv
	touch $@

# The build folder is kept, so that a change compiles only what it touches.
BUILD := --quiet --no-build-isolation --config-settings=build-dir=build/make
INSTALL := $(BIN)/pip install $(BUILD)

build/wheel: .venv/tools $(SOURCES)
	rm -rf $@
	$(BIN)/pip wheel $(BUILD) --no-deps --wheel-dir $@ . || { rm -rf $@; false; }

.venv/installed: .venv/tools $(SOURCES)
	$(INSTALL) .
	touch $@

.venv/extra-%: pyproject.toml | .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
