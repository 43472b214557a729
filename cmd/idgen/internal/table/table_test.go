package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// column returns the cells of a column, each after its line number.
func column(text, name string) (string, error) {
	t, index, err := Open(iotest.OneByteReader(strings.NewReader(text)), name)
	var cells []string
	for err == nil {
		var row Row
		if row, err = t.Next(); err == nil {
			cells = append(cells, fmt.Sprint(row.Line, ":", row.Cells[index]))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.Join(cells, " "), err
}

func TestTheNamedColumnIsRead(t *testing.T) {
	for text, want := range map[string]string{
		"id,name\n5,Ann\n6,Bob":                                   "2:5 3:6",
		"\uFEFFName;ID\r\nAnn, Jr;5\r\n;\r\n\r\nBob;6\r\n":        "2:5 5:6",
		"\xff\xfei\x00d\x00\n\x005\x00":                           "2:5",
		"name\tid\rAnn\t5\r\t6\r":                                 "2:5 3:6",
		"sep=;\nOrders, by day, in full;\nBy;Ann\n\nid;n\n5;1\n":  "6:5",
		"note,id\n\"one\ntwo\",5\n5\" disk,6\nnote,id\nx,7,\n":    "2:5 4:6 6:7",
		"name, id\n\"Lee, Ann\", \"5\"\n":                         "2:5",
		"id,name\n\"Ren\xe9\rb\",a\n":                             "2:Ren\xe9\rb",
		"id,name\n":                                               "",
		"name|id\n\"a|b\"|5\n":                                    "2:5",
		" n | id\n---+---\n \"a | 5\n   | 6\n(2 rows)\n\n":        "3:5 4:6",
		"+--+--+\n| n | id |\n+--+--+\n| a | 5 |\n1 row in set\n": "4:5",
		"┌──┬──┐\n│ n │ id │\n├──┼──┤\n│ a │ 5 │\n└──┴──┘\n": "4:5",
		"name     id\n-------  --\nAnn Lee  5\n":                      "3:5",
		"```csv\nid,2025,2026\n5,1,2\n```\n":                          "3:5",
		"Orders\nid\n5\n" + strings.Repeat("\n", mostHeadLines) + "6": "3:5 54:6",
	} {
		if got, err := column(text, "id"); got != want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"Orders\nkey;name\n5;Ann":     `there is no column "id"; the choices are ["key" "name"]`,
		"5,6":                         "no header was found",
		"Id,ID\n5,6":                  `several columns are named "id"`,
		"id,name\n5,Lee, Ann":         "line 2: the row does not fit the table, as it has 3 cells for 2 columns",
		"id,name\n5,Ann\n6":           "line 3: the row does not fit",
		"id,name\n5,\"Ann\n6,\"Bob\n": "line 2: a cell's quotes are not closed",
		"PK\x03\x04\x00":              "save it as CSV",
		"id\n" + strings.Repeat("5", maxRecordSize):                               "line 2 is over 4 MiB",
		"id\n\"" + strings.Repeat(strings.Repeat("5", 99)+"\n", maxRecordSize/90): "line 2 starts a record of over 4 MiB",
	} {
		table, _, err := Open(strings.NewReader(text), "id")
		for err == nil {
			_, err = table.Next()
		}
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v; want %s", text, err, want)
		}
	}
}

func TestAnyCSVReadsBackExactly(t *testing.T) {
	cell := rapid.StringOfN(rapid.RuneFrom([]rune("aé7 ,;|\t\"\n-")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		rows := [][]string{{"note", "id", "name"}}
		for i := range rapid.IntRange(0, 5).Draw(t, "rows") {
			rows = append(rows, []string{cell.Draw(t, "note"), fmt.Sprint(i), cell.Draw(t, "name")})
		}
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		table, index, err := Open(strings.NewReader(file.String()), "ID")
		got := [][]string{table.Header}
		for err == nil {
			var row Row
			if row, err = table.Next(); err == nil {
				got = append(got, row.Cells)
			}
		}
		if !reflect.DeepEqual(got, rows) || index != 1 || table.Separator != writer.Comma || !errors.Is(err, io.EOF) {
			t.Fatalf("%q gives %q, %v", file.String(), got, err)
		}
	})
}

func BenchmarkRows(b *testing.B) {
	text := "id,created_at,name\n" + strings.Repeat("1234567,2024-03-01 09:00:00+00,\"Lee, Ann\"\n", 1_000_000)
	for b.Loop() {
		table, _, err := Open(strings.NewReader(text), "created_at")
		for err == nil {
			_, err = table.Next()
		}
	}
}
