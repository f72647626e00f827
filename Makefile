PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow test-seeds lint bench
.PRECIOUS: $(VENV)/has-%

demo: $(VENV)/has-package
	$(BIN)/tinygrad-edu demo

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --dist loadfile -m "not slow"

test-slow: $(VENV)/has-test
	$(BIN)/python -m pytest -n auto --dist loadfile -m slow

test-seeds: $(VENV)/has-test
	TINYGRAD_EDU_SEEDS=1 $(BIN)/python -m pytest -n auto tests/lessons/test_seeds.py

lint: $(VENV)/has-lint node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict tinygrad_edu
	npm run --silent lint

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks

node_modules: package.json
	npm install --silent --no-package-lock
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-package: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/has-%: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
