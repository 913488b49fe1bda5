PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench constraints

demo: .venv/installed
	@$(BIN)/python -m station.gui.system || echo "The demo runs without them; 'station gui' does not."
	$(BIN)/station demo demo

test: lint
	@$(BIN)/python -m station.gui.system
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pins whatever .venv holds now.
constraints:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
