MVN ?= mvn --batch-mode --quiet
SOURCES := $(wildcard src/main/java/idgen/*.java)

OUT ?= build
VERSION ?= 0.1.0

.PHONY: all dist driver bench test lint clean

all:
	$(MVN) -Dmaven.test.skip package

dist:
	./dist.sh "$(OUT)" "$(VERSION)"

driver: build/driver
bench: build/bench

test:
	$(filter-out --quiet,$(MVN)) --no-transfer-progress test

lint: driver bench
	$(MVN) test-compile checkstyle:check

clean:
	rm -rf build target

# Plain javac, since Maven would take longer to start than these take to build.
build/driver: test/Driver.java
build/bench: test/Bench.java
build/driver: JAVA_FLAGS := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
build/driver build/bench: $(SOURCES) Makefile
	rm -rf $@.classes
	javac --release 17 -encoding UTF-8 -Xlint:all -Werror -XDstringConcat=inline -d $@.classes $(filter %.java,$^)
	printf '#!/bin/sh\nexec java $(JAVA_FLAGS) -cp "$$0.classes" $(basename $(notdir $(filter test/%,$^))) "$$@"\n' >$@
	chmod +x $@
