PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Many tests start a new Python, which would compile its libraries each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint bench battery battery-pin battery-score

demo: .venv/.base
	$(BIN)/assay check examples/answers.jsonl examples/support_bot.jsonl
	$(BIN)/assay check examples/support_bot.jsonl examples/repairable.jsonl --repair

test: .venv/.dev
	$(PYTEST) -m "not full"

test-all: .venv/.oracles
	$(PYTEST)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# All of it takes about 40 minutes of two cores. ARGS picks scripts, such as ARGS="reference witness".
bench: .venv/.oracles
	$(INSTALL) "trl==1.21.*"
	$(BIN)/python -m benchmarks $(ARGS)

# ARGS takes the options of `assay battery run`, such as ARGS="--only 5S".
battery: .venv/.base
	$(BIN)/assay battery run $(ARGS)

battery-pin: .venv/.base
	$(BIN)/assay battery pin $(ARGS)

battery-score: .venv/.base
	@mkdir -p .assay
	$(BIN)/assay battery run $(ARGS) --out .assay/child.json
	$(BIN)/assay battery score --child .assay/child.json

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.dev: .venv/.base
	$(INSTALL) --no-compile -e ".[dev]"
	@touch $@

.venv/.oracles: .venv/.dev
	$(INSTALL) --no-compile -e ".[dev,oracles]"
	@touch $@
