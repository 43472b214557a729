package decode

import (
	"bufio"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/idgen/protocol/layout"
)

const tweet = "1050118621198921728"

func preset(name string, unsigned bool) func() layout.Layout {
	return func() layout.Layout {
		l, _ := layout.Parse(name)
		l.Unsigned = unsigned
		return l
	}
}

func TestKnownAnswers(t *testing.T) {
	for word, want := range map[string]string{
		tweet:                                  `{"id":"1050118621198921728","time":"2018-10-10T20:19:24.211Z","datacenter":10,"worker":27,"counter":0}`,
		"017F22E2-79B0-7CC3-98C4-DC0C0C07398F": `{"id":"017f22e2-79b0-7cc3-98c4-dc0c0c07398f","time":"2022-02-22T19:22:22Z","kind":"uuid","version":7}`,
		"c232ab00941411ecb3c89f6bdeced846":     `{"id":"c232ab00-9414-11ec-b3c8-9f6bdeced846","time":"2022-02-22T19:22:22Z","kind":"uuid","version":1}`,
		"919108f7-52d1-4320-9bac-f847db4148a8": `{"id":"919108f7-52d1-4320-9bac-f847db4148a8","kind":"uuid","version":4}`,
		"00000000-0000-0000-0000-000000000000": `{"id":"00000000-0000-0000-0000-000000000000","kind":"uuid"}`,
		"7FFFFFFF0000000001000002":             `{"id":"7fffffff0000000001000002","time":"2038-01-19T03:14:07Z","kind":"objectid","random":1,"counter":2}`,
		"800000000000000000000000":             `{"id":"800000000000000000000000","time":"2038-01-19T03:14:08Z","kind":"objectid","random":0,"counter":0}`,
		"ffffffffffffffffffffffff":             `{"id":"ffffffffffffffffffffffff","time":"2106-02-07T06:28:15Z","kind":"objectid","random":1099511627775,"counter":16777215}`,
	} {
		if value, err := Word(word, preset("twitter", false)); err != nil || value.JSON() != want {
			t.Errorf("%s gives %s, %v", word, value.JSON(), err)
		}
	}
}

func TestSplitFindsTheIDInMessyText(t *testing.T) {
	for _, line := range []string{
		tweet, "  " + tweet + "\t", `"` + tweet + `",`, "'" + tweet, `="` + tweet + `"`, "“" + tweet + "”", "\u00A0" + tweet + "\u200B",
		`{"ids":["` + tweet + `"]}`, "| " + tweet + " |", "(" + tweet + ");", "ID=" + tweet,
		"1,050,118,621,198,921,728", `"1.050.118.621.198.921.728"`, "1\u202F050\u202F118\u202F621\u202F198\u202F921\u202F728", "1_050_118_621_198_921_728",
	} {
		if got := Split(line); !slices.Equal(got, []string{tweet}) {
			t.Errorf("%q splits into %q", line, got)
		}
	}
	for line, want := range map[string][]string{
		" \t":                                  nil,
		tweet + "," + tweet + " 4194304":       {tweet, tweet, "4194304"},
		`ObjectId("7fffffff0000000001000002")`: {"7fffffff0000000001000002"},
		"1,05E+18":                             {"1.05E+18"},
	} {
		if got := Split(line); !slices.Equal(got, want) {
			t.Errorf("%q splits into %q", line, got)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for word, want := range map[string]string{
		"1.05E+18": "spreadsheet", "1.050118621198922e18": "spreadsheet", "1E+18": "spreadsheet", "1050118621198921700.00": "spreadsheet",
		"18446744073709551616": "too large", "-5": "--unsigned", tweet: "another layout",
		"12x": "not an ID", "0x10": "not an ID", "017f22e2-79b0-7cc3-98c4-dc0c0c07398": "not an ID",
	} {
		if _, err := Word(word, preset("js53", false)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", word, err, want)
		}
	}
}

func TestANegativeNumberIsAnUnsignedIDFromASignedColumn(t *testing.T) {
	if value, err := Word("-1", preset("thread", true)); err != nil || value.ID != "18446744073709551615" {
		t.Fatalf("got %v, %v", value, err)
	}
}

func TestLooksRounded(t *testing.T) {
	for id, want := range map[string]bool{"1050118621198920000": true, "175928847299117000": true, tweet: false, "4194304000151550": false} {
		if got := (Value{ID: id}).LooksRounded(); got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}

func TestScanLinesCountsEachEndingOnce(t *testing.T) {
	scanner := bufio.NewScanner(iotest.OneByteReader(strings.NewReader("a\r\nb\rc\n\r\nd\r")))
	scanner.Split(ScanLines)
	var lines []string
	for scanner.Scan() {
		lines = append(lines, scanner.Text())
	}
	if !slices.Equal(lines, []string{"a", "b", "c", "", "d"}) {
		t.Fatalf("got %q", lines)
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{tweet, "1,000 -0 +7", "{017f22e2-79b0-7cc3-98c4-dc0c0c07398f}", "ffffffff-ffff-7fff-bfff-ffffffffffff", "\xff,1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, word := range Split(line) {
			value, err := Word(word, preset("thread", true))
			if err != nil {
				continue
			}
			again, err := Word(value.ID, preset("thread", true))
			if err != nil || again.JSON() != value.JSON() || !json.Valid([]byte(value.JSON())) {
				t.Fatalf("%q gives %s, then %s, %v", word, value.JSON(), again.JSON(), err)
			}
		}
	})
}
