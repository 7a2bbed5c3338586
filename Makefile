PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# The tests run in two processes, which must not compete for the cores.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1

.PHONY: demo test lint docs test-oldest install

demo: install
	$(BIN)/sdpimage demo

test: install
	$(ONE_THREAD) $(BIN)/python -m pytest -q -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install
	rm -rf docs/generated docs/gallery
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs docs/_build

test-oldest:
	uv venv --clear --python 3.11 .venv-oldest
	uv pip install --python .venv-oldest --resolution lowest-direct --editable ".[formats,test]"
	$(ONE_THREAD) .venv-oldest/bin/python -m pytest -q -n 2 --dist worksteal

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
