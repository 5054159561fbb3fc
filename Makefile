# Each target sets up what it needs. Python 3.11+ with pip, git and make are enough.

export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.cache/uv
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .cache/uv/uv)
BIN := .venv/bin
# The tests start gpte hundreds of times, and without bytecode each start compiles the SDKs.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint reference install

demo: install
	$(BIN)/gpte demo

test: install
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: install
	$(UV) lock --check --quiet
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the files that are generated from the code.
reference: install
	$(BIN)/python -m tests.reference

# The Python versions are those for which every locked package has a wheel.
install: $(filter-out uv,$(UV))
	@UV_PROJECT_ENVIRONMENT=.venv $(UV) sync --quiet --frozen --python 'cpython>=3.11,<3.15'

.cache/uv/uv: setup/uv.txt
	bash setup/get_uv.sh .cache/uv
