package daemon

import (
	"context"
	"errors"
	"io"
)

var errWindows = errors.New("the daemon needs Linux or macOS; run it there, or in WSL")

// Run fails on Windows.
func Run(context.Context, Config) error { return errWindows }

// Check fails on Windows, where no settings would do.
func (Config) Check() error { return errWindows }

// Retire fails on Windows.
func Retire(string, io.Writer) error { return errWindows }
