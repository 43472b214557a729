package daemon

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
	"github.com/mattn/go-isatty"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"example.com/idgen/daemon/internal/logqueue"
)

// logs is the daemon's log on standard error. A reader that is stuck or gone costs lines, and stops nothing.
type logs struct {
	logger      *zap.Logger
	level       zap.AtomicLevel
	queue       *logqueue.Writer
	brokenPipes chan os.Signal
}

func openLogs(format string, level zapcore.Level) *logs {
	encoder := newEncoder(format)
	l := &logs{level: zap.NewAtomicLevelAt(level), brokenPipes: make(chan os.Signal, 1)}
	l.queue = logqueue.New(os.Stderr, func(dropped uint64) []byte {
		entry := zapcore.Entry{Level: zapcore.WarnLevel, Time: time.Now(), Message: "log lines were dropped, because standard error did not take them"}
		line, _ := encoder.EncodeEntry(entry, []zap.Field{zap.Uint64("dropped", dropped)}) // a number always encodes
		return line.Bytes()
	})
	l.logger = zap.New(zapcore.NewCore(encoder, l.queue, l.level))
	// Go ends a program that writes to a broken pipe on standard output or error, unless it asks for the signal.
	signal.Notify(l.brokenPipes, syscall.SIGPIPE)
	return l
}

// close waits briefly for the lines that are still queued.
func (l *logs) close() {
	_ = l.queue.Sync() // it never fails
	signal.Stop(l.brokenPipes)
}

func newEncoder(format string) zapcore.Encoder {
	if toJournal, _ := journal.StderrIsJournalStream(); toJournal {
		return journalEncoder{newLineEncoder(format)}
	}
	return newLineEncoder(format)
}

func newLineEncoder(format string) zapcore.Encoder {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	if format == "text" || format == "auto" && isatty.IsTerminal(os.Stderr.Fd()) {
		config.EncodeLevel = zapcore.CapitalLevelEncoder
		return zapcore.NewConsoleEncoder(config)
	}
	return zapcore.NewJSONEncoder(config)
}
