PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo install test check

demo: install
	$(BIN)/socrates predict examples/amines.csv

install: .venv/installed

# Tests that need Redis, PostgreSQL or Chromium are skipped where those are missing, unless CI=true.
test: .venv/installed-for-tests
	$(BIN)/pytest -q --numprocesses 4 --dist worksteal

check: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
