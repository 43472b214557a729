package mutants

var mutants = []mutant{
	{"floor", skip, by(seeds("unique-ids"))},
	{"confirmed-ceiling", skip, by(seeds("unique-ids"))},
	{"index-check", skip, by(seeds("unique-ids"), seeds("unique-values"))},
	{"look-back-bound", zeroTerm(0), by(seeds("fresh"))},
	{"second-look-at-the-span", alwaysTrue, by(seeds("fails-closed"))},
	{"early-renewal", setTo("2"), by(seeds("available"))},
	{"quarantine", zeroTerm(2), by(seeds("keys-rest"))},
	{"strict-order", alwaysFalse, by(seeds("strict-order"))},

	{"fence", zeroTerm(1), by(seeds("unique-ids"))},
	{"counters-stop-at-a-fence", skip, by(seeds("unique-values"))},
	{"recovery-skips", skip, by(seeds("unique-values"))},
	{"skip-carries", skip, by(seeds("keys-rest"))},
	{"compare-by-length", skip, by(
		test("internal/coord/counter", "TestALongerPoolIsPutBackOverOneThatHasCountedHigher"),
		test("internal/service", "TestAnImportComparesPoolsByLength"),
	)},
	{"changes-are-announced", skip, by(test("internal/coord/counter", "TestOneAuditBringsEveryChange"))},
	{"missed-changes", skip, by(test("internal/coord/counter", "TestOneAuditBringsEveryChange"))},
	{"full-audit-at-a-fence", skip, by(test("internal/coord/counter", "TestWhatMakesAnAuditPutBackEverything"))},
	{"log-checksum", skip, by(test("internal/storage/durable", "TestNoDamageAndNoOlderLogGivesAnotherTable"))},
	{"never-use-up", skip, by(seeds("never-used-up"))},
	{"write-count", skip, by(test("internal/coord/fleet", "TestDetectRollback"))},
	{"remembered-reads", skip, by(story("TestDaemonThatWaitsForANumberNoticesARestore"))},
	{"overlapping-claim", skip, by(story("TestClaimBelowAnUnreleasedCeilingRaisesAFence"))},
	{"fleet-record-comes-back", skip, by(story("TestClaimThatPassesAFenceWithTheOldIndexGrantsNothing"))},
	{"announced-lease", skip, by(seeds("leases-counted"))},
	{"live-leases-count", skip, by(seeds("leases-counted"))},
	{"no-founding-elsewhere", skip, by(test("internal/coord/fleet", "TestCheckMayJoin"))},
	{"remembered-layout", skip, by(test("internal/coord/fleet", "TestCheckMayJoin"))},
}

func by(all ...evidence) []evidence { return all }

func story(name string) evidence { return test("test/simulation", name) }
