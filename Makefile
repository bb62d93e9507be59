PYTHON ?= python3
BIN := .venv/bin
PROMPT ?= whcih plannet is closest to the sun

.PHONY: demo test lint install

demo: export PROMPT := $(PROMPT)
demo: install
	$(BIN)/halluguard ask "$$PROMPT"

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("HalluGuard needs Python 3.11 or newer: name one, as in make test PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
