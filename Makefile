PYTHON ?= python3
BIN := .venv/bin

# The tests start many interpreters, and each would otherwise compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint calibrate bench reproduce

run: .venv/installed
	$(BIN)/simstudy run study=lasso_null

test: .venv/installed
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy simstudy methods scenarios
	$(BIN)/lint-imports

calibrate: .venv/installed
	$(BIN)/pytest -m calibration

bench: .venv/installed
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.own_study
	$(BIN)/python -m benchmarks.commands

reproduce: .venv/installed
	$(BIN)/simstudy reproduce

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
