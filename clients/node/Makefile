OUT ?= .
VERSION ?= $(shell node -p 'require("./package.json").version')

.PHONY: driver bench test lint fuzz dist

driver: build/driver
bench: build/bench

build/driver build/bench: build/%: dist/index.js
	@mkdir -p build
	@printf '#!/bin/sh\nexec node "$$(dirname "$$0")/../test/$*.mjs" "$$@"\n' >$@
	@chmod +x $@

test: dist/index.js
	node --test test/*.test.mjs

lint: node_modules/.package-lock.json
	node_modules/.bin/tsc --noEmit
	node_modules/.bin/eslint --max-warnings 0
	node_modules/.bin/prettier --check src test examples *.json *.mjs

# Jazzer.js needs glibc 2.38 or later on Linux.
fuzz: dist/index.js
	npx --yes --package @jazzer.js/core@4.0.0 -- jazzer test/fuzz.cjs --sync -- -max_total_time=15

dist: node_modules/.package-lock.json
	./dist.sh "$(OUT)" "$(VERSION)"

dist/index.js: $(wildcard src/*.ts src/core/*.ts) build.mjs tsconfig.json node_modules/.package-lock.json
	node build.mjs

node_modules/.package-lock.json: package-lock.json
	npm ci --include=dev --ignore-scripts
