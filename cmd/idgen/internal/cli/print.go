package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/input"
)

// Report prints reply as JSON, or else what describe writes, with its tabs lined up as columns.
func Report(command *cobra.Command, asJSON bool, reply any, describe func(io.Writer)) error {
	if asJSON {
		return NewEncoder(command.OutOrStdout()).Encode(reply)
	}
	_, err := io.WriteString(command.OutOrStdout(), Columns(describe))
	return err
}

// Columns returns what describe writes, with its tabs lined up as columns.
func Columns(describe func(io.Writer)) string {
	var padded, text strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	describe(columns)
	_ = columns.Flush() // A write to memory cannot fail.
	for line := range strings.Lines(padded.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// NewEncoder returns a JSON encoder that leaves <, > and & as they are.
func NewEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Row writes a line of a table. Text from the store or another host cannot break the table or steer the terminal.
func Row(out io.Writer, cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, fmt.Sprint(cell))
	}
	fmt.Fprintln(out, strings.Join(texts, "\t"))
}

// Note prints a remark to standard error, so that it stays out of the result.
func Note(command *cobra.Command, format string, args ...any) {
	fmt.Fprintf(command.ErrOrStderr(), "idgen: "+format+"\n", args...)
}

// Warn prints each warning as a Note.
func Warn(command *cobra.Command, warnings ...string) {
	for _, warning := range warnings {
		Note(command, "warning: %s", warning)
	}
}

// Thousands formats a number with commas between groups of three digits.
func Thousands(number uint64) string {
	digits := strconv.FormatUint(number, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Milliseconds formats a count of milliseconds as a duration.
func Milliseconds(count int64) string {
	return input.FormatDuration(time.Duration(count) * time.Millisecond)
}

// Roughly writes a duration to the precision that a person cares about.
func Roughly(d time.Duration) string {
	switch {
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Second:
		d = d.Round(time.Second)
	}
	return input.FormatDuration(max(d, 0).Round(time.Millisecond))
}

// Timestamp formats a time as RFC 3339 in UTC.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
