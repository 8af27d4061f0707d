PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install -q --no-compile

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/stovsp study scenarios/quickstart.toml

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# `retiming` uses the models of `backtest`.
BENCHMARKS ?= reports picture city gaps no_worse like_today duties staffing clock_face priced_start suggest vilnius records positions delay_model backtest nothing_worse dispatch morning own_delay replan runtimes history retiming electric trainers safety context oracle release scale training simulator

bench: .venv/.installed-dev
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "stovsp needs Python 3.11 or later; try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[dev]"
	@touch $@ .venv/.installed
