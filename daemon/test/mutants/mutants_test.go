package mutants

import "slices"

// The first mutant is found only when a test has waited in vain, so it starts early.
var mutants = slices.Concat(ofTheEdges, ofLeases, ofResuming, ofLanes, ofFences, ofTrust, ofCounters, ofRecovery, ofSettingAside, ofStores)

var ofLeases = []mutant{
	{"floor", skip, by(seeds("unique-ids"), chaos)},
	{"confirmed-ceiling", skip, by(seeds("unique-ids"))},
	{"index-check", skip, by(seeds("unique-ids"), seeds("unique-values"))},
	{"look-back-bound", zeroTerm(0), by(seeds("fresh"))},
	{"second-look-at-the-span", returns("true"), by(test("internal/ids", "TestARequestThatIsHeldUpWhileTheNumberChangesGetsTheNewOne"))},
	{"early-renewal", tripled, by(story("TestDaemonServesThrough45SecondsWithoutConsulAndThenFailsClosed"))},
	{"held-to-the-fleet", returns("s.Terms"), by(seeds("leases-counted"), aimedChaos("too much"))},
	{"long-needs-an-even-number", skip, by(test("internal/lease", "TestALongReservationNeedsOddAndEvenNumbers"), aimedChaos("job").saying("on 5 has blocked"))},
	{"young-claims-reserve-little", skip, by(story("TestKilledJobsDoNotUseUpTheOddNumbers"), aimedChaos("job").saying("on 2,3 has blocked"))},
	{"jump-ends-the-span", skip, by(scenario("suspended-machine"), aimedChaos("reverted").saying("on a lease from before the jump"))},
	{"migration-waits-for-all", skip, by(story("TestFormat1IsMigratedOnceNoDaemonOfTheFirstReleaseHoldsANumber"))},
}

var ofResuming = []mutant{
	{"mark-before-issuing", skip, by(seeds("unique-ids"))},
	{"resume-from-the-mark", skip, by(seeds("unique-ids"))},
	{"void-before-a-release", skip, by(seeds("unique-ids"))},
	{"no-release-in-an-outage", skip, by(story("TestRestartWhileConsulReadsButDoesNotWrite"))},
	{"void-when-lost", skip, by(story("TestLostNumberIsNotResumed"))},
	{"resume-with-a-new-nonce", skip, by(story("TestOneOfTwoTwinsGivesUpTheNumber"))},
	{"twin-gives-up", skip, by(story("TestOneOfTwoTwinsGivesUpTheNumber"))},
	{"twin-behind-a-restore", skip, by(test("internal/lease", "TestStepAfterARead"), aimedChaos("twin that"))},
	{"twin-drops-blocks", skip, by(scenario("twin-drops-its-blocks"), aimedChaos("cloned"))},
	{"resume-same-fleet", skip, by(story("TestLeaseOfAnotherFleetIsNotResumed"))},
	{"resume-no-copy", skip, by(test("internal/state/resume", "TestWhatIsNotResumed"))},
	{"resume-undamaged", skip, by(test("internal/state/resume", "TestNoFlippedBitChangesWhatIsResumed"))},
	{"resume-same-boot", skip, by(test("internal/state/resume", "TestWhatIsNotResumed"))},
	{"resume-lock", skip, by(test("internal/state/resume", "TestOneProcessAtATimeHasARecord"))},
	{"resume-on-tmpfs", skip, by(test("internal/state/resume", "TestARunFolderMustBePrivateAndInMemory"))},
}

var lanesNeverMeet = test("internal/ids/lanes", "TestLanesAndRingsNeverMeetAndKeepOrder")

var ofLanes = []mutant{
	{"rings-avoid-lanes", skip, by(lanesNeverMeet)},
	{"second-look-at-the-clock", skip, by(lanesNeverMeet)},
	{"unseen-clock-step", skip, by(lanesNeverMeet)},
	{"inherited-lanes", skip, by(seeds("unique-ids"), aimedChaos("other workers"))},
	{"release-spares-lanes", zeroTerm(1), by(seeds("unique-ids"))},
}

