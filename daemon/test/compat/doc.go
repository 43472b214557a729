// Package compat holds today's code to what the last release promised. The tests build that
// release from git history, and take their lists of exported names, commands, flags, settings,
// routes and metrics from it. To pin a newer release, change harness.ReleaseCommit; the tests
// then name whatever it has that they do not try yet.
package compat
