VERSION := 0.1.0
PREFIX ?= /usr/local
INCLUDEDIR ?= $(PREFIX)/include
LIBDIR ?= $(PREFIX)/lib
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion
# Only for this project's own programs: a newer compiler's warnings must not stop an install.
STRICT := $(WARNINGS) -Werror -pthread -I.
SANITIZED := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_FLAGS := -std=c99 -D_POSIX_C_SOURCE=200809L $(STRICT)

.PHONY: all install uninstall driver bench test lint clean

all: build/libidgen.a

# Static, so that programs need nothing at run time; position-independent, so that it can go into a shared library.
build/libidgen.a: idgen.c idgen.h | build
	$(CC) -std=c99 $(WARNINGS) -pthread -fPIC $(CPPFLAGS) $(CFLAGS) -c -o build/idgen.o idgen.c
	$(AR) rcs $@ build/idgen.o

install: all
	install -d "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 idgen.h "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 build/libidgen.a "$(DESTDIR)$(LIBDIR)"
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
	    idgen.pc.in >build/idgen.pc
	install -m 644 build/idgen.pc "$(DESTDIR)$(LIBDIR)/pkgconfig"

uninstall:
	rm -f "$(DESTDIR)$(INCLUDEDIR)/idgen.h" "$(DESTDIR)$(LIBDIR)/libidgen.a" "$(DESTDIR)$(LIBDIR)/pkgconfig/idgen.pc"

driver: build/driver
bench: build/bench

test: build/client_test build/cxx_test
	build/cxx_test
	build/client_test

build/sanitized.o: idgen.c idgen.h | build
	$(CC) -std=c99 $(STRICT) $(SANITIZED) -c -o $@ idgen.c

build/driver build/client_test: WRAPPED := -Wl,--wrap=clock_gettime
build/client_test: WRAPPED += -Wl,--wrap=getentropy
build/driver build/client_test: build/%: test/%.c build/sanitized.o
	$(CC) $(TEST_FLAGS) $(WRAPPED) $(SANITIZED) -o $@ $^

build/cxx_test: test/cxx_test.cpp build/sanitized.o
	$(CXX) -std=c++11 $(STRICT) $(SANITIZED) -o $@ $^

# The benchmark compares with libuuid, which Debian has in uuid-dev.
build/bench: test/bench.c build/libidgen.a
	$(CC) $(TEST_FLAGS) -O2 -o $@ $^ -luuid

# The search of every path is slow, and is kept for the client itself.
TIDY_TEST := clang-tidy --quiet '--checks=-clang-analyzer-*'

lint:
	command -v clang-tidy >/dev/null && command -v clang-format >/dev/null && test -e /usr/include/uuid/uuid.h || { \
	    apt-get update -qq && \
	    apt-get install -qq -o DPkg::Lock::Timeout=600 --no-install-recommends clang-format clang-tidy uuid-dev; }
	clang-format --dry-run --Werror idgen.[ch] test/*.c test/*.cpp
	clang-tidy --quiet idgen.c -- $(TEST_FLAGS)
	for file in test/*.c; do $(TIDY_TEST) $$file -- $(TEST_FLAGS) || exit; done
	$(TIDY_TEST) test/*.cpp -- -std=c++11 $(STRICT)

build:
	mkdir -p $@

clean:
	rm -rf build
