package valuefile

import (
	"slices"
	"strings"
	"testing"

	"example.com/idgen/protocol"
)

func TestWhatSQLClientsExport(t *testing.T) {
	want := []protocol.HighestValue{{Name: "orders", Value: 9007199254740993}, {Name: "invoices/42", Value: 17}}
	for name, text := range map[string]string{
		"plain":           "orders,9007199254740993\rinvoices/42,17",
		"with scopes":     "name,scope,value\norders,,9007199254740993\ninvoices,42,17\n",
		"a spreadsheet":   "\uFEFF\"Name\";\"Max\"\r\n\"orders\";\"9007199254740993\"\r\n;\r\n\"invoices/42\";\"17\"\r\n",
		"mysql --batch":   "name\tscope\tmax(id)\norders\t\t9007199254740993\ninvoices\t42\t17\n",
		"psql":            "  ?column?   |       max\n-------------+-----------------\n orders      | 9007199254740993\n invoices/42 |    17\n(2 rows)\n\n",
		"mysql's table":   "+---+---+\n| name | max |\n+---+---+\n| orders | 9007199254740993 |\n| invoices/42 | 17 |\n+---+---+\n2 rows in set (0.00 sec)\n",
		"a report":        "sep=;\nHighest values;;;\nAs of;2026-12-01;;\n\nName;Mandant;Wert;\norders;;9 007 199 254 740 993;\ninvoices;42;17;\n",
		"typed with care": "# from the replica\norders, 9007199254740993\n\ninvoices, 42, 17\n",
	} {
		if got, err := Read("-", strings.NewReader(text)); err != nil || !slices.Equal(got.Values, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestWhatCouldBeMisreadIsRefused(t *testing.T) {
	for text, phrase := range map[string]string{
		"":                                "no values",
		"name,max\n":                      "no values",
		"orders,NULL\nrows,5":             "line 1: orders has no value",
		"rows,5\norders,":                 "line 2: orders has no value",
		"orders,1.23E+18":                 "plain digits",
		"orders;100.000":                  "plain digits",
		"orders,1,000":                    "line 1: 1,000 looks like one number",
		"name,max\ninvoices,1,234":        "line 2: \"invoices,1,234\" has more cells",
		"orders,n/a\nrows,5":              `line 1: "n/a" is not a whole number`,
		"orders,0x10":                     "plain digits",
		"orders,-1":                       "plain digits",
		"orders,5\nrows,many":             "line 2",
		"orders,5\nrows":                  "two or three cells",
		"invoices,a,5\ninvoices,,9":       "line 2: the scope is empty",
		"name,max,tenant\ninvoices,17,42": `"max" must be the last`,
		"my orders,5":                     "my orders",
	} {
		if got, err := Read("-", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, phrase)
		}
	}
}
