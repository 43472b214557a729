# RACE=1 runs the Go tests, and the daemons that they start, under the race detector.
# With CI=true, whatever would be skipped for lack of a tool fails instead.
# The tests leave go vet to `make lint`.
GO_TEST := go test $(if $(RACE),-race) -vet=off -count 1 -timeout 25m
GOLANGCI_LINT ?= golangci-lint

# Only the two halves of `make test` run at once, not what they call.
unexport MAKEFLAGS

# Each client beside the programs that it needs.
CLIENTS := python:python3 node:node,npm java:javac,mvn rust:cargo c:cc,c++

# for_clients runs a target of every client whose toolchain is there, and names the others.
define for_clients
	@for entry in $(CLIENTS); do \
		client=$${entry%%:*}; missing=; \
		for tool in $$(echo $${entry#*:} | tr , ' '); do command -v $$tool >/dev/null || missing=$$tool; done; \
		if [ -z "$$missing" ]; then $(MAKE) -C clients/$$client $(1) || exit 1; \
		else echo "*** SKIPPED the $$client client: install $$missing to include it" >&2; [ "$$CI" != true ] || exit 1; fi; \
	done
endef

.PHONY: build quick mutants client-mutants test test-daemon test-clients test-race lint lint-go lint-clients test-packaging chaos soak endurance fuzz bench dist

build:
	go build -o bin/idgen ./cmd/idgen

# The loop to work in: unit tests and a short simulation, with no Consul.
quick:
	go test -short -vet=off ./daemon/test/simulation $$(go list ./... | grep -v /daemon/test/)

# SHORT=1 is content with the quickest test that catches each mutant. Many of those tests wait, so four run at once.
mutants:
	go test ./daemon/test/mutants -vet=off -count 1 -timeout 60m -parallel 4 $(if $(SHORT),-short,-v) -mutants

client-mutants:
	go test ./daemon/test/mutants -vet=off -count 1 -v -timeout 30m -run ClientMutant -clients

# Most tests wait more than they work, so the two halves run side by side.
test:
	@export IDGEN_TEST_SKIPS=$$(mktemp); trap 'cat $$IDGEN_TEST_SKIPS >&2; rm $$IDGEN_TEST_SKIPS' EXIT; \
	$(MAKE) -j2 test-daemon test-clients

# These suites build in the clients' folders.
WITH_CLIENTS := benchmarks compat conformance examples

# These end-to-end tests run again on PostgreSQL. For all of them: IDGEN_TEST_STORE=postgres go test ./daemon/test/e2e
ON_POSTGRES := Init|Newcomer|Terms|StartsAndStops|SecondClaimant|CutOff|ShardMoves|StrictOrder|RoutesOnTheSocket|SecretsAppear

# The suites run one at a time, since many of their tests start whole fleets.
# The simulation is single-threaded, so the race detector would only slow it.
test-daemon:
	$(GO_TEST) -p 1 $$(go list ./daemon/test/... | grep -v $(addprefix -e /,simulation $(WITH_CLIENTS)))
	IDGEN_TEST_STORE=postgres $(GO_TEST) ./daemon/test/e2e -run '$(ON_POSTGRES)' -skip '/local'
	$(GO_TEST) $$(go list ./... | grep -v /daemon/test/)
	go test -vet=off -count 1 ./daemon/test/simulation

test-clients:
	$(call for_clients,test)
	$(GO_TEST) -p 1 $(foreach suite,$(WITH_CLIENTS),./daemon/test/$(suite)/...)

# The race detector, for the packages whose state many goroutines share. RACE=1 costs many minutes more.
test-race:
	go test -race -vet=off -count 1 ./clients/go ./daemon/internal/ids/... ./daemon/internal/counter

lint: lint-go lint-clients

lint-go:
	$(GOLANGCI_LINT) run
	packaging/lint.sh

lint-clients:
	$(call for_clients,lint)

test-packaging:
	packaging/test/run.sh

CHAOS ?= full
chaos:
	go test ./daemon/test/chaos -vet=off -count 1 -v -timeout 30m -chaos=$(CHAOS)

soak:
	go test ./daemon/test/simulation -count 1 -v -timeout 30m -run Soak -soak

endurance:
	go test ./daemon/test/chaos -count 1 -v -timeout 20m -run Endurance -endurance=10m

FUZZ_TIME ?= 20s
fuzz:
	@git grep -oE '^func Fuzz[A-Za-z]+' -- '*_test.go' | while IFS=' :' read -r file _ name; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZ_TIME) </dev/null || exit 1; \
	done

bench:
	go test ./daemon/test/benchmarks -vet=off -count 1 -v -timeout 30m -run '^TestMeasure(ScopeOverload)?$$' -measure -docs docs

dist:
	packaging/dist.sh
