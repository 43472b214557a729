package decode

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"example.com/idgen/cmd/idgen/internal/table"
)

const (
	ann = "259599712345088189"
	bob = "259599712345099999"
)

// named writes the two IDs for $A and $B.
var named = strings.NewReplacer("$A", ann, "$B", bob)

// find returns the IDs in a text, and the lines that were reported.
func find(text, column string) (ids, failures []string, err error) {
	err = Finder{
		Layout: preset("thread", false), Column: column,
		Found:  func(_ int, value Value) { ids = append(ids, value.ID) },
		Failed: func(line int, err error) { failures = append(failures, fmt.Sprintf("%d: %v", line, err)) },
	}.Read(iotest.OneByteReader(strings.NewReader(named.Replace(text))))
	return ids, failures, err
}

func wantIDs(t *testing.T, text, column string, want ...string) {
	t.Helper()
	if ids, failures, err := find(text, column); !slices.Equal(ids, want) || failures != nil || err != nil {
		t.Errorf("%q gives %q, %q, %v", text, ids, failures, err)
	}
}

func TestOneIDIsFoundHoweverItIsWritten(t *testing.T) {
	for _, text := range []string{
		// Pasted.
		"$A", "  $A\t", `"$A",`, "'$A", `="$A"`, "“$A”", "\u00A0$A\u200B", "| $A |", "($A);", "ID=$A", "- $A", "See order #$A.", "<@$A>",
		"259,599,712,345,088,189", `"259.599.712.345.088.189"`, "259\u202F599\u202F712\u202F345\u202F088\u202F189",
		// Source code.
		"long id = $AL;", "const id = $An", "$Au64", "$A_i64", "$AULL", "259_599_712_345_088_189", "259_599_712_345_088_189_u64",
		"259'599'712'345'088'189ULL", "259'599'712'345'088'189u64", "0x39a48901e1f60bd", "0x039A_4890_1E1F_60BDL", `NumberLong("$A")`,
		"Decimal('$A')", "{'id': $A, 'qty': 3}", "WHERE id = $A::bigint LIMIT 10", "INSERT INTO orders VALUES ($A, 'Ann', 3);", "<id>$A</id>",
		// Logs.
		"2026-12-25T10:00:00.123456789Z INFO created order_id=$A qty=3 took=0.123456789012345678",
		"[INFO] [main] saved $A in 12 ms", "[2026-12-25 10:00:00] saved $A", "[12] saved $A", "ts=1798192800000000000 order=$A",
		`192.0.2.100 - - [25/Dec/2026:10:00:00 +0000] "GET /orders/$A?page=2 HTTP/1.1" 200 512`,
		"\x1b[32mINFO\x1b[0m id=\x1b[1m$A\x1b[0m", "wrote invoice_$A.pdf", "order-$A", "trace=4bf92f3577b34da6e3ce929d0e0e4736 id=$A",
		"$A 2026-12-25T04:18:01.123Z machine=0 thread=1 counter=189",
		// JSON.
		`{"id":"$A","qty":3}`, `{"id":$A}`, `{"ids":["$A"]}`, `[$A]`, `{"_id":{"$numberLong":"$A"},"n":1}`, `{"id":"$A","customer_id":"$B"}`,
		`{"id":"$A","time":"2026-12-25T04:18:01.123Z","machine":0,"thread":1,"counter":189}`,
		`{"order":{"id":"$A","qty":3},"createdAt":17}`, "{\n  \"qty\": 3,\n\n  \"orderId\": \"$A\"\n}", `{"id":"$A"},`,
		// Rows.
		"order_id,name\n$A,Ann", ",id\n0,$A", "0,$A", "$A|Ann|3", "Bestellnummer\n$A", "id,customer_id\n$A,$B", "customer_id,ID\n$B,$A",
	} {
		wantIDs(t, text, "", ann)
	}
}

