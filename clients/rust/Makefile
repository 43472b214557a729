CARGO ?= cargo
BENCH := --locked --manifest-path bench/Cargo.toml --target-dir target
# One set of features for the tests and the async driver, so that each dependency is compiled once.
FEATURES := --features serde,tokio,tokio/rt-multi-thread
OUT ?= build
VERSION ?= 0.1.0
FUZZ_SECONDS ?= 15

.PHONY: all dist driver async-driver bench test fuzz lint clean

all:
	$(CARGO) build --release --lib

dist:
	CARGO="$(CARGO)" ./dist.sh "$(OUT)" "$(VERSION)"

# The copy is renamed into place, since the old one may be running.
install_program = mkdir -p build && cp $(1) build/$@.new && mv build/$@.new build/$@

# A debug build, in which an arithmetic overflow is a panic.
driver:
	$(CARGO) build --quiet --locked --target-dir target --bin driver
	$(call install_program,target/debug/driver)

async-driver:
	$(CARGO) build --quiet --locked --target-dir target $(FEATURES) --bin async-driver
	$(call install_program,target/debug/async-driver)

bench:
	$(CARGO) build --quiet --release $(BENCH) --features bson
	$(call install_program,target/release/bench)

test:
	$(CARGO) test --locked $(FEATURES)

# These are the flags by which libFuzzer sees what is covered. Naming the target keeps them from the build scripts.
fuzz:
	RUSTFLAGS='-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters' \
		$(CARGO) run --quiet --manifest-path fuzz/Cargo.toml --target-dir target --target "$$(rustc --print host-tuple)" -- \
		-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=target/

# The example app goes through clippy when daemon/test/examples builds it, which saves compiling its dependencies twice.
lint:
	$(CARGO) clippy --version >/dev/null 2>&1 && $(CARGO) fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path bench/Cargo.toml
	$(CARGO) fmt --check --manifest-path example/Cargo.toml
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	$(CARGO) clippy --quiet --locked --all-targets -- --deny warnings
	$(CARGO) clippy --quiet --locked --all-targets $(FEATURES) -- --deny warnings
	$(CARGO) clippy --quiet $(BENCH) -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' $(CARGO) doc --quiet --locked --no-deps $(FEATURES)

clean:
	rm -rf build target
