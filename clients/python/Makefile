PYTHON ?= python3
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/idgen/python-tools-$(firstword $(shell cksum requirements-dev.txt))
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

# The tools' interpreter has eventlet and gevent.
test: $(TOOLS)/ready
	GREEN_PYTHON=$(TOOLS)/bin/python PYTHONPATH=src $(PYTHON) -X dev -W error -m unittest discover -s test

lint: $(TOOLS)/ready
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy

dist:
	PYTHON="$(PYTHON)" ./dist.sh "$(OUT)" "$(VERSION)"

$(TOOLS)/ready:
	$(PYTHON) -m venv --clear $(TOOLS)
	$(TOOLS)/bin/pip install --quiet -r requirements-dev.txt
	touch $@