func TestTablesAreRead(t *testing.T) {
	for name, text := range map[string]string{
		"a list":             "$A\r\n\r\n$B\r",
		"one line":           "$A,$B",
		"semicolons":         "sep=;\nname;id;total\nAnn;$A;1,50\nBob;$B;2,00\n",
		"tabs":               "name\tOrder ID\nAnn, Jr\t$A\n\t$B\n",
		"titles":             "Order IDs,,\nExported 2026-12-25,,\n,,\nname,order_id,qty\nAnn,$A,100\n,,\nBob,$B,200\n",
		"a title over one":   "Orders of December\n\norder_id\n$A\n$B\n",
		"quotes":             "note,id\n\"one, \"\"two\"\"\",\"=\"\"$A\"\"\"\n\"first\nsecond, 7\",$B\n",
		"a break in row one": "id,note,qty\n$A,\"first\nsecond\",1\n$B,5\" disk,2\n",
		"separators":         "id,qty\n\"259,599,712,345,088,189\",100\n$B,200\n",
		"empty cells":        "order_id,name\n,Cy\n$A,Ann\nNULL,Di\n$B,\n",
		"joined files":       "id,name\n$A,Ann\nid,name\n$B,Bob\n",
		"a time in digits":   "created_at,id\n1798192800000000,$A\n1798192800000001,$B\n",
		"psql":               "shop=> select * from orders;\n id | name \n-------+------\n $A | Ann\n $B | \n(2 rows)\n\nTime: 0.412 ms\n",
		"psql twice":         " id \n----\n $A\n(1 row)\n\n id \n----\n $B\n(1 row)\n",
		"psql expanded":      "-[ RECORD 1 ]--\nid   | $A\nuser_id | $B\n-[ RECORD 2 ]--\nid   | $B\nuser_id | $A\n",
		"mysql":              "+----+------+\n| id | name |\n+----+------+\n| $A | Ann  |\n| $B | NULL |\n+----+------+\n2 rows in set (0.00 sec)\n",
		"mysql vertical":     "*** 1. row ***\n  id: $A\nname: Ann\n*** 2. row ***\n  id: $B\nname: Bob\n2 rows in set (0.00 sec)\n",
		"sqlite box":         "┌────┬──────┐\n│ id │ name │\n├────┼──────┤\n│ $A │ Ann  │\n│ $B │ Bob  │\n└────┴──────┘\n",
		"sqlite columns":     "name     id\n-------  -----\nAnn Lee  $A\nBob      $B\n",
		"sqlite json":        "[{\"id\":$A,\"name\":\"Ann\"},\n{\"id\":$B,\"name\":\"Bob\"}]\n",
		"markdown":           "| n | id |\n|:--|--:|\n| 1 | `$A` |\n| 2 | `$B` |\n",
		"json lines":         "{\"id\":\"$A\"}\n{\"id\":null,\"customer_id\":$A}\n{\"n\":1,\"id\":\"$B\"}\n",
	} {
		t.Run(name, func(t *testing.T) { wantIDs(t, text, "", ann, bob) })
	}
}

func TestTheHeaderChoosesTheColumnWhateverItsValues(t *testing.T) {
	wantIDs(t, "id,customer_id,total\n41,$B,19.90\n$A,$B,5.00\n", "", "41", ann)
	wantIDs(t, "id,customer_id,total\n,$B,19.90\n$A,$B,5.00\n", "", ann)
	wantIDs(t, `{"id":7,"order":"$A"}`, "", "7")
	wantIDs(t, "id,name\n", "")
	for _, text := range []string{"5\n6", "5 6", "[5,6]", "[\n5,\n\"6\"\n]", "ids: 5, 6", "qty,id,name\n1,5,Ann\n2,6,Bob", `{"id":5,"qty":1}` + "\n" + `{"id":6}`} {
		wantIDs(t, text, "", "5", "6")
	}
}

func TestAColumnThatNoNameChoosesMustBeNamed(t *testing.T) {
	for _, text := range []string{
		"order_id,customer_id\n$A,$B", " order_id | customer_id\n---+---\n $A | $B\n(1 row)", "order_id  customer_id\n$A  $B", "order,customer_id\n$A,$B",
		`{"order_id":"$A","customer_id":"$B"}`, `{"rows":[{"order_id":$A,"customer_id":$B}]}`, "-[ RECORD 1 ]\norder_id | $A\ncustomer_id | $B",
	} {
		for column, want := range map[string]string{"": "name it with --column; the choices are", "client": `no column "client"; the choices are`} {
			ids, failures, err := find(text, column)
			if said := fmt.Sprint(failures, err); ids != nil || !strings.Contains(said, want) || !strings.Contains(said, `customer_id"`) {
				t.Errorf("%q with the column %q gives %q, %s", text, column, ids, said)
			}
		}
		wantIDs(t, text, "customer_id", bob)
		wantIDs(t, text, "Customer_ID", bob)
	}
	wantIDs(t, "order,customer\n$A,$B", "2", bob)
	wantIDs(t, "$A|$B\n$B|$A", "2", bob, ann)
	wantIDs(t, "order\n$A", "order", ann)
	wantIDs(t, `{"level":"info","msg":"saved $A"}`, "msg", ann)

	const checksums = "order_no,checksum\n17,9e107d9d372b16826bd81d3542a419d6\n18,e4d909c290d07b1ca068ffaddf22cbd0\n"
	ids, _, err := find(checksums, "")
	if ids != nil || !errors.As(err, new(table.ColumnError)) || !strings.Contains(err.Error(), `["order_no" "checksum"]`) {
		t.Errorf("got %q, %v", ids, err)
	}
}

func TestWhatHoldsNoIDIsReportedByItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"$A\r\nalice\r\n7\n":                    `2: "alice" is not an ID`,
		"alice":                                 `1: "alice" is not an ID`,
		"$Ax\n$B":                               `1: "` + ann + `x" is not an ID`,
		"saved id=5\nsaved id=$A":               `1: "saved" is not an ID`,
		"id;name\n2,596E+17;Ann":                "2: 2,596E+17 has been rounded",
		"id;name\n7,5;Ann":                      `2: "7,5" is not an ID`,
		"100.000":                               `1: "100.000" is not an ID`,
		"id,name\n$A,Ann\nsoon,Bob":             `3: "soon" is not an ID`,
		"id,qty\n$A,1\nTotal,1":                 "3: this row is a summary",
		"id,qty\n259,599,712,345,088,189,1":     "2: the row does not fit",
		"   id  customer_id\n0  $A  $B":         "2: the row does not fit the table, as it has 3 cells for 2 columns; save it as CSV",
		"id customer_id\n$A $B":                 "2: it has several IDs",
		"saved $A$B":                            "1: " + ann + bob + " is too large",
		"id,note\n$A,\"open\n$B,closed":         "line 2: a cell's quotes are not closed",
		"e4d909c290d07b1ca068ffaddf22cbd0":      "1: e4d909c290d07b1ca068ffaddf22cbd0 looks like a checksum",
		"9e107d9d372b16826bd81d3542a419d6":      "looks like a checksum",
		"saw user_00000000000000000000000123":   "is a TypeID",
		"user_01h455vb4pex5vsknk084sn02q":       "or a public ID",
		"{\"id\":$A}\n{\"customer_id\":$B}":     "2: the names do not say",
		"{\"id\":$A}\n{\"id\":\"25\n{\"id\":5}": "2: the JSON is not valid",
		"{\n\"id\": $A,\n\"n\": NaN\n}":         "line 3: the JSON is not valid",
		`{"id":$A}{"id":$B}`:                    "more follows",
	} {
		if ids, failures, err := find(text, ""); !strings.Contains(fmt.Sprint(failures, err), want) || len(ids) > 2 {
			t.Errorf("%q gives %q, %q, %v; want %s", text, ids, failures, err, want)
		}
	}
	if ids, failures, _ := find(`{"b":$A,"a":$B}`, "1"); ids != nil || !strings.Contains(fmt.Sprint(failures), "a key has no position") {
		t.Errorf("got %q, %q", ids, failures)
	}
}

func TestAnyCSVGivesExactlyItsColumnOfIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.Permutation([]string{"order_id", "name", "qty", ""}).Draw(t, "names")
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune{',', ';', '\t'}).Draw(t, "delimiter"), rapid.Bool().Draw(t, "crlf")
		rows := [][]string{names}
		var want []string
		for i := range rapid.IntRange(1, 5).Draw(t, "rows") {
			id := fmt.Sprint(rapid.Uint64Range(1e16, 1<<63-1).Draw(t, "id"))
			cells := map[string]string{
				"order_id": id, "": fmt.Sprint(i), "qty": fmt.Sprint(rapid.IntRange(0, 1e6).Draw(t, "qty")),
				"name": rapid.StringOfN(rapid.RuneFrom([]rune("aé ,;|\"\n[{")), 0, 6, -1).Draw(t, "name"),
			}
			var row []string
			for _, name := range names {
				row = append(row, cells[name])
			}
			rows, want = append(rows, row), append(want, id)
		}
		if err := writer.WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		if ids, failures, err := find(file.String(), ""); !slices.Equal(ids, want) || failures != nil || err != nil {
			t.Fatalf("%q gives %q, %q, %v", file.String(), ids, failures, err)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{ann, "1,000 -0 +7", "{017f22e2-79b0-7cc3-98c4-dc0c0c07398f}", "a,b\n\"1,\n2", "[\n{\"a\":[1]}", "\xff,1", "|a|\n||"} {
		f.Add(seed, "")
		f.Add(seed, "1")
	}
	f.Fuzz(func(t *testing.T, text, column string) {
		layoutOf := preset("thread", true)
		_ = Finder{Layout: layoutOf, Column: column, Failed: func(int, error) {}, Found: func(_ int, value Value) {
			again, err := Word(value.ID, layoutOf)
			if err != nil || again.JSON() != value.JSON() || !json.Valid([]byte(value.JSON())) {
				t.Fatalf("%q gives %s, then %s, %v", text, value.JSON(), again.JSON(), err)
			}
		}}.Read(strings.NewReader(text))
	})
}
