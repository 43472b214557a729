MVN ?= mvn --batch-mode --quiet
SOURCES := $(wildcard src/main/java/idgen/*.java)

OUT ?= build
VERSION ?= $(shell sed -n 's|^  <version>\(.*\)</version>|\1|p' pom.xml)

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
build/driver: test/Driver.java $(wildcard src/main/java/idgen/testing/*.java)
build/driver: MAIN := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC Driver
build/bench: test/Bench.java build/bench.path
build/bench: MAIN := Bench
build/fuzz: test/Fuzz.java build/fuzz.path
build/fuzz: MAIN := com.code_intelligence.jazzer.Jazzer
build/driver build/bench build/fuzz: LIBRARIES = $(foreach list,$(filter %.path,$^),:$(shell cat $(list)))
build/driver build/bench build/fuzz: $(SOURCES) Makefile
	rm -rf $@.classes
	javac --release 17 -encoding UTF-8 -Xlint:all,-path -Werror -XDstringConcat=inline -cp "$@.classes$(LIBRARIES)" \
	    -d $@.classes $(filter %.java,$^)
	printf '#!/bin/sh\nexec java -cp "$$0.classes$(LIBRARIES)" $(MAIN) "$$@"\n' >$@
	chmod +x $@

.DELETE_ON_ERROR:
build/%.path: test/libraries.xml
	$(MVN) --file $< -P$* org.codehaus.mojo:exec-maven-plugin:3.5.1:exec \
	    -Dexec.executable=echo -Dexec.args=%classpath "-Dexec.outputFile=$(CURDIR)/$@"
