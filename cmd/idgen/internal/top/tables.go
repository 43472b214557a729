package top

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"example.com/idgen/cmd/idgen/internal/cli"
)

const year = 365 * 24 * time.Hour

// usageHeadings name the cells of Usage.cells.
var usageHeadings = []any{"IDS/S", "SEQ/S", "KEYS/S", "OTHER/S", "TOTAL", "CONNS", "LANES"}

// WriteTables writes the tables of users, draws and processes, for cli.Report. A limit above 0 bounds the lines in all.
func (r Report) WriteTables(out io.Writer, limit int) {
	users, draws, processes := len(r.Users), len(r.Draws), len(r.Processes)
	if limit > 0 {
		const frame = 3 // lines around the rows of a table: a blank one, the headings, and the count of those left out
		rows := max(limit-3*frame, 3)
		users, draws = min(users, max(rows/4, 1)), min(draws, max(rows/4, 1))
		processes = min(processes, rows-users-draws)
	}
	writeTable(out, row("USER", usageHeadings), r.Users[:users], len(r.Users), func(u User) []any { return row(u.User, u.cells()) })
	writeTable(out, []any{"SEQUENCE OR POOL", "USER", "VALUES/S", "TOTAL", "FREE", "LASTS", "IN HAND"}, r.Draws[:draws], len(r.Draws), func(d Draw) []any {
		return append(d.cells(), r.inHand(d))
	})
	writeTable(out, append(row("PID", row("USER", usageHeadings)), "PROCESS"), r.Processes[:processes], len(r.Processes)+r.OmittedProcesses, Process.cells)
}

func row(first any, rest []any) []any { return append([]any{first}, rest...) }

// writeTable writes the items that are shown out of a total, or nothing if there are none.
func writeTable[T any](out io.Writer, headings []any, shown []T, total int, cells func(T) []any) {
	if total == 0 {
		return
	}
	fmt.Fprintln(out)
	cli.Row(out, headings...)
	for _, item := range shown {
		cli.Row(out, cells(item)...)
	}
	if total > len(shown) {
		fmt.Fprintf(out, "and %d more\n", total-len(shown))
	}
}

// Summary describes the load on the daemon in one line.
func (r Report) Summary() string {
	summary := formatRate(r.PerSecond["id"]) + " IDs/s"
	if r.IDCapacity > 0 {
		summary += fmt.Sprintf(" (%.1f%% of capacity)", 100*r.PerSecond["id"]/r.IDCapacity)
	}
	summary += fmt.Sprintf(", %s other values/s", formatRate(r.rateWithout("id")))
	if r.Lanes > 0 {
		summary += fmt.Sprintf("; lanes, not counted: %d", r.Lanes)
	}
	return summary
}

func (u Usage) cells() []any {
	return []any{
		formatRate(u.PerSecond["id"]), formatRate(u.PerSecond["sequence"]), formatRate(u.PerSecond["key"]),
		formatRate(u.rateWithout("id", "sequence", "key")), formatCount(u.Issued), u.Connections, u.Lanes,
	}
}

// The name comes last, where its width cannot disturb the other columns.
func (p Process) cells() []any {
	pid, name := "-", cmp.Or(p.Address, "(outside the daemon's PID namespace)")
	if p.PID > 0 {
		pid, name = strconv.Itoa(p.PID), cmp.Or(p.Name, "(ended or hidden)")
	}
	return append(row(pid, row(p.User, p.Usage.cells())), name)
}

func (d Draw) cells() []any {
	name, free, lasts := d.Name, "-", "-"
	if d.Kind == "key" {
		name += " (pool)"
	}
	if d.Free != nil {
		free = formatCount(*d.Free)
	}
	if d.SecondsLeft != nil {
		lasts = "over a year"
		if *d.SecondsLeft <= year.Seconds() {
			lasts = cli.Roughly(time.Duration(*d.SecondsLeft * float64(time.Second)))
		}
	}
	return []any{name, d.User, formatRate(d.PerSecond), formatCount(d.Issued), free, lasts}
}

// inHand says for how long the daemon could serve a draw without the store.
func (r Report) inHand(d Draw) string {
	for _, stock := range r.Status.InHand {
		if stock.Name == d.Name && (stock.Kind == "pool") == (d.Kind == "key") {
			return cli.Roughly(time.Duration(stock.LastsMS) * time.Millisecond)
		}
	}
	return "-"
}

func formatRate(rate float64) string {
	if 0 < rate && rate < 10 {
		return strconv.FormatFloat(rate, 'f', 1, 64)
	}
	return formatCount(uint64(math.Round(rate)))
}

// formatCount keeps a number within seven characters, so that a row fits a terminal.
func formatCount(count uint64) string {
	if count < 1e6 {
		return cli.Thousands(count)
	}
	const prefixes = "MGTPE"
	value, prefix := float64(count)/1e6, 0
	for ; value >= 999.95; prefix++ {
		value /= 1000
	}
	return fmt.Sprintf("%.1f%c", value, prefixes[prefix])
}
