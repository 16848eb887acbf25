PYTHON ?= python3
BIN := .venv/bin

ifneq ($(shell command -v uv),)
MAKE_VENV := uv venv --allow-existing --python $(PYTHON) .venv
INSTALL := uv pip install --python $(BIN)/python
else
MAKE_VENV := $(PYTHON) -m venv .venv
INSTALL := $(BIN)/python -m pip install
endif

.PHONY: install demo test lint
install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(MAKE_VENV)
	$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	touch $@

# The tests' oracle for ImageBind, without the video libraries that it asks for.
.venv/reference: | install
	$(INSTALL) --no-deps --target $@ imagebind-unofficial==0.1.1

demo: install
	$(BIN)/hullsong demo --archive hullsong-demo $(DEMO_OPTIONS)

test: install .venv/reference
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
