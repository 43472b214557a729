MVN ?= mvn --batch-mode --quiet
SOURCES := $(wildcard src/main/java/idgen/*.java)

OUT ?= build
VERSION ?= 0.1.0

.PHONY: all dist driver bench fuzz test lint clean

all:
	$(MVN) -Dmaven.test.skip package

dist:
	./dist.sh "$(OUT)" "$(VERSION)"

driver: build/driver
bench: build/bench

test:
	$(filter-out --quiet,$(MVN)) --no-transfer-progress test

fuzz: build/fuzz
	build/fuzz --target_class=Fuzz --reproducer_path=build -artifact_prefix=build/ -max_total_time=15

lint: driver
	$(MVN) test-compile checkstyle:check

clean:
	rm -rf build target

# Plain javac, since Maven would take longer to start than these take to build.
build/driver: test/Driver.java
build/driver: MAIN := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Driver
build/bench: test/Bench.java
build/bench: MAIN := -Dslf4j.internal.verbosity=ERROR Bench
build/bench: JARS := com.fasterxml.uuid:java-uuid-generator:5.1.0 org.slf4j:slf4j-api:2.0.17 \
	org.mongodb:bson:5.5.1 com.aventrix.jnanoid:jnanoid:2.0.0
build/fuzz: test/Fuzz.java
build/fuzz: MAIN := com.code_intelligence.jazzer.Jazzer
build/fuzz: JARS := com.code-intelligence:jazzer:0.24.0 com.code-intelligence:jazzer-api:0.24.0
build/driver build/bench build/fuzz: $(SOURCES) Makefile
	rm -rf $@.classes
	for jar in $(JARS); do $(MVN) dependency:copy -Dartifact=$$jar -DoutputDirectory=$@.jars || exit; done
	javac --release 17 -encoding UTF-8 -Xlint:all,-path -Werror -XDstringConcat=inline -cp '$@.jars/*' \
	    -d $@.classes $(filter %.java,$^)
	printf '#!/bin/sh\nexec java -cp "$$0.classes:$$0.jars/*" $(MAIN) "$$@"\n' >$@
	chmod +x $@