var ofFences = []mutant{
	{"fence", returns("0"), by(seeds("unique-ids"), chaos)},
	{"fence-as-floor", skip, by(test("internal/lease", "TestStepAfterARead"))},
	{"long-fence", skip, by(scenario("forgotten-daemon-cut-off"), aimedChaos("too much"))},
	{"one-fence-for-a-restore", skip, by(story("TestAFleetRaisesOneFenceForOneRestore"))},
	{"holders-cross-the-fence", returns("false"), by(story("TestConnectedHoldersServeThroughTwoRestores"))},
	{"crossing-needs-a-live-ceiling", skip, by(story("TestHolderWhoseCeilingHadPassedDoesNotCrossTheFence"))},
	{"no-claim-before-the-fence", returns("false"), by(story("TestNothingIsGrantedBetweenTwoRestoresInARow"))},
	{"no-renewal-before-the-fence", skip, by(story("TestNothingIsGrantedBetweenTwoRestoresInARow"))},
	{"pinned-number-stays-at-a-fence", skip, by(story("TestPinnedDaemonRestartsBehindAFence"))},

	{"pulse-count", skip, by(test("internal/restore", "TestFindLoss"), aimedChaos("only in the beats"))},
	{"write-count", skip, by(test("internal/restore", "TestFindLoss"))},
	{"seen-holder", skip, by(story("TestANumberThatWasSeenHeldIsNotTakenAfterARestore"), aimedChaos("lease deleted"))},
	{"overlapping-claim", skip, by(story("TestClaimBelowAnUnreleasedCeilingRaisesAFence"))},
	{"index-repeated", skip, by(story("TestWriteThatReplacesAFenceWithTheOldIndexRaisesAnother"), aimedChaos("index again"))},
	{"no-founding-elsewhere", skip, by(test("internal/restore", "TestCheckMayJoin"))},
	{"remembered-layout", skip, by(test("internal/restore", "TestCheckMayJoin"))},
}

var ofTrust = []mutant{
	{"silence", returns("1000 * time.Hour"), by(seeds("unique-values"), unwitnessedChaos())},
	{"only-init-founds", force, by(scenario("wipe-and-newcomer-first"), unwitnessedChaos().saying(`succeeded on a wiped store|was issued twice`))},
	{"claims-need-trust", skip, by(test("internal/lease", "TestStepAfterARead"), aimedChaos("looks held").saying("believed a silent store"))},
	{"renewals-need-trust", skip, by(test("internal/lease", "TestStepAfterARead"), aimedChaos("had been cut off"))},
	{"newcomer-is-no-witness", skip, by(test("internal/restore", "TestJudge"), aimedChaos("without a pulse"))},
	{"stopped-is-no-witness", force, by(scenario("stopped-daemon-first"), aimedChaos("had crashed"))},
	{"cut-off-is-no-witness", skip, by(scenario("cut-off-daemon-first"), aimedChaos("had been cut off"))},
	{"own-beat-makes-a-witness", skip, by(test("internal/restore", "TestAWitnessWhoseBeatLandedUnconfirmedIsStillOne"), aimedChaos("lands late").saying("ended in a block"))},
	{"roll-call", skip, by(scenario("roll-call"), aimedChaos("witness and a newcomer"))},
	{"roll-call-is-no-sign-of-life", skip, by(test("internal/lease", "TestStepAfterARead"), aimedChaos("witness and a newcomer"))},
	{"future-is-no-sign-of-life", skip, by(test("internal/restore", "TestJudge"), aimedChaos("clock is behind"))},
	{"incarnation", skip, by(test("internal/restore", "TestJudge"), unwitnessedChaos("-postgres"))},
	{"jump-ends-the-trust", skip, by(scenario("suspended-since-the-snapshot"), aimedChaos("witness that wakes"))},
	{"checked-grants", skip, by(story("TestGrantFailsIfTheStoreGoesBackAfterItsRead"), aimedChaos("in flight"))},
	{"grants-need-a-fresh-view", skip, by(scenario("write-in-flight"), aimedChaos("slow grant"))},
	{"beats-need-a-fresh-view", skip, by(story("TestDaemonThatWasHeldUpDoesNotBeatOnWhatItReadLongAgo"), aimedChaos("slow doubter"))},
	{"doubt-fences", skip, by(seeds("unique-ids"), unwitnessedChaos())},
	{"doubt-blocks", skip, by(scenario("all-daemons-gone"), unwitnessedChaos())},
	{"doubt-keeps-the-evidence", skip, by(test("internal/restore", "TestFindLoss"), aimedChaos("made up"))},
	{"doubt-outlasts-a-second-restore", skip, by(scenario("later-snapshot-after-a-doubt"), aimedChaos("later snapshot"))},
	{"overtaken-read-is-no-witness", skip, by(test("internal/restore", "TestAnOvertakenReadMakesNoWitness"), aimedChaos("overtakes"))},
	{"founded-behind-a-fence", skip, by(testOfBinary("test/e2e", "TestAFleetThatIsFoundedAfterALossStartsFencedAndBlocked"), aimedChaos("founded in its place"))},
	{"lifted-doubt-is-no-loss", skip, by(scenario("doubt-of-a-fast-clock"), aimedChaos("clock is ahead").saying("ended in a fence"))},
	{"no-vouching-for-a-loss", skip, by(scenario("newcomer-first"), aimedChaos("too much").saying("took the word that nothing was lost"))},
}

