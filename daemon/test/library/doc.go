// Package library tests the daemon as a Go program embeds it, through daemon.Run.
package library
