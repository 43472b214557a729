CARGO ?= cargo
BENCH := --locked --manifest-path bench/Cargo.toml --target-dir target

.PHONY: all driver bench test lint clean

all:
	$(CARGO) build --release

# The copy is renamed into place, since the old one may be running.
install_program = mkdir -p build && cp $(1) build/$@.new && mv build/$@.new build/$@

# A debug build, in which an arithmetic overflow is a panic.
driver:
	$(CARGO) build --quiet --locked --target-dir target --example driver
	$(call install_program,target/debug/examples/driver)

bench:
	$(CARGO) build --quiet --release $(BENCH)
	$(call install_program,target/release/bench)

test:
	$(CARGO) test --locked

lint:
	$(CARGO) clippy --version >/dev/null 2>&1 && $(CARGO) fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path bench/Cargo.toml
	$(CARGO) clippy --quiet --locked --all-targets -- --deny warnings
	$(CARGO) clippy --quiet $(BENCH) -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' $(CARGO) doc --quiet --locked

clean:
	rm -rf build target