var ofCounters = []mutant{
	{"quarantine", zeroTerm(2), by(seeds("keys-rest"))},
	{"strict-order", returns("false"), by(seeds("strict-order"))},
	{"creation-follows-the-tombstone", skip, by(seeds("no-false-fence"))},
	{"scopes-start-at-the-family", skip, by(seeds("unique-values"))},
	{"max-scopes", skip, by(seeds("bounded-scopes"))},
	{"lost-revision", skip, by(seeds("stays-deleted"))},
	{"scopes-follow-their-family", skip, by(story("TestDeleteOfAFamilyEndsTheBlocksOfItsScopesEverywhere"))},
	{"retired-keys", returns("true"), by(test("internal/counter/keys", "TestWhereAPoolGoesOnUnderADeletedName"))},
	{"family-keeps-its-name", skip, by(testOfBinary("test/faults", "TestANameStaysAPlainSequenceOrAFamily"), aimedChaos("family"))},
	{"changes-are-announced", skip, by(test("internal/counter", "TestOnceAChangeIsConfirmedNoDaemonServesAnOldBlock"))},
	{"missed-changes", skip, by(test("internal/counter", "TestOnceAChangeIsConfirmedNoDaemonServesAnOldBlock"))},
	{"only-own-changes-are-skipped", skip, by(test("internal/counter", "TestAChangeJustBeforeADaemonsOwnIsObeyed"))},
	{"receipts-are-recent", force, by(test("internal/counter", "TestDaemonsThatDoNotConfirmAreNamed"))},
	{"overdue-fails-at-once", skip, by(test("internal/counter", "TestOnlyTheFirstCallerOfAFailingCounterWaits"))},
	{"new-scopes-are-bounded", skip, by(test("internal/counter", "TestAFloodOfNewScopesIsServedAtTheStoresPaceAndStarvesNobody"))},

	{"counters-stop-at-a-fence", skip, by(scenario("all-daemons-gone"), aimedChaos("too much").saying("for values or BLOCKED"))},
	{"blocks-end-at-a-fence", skip, by(test("internal/counter", "TestBlocksInHandEndAtAJumpAndAtAFence"), aimedChaos("holder of a block"))},
	{"blocks-end-with-their-generation", skip, by(test("internal/counter", "TestBlocksInHandEndAtAJumpAndAtAFence"), aimedChaos("holder of a block"))},
	{"blocks-end-at-a-jump", skip, by(scenario("suspended-machine"), aimedChaos("reverted"))},
	{"kept-blocks-leave-the-hand", skip, by(test("internal/counter", "TestAStoppedProcessServesNothingThatItHasKept"))},
	{"kept-blocks-same-fence", skip, by(test("internal/counter", "TestWhatEndsKeptBlocks"))},
	{"kept-blocks-await-the-audit", skip, by(test("internal/counter", "TestWhatEndsKeptBlocks"))},
	{"parcel-taken-once", skip, by(seeds("unique-values"), unwitnessedChaos())},
	{"parcel-same-boot", force, by(test("internal/counter", "TestWhatEndsKeptBlocks"))},
	{"parcel-no-jump", skip, by(test("internal/counter", "TestWhatEndsKeptBlocks"))},
}

