PYTHON ?= python3
BIN := .venv/bin
PACKAGES := --constraint constraints.txt --editable ".[dev]"

.PHONY: install demo test lint
install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
ifneq ($(shell command -v uv),)
	uv venv --allow-existing --python $(PYTHON) .venv
	uv pip install --python $(BIN)/python $(PACKAGES)
else
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PACKAGES)
endif
	touch $@

demo: install
	$(BIN)/hullsong demo --archive hullsong-demo $(DEMO_OPTIONS)

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
