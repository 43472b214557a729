PYTHON ?= python3
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/idgen
PEERS := $(CACHE)/python-peers-$(firstword $(shell cksum <requirements-bench.txt))
TOOLS := $(CACHE)/python-tools-$(firstword $(shell cat requirements-dev.txt requirements-test.txt examples/requirements.txt | cksum))
OUT ?= dist
VERSION ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)

.PHONY: driver bench test lint fuzz dist

driver: build/driver
bench: build/bench
build/bench: $(PEERS)/ready
build/bench: override PYTHON = $(PEERS)/bin/python

# The launcher names the interpreter itself, so that version managers' shims stay out of each start.
build/driver build/bench: build/%: FORCE
	@mkdir -p build
	@printf '#!/bin/sh\nPYTHONPATH="%s/src" exec "%s" "%s/test/$*.py" "$$@"\n' \
		"$(CURDIR)" "$$($(PYTHON) -c 'import sys; print(sys.executable)')" "$(CURDIR)" >$@.$$$$ \
		&& chmod +x $@.$$$$ && mv $@.$$$$ $@
FORCE:

# The tools' interpreter has eventlet, gevent, the fake clocks and the frameworks. Their versions need Python 3.10, whatever PYTHON is.
test: $(TOOLS)/ready
	GREEN_PYTHON=$(TOOLS)/bin/python PYTHONPATH=src $(PYTHON) -X dev -W error -m unittest discover -s test
	go build -o build/idgen ../../cmd/idgen
	PYTHONPATH=src $(TOOLS)/bin/python -W error -m unittest discover -s test/faked_time
	PYTHONPATH=src $(TOOLS)/bin/python -W error -m unittest discover -s test/frameworks

# The frameworks use syntax that Python 3.9 lacks, so only the rest is checked against that version.
lint: $(TOOLS)/ready
	$(TOOLS)/bin/ruff check .
	$(TOOLS)/bin/ruff format --check .
	$(TOOLS)/bin/mypy --python-version 3.9 --exclude '/(django|pydantic|rest_framework|sqlalchemy)\b' src
	$(TOOLS)/bin/mypy src examples/*.py

FUZZ_SECONDS ?= 15
fuzz: $(PEERS)/ready
	$(PEERS)/bin/pip install --quiet atheris==3.0.0
	PYTHONPATH=src $(PEERS)/bin/python test/fuzz_public.py -max_total_time=$(FUZZ_SECONDS)

dist:
	PYTHON="$(PYTHON)" ./dist.sh "$(OUT)" "$(VERSION)"

$(TOOLS)/ready:
	python3 -m venv --clear $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --no-compile -r requirements-dev.txt -r requirements-test.txt
	touch $@

$(PEERS)/ready:
	python3 -m venv --clear $(PEERS)
	$(PEERS)/bin/pip install --quiet -r requirements-bench.txt
	touch $@