var ofRecovery = []mutant{
	{"recovery-skips", skip, by(seeds("unique-values"), aimedChaos("embedded store"))},
	{"skip-carries", skip, by(test("internal/counter/keys", "TestASkipCarriesOverIntoTheNextLength"))},
	{"never-use-up", skip, by(test("internal/admin/recovery", "TestOnlyAMarginOfItsOwnUsesUpWhatIsDeleted"), story("TestAGeneralMarginLeavesASmallPoolBlockedAndNotUsedUp").saying(`broke "never-used-up".*`))},
	{"allowance", skip, by(test("internal/admin/recovery", "TestTheAllowanceFollowsHowACounterTakesItsBlocks"), aimedChaos("tables"))},
	{"no-margin-stays-blocked", skip, by(test("internal/admin/recovery", "TestWhichCountersARecoverySkips"), aimedChaos("tables"))},
	{"a-margin-covers-one-loss", skip, by(test("internal/admin/recovery", "TestAMarginCoversOnlyItsOwnLoss"), aimedChaos("tables"))},
	{"recovery-meets-no-second-restore", skip, by(story("TestRecoveryThatMeetsASecondRestoreUnblocksNothing"), aimedChaos("during a recovery"))},
	{"compare-by-length", skip, by(
		test("internal/admin/recovery", "TestALongerPoolIsPutBackOverOneThatHasCountedHigher"),
		test("internal/server/service", "TestAnImportComparesPoolsByLength"),
	)},

	{"created-blocked", skip, by(story("TestCounterThatIsCreatedDuringARecoveryStaysBlocked"), aimedChaos("forgets names"))},
	{"forgotten-secret", skip, by(scenario("pool-created-again"), aimedChaos("forgets names"))},
	{"new-names-pass-the-margins", skip, by(test("internal/admin/recovery", "TestWhereAPoolWithoutARecordStartsAfterARecovery"), aimedChaos("forgets names"))},
	{"unbounded-past", skip, by(test("internal/admin/recovery", "TestWhereAPoolWithoutARecordStartsAfterARecovery"), aimedChaos("tables"))},
	{"nothing-is-new-while-blocked", skip, by(testOfBinary("test/faults", "TestForgottenNamesRepeatNothing"), aimedChaos("forgets names"))},

	{"backups-need-a-margin", returns("true, nil"), by(scenario("name-that-the-backup-lacks"), aimedChaos("backup"))},
	{"backups-forget-names", skip, by(scenario("name-that-the-backup-lacks"), aimedChaos("backup"))},
	{"final-only-if-said", skip, by(scenario("import-of-a-backup"), aimedChaos("backup"))},
	{"no-final-after-a-loss", skip, by(testOfBinary("test/faults", "TestRetiredExportImportedASecondTime"), aimedChaos("retired"))},
	{"whole-exports-only", skip, by(test("internal/admin/backup", "TestAFileThatLacksAPartOrAFieldIsRefused"))},
	{"whole-records-only", skip, by(test("internal/admin/backup", "TestAFileThatLacksAPartOrAFieldIsRefused"))},
}

var (
	asideAfterARestore = testOfBinary("test/adoption", "TestARestoreRepeatsNothingThatWasSetAside")
	asideOnOneHost     = testOfBinary("test/adoption", "TestWhichNumbersCanBeSetAside")
	backfillsAreExact  = test("../cmd/idgen/internal/backfill", "TestEachRowGetsTheFirstFreeIDOfItsTime")
	backfillsRefuse    = test("../cmd/idgen/internal/backfill", "TestWhatIsRefused")
	sparesAreSpared    = test("internal/lease", "TestWhichNumbersADaemonLeavesAlone")
)

