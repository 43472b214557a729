PYTHON ?= python3
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/idgen/python-tools-$(firstword $(shell cat requirements-dev.txt requirements-test.txt examples/requirements.txt | cksum))
OUT ?= dist
VERSION ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)

.PHONY: driver bench test lint dist

driver: build/driver
bench: build/bench

# The launcher names the interpreter itself, so that version managers' shims stay out of each start.
build/driver build/bench: build/%: FORCE
	@mkdir -p build
	@printf '#!/bin/sh\nPYTHONPATH="%s/src" exec "%s" "%s/test/$*.py" "$$@"\n' \
		"$(CURDIR)" "$$($(PYTHON) -c 'import sys; print(sys.executable)')" "$(CURDIR)" >$@.$$$$ \
		&& chmod +x $@.$$$$ && mv $@.$$$$ $@
FORCE:

# The tools' interpreter has eventlet, gevent and the frameworks. Their versions need Python 3.10, whatever PYTHON is.
test: $(TOOLS)/ready
	GREEN_PYTHON=$(TOOLS)/bin/python PYTHONPATH=src $(PYTHON) -X dev -W error -m unittest discover -s test
	PYTHONPATH=src $(TOOLS)/bin/python -W error -m unittest discover -s test/frameworks

# The frameworks use syntax that Python 3.9 lacks, so only the rest is checked against that version.
lint: $(TOOLS)/ready
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy --python-version 3.9 --exclude '/(django|pydantic|rest_framework|sqlalchemy)\.py$$' src
	$(TOOLS)/bin/mypy src examples/*.py

dist:
	PYTHON="$(PYTHON)" ./dist.sh "$(OUT)" "$(VERSION)"

$(TOOLS)/ready:
	python3 -m venv --clear $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --no-compile -r requirements-dev.txt -r requirements-test.txt
	touch $@
