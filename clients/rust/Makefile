CARGO ?= cargo

.PHONY: all driver bench test lint clean

all:
	$(CARGO) build --release

# The driver is a debug build, in which an arithmetic overflow is a panic. The copy is renamed into place, since the
# old one may be running.
driver: PROFILE := debug
bench: PROFILE := release
driver bench:
	$(CARGO) build --quiet --locked --target-dir target --example $@ $(if $(filter release,$(PROFILE)),--release)
	mkdir -p build
	cp target/$(PROFILE)/examples/$@ build/$@.new && mv build/$@.new build/$@

test:
	$(CARGO) test --locked

lint:
	$(CARGO) clippy --version >/dev/null 2>&1 && $(CARGO) fmt --version >/dev/null 2>&1 || rustup component add clippy rustfmt
	$(CARGO) fmt --check
	$(CARGO) clippy --quiet --locked --all-targets -- --deny warnings
	RUSTDOCFLAGS='--deny warnings' $(CARGO) doc --quiet --locked

clean:
	rm -rf build target
