package declaration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "counters.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestAWholeNumberIsReadRightOrRefused(t *testing.T) {
	for _, form := range []string{"[sequences.invoices]\nstart = $", "[sequences]\ninvoices = { block = 1, start = $ }", "\nsequences.invoices.start = $"} {
		for written, want := range map[string]uint64{
			"100000": 100000, "100_000": 100000, `"100,000"`: 100000, `"010"`: 10, "0x10": 16,
			"100000.0": 100000, "1e+06": 1000000, "1.234567e+06": 1234567, // as Helm writes them
		} {
			if f, err := read(t, strings.Replace(form, "$", written, 1)); err != nil || *f.Sequences["invoices"].Start != want {
				t.Errorf("%s gives %+v, %v", written, f, err)
			}
		}
		for _, written := range []string{"100.000", "1_000.000", "100.00", "1.500", `"100.000"`, "1.000.000", "100,000", "010", "1e3", "1.5e+00", "9e+18", "inf", `"1k"`, "true"} {
			if f, err := read(t, strings.Replace(form, "$", written, 1)); err == nil || !strings.Contains(err.Error(), "counters.toml:2: ") {
				t.Errorf("%s gives %+v, %v", written, f, err)
			}
		}
	}
}

func TestAFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[pools.a]\n[pools.b]\nlength = 7\nttl = \"6M\"": `:4: [pools.b]: ttl: "6M" is not a duration`,
		"[sequences.a]\r\n\r\nstart = 100.000":           `:3: [sequences.a]: start: "100.000" is not a whole number`,
		"[sequences.a]\n[sequences.\"b c\"]":             ":2: ",
		"[pools.a]\n[pool.b]":                            `:2: "pool" is out of place`,
		"[pools.a]\nalphabet = ''\nttl = '1d'":           ":2: [pools.a]: alphabet: this is empty",
		"[pools.a]\nsize = 7":                            ":2: [pools.a]: \"size\" is not a setting",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", text, err, want)
		}
	}
}
