PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := mobilenet_v2
CHIP := --target ethos-u55-128 --sram 400KiB

.PHONY: run test lint notebooks release-check

run: .venv/has-all
	$(BIN)/npuviz report $(EXAMPLE) $(CHIP)
	$(BIN)/npuviz dashboard $(EXAMPLE) $(CHIP)

# The tutorials' kernel must be this environment's Python.
test: .venv/has-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses auto --dist loadgroup tests
	PATH="$(CURDIR)/$(BIN):$$PATH" pytest --numprocesses auto --dist loadscope --nbval notebooks

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm install --no-package-lock --no-audit --no-fund
	npm run lint

release-check: .venv/has-dev
	$(BIN)/python .ci/check_release.py

# Runs the tutorials and saves their outputs, which `make test` compares.
notebooks: .venv/has-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" python docs/notebooks.py

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	$(BIN)/python -m compileall -q npuviz
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
