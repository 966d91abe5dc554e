PYTHON ?= python3
BIN := .venv/bin

# The tests start many interpreters, and each would otherwise compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint docs calibrate bench reproduce

run: .venv/installed
	$(BIN)/simstudy run study=lasso_null

test: .venv/installed
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy simstudy methods scenarios
	$(BIN)/lint-imports

docs: .venv/installed
	rm -rf docs/api
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/docs/index.html"

calibrate: .venv/installed
	$(BIN)/pytest -m calibration

bench: .venv/installed
	$(BIN)/pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.own_study
	$(BIN)/python -m benchmarks.large_studies
	$(BIN)/python -m benchmarks.commands

reproduce: .venv/installed
	$(BIN)/simstudy reproduce

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
