CARGO ?= cargo
BENCH := --locked --manifest-path bench/Cargo.toml --target-dir target
# One set of features for the tests and the async driver, so that tokio is compiled once.
TOKIO := --features tokio,tokio/rt-multi-thread
OUT ?= build
VERSION ?= 0.1.0

.PHONY: all dist driver async-driver bench test lint clean

all:
	$(CARGO) build --release

dist:
	CARGO="$(CARGO)" ./dist.sh "$(OUT)" "$(VERSION)"

# The copy is renamed into place, since the old one may be running.
install_program = mkdir -p build && cp $(1) build/$@.new && mv build/$@.new build/$@

# A debug build, in which an arithmetic overflow is a panic.
driver:
	$(CARGO) build --quiet --locked --target-dir target --example driver
	$(call install_program,target/debug/examples/driver)

async-driver:
	$(CARGO) build --quiet --locked --target-dir target $(TOKIO) --example async-driver
	$(call install_program,target/debug/examples/async-driver)

bench:
	$(CARGO) build --quiet --release $(BENCH)
	$(call install_program,target/release/bench)

test:
	$(CARGO) test --locked $(TOKIO)

# The example app goes through clippy when daemon/test/examples builds it, which saves compiling its dependencies twice.
lint:
	$(CARGO) clippy --version >/dev/null 2>&1 && $(CARGO) fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path bench/Cargo.toml
	$(CARGO) fmt --check --manifest-path example/Cargo.toml
	$(CARGO) clippy --quiet --locked --all-targets -- --deny warnings
	$(CARGO) clippy --quiet --locked --all-targets $(TOKIO) -- --deny warnings
	$(CARGO) clippy --quiet $(BENCH) -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' $(CARGO) doc --quiet --locked --no-deps $(TOKIO)

clean:
	rm -rf build target
