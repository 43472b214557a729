OUT ?= build
VERSION ?= 0.1.0

.PHONY: dist

# Writes a module of the same path that holds only the client and what it imports, for Go 1.22 and with no dependency.
dist:
	./dist.sh "$(OUT)" "$(VERSION)"
