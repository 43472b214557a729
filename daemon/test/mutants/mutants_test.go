package mutants

var mutants = []mutant{
	{"floor", skip, by(seeds("unique-ids"), chaos)},
	{"confirmed-ceiling", skip, by(seeds("unique-ids"))},
	{"index-check", skip, by(seeds("unique-ids"), seeds("unique-values"))},
	{"look-back-bound", zeroTerm(0), by(seeds("fresh"))},
	{"second-look-at-the-span", alwaysTrue, by(test("internal/ids", "TestARequestThatIsHeldUpWhileTheNumberChangesGetsTheNewOne"))},
	{"early-renewal", setTo("2"), by(seeds("available"))},
	{"quarantine", zeroTerm(2), by(seeds("keys-rest"))},
	{"counters-leave-the-general-turns", skip, by(testOfBinary("test/faults", "TestCallersWhoWaitForACounterLeaveTurnsForIDs"))},
	{"strict-order", alwaysFalse, by(seeds("strict-order"))},

	{"creation-follows-the-tombstone", skip, by(seeds("no-false-fence"))},
	{"scopes-start-at-the-family", skip, by(seeds("unique-values"))},
	{"max-scopes", skip, by(seeds("bounded-scopes"))},
	{"lost-revision", skip, by(seeds("stays-deleted"))},
	{"scopes-follow-their-family", skip, by(story("TestDeleteOfAFamilyEndsTheBlocksOfItsScopesEverywhere"))},
	{"retired-keys", alwaysTrue, by(test("internal/counter/keys", "TestWhereAPoolGoesOnUnderADeletedName"))},

	{"fence", returnsZero, by(seeds("unique-ids"), chaos)},
	{"fence-as-floor", zeroTerm(1), by(seeds("unique-ids"))},
	{"counters-stop-at-a-fence", skip, by(seeds("unique-values"))},
	{"recovery-skips", skip, by(seeds("unique-values"))},
	{"skip-carries", skip, by(seeds("keys-rest"))},
	{"compare-by-length", skip, by(
		test("internal/counter", "TestALongerPoolIsPutBackOverOneThatHasCountedHigher"),
		test("internal/server/service", "TestAnImportComparesPoolsByLength"),
	)},
	{"changes-are-announced", skip, by(test("internal/counter", "TestOneAuditBringsEveryChange"))},
	{"missed-changes", skip, by(test("internal/counter", "TestOneAuditBringsEveryChange"))},
	{"full-audit-at-a-fence", skip, by(test("internal/counter", "TestWhatMakesAnAuditPutBackEverything"))},
	{"log-checksum", skip, by(test("internal/state/durable", "TestNoDamageAndNoOlderLogGivesAnotherTable"))},
	{"never-use-up", skip, by(seeds("never-used-up"))},
	{"write-count", skip, by(test("internal/fleet", "TestDetectRollback"))},
	{"remembered-reads", skip, by(story("TestDaemonThatWaitsForANumberNoticesARestore"))},
	{"overlapping-claim", skip, by(story("TestClaimBelowAnUnreleasedCeilingRaisesAFence"))},
	{"fleet-record-comes-back", skip, by(story("TestClaimThatPassesAFenceWithTheOldIndexGrantsNothing"))},
	{"announced-lease", skip, by(seeds("leases-counted"))},
	{"live-leases-count", skip, by(seeds("leases-counted"))},
	{"no-founding-elsewhere", skip, by(test("internal/fleet", "TestCheckMayJoin"))},
	{"remembered-layout", skip, by(test("internal/fleet", "TestCheckMayJoin"))},
	{"recovery-awaits-reports", skip, by(story("TestRecoverCannotSkipWhatNobodyReports"))},

	{"long-only-if-odd", skip, by(seeds("long-only-if-safe"))},
	{"long-only-while-roomy", skip, by(seeds("long-only-if-safe"))},
	{"upgrade-waits-for-all", skip, by(story("TestUpgradeWaitsForDaemonsOfTheFirstRelease"))},
	{"lost-upgrade", skip, by(story("TestRestoreToBeforeTheUpgradeKeepsTheLongFence"))},

	{"one-fence-for-a-restore", skip, by(story("TestAFleetRaisesOneFenceForOneRestore"))},
	{"long-fence", skip, by(story("TestOddNumberStaysFencedForTheLongestReservation"))},
	{"holders-cross-the-fence", alwaysFalse, by(story("TestConnectedHoldersServeThroughTwoRestores"))},
	{"crossing-needs-a-live-ceiling", skip, by(story("TestHolderWhoseCeilingHadPassedDoesNotCrossTheFence"))},
	{"no-claim-before-the-fence", alwaysFalse, by(story("TestNothingIsGrantedBetweenTwoRestoresInARow"))},
	{"no-renewal-before-the-fence", skip, by(story("TestNothingIsGrantedBetweenTwoRestoresInARow"))},
	{"pinned-number-stays-at-a-fence", skip, by(story("TestPinnedDaemonRestartsBehindAFence"))},

	{"mark-before-issuing", skip, by(seeds("unique-ids"))},
	{"resume-from-the-mark", skip, by(seeds("unique-ids"))},
	{"void-before-a-release", skip, by(seeds("unique-ids"))},
	{"no-release-in-an-outage", skip, by(story("TestRestartWhileConsulReadsButDoesNotWrite"))},
	{"void-when-lost", skip, by(story("TestLostNumberIsNotResumed"))},
	{"resume-with-a-new-nonce", skip, by(story("TestOneOfTwoTwinsGivesUpTheNumber"))},
	{"twin-gives-up", skip, by(story("TestOneOfTwoTwinsGivesUpTheNumber"))},
	{"resume-no-copy", skip, by(seeds("unique-ids"))},
	{"resume-same-fleet", skip, by(story("TestLeaseOfAnotherFleetIsNotResumed"))},
	{"resume-undamaged", skip, by(test("internal/state/resume", "TestNoFlippedBitChangesWhatIsResumed"))},
	{"resume-same-boot", skip, by(test("internal/state/resume", "TestWhatIsNotResumed"))},
	{"resume-same-settings", skip, by(test("internal/state/resume", "TestWhatIsNotResumed"))},
	{"resume-lock", skip, by(test("internal/state/resume", "TestOneProcessAtATimeHasARecord"))},
	{"resume-on-tmpfs", skip, by(test("internal/state/resume", "TestARunFolderMustBePrivateAndInMemory"))},

	{"rings-avoid-lanes", skip, by(lanesNeverMeet)},
	{"second-look-at-the-clock", skip, by(lanesNeverMeet)},
	{"inherited-lanes", skip, by(seeds("unique-ids"))},
	{"release-spares-lanes", zeroTerm(1), by(seeds("unique-ids"))},
	{"unseen-clock-step", skip, by(lanesNeverMeet)},
}

var lanesNeverMeet = test("internal/ids/lanes", "TestLanesAndRingsNeverMeetAndKeepOrder")

func by(all ...evidence) []evidence { return all }

func story(name string) evidence { return test("test/simulation", name) }