// The safeguards in the generator's SQL have their mutants in test/adoption.
var ofSettingAside = []mutant{
	{"one-share-each", skip, by(testOfBinary("test/adoption", "TestBackfillsAtOnceShareFewNumbersAndNoID"))},
	{"setting-aside-is-counted", skip, by(asideAfterARestore)},
	{"aside-is-put-back", skip, by(asideAfterARestore)},
	{"nothing-aside-while-blocked", skip, by(asideAfterARestore)},
	{"a-loss-ends-the-sharing", skip, by(asideAfterARestore)},
	{"unused-is-unknown-after-a-loss", skip, by(asideAfterARestore)},
	{"imports-keep-a-number-aside", skip, by(testOfBinary("test/adoption", "TestAnExportKeepsWhatIsSetAside"))},
	{"aside-only-once", skip, by(asideOnOneHost)},
	{"aside-is-never-reclaimed", skip, by(asideOnOneHost)},
	{"backfills-need-an-unused-past", skip, by(asideOnOneHost)},
	{"backfills-end-like-a-lease", skip, by(asideOnOneHost)},
	{"spare-numbers-come-last", skip, by(sparesAreSpared)},
	{"spare-numbers-stay-spare-after-a-loss", skip, by(sparesAreSpared)},
	{"remembered-aside-is-not-claimed", skip, by(sparesAreSpared)},
	{"rows-spill", skip, by(backfillsAreExact)},
	{"earlier-batches-count", skip, by(backfillsAreExact)},
	{"shares-lie-apart", skip, by(backfillsAreExact)},
	{"backfills-clear-old-keys", skip, by(backfillsAreExact)},
	{"no-time-before-the-epoch", skip, by(backfillsRefuse)},
	{"no-spill-into-the-future", skip, by(backfillsRefuse)},
	{"old-keys-have-no-time", skip, by(testOfBinary("test/cli", "TestSQLInSQLite"))},
}

var ofStores = []mutant{
	{"log-checksum", skip, by(test("internal/state/durable", "TestNoDamageAndNoOlderLogGivesAnotherTable"))},
	{"archive-checksum", skip, by(test("internal/store/embedded", "TestADamagedScopeIsAnErrorThatSparesOtherKeys"))},
	{"listed-index", skip, by(test("internal/store/embedded", "TestAnEntryThatChangesWhileItIsListedCannotBeOverwritten"))},
	{"copied-store", skip, by(test("internal/store/embedded", "TestACopyHasABrokenHistoryUntilItIsWritten"), aimedChaos("embedded store"))},
	{"copied-folder", skip, by(testOfBinary("test/faults", "TestACopyOfTheEmbeddedStoreWaitsForRecovery"), aimedChaos("embedded store"))},
	{"copy-is-a-new-member", skip, by(test("internal/state", "TestACopyIsANewMemberWithoutANumber"), aimedChaos("second host").saying("are the one member"))},
	{"consul-first-value", skip, by(test("test/stores", "TestAnotherValueAtTheSameIndexIsNoticed"), aimedChaos("index again"))},
	{"postgres-history", skip, by(test("test/stores", "TestABaseBackupIsNoticed"), unwitnessedChaos("-postgres"))},
}

var ofTheEdges = []mutant{
	{"counters-leave-the-general-turns", skip, by(testOfBinary("test/faults", "TestCallersWhoWaitForACounterLeaveTurnsForIDs"))},
	{"founding-expires", skip, by(testOfBinary("test/e2e", "TestInitFoundsOnlyUntilItsTime"), aimedChaos("founded in its place").saying("founded the fleet again"))},
	{"no-scheduled-export-of-a-loss", skip, by(testOfBinary("test/e2e", "TestAWipeDoesNotCrowdOutTheScheduledExports"))},
	{"drain-limit", skip, by(test("internal/server/service", "TestOneUserCannotUseUpACounterQuickly"))},
	{"tcp-needs-a-token", skip, by(testOfBinary("test/e2e", "TestTCPWithoutATokenGivesNothingAway"))},
}
