PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test test-all lint

demo: .venv/.base
	$(BIN)/assay check examples/answers.jsonl examples/support_bot.jsonl

test: .venv/.dev
	$(BIN)/pytest -m "not full"

test-all: .venv/.oracles
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) -e ".[dev]"
	@touch $@

.venv/.oracles: .venv/.dev
	$(INSTALL) -e ".[dev,oracles]"
	@touch $@
