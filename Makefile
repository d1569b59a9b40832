PYTHON ?= python3
VENV ?= .venv
SITE ?= site

.PHONY: demo test test-slow lint docs docs-output bench

demo: $(VENV)/.installed
	$(VENV)/bin/polycarve demo

test: $(VENV)/.installed-test
	$(VENV)/bin/pytest -m "not slow"

# JPMML starts a Java machine inside the tests' process, where it can crash the other engines.
test-slow: $(VENV)/.installed-engines
	$(VENV)/bin/pytest -m slow --ignore tests/export/test_pmml.py
	$(VENV)/bin/pytest -m slow -p no:faulthandler tests/export/test_pmml.py

lint: $(VENV)/.installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

docs: $(VENV)/.installed-docs
	$(VENV)/bin/mkdocs build --strict --site-dir $(SITE)

# Rewrites the output that the examples of the README and the manual show.
docs-output: $(VENV)/.installed-test
	$(VENV)/bin/python tests/manual.py

# Fits the public sets beside the peers, and rewrites the tables of the README and the manual.
bench: $(VENV)/.installed-bench
	$(VENV)/bin/python benchmarks/refresh.py accuracy

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --editable '.[$*]'
	touch $@
